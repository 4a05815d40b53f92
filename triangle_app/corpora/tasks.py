"""Jobs about corpora."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.urls import reverse

from evaluation.errors import Refusal
from evaluation.progress import Progress
from triangle_app.corpora import indexing, services, staging
from triangle_app.corpora.changes import DifferentText, Stored
from triangle_app.corpora.models import Corpus
from triangle_app.corpora.selectors import unfinished_corpora
from triangle_app.files.articles import read_articles
from triangle_app.files.options import ReadOptions
from triangle_app.files.records import Report
from triangle_app.storage import local_path


def import_files(
    progress: Progress,
    corpus: str,
    files: list[dict[str, str]],
    update: bool = False,
    options: dict[str, Any] | None = None,
    ticket: str = "",
) -> dict[str, Any]:
    """Each file has a `path`, or the `key` and `name` of an upload. `ticket` names the import's page."""
    report, read_options = Report(), ReadOptions.from_json(options or {})
    articles = (
        article
        for file in files
        for article in read_articles(
            _path(file), name=file.get("name"), options=read_options, report=report, progress=progress
        )
    )
    page = {"url": reverse("corpora:import", args=[ticket])} if ticket else {}
    try:
        stored = services.store_articles(corpus, articles, update=update, progress=progress)
    except DifferentText as conflict:
        if ticket:
            conflict.args = (f"{conflict.cause}, so nothing has been imported yet.",)
            conflict.details = page | {"conflicts": conflict.count, "examples": conflict.examples}
        raise
    stored.skipped = report.skipped.count
    if stored.details_kept:
        report.notes.append(
            f"{stored.details_kept:,} known articles came with the same text but another date, category or other "
            "detail, and were left as they were. Import with updating on (--update) to take the new details."
        )
    counts = ("added", "updated", "unchanged", "duplicates", "skipped", "articles")
    return {name: getattr(stored, name) for name in counts} | {
        "corpus": stored.corpus.name,
        "skipped_rows": [asdict(remark) for remark in report.skipped.listed],
        "warning_count": report.warnings.count,
        "warnings": [asdict(remark) for remark in report.warnings.listed],
        "notes": report.notes,
        "message": _summary(stored),
        **(page and page | {"redirect": True}),
    }


def _path(file: dict[str, str]) -> Path:
    if "path" in file:
        return Path(file["path"])
    if not (path := local_path(file["key"])).exists():
        raise Refusal(f"The upload of {file['name']} is no longer kept. Upload it again.")
    return path


def _summary(stored: Stored) -> str:
    counts = {"updated": stored.updated, "already there": stored.unchanged, "skipped": stored.skipped}
    parts = [f"{stored.added:,} added", *(f"{count:,} {what}" for what, count in counts.items() if count)]
    copies = f" {stored.duplicates:,} flagged as having another article's text." if stored.duplicates else ""
    plural = "s" * (stored.articles != 1)
    return f"{', '.join(parts)}.{copies} “{stored.corpus.name}” has {stored.articles:,} article{plural}."


def index_backlog(progress: Progress, corpus_id: int) -> None:
    for corpus in Corpus.objects.filter(pk=corpus_id, version__gt=0):
        indexing.index_backlog(corpus, progress)


def delete_corpus(progress: Progress, corpus_id: int) -> dict[str, Any]:
    progress("Deleting", 0, 0)
    for corpus in Corpus.objects.filter(pk=corpus_id):
        services.delete_corpus(corpus)
    return {"message": "The corpus was deleted.", "url": reverse("corpora:list"), "redirect": True}


def clear_abandoned(progress: Progress) -> None:
    for name in unfinished_corpora():
        staging.clear_if_abandoned(name)
