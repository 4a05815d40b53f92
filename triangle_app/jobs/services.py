"""Asking for work, and changing one's mind."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import IntegrityError, transaction
from django.utils import timezone

from evaluation.errors import Refusal
from triangle_app.accounts.models import User
from triangle_app.database import interactive_transaction
from triangle_app.files.options import ReadOptions
from triangle_app.jobs.models import Job
from triangle_app.jobs.selectors import active_jobs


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


def cancel_job(job: Job) -> None:
    """Its worker notices within a second or two, and stops it."""
    active_jobs().filter(pk=job.pk, committed=False).update(state=Job.State.CANCELLED, finished_at=timezone.now())


def retry_job(job: Job, *, owner: User | None, **changed_arguments: Any) -> Job:
    if job.state not in (Job.State.FAILED, Job.State.CANCELLED):
        raise Refusal("Only a job that failed or was cancelled can be tried again.")
    if job.from_command:
        raise Refusal("This job was started by a command. Run that command again.")
    arguments = job.arguments | changed_arguments
    return enqueue(
        job.kind, job.title, arguments, owner=owner, quick=job.quick, key=job.key, admins_only=job.admins_only
    )


def answer_job(job: Job, answer: str, *, owner: User | None) -> Job:
    """Run again a job whose file left doubt. Such jobs keep their ``ReadOptions`` in the argument ``options``."""
    ask = job.result.get("ask")
    if not ask or answer not in [choice["value"] for choice in ask["choices"]]:
        raise Refusal("Go back and pick one of the choices.")
    options = ReadOptions.from_json(job.arguments.get("options") or {}).answered(ask["key"], answer)
    return retry_job(job, owner=owner, options=options.to_json())
