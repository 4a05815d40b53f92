"""Keeping the search index up to date.

A long import indexes its articles as they arrive. Small changes wait in a backlog, which searches read directly.
"""

from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self

from django.db.models import QuerySet

from evaluation.progress import Progress, quietly
from triangle_app.corpora.locks import wait_for_lock
from triangle_app.corpora.models import Corpus, IndexBlock, Revision
from triangle_app.corpora.revisions import compress_quickly
from triangle_app.database import batches, bulk_write, delete_rows, insert_rows

SEGMENT_CHARACTERS = 12_000_000
SEGMENT_ARTICLES = 16_000
LARGEST_BACKLOG = 200


class IndexWriter:
    """Builds the index in segments of bounded size, on a second thread, while the caller prepares the next."""

    def __init__(self, corpus: Corpus, version: int) -> None:
        self._corpus, self._version = corpus, version
        self._entries: list[tuple[int, str, str]] = []
        self._characters = 0
        self._builder = ThreadPoolExecutor(1)
        self._building: Future[Any] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        with self._builder:
            if failure is None:
                self._next_segment()
                self._next_segment()

    def add(self, entries: Iterable[tuple[int, str, str]]) -> None:
        """Each entry is a revision's key, title and text."""
        for entry in entries:
            self._entries.append(entry)
            self._characters += len(entry[2])
            if self._characters > SEGMENT_CHARACTERS or len(self._entries) == SEGMENT_ARTICLES:
                self._next_segment()

    def _next_segment(self) -> None:
        built = self._building.result() if self._building else []
        self._building = self._builder.submit(_build, self._entries) if self._entries else None
        self._entries, self._characters = [], 0
        for batch in batches(built, 50):
            with bulk_write():
                _insert_blocks(self._corpus, self._version, batch)


def _build(entries: Sequence[tuple[int, str, str]]) -> list[Any]:
    from triangle_app.corpora.postings import build_blocks

    return build_blocks(entries)


def _insert_blocks(corpus: Corpus, version: int, blocks: Sequence[Any]) -> None:
    compress_quickly()
    rows = [(corpus.pk, version, *block) for block in blocks]
    insert_rows(IndexBlock, ("corpus", "added_in", "low", "high", "content"), rows)


def backlog(corpus: Corpus) -> QuerySet[Revision]:
    return Revision.objects.filter(corpus=corpus, indexed=False)


def has_backlog(corpus: Corpus) -> bool:
    return backlog(corpus)[LARGEST_BACKLOG:].exists()


def index_backlog(corpus: Corpus, progress: Progress = quietly) -> None:
    while keys := list(backlog(corpus).values_list("pk", flat=True)[:900]):
        progress("Indexing for search", 0, 0)
        rows = Revision.objects.filter(pk__in=keys)
        blocks = _build(list(rows.values_list("pk", "title", "text")))
        with bulk_write():
            # If another process got there first, its blocks stand, and what it left is taken on the next round.
            if len(rows.filter(indexed=False).select_for_update(no_key=True).values_list("pk")) == len(keys):
                rows.update(indexed=True)
                _insert_blocks(corpus, 0, blocks)


def rebuild_index(progress: Progress = quietly) -> None:
    """Make the index of every corpus again from its articles."""
    for corpus in Corpus.objects.filter(version__gt=0, listed=True):
        with wait_for_lock(corpus.name, progress):
            corpus.refresh_from_db()
            delete_rows(IndexBlock.objects.filter(corpus=corpus), 50)
            rows = corpus.revisions.filter(indexed=True, added_in__lte=corpus.version)
            keys = sorted(rows.values_list("pk", flat=True))
            with IndexWriter(corpus, 0) as index:
                for number, batch in enumerate(batches(keys, 900)):
                    progress(f"Indexing {corpus.name} for search", number * 900, len(keys))
                    index.add(list(Revision.objects.filter(pk__in=batch).values_list("pk", "title", "text")))
