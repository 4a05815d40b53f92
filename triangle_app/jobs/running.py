"""Running a job, whichever trigger asked for it."""

import threading
from typing import Any

from django.conf import settings
from django.db import connection
from django.utils import timezone

from evaluation.errors import Refusal
from evaluation.progress import Progress, quietly
from triangle_app.database import interactive_transaction
from triangle_app.jobs.attempts import HEARTBEAT_SECONDS, Attempt, claim
from triangle_app.jobs.commit import Interrupted
from triangle_app.jobs.models import Job
from triangle_app.jobs.processes import process_for

MAX_ATTEMPTS = 3
QUICK_JOBS_AT_ONCE = 3
# After a cancellation a task has this long to notice and tidy up, before its process is killed.
GRACE_SECONDS = 3

_slots = {True: threading.Semaphore(QUICK_JOBS_AT_ONCE), False: threading.Semaphore(settings.LONG_JOBS_AT_ONCE)}


def run_job(job_id: int) -> None:
    """Run a waiting job if this worker has a free slot for it. Otherwise it keeps waiting, and polling finds it."""
    try:
        quick = Job.objects.filter(pk=job_id, state=Job.State.QUEUED).values_list("quick", flat=True).first()
        if quick is None or not _slots[quick].acquire(blocking=False):
            return
        try:
            if job := claim(job_id):
                _supervise(Attempt(job))
        finally:
            _slots[quick].release()
    finally:
        connection.close()


def run_here(kind: str, title: str, arguments: dict[str, Any], show: Progress = quietly) -> dict[str, Any]:
    """Run a task in this process, as commands do. It is born claimed, so no worker takes it."""
    with interactive_transaction():
        job = Job.objects.create(
            kind=kind,
            title=title,
            arguments=arguments,
            from_command=True,
            state=Job.State.RUNNING,
            attempts=1,
            heartbeat_at=timezone.now(),
        )
    try:
        return Attempt(job, show).perform()
    except Interrupted:
        raise Refusal("The job was cancelled from its page.") from None


def _supervise(attempt: Attempt) -> None:
    with process_for(attempt.job) as process:
        # The process's own heartbeat stalls while a library holds its interpreter, so this thread sends one too.
        while not attempt.lost.is_set() and not process.has_ended(HEARTBEAT_SECONDS):
            attempt.beat()
        process.has_ended(GRACE_SECONDS)
    give_up_or_requeue(attempt, "Its process was killed, perhaps for lack of memory.")


def give_up_or_requeue(attempt: Attempt, cause: str) -> None:
    """Deal with an attempt that ended without recording an outcome. Does nothing if it recorded one."""
    job = attempt.job
    with interactive_transaction():
        # The lock waits for a commit that is under way, so that it is not overlooked.
        if not attempt.row.select_for_update().first() or attempt.finish_if_committed():
            return
        superseded = job.key and Job.objects.filter(key=job.key, state=Job.State.QUEUED).exists()
        if superseded:
            attempt.finish(Job.State.CANCELLED)
        elif job.from_command:
            attempt.finish(Job.State.FAILED, error="The command that ran this was stopped. Run it again.")
        elif job.attempts >= MAX_ATTEMPTS:
            attempt.finish(Job.State.FAILED, error=f"{cause} It was tried {job.attempts} times.")
        else:
            attempt.row.update(state=Job.State.QUEUED, step="", done=0, total=0)
