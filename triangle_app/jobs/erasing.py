"""Removing a person's data from the history of jobs."""

import re
from collections.abc import Iterable
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from triangle_app.database import interactive_transaction
from triangle_app.jobs.models import Job
from triangle_app.storage import delete_stored, uploads_in

ERASED = "[erased]"
# Results keep addresses and template names under these keys, and a person called "studies" must not break them.
NOT_PROSE = {"url", "template"}


def erase_from_jobs(jobs: QuerySet[Job], words: Iterable[str]) -> None:
    """Blank out these names and addresses in the finished ones among ``jobs``, and delete those jobs' uploads.

    Every upload goes, since a workbook or an archive cannot be searched for a name. A job that lost any of its
    arguments can no longer be tried again.
    """
    longest_first = sorted(filter(None, map(str.strip, words)), key=len, reverse=True)
    if not longest_first:
        return
    pattern = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, longest_first))})(?!\w)", re.IGNORECASE)
    for job in jobs.exclude(finished_at=None):
        uploads = list(uploads_in(job.arguments))
        texts = {name: getattr(job, name) for name in ("title", "step", "error", "result", "reply")}
        erased = _without(pattern, texts)
        if uploads or _without(pattern, job.arguments) != job.arguments:
            erased["arguments"] = {"erased": True}
        if erased != texts:
            with interactive_transaction():
                Job.objects.filter(pk=job.pk).update(**erased)
                for key in uploads:
                    transaction.on_commit(partial(delete_stored, key))


def _without(pattern: re.Pattern[str], value: Any) -> Any:
    if isinstance(value, dict):
        return {key: part if key in NOT_PROSE else _without(pattern, part) for key, part in value.items()}
    if isinstance(value, list):
        return [_without(pattern, part) for part in value]
    return pattern.sub(ERASED, value) if isinstance(value, str) else value
