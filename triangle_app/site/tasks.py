import os
import tempfile
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.files import File
from django.urls import reverse
from django.utils import timezone

from evaluation.progress import Progress
from triangle_app.accounts.services import job_owner
from triangle_app.addresses import site_url
from triangle_app.jobs.commit import committing, in_steps
from triangle_app.jobs.registry import task
from triangle_app.names import count_of
from triangle_app.site.backups import restore_backup, write_backup
from triangle_app.storage import job_file, save_upload


@task("site.demo")
def demo(progress: Progress, owner: int | None = None) -> dict[str, Any]:
    from triangle_app.site.demo import load_demo

    with in_steps():
        to_answer, scored = load_demo(job_owner(owner), progress)
    place = to_answer.evaluators.filter(started_at=None).first()
    return {
        "message": f"The demo is ready: “{to_answer.name}” is open to answer, and “{scored.name}” has results.",
        "url": reverse("studies:list"),
        "corpus": scored.corpus.name,
        "studies": [to_answer.name, scored.name],
        "link": place and site_url() + place.get_absolute_url(),
    }


@task("site.backup")
def backup(progress: Progress, path: str = "") -> dict[str, Any]:
    """To a path, for the command, or else to storage, from where an admin downloads it."""
    folder = Path(path).parent if path else settings.TRIANGLE_HOME
    # A temporary file is private to its owner, as a file of password hashes and personal links should be.
    with tempfile.NamedTemporaryFile(dir=folder, prefix=".backup-") as draft:
        counts = write_backup(draft, progress)
        draft.flush()
        os.fsync(draft.fileno())
        message = f"The backup holds {_in_words(counts)}."
        if path:
            with committing():
                os.link(draft.name, whole := f"{draft.name}.zip")
                os.replace(whole, path)
            return {"message": message, **counts}
        draft.seek(0)
        # Only a job that is done offers its file, so finishing is this one's commit.
        stored = save_upload(File(draft, name=f"triangle-{timezone.now():%Y-%m-%d}.zip"))
    return {"message": message, "url": reverse("site:backups"), "redirect": True, **stored}


@task("site.restore")
def restore(progress: Progress, file: dict[str, str]) -> dict[str, Any]:
    counts = restore_backup(job_file(file), progress)
    return {"message": f"Restored {_in_words(counts)}.", "url": "/", **counts}


def _in_words(counts: dict[str, int]) -> str:
    return f"{count_of(counts['rows'], 'row')} and {count_of(counts['files'], 'file')}"
