from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

from django.urls import reverse

from evaluation.progress import Progress
from triangle_app.corpora import search_index
from triangle_app.corpora.deletion import delete_corpus, long_jobs_run, prune, tidy, untidy_corpora
from triangle_app.corpora.merging import ImportCounts, NeedsDecision, OnConflict
from triangle_app.corpora.models import Corpus
from triangle_app.corpora.selectors import visible_corpora
from triangle_app.corpora.services import store_articles
from triangle_app.files.articles import ArticleRecord, read_articles
from triangle_app.files.options import ReadOptions
from triangle_app.files.records import Report
from triangle_app.jobs.questions import NeedsReply, Reply
from triangle_app.jobs.registry import task
from triangle_app.jobs.selectors import active_jobs
from triangle_app.jobs.services import enqueue
from triangle_app.names import count_of
from triangle_app.storage import job_file

# Each count of an import's result, and its words in the summary.
COUNTS = {
    "duplicates": "Copies of another's text",
    "updated": "Updated",
    "hand_edits_replaced": "Hand edits replaced",
    "skipped": "Skipped",
    "unchanged": "Already there",
    "kept": "Different, and kept as they were",
    "withdrawn": "Left out because they are withdrawn",
    "changed_meanwhile": "Left alone because somebody changed them meanwhile",
}
# Each way to settle a conflict: its label, what it does, and its option in the command.
DECISIONS = {
    OnConflict.REPLACE: ("Replace those articles", "Only the fields that the file has change.", "--update"),
    OnConflict.KEEP_EDITS: ("Replace them, but keep hand edits", "Fields that were edited here stay.", "--keep-edits"),
    OnConflict.KEEP_BOTH: ("Keep both", "A row with another text is added under a longer id.", "--keep-both"),
    OnConflict.SKIP: ("Add only the new articles", "Nothing that is stored changes.", "--only-new"),
}
# The next search indexes fewer than this by itself, without a delay that anybody would notice.
WORTH_INDEXING = 100


@task("corpora.import_files")
def import_files(
    progress: Progress,
    corpus: str,
    files: list[dict[str, str]],
    on_conflict: str = OnConflict.ASK,
    seen_version: int | None = None,
    options: dict[str, Any] | None = None,
) -> dict[str, Any]:
    remarks, choices = Report(), replace(ReadOptions(**options or {}), shared=len(files) > 1)

    def articles() -> Iterator[ArticleRecord]:
        for file in files:
            yield from read_articles(
                job_file(file), name=file["name"], options=choices, report=remarks, progress=progress
            )

    try:
        stored = store_articles(
            corpus,
            articles(),
            on_conflict=OnConflict(on_conflict),
            seen_version=seen_version,
            read_ahead=True,
            remarks=remarks,
            progress=progress,
        )
    except NeedsDecision as needed:
        raise _question(needed) from None
    if stored.updated:
        prune(stored.corpus)
    return {
        **{count: getattr(stored, count) for count in ("added", "articles", *COUNTS)},
        "message": _summary(stored),
        "url": stored.corpus.get_absolute_url(),
        "notes": remarks.notes,
        "skipped_rows": [asdict(remark) for remark in remarks.skipped.listed],
        "warnings": [asdict(remark) for remark in remarks.warnings.listed],
        "template": "corpora/import_report.html",
    }


def _question(needed: NeedsDecision) -> NeedsReply:
    conflicts, stored = needed.conflicts, needed.stored
    applies = {OnConflict.KEEP_EDITS: conflicts.hand_edited, OnConflict.KEEP_BOTH: conflicts.other_texts}
    offered = {decision: words for decision, words in DECISIONS.items() if applies.get(decision, True)}
    ways = "; ".join(f"{label.lower()}: {flag}" for label, _, flag in offered.values())
    return NeedsReply(
        f"{needed} Say what to do ({ways}).",
        question=f"{conflicts} Nothing has been imported yet.",
        replies=[
            Reply(decision, label, {"on_conflict": decision, "seen_version": needed.version}, [effect])
            for decision, (label, effect, _) in offered.items()
        ],
        template="corpora/import_preview.html",
        preview={"examples": conflicts.examples} | {n: getattr(stored, n) for n in ("added", "unchanged", "withdrawn")},
    )


def _summary(stored: ImportCounts) -> str:
    added = f"Added {count_of(stored.added, 'article')}; “{stored.corpus.name}” now has {stored.articles:,}."
    return " ".join([added, *(f"{label}: {n:,}." for name, label in COUNTS.items() if (n := getattr(stored, name)))])


@task("corpora.delete")
def delete(progress: Progress, corpus: int) -> dict[str, Any]:
    if found := Corpus.objects.filter(pk=corpus).first():
        delete_corpus(found, progress)
    return {"message": "The corpus was deleted.", "url": reverse("corpora:list"), "redirect": True}


@task("corpora.maintain")
def maintain(progress: Progress) -> None:
    for corpus in visible_corpora():
        search_index.fill(corpus, progress=progress)
    tidy()


def enqueue_maintenance() -> None:
    if active_jobs().filter(key="corpora").exists():
        return
    unindexed = any(search_index.waiting(corpus)[WORTH_INDEXING:].exists() for corpus in visible_corpora())
    if unindexed or (untidy_corpora().exists() and not long_jobs_run()):
        enqueue("corpora.maintain", "Index and tidy the corpora", {}, quick=True, key="corpora", admins_only=True)
