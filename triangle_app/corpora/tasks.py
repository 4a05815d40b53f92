from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from django.urls import reverse

from evaluation.progress import Progress
from triangle_app.corpora.models import Corpus
from triangle_app.corpora.services import delete_corpus, store_articles
from triangle_app.corpora.storing import NeedsUpdate, Stored
from triangle_app.files.articles import ArticleRecord, read_articles
from triangle_app.files.options import ReadOptions
from triangle_app.files.records import Report
from triangle_app.jobs.registry import task
from triangle_app.storage import job_file

COUNTS = ("added", "updated", "duplicates", "skipped", "articles", "unchanged")


@task("corpora.import_files")
def import_files(
    progress: Progress,
    corpus: str,
    files: list[dict[str, str]],
    update: bool = False,
    options: dict[str, Any] | None = None,
) -> dict[str, Any]:
    remarks, choices = Report(), ReadOptions.from_json(options or {})

    def articles() -> Iterator[ArticleRecord]:
        for file in files:
            yield from read_articles(
                job_file(file), name=file["name"], options=choices, report=remarks, progress=progress
            )

    try:
        stored = store_articles(corpus, articles(), read_ahead=True, update=update, remarks=remarks, progress=progress)
    except NeedsUpdate as refusal:
        refusal.details = {"confirm": {"argument": "update", "label": "Replace those articles"}}  # type: ignore[attr-defined]
        raise
    return {
        **{count: getattr(stored, count) for count in COUNTS},
        "message": _summary(stored),
        "url": stored.corpus.get_absolute_url(),
        "notes": remarks.notes,
        "skipped_rows": [asdict(remark) for remark in remarks.skipped.listed],
        "warnings": [asdict(remark) for remark in remarks.warnings.listed],
        "template": "corpora/import_report.html",
    }


def _summary(stored: Stored) -> str:
    besides = {
        "Copies of another's text": stored.duplicates,
        "Updated": stored.updated,
        "Skipped": stored.skipped,
        "Already there": stored.unchanged,
    }
    added = f"Added {stored.added:,} article{'s' * (stored.added != 1)}; "
    added += f"“{stored.corpus.name}” now has {stored.articles:,}."
    return " ".join([added, *(f"{label}: {count:,}." for label, count in besides.items() if count)])


@task("corpora.delete")
def delete(progress: Progress, corpus: int) -> dict[str, Any]:
    if found := Corpus.objects.filter(pk=corpus).first():
        delete_corpus(found)
    return {"message": "The corpus was deleted.", "url": reverse("corpora:list"), "redirect": True}
