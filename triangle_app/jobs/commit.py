"""The point after which a job can no longer be cancelled."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.db.models import QuerySet

from triangle_app.database import interactive_transaction
from triangle_app.jobs.models import Job

# The row of the job that this thread runs, for as long as it is neither cancelled nor given to another worker.
running_job: ContextVar[QuerySet[Job] | None] = ContextVar("running_job", default=None)


class Interrupted(BaseException):
    """The job was cancelled, or given to another worker. Not an Exception, so that no task swallows it."""


@contextmanager
def committing() -> Iterator[None]:
    """The transaction that makes a change visible. Outside a job it is an ordinary interactive transaction.

    This and a cancellation are conditional UPDATEs of the same row, so exactly one of them takes effect.
    """
    with interactive_transaction():
        if (job := running_job.get()) is not None and not job.update(committed=True):
            raise Interrupted
        yield
