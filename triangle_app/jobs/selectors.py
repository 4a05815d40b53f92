from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from triangle_app.jobs.models import Job, Worker

# A worker or a job that has been silent for this long is taken for dead.
SILENCE = timedelta(seconds=20)


def a_worker_is_alive(host: str = "") -> bool:
    alive = Worker.objects.filter(seen_at__gt=timezone.now() - SILENCE)
    return alive.filter(name__startswith=host and f"{host}:").exists()


def active_jobs() -> QuerySet[Job]:
    return Job.objects.filter(state__in=[Job.State.QUEUED, Job.State.RUNNING]).order_by("pk")


def live_jobs() -> QuerySet[Job]:
    """A killed command's job stays "running" until a worker sweeps it, and there may be no worker."""
    return active_jobs().exclude(state=Job.State.RUNNING, heartbeat_at__lte=timezone.now() - SILENCE)


def jobs_worth_showing() -> QuerySet[Job]:
    """What somebody asked for, and anything that failed. Routine recomputations would drown them."""
    return Job.objects.exclude(quick=True, owner=None, error="").order_by("-pk")


def just_committed(kind: str) -> bool:
    since = timezone.now() - timedelta(minutes=15)
    return Job.objects.filter(kind=kind, committed=True, heartbeat_at__gt=since).exists()
