from typing import Any

from django.db.models import QuerySet

from evaluation.errors import Refusal
from triangle_app.jobs.models import Job
from triangle_app.results.models import Snapshot, Tuning
from triangle_app.studies.models import Study

# Raise this when the results document changes shape, so that stored ones are computed again.
FORMAT = 4
OUTDATED = "The people who count have changed since, so the model and these figures rest on other answers. Tune again."


def stamp_of(study: Study, tuned: int | None = None) -> str:
    """Everything but the answers that results depend on. A new study never inherits a deleted one's stamp.

    ``tuned`` is how many of the models tuned on it still exist, for a caller that has counted them for many studies.
    """
    tuned = tunings_of(study).count() if tuned is None else tuned
    return f"{FORMAT}/{study.state}/{study.edition}/{tuned}/{study.is_sequential:d}/{study.created_at.timestamp()}"


def tunings_of(study: Study) -> QuerySet[Tuning]:
    return study.tunings.filter(space__ready=True).select_related("space").order_by("pk")


def describe_tunings(study: Study, counted: set[int]) -> list[dict[str, Any]]:
    """Each tuned model's stored figures, given the ids of the evaluators who count now."""
    described = []
    for tuning in tunings_of(study):
        outdated = not tuning.holds_for(counted)
        text = " ".join([tuning.outcome["text"], *[OUTDATED] * outdated])
        model = {"name": tuning.space.name, "space": tuning.space_id, "method": tuning.method}
        described.append(model | tuning.outcome | {"outdated": outdated, "text": text})
    return described


def job_key(study: Study) -> str:
    return f"results-{study.pk}"


def snapshot_heads() -> QuerySet[Snapshot]:
    """Snapshots that this version can show, without their bulk."""
    return Snapshot.objects.filter(stamp__startswith=f"{FORMAT}/").defer("document", "charts", "tallies")


def snapshot_of(study: Study) -> Snapshot | None:
    return snapshot_heads().defer(None).filter(study=study).first()


def is_stale(snapshot: Snapshot, study: Study) -> bool:
    return snapshot.stamp != stamp_of(study) or snapshot.answers != study.answers.count()


def refresh_failure(study: Study) -> str:
    """Why the latest attempt to compute a study's results failed, if it did."""
    finished = Job.objects.filter(key=job_key(study)).exclude(finished_at=None)
    return finished.order_by("-pk").values_list("error", flat=True).first() or ""


def require_launched(study: Study) -> None:
    if study.state == Study.State.DRAFT:
        raise Refusal(f"“{study.name}” is a draft, so it has no results. Launch it first.")
