from collections.abc import Iterable

from django.db.models import QuerySet

from evaluation.errors import Refusal
from triangle_app.database import batches
from triangle_app.jobs.models import Job
from triangle_app.results.models import Snapshot
from triangle_app.studies.models import Answer, Study

# Raise this when the results document changes shape, so that stored ones are computed again.
FORMAT = 1


def stamp_of(study: Study) -> str:
    """Everything but the answers that results depend on. A new study never inherits a deleted one's stamp."""
    return f"{FORMAT}/{study.state}/{study.edition}/{int(study.is_sequential)}/{study.created_at.timestamp()}"


def job_key(study: Study) -> str:
    return f"results-{study.pk}"


def snapshot_heads() -> QuerySet[Snapshot]:
    """Snapshots that this version can show, without their bulk."""
    return Snapshot.objects.filter(stamp__startswith=f"{FORMAT}/").defer("document", "drawings", "tallies")


def is_stale(snapshot: Snapshot, study: Study) -> bool:
    return snapshot.stamp != stamp_of(study) or snapshot.answers != study.answers.count()


def refresh_failure(study: Study) -> str:
    """Why the latest attempt to compute a study's results failed, if it did."""
    finished = Job.objects.filter(key=job_key(study)).exclude(finished_at=None)
    return finished.order_by("-pk").values_list("error", flat=True).first() or ""


def require_launched(study: Study) -> None:
    if study.state == Study.State.DRAFT:
        raise Refusal(f"“{study.name}” is a draft, so it has no results. Launch it first.")


def broken_reports(study: Study, numbers: Iterable[int]) -> dict[int, list[dict[str, str]]]:
    """What evaluators said was wrong with these questions, which count from 1."""
    reports: dict[int, list[dict[str, str]]] = {}
    for batch in batches(number - 1 for number in numbers):
        questions = study.questions.filter(number__in=batch)
        rows = Answer.objects.filter(question__in=questions, skip=Answer.Skip.BROKEN).order_by("pk")
        for number, evaluator, note in rows.values_list("question__number", "evaluator__name", "note"):
            reports.setdefault(number + 1, []).append({"evaluator": evaluator, "note": note})
    return reports
