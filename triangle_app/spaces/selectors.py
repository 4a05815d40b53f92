from typing import Any

from django.db.models import QuerySet

from evaluation.errors import Refusal
from triangle_app.corpora.models import Revision
from triangle_app.corpora.search import article_id_for
from triangle_app.corpora.selectors import current_revisions
from triangle_app.files.options import shortened
from triangle_app.jobs.models import Job
from triangle_app.jobs.selectors import live_jobs
from triangle_app.names import UnknownName, named
from triangle_app.spaces.models import LISTS, BlendPart, Space

TRAIN_JOB = "spaces.train"
RETRAIN_JOB = "spaces.retrain"
IMPORT_JOB = "spaces.import_vectors"


class StillTraining(Refusal):
    """The model has been asked for, but is not there yet."""


def ready_spaces() -> QuerySet[Space]:
    return Space.objects.filter(ready=True).select_related("corpus").order_by("name")


def vector_spaces() -> QuerySet[Space]:
    """The models that give distances."""
    return ready_spaces().exclude(kind=LISTS)


def space_named(name: str) -> Space:
    try:
        return named(ready_spaces(), name, "model")
    except UnknownName:
        if name in names_in_the_making(making_jobs()):
            raise StillTraining(f"The model “{name}” is still training. Try again when it has finished.") from None
        raise


def making_jobs() -> QuerySet[Job]:
    """The jobs that are training or importing models, or waiting to."""
    return live_jobs().filter(kind__in=(TRAIN_JOB, RETRAIN_JOB, IMPORT_JOB))


def names_in_the_making(jobs: QuerySet[Job]) -> set[str]:
    asked = jobs.values_list("arguments", flat=True)
    return {model["name"] for arguments in asked for model in arguments.get("models", [arguments])}


def parts_of(space: Space) -> list[BlendPart]:
    """The weighted models whose distances add up to this one's. Any model but a blend is its own only part."""
    if space.is_blend:
        return list(space.parts.select_related("space"))
    return [BlendPart(blend=space, space=space, weight=1.0)]


def main_model(space: Space) -> Space:
    """The part that explains a blend: its weightiest topic model, or else its weightiest part."""
    return max(parts_of(space), key=lambda part: (part.space.is_topic_model, part.weight)).space


def describe(space: Space) -> dict[str, Any]:
    """A model as commands and the API give it."""
    facts = {
        "name": space.name,
        "corpus": space.corpus.name,
        "kind": space.kind,
        "distance": space.distance,
        "tuned_on": space.tuned_on or None,
        "created_at": space.created_at,
    }
    return facts | space.record


def article_of(space: Space, article_id: str) -> Revision:
    revisions = current_revisions(space.corpus, by_lookup=True)
    if article_id.isprintable() and (revision := revisions.filter(article_id=article_id.strip()).first()):
        return revision
    raise UnknownName(f"“{space.corpus.name}” has no article with the id “{shortened(article_id)}”. Check the id.")


def article_matching(space: Space, typed: str) -> Revision:
    """By its id, or else by words from its headline, if only one has them."""
    return article_of(space, article_id_for(space.corpus, typed[:500]))


def anchor_ids(study: Any) -> list[int]:
    """The revisions that a study's questions start from, in the order of their first use."""
    return list(dict.fromkeys(study.questions.order_by("number").values_list("anchor_id", flat=True)))


def studies_of(space: Space) -> QuerySet[Any]:
    """The studies of a model's corpus."""
    return space.corpus.studies.exclude(state="building").order_by("name")
