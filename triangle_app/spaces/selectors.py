from datetime import timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from evaluation.errors import Refusal
from triangle_app.jobs.models import Job
from triangle_app.names import UnknownName, named
from triangle_app.spaces.models import BlendPart, Space

TRAIN_JOB = "spaces.train"
IMPORT_JOB = "spaces.import_vectors"
# A killed command's job stays "running" until a worker sweeps it, and there may be no worker.
_SILENCE = timedelta(seconds=30)


class StillTraining(Refusal):
    """The model has been asked for, but is not there yet."""


def ready_spaces() -> QuerySet[Space]:
    return Space.objects.filter(ready=True).select_related("corpus").order_by("name")


def space_named(name: str) -> Space:
    try:
        return named(ready_spaces(), name, "model")
    except UnknownName:
        if name in names_in_the_making(making_jobs()):
            raise StillTraining(f"The model “{name}” is still training. Try again when it has finished.") from None
        raise


def making_jobs() -> QuerySet[Job]:
    """The jobs that are training or importing models, or waiting to."""
    alive = Q(state=Job.State.RUNNING, heartbeat_at__gt=timezone.now() - _SILENCE)
    return Job.objects.filter(alive | Q(state=Job.State.QUEUED), kind__in=(TRAIN_JOB, IMPORT_JOB)).order_by("pk")


def names_in_the_making(jobs: QuerySet[Job]) -> set[str]:
    asked = jobs.values_list("arguments", flat=True)
    return {model["name"] for arguments in asked for model in arguments.get("models", [arguments])}


def parts_of(space: Space) -> list[BlendPart]:
    """The weighted models whose distances add up to this one's. Any model but a blend is its own only part."""
    if space.is_blend:
        return list(space.parts.select_related("space"))
    return [BlendPart(blend=space, space=space, weight=1.0)]
