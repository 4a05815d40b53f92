"""The point after which a job can no longer be cancelled."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.db.models import QuerySet

from triangle_app.database import interactive_transaction
from triangle_app.jobs.models import Job

# The row of the job that this thread runs, for as long as it is neither cancelled nor given to another worker.
running_job: ContextVar[QuerySet[Job] | None] = ContextVar("running_job", default=None)
_in_steps: ContextVar[bool] = ContextVar("in_steps", default=False)


class Interrupted(BaseException):
    """The job was cancelled, or given to another worker. Not an Exception, so that no task swallows it."""


@contextmanager
def committing() -> Iterator[None]:
    """The transaction that makes a change visible. Outside a job it is an ordinary interactive transaction.

    This and a cancellation are conditional UPDATEs of the same row, so exactly one of them takes effect. A job that
    has committed is never run again, even if its worker dies before it can report.
    """
    mark = "partly_done" if _in_steps.get() else "committed"
    with interactive_transaction():
        if (job := running_job.get()) is not None and not job.update(**{mark: True}):
            raise Interrupted
        yield


@contextmanager
def in_steps() -> Iterator[None]:
    """For work that commits several changes, each whole in itself, and that can be run again to make the rest.

    The job can then be cancelled between two commits, and its page says that the earlier ones stay.
    """
    outer = _in_steps.set(True)
    try:
        yield
    finally:
        _in_steps.reset(outer)
