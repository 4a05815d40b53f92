"""Running a job, whichever trigger asked for it: its claim, its heartbeats and its outcome."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from django.conf import settings
from django.db import Error as DatabaseFailure
from django.db import IntegrityError, close_old_connections, connection
from django.db.models import F, QuerySet
from django.utils import timezone

from evaluation.errors import Refusal
from evaluation.progress import Progress, quietly
from triangle_app.database import bulk_transaction, interactive_transaction
from triangle_app.jobs.commit import Interrupted, running_job
from triangle_app.jobs.models import Job
from triangle_app.jobs.processes import process_for
from triangle_app.jobs.questions import question_in
from triangle_app.jobs.registry import task_for
from triangle_app.storage import DISK_FULL, is_disk_full

MAX_ATTEMPTS = 3
QUICK_JOBS_AT_ONCE = 3
# After a cancellation a task has this long to notice and tidy up, before its process is killed.
GRACE_SECONDS = 3

_slots = {True: threading.Semaphore(QUICK_JOBS_AT_ONCE), False: threading.Semaphore(settings.LONG_JOBS_AT_ONCE)}


logger = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 1.0


def claim(job_id: int) -> Job | None:
    """Take a waiting job. The UPDATE is conditional, so of any number of claimants one wins."""
    try:
        with interactive_transaction():
            won = Job.objects.filter(pk=job_id, state=Job.State.QUEUED).update(
                state=Job.State.RUNNING, attempts=F("attempts") + 1, heartbeat_at=timezone.now()
            )
            return Job.objects.get(pk=job_id) if won else None
    except IntegrityError:
        return None  # Another job with its key is still running.


class Attempt:
    def __init__(self, job: Job, show: Progress = quietly) -> None:
        self.job = job
        self.show = show
        self.latest: dict[str, Any] = {}
        self.lost = threading.Event()

    @property
    def row(self) -> QuerySet[Job]:
        """The job, for as long as this attempt owns it."""
        return Job.objects.filter(pk=self.job.pk, state=Job.State.RUNNING, attempts=self.job.attempts)

    def report(self, step: str, done: int, total: int) -> None:
        if self.lost.is_set():
            raise Interrupted
        self.latest = {"step": step, "done": int(done), "total": int(total)}
        self.show(step, done, total)

    def beat(self) -> None:
        # A database that is briefly away is no reason to give up the work done so far.
        with suppress(DatabaseFailure):
            close_old_connections()
            with bulk_transaction():
                if not self.row.update(heartbeat_at=timezone.now(), **self.latest):
                    self.lost.set()

    def finish(self, state: Job.State, *, result: dict[str, Any] | None = None, error: str = "") -> None:
        if not connection.in_atomic_block:
            close_old_connections()
        with interactive_transaction():
            self.row.update(state=state, result=result or {}, error=error, finished_at=timezone.now())

    def finish_if_committed(self) -> bool:
        """An attempt that was cut short after its commit has done its work, and must not be called cancelled."""
        if committed := self.row.filter(committed=True).exists():
            message = "The change was saved, but the job was stopped before it could give the details."
            self.finish(Job.State.DONE, result={"message": message})
        return committed

    def perform(self) -> dict[str, Any]:
        """Call the task and record how it ended. Whatever it raises is raised again."""
        outer_job = running_job.set(self.row)
        try:
            task = task_for(self.job.kind)
            with self._beating():
                result = task(self.report, **self.job.arguments) or {}
        except (KeyboardInterrupt, Interrupted):
            if not self.finish_if_committed():
                self.finish(Job.State.CANCELLED)
            raise
        except Exception as error:
            question = question_in(error, self.job)
            self.finish(Job.State.FAILED, error=self._cause(error), result=question and {"ask": question})
            raise
        finally:
            running_job.reset(outer_job)
        self.finish(Job.State.DONE, result=result)
        return result

    def _cause(self, error: Exception) -> str:
        if isinstance(error, Refusal):
            return str(error).replace("\x00", "").encode(errors="replace").decode()
        if is_disk_full(error):
            return DISK_FULL
        if not self.job.from_command:
            logger.error("Job %s (%s) failed", self.job.pk, self.job.kind, exc_info=error)
        if isinstance(error, MemoryError):
            return "The machine ran out of memory. Try smaller settings, or a larger machine."
        if isinstance(error, DatabaseFailure):
            return "The database failed while this was running. Try again."
        return f"Triangle ran into a fault ({type(error).__name__}), and its log has the details."

    @contextmanager
    def _beating(self) -> Iterator[None]:
        ended = threading.Event()

        def keep_beating() -> None:
            while not ended.wait(HEARTBEAT_SECONDS):
                self.beat()
            connection.close()

        # Inside a transaction, another connection could neither see this job nor write beside it.
        if not connection.in_atomic_block:
            threading.Thread(target=keep_beating, daemon=True).start()
        try:
            yield
        finally:
            ended.set()


def perform_quietly(job: Job) -> None:
    with suppress(Exception, Interrupted):  # The job's row and the log hold the outcome.
        Attempt(job).perform()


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
