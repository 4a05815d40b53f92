"""One attempt at a job: its claim, its heartbeats and its outcome."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from django.db import Error as DatabaseFailure
from django.db import IntegrityError, close_old_connections, connection
from django.db.models import F, QuerySet
from django.utils import timezone

from evaluation.errors import Refusal
from evaluation.progress import Progress, quietly
from triangle_app.database import bulk_transaction, interactive_transaction
from triangle_app.jobs.commit import Interrupted, running_job
from triangle_app.jobs.models import Job
from triangle_app.jobs.questions import question_in
from triangle_app.jobs.registry import task_for
from triangle_app.storage import DISK_FULL, is_disk_full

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
