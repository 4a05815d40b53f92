"""Queueing, cancelling and retrying jobs."""

from datetime import timedelta
from typing import Any, NamedTuple

from django.conf import settings
from django.db import IntegrityError, transaction
from django.utils import timezone

from evaluation.errors import Refusal
from triangle_app.accounts.models import User
from triangle_app.database import interactive_transaction
from triangle_app.jobs.models import Job
from triangle_app.jobs.questions import read_answer
from triangle_app.jobs.selectors import active_jobs


class JobRequest(NamedTuple):
    """What a page passes to `start_job`, and a command to `run_task`."""

    kind: str
    title: str
    arguments: dict[str, Any]


class AlreadyRetried(Refusal):
    def __init__(self, job: Job) -> None:
        what = (
            f"This question had already been answered (“{job.reply}”)" if job.reply else "This was already tried again"
        )
        super().__init__(f"{what}, so nothing was started a second time.")


def enqueue(
    kind: str,
    title: str,
    arguments: dict[str, Any],
    *,
    owner: User | None = None,
    quick: bool = False,
    key: str = "",
    delay: float = 0,
    admins_only: bool = False,
    next_url: str = "",
) -> Job:
    """Queue a registered task. If a job with this key already waits, return that one."""
    while True:
        if key and (waiting := Job.objects.filter(key=key, state=Job.State.QUEUED).first()):
            return waiting
        try:
            with interactive_transaction():
                job = Job.objects.create(
                    kind=kind,
                    title=title,
                    arguments=arguments,
                    owner=owner,
                    quick=quick,
                    key=key,
                    admins_only=admins_only,
                    next_url=next_url,
                    due_at=timezone.now() + timedelta(seconds=delay),
                )
            break
        except IntegrityError:
            if not key:
                raise
    if settings.CELERY_BROKER_URL:
        from triangle_app.jobs.broker import announce

        transaction.on_commit(lambda: announce(job.pk, delay))
    return job


def cancel_job(job: Job) -> bool:
    """Returns whether the job is now cancelled. Its worker notices within a second or two, and stops it."""
    with interactive_transaction():
        active_jobs().filter(pk=job.pk, committed=False).update(state=Job.State.CANCELLED, finished_at=timezone.now())
        return Job.objects.filter(pk=job.pk, state=Job.State.CANCELLED).exists()


def retry_job(job: Job, *, owner: User | None, answer: str = "") -> Job:
    """Run a stopped job again, with the answer to its question if it asked one. That can be done only once."""
    with interactive_transaction():
        job = Job.objects.select_for_update().get(pk=job.pk)
        if job.successor:
            raise AlreadyRetried(job)
        if not job.can_run_again:
            raise Refusal("This job cannot be tried again. Start it afresh, from its page or its command.")
        changes: dict[str, Any] = {}
        if job.question:
            job.reply, changes = read_answer(job.question, answer, job.arguments)
        same = {name: getattr(job, name) for name in ("quick", "key", "admins_only", "next_url")}
        job.successor = enqueue(job.kind, job.title, job.arguments | changes, owner=owner, **same)
        job.save(update_fields=["successor", "reply"])
        return job.successor
