"""Deciding when a study's results are worth computing again."""

from collections import Counter
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from triangle_app.jobs.models import Job
from triangle_app.jobs.services import enqueue
from triangle_app.results.models import Snapshot, Tuning
from triangle_app.results.selectors import job_key, snapshot_heads, stamp_of
from triangle_app.studies.models import Study
from triangle_app.studies.selectors import is_complete

# While people answer, all recomputing together rests this many times as long as it works.
REST_FACTOR = 12
RETRY_AFTER = timedelta(minutes=1)
# No answer that was on its way when a study closed takes longer than this to arrive.
SETTLED_AFTER = timedelta(minutes=1)

# The stamps of closed studies whose answers this worker need not count again.
_settled: dict[int, str] = {}


def enqueue_refreshes() -> None:
    now = timezone.now()
    snapshots = {snapshot.study_id: snapshot for snapshot in snapshot_heads()}
    studies = Study.objects.filter(state__in=[Study.State.OPEN, Study.State.CLOSED]).defer("recipe", "pool", "wording")
    tuned = Counter(Tuning.objects.filter(space__ready=True).values_list("study", flat=True))
    stale = [study for study in studies if _is_stale(study, stamp_of(study, tuned[study.pk]), snapshots.get(study.pk))]
    if not stale:
        return
    under_way = Q(state__in=[Job.State.QUEUED, Job.State.RUNNING])
    just_failed = Q(state=Job.State.FAILED, finished_at__gt=now - RETRY_AFTER)
    busy = set(Job.objects.filter(under_way | just_failed).values_list("key", flat=True))
    collecting = sum(study.state == Study.State.OPEN for study in stale)
    for study in stale:
        if job_key(study) not in busy and not _is_resting(study, snapshots.get(study.pk), collecting):
            title = f"Compute the results of {study.name}"
            enqueue("results.refresh", title, {"study_id": study.pk}, quick=True, key=job_key(study))


def _is_resting(study: Study, snapshot: Snapshot | None, collecting: int) -> bool:
    """A study's last answer is counted at once, since it brings the verdict and no crowd is left to disturb."""
    if snapshot is None:
        return False
    rest = timedelta(seconds=REST_FACTOR * snapshot.cpu_seconds * collecting)
    return timezone.now() < snapshot.computed_at + rest and not is_complete(study)


def _is_stale(study: Study, stamp: str, snapshot: Snapshot | None) -> bool:
    if snapshot is None or snapshot.stamp != stamp:
        return True
    if _settled.get(study.pk) == snapshot.stamp:
        return False
    # Counted, because on Postgres an answer may commit after one with a higher id.
    if study.answers.count() != snapshot.answers:
        return True
    ended = study.state == Study.State.CLOSED and (study.closed_at or study.created_at) < timezone.now() - SETTLED_AFTER
    # People on the open link may finish at any time after closing.
    if ended and not study.evaluators.filter(via_open_link=True).exists():
        _settled[study.pk] = snapshot.stamp
    return False
