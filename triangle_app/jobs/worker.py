"""A worker's background threads: the polling trigger, and the sweeper that clears up after dead workers."""

import logging
import os
import shutil
import socket
import threading
import time
from collections.abc import Callable, Iterable
from datetime import timedelta
from functools import partial

from django.conf import settings
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import connection
from django.utils import timezone

from triangle_app.database import bulk_transaction
from triangle_app.jobs.models import Job, Worker
from triangle_app.jobs.processes import stop_idle_processes
from triangle_app.jobs.running import Attempt, give_up_or_requeue, run_job
from triangle_app.jobs.selectors import SILENCE
from triangle_app.storage import UPLOADS, delete_stored, stored_keys, uploads_in

logger = logging.getLogger(__name__)

KEEP_UPLOADS = timedelta(days=7)
KEEP_JOBS = timedelta(days=90)
KEEP_ROUTINE_JOBS = timedelta(hours=1)


def start_background_threads(periodic_checks: Iterable[Callable[[], object]]) -> None:
    # With a broker, polling only picks up what a message did not: jobs that found no room, or an outage.
    head_start = 3.0 if settings.CELERY_BROKER_URL else 0.0
    _repeat(partial(poll, head_start), every=1.0 if head_start else 0.2)
    _repeat(sweep, every=3)
    _repeat(stop_idle_processes, every=5)
    _repeat(tidy, every=3600, first_after=60)
    for check in periodic_checks:
        _repeat(check, every=2, first_after=2)


def _repeat(action: Callable[[], object], *, every: float, first_after: float = 0) -> None:
    def loop() -> None:
        time.sleep(first_after)
        while True:
            try:
                action()
            except Exception as error:
                logger.warning("A worker's routine failed and will be tried again: %r", error)
                connection.close()
                time.sleep(2)
            time.sleep(every)

    threading.Thread(target=loop, daemon=True).start()


def poll(head_start: float) -> None:
    due = Job.objects.filter(state=Job.State.QUEUED, due_at__lte=timezone.now() - timedelta(seconds=head_start))
    busy_keys = Job.objects.filter(state=Job.State.RUNNING).exclude(key="").values("key")
    for quick in (True, False):
        if job_id := due.filter(quick=quick).exclude(key__in=busy_keys).order_by("pk").values_list("pk").first():
            threading.Thread(target=run_job, args=job_id, daemon=True).start()


def sweep() -> None:
    last_seen = Worker.objects.filter(name=_worker_name()).values_list("seen_at", flat=True).first()
    with bulk_transaction():
        Worker.objects.update_or_create(name=_worker_name(), defaults={"seen_at": timezone.now()})
    # If this worker was itself cut off or asleep, so were the jobs. Give them time to send a heartbeat.
    if last_seen and last_seen < timezone.now() - SILENCE / 2:
        return
    with bulk_transaction():
        silent = Job.objects.filter(state=Job.State.RUNNING, heartbeat_at__lt=timezone.now() - SILENCE)
        for job in silent.select_for_update():
            give_up_or_requeue(Attempt(job), "The worker that ran this stopped.")


def _worker_name() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"


def tidy() -> None:
    now = timezone.now()
    Worker.objects.filter(seen_at__lt=now - KEEP_UPLOADS).delete()
    Job.objects.filter(finished_at__lt=now - KEEP_JOBS).delete()
    Job.objects.filter(finished_at__lt=now - KEEP_ROUTINE_JOBS, quick=True, owner=None).delete()
    call_command("clearsessions")
    for draft in settings.TRIANGLE_HOME.glob(".backup-*"):  # Left by a backup or a restore that was killed.
        if draft.stat().st_mtime < (now - timedelta(days=1)).timestamp():
            shutil.rmtree(draft) if draft.is_dir() else draft.unlink()
    # The first release's uploads have names that others' files may have too, so a job must name them.
    ended = Job.objects.filter(finished_at__lt=now - KEEP_UPLOADS).values_list("arguments", "result")
    for key in {*stored_keys(UPLOADS), *(key for parts in ended.iterator() for key in uploads_in(list(parts)))}:
        if default_storage.exists(key) and default_storage.get_modified_time(key) < now - KEEP_UPLOADS:
            delete_stored(key)
