from django.db.models import QuerySet

from evaluation.errors import Refusal
from triangle_app.jobs.models import Job
from triangle_app.results.models import Snapshot, Tuning
from triangle_app.studies.models import Study

# Raise this when the results document changes shape, so that stored ones are computed again.
FORMAT = 2


def stamp_of(study: Study) -> str:
    """Everything but the answers that results depend on. A new study never inherits a deleted one's stamp."""
    return f"{FORMAT}/{study.state}/{study.edition}/{int(study.is_sequential)}/{study.created_at.timestamp()}"


def tunings_of(study: Study) -> QuerySet[Tuning]:
    return study.tunings.select_related("space").order_by("pk")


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
