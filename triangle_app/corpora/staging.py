"""A change too long for one transaction: written in batches that nobody sees, then published at once.

Its rows go into a version far ahead of the corpus's own. Small changes meanwhile take the versions in between
without waiting, and where both touch one article the small change wins, as if it had come just afterwards.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from django.db import Error as DatabaseFailure

from evaluation.errors import Refusal
from evaluation.progress import Progress
from triangle_app.corpora.changes import Change, Comparison, Stored
from triangle_app.corpora.indexing import IndexWriter
from triangle_app.corpora.locks import lock_if_free, wait_for_lock
from triangle_app.corpora.models import Corpus, IndexBlock, Revision
from triangle_app.corpora.revisions import flag_copies, insert_revisions, is_in, look_up
from triangle_app.corpora.versions import locked, locked_or_new, publish
from triangle_app.database import batches, bulk_write, delete_rows, prompt_write
from triangle_app.files.articles import ArticleRecord

VERSIONS_AHEAD = 10_000
ROWS_AT_ONCE = 500


def store_in_stages(
    name: str, article_batches: Iterable[Sequence[ArticleRecord]], *, update: bool, listed: bool, progress: Progress
) -> Stored:
    try:
        with wait_for_lock(name, progress):
            _clear_unpublished(name)
            with prompt_write():
                corpus = locked_or_new(name, listed)
                corpus.reserved_version = version = corpus.version + VERSIONS_AHEAD
                corpus.save(update_fields=["reserved_version"])
            comparison = Comparison(corpus, base=corpus.version, version=version, update=update)
            _stage(comparison, article_batches, progress)
            _publish(comparison)
            _flag_what_lost_its_original(comparison.stored.corpus, version)
            return comparison.stored
    except BaseException:
        # Under a fresh lock, since a broken connection loses the old one. What this misses, a worker clears later.
        with suppress(DatabaseFailure, OSError):
            clear_if_abandoned(name)
        raise


def _stage(comparison: Comparison, article_batches: Iterable[Sequence[ArticleRecord]], progress: Progress) -> None:
    corpus, version = comparison.corpus, comparison.version
    with IndexWriter(corpus, version) as index:
        for batch in article_batches:
            change = comparison.change_for(batch)
            # After a conflict nothing will be published, and the rest is read only to say how many there are.
            if change.new and not comparison.conflicts:
                keys = _write(corpus, version, change)
                if corpus.listed:
                    index.add((keys[article.id], article.title, article.text) for article, _, _ in change.new)
        comparison.refuse_conflicts()
        progress("Indexing for search", 0, 0)
    progress("Publishing", 0, 0)


def _write(corpus: Corpus, version: int, change: Change) -> dict[str, int]:
    with bulk_write():
        if change.replaced:
            locked(corpus)  # Small changes lock the corpus first too, so the two cannot deadlock over revisions.
            Revision.objects.filter(pk__in=change.replaced, removed_in=None).update(removed_in=version)
        insert_revisions(corpus, version, change.new, indexed=True)
    written = look_up(corpus, "article_id", [article.id for article, _, _ in change.new])
    return {row.article_id: row.pk for row in written if row.added_in == version and row.removed_in is None}


def _publish(comparison: Comparison) -> None:
    stored, base, version = comparison.stored, comparison.base, comparison.version
    with prompt_write():
        stored.corpus = corpus = locked(comparison.corpus)
        if corpus.reserved_version != version:
            raise Refusal(f"Another import into “{corpus.name}” took over, so nothing was stored. Try again.")
        corpus.reserved_version = None
        corpus.save(update_fields=["reserved_version"])
        if stored.added or stored.updated:
            growth = stored.added - (_give_way(corpus, base, version) if corpus.version > base else 0)
            publish(corpus, version, growth)


def _give_way(corpus: Corpus, base: int, version: int) -> int:
    """Drop the staged rows of articles that were changed meanwhile. Returns how many of them were to be added."""
    changed = [
        row
        for field in ("added_in", "removed_in")
        for row in corpus.revisions.filter(**{f"{field}__gt": base, f"{field}__lt": version}).values_list(
            "article_id", "digest", named=True
        )
    ]
    rows = look_up(corpus, "article_id", {row.article_id for row in changed}, "digest")
    outdated = [row for row in rows if row.added_in == version and row.removed_in is None]
    for batch in batches(outdated, ROWS_AT_ONCE):
        Revision.objects.filter(pk__in=[row.pk for row in batch]).update(removed_in=version)
    flag_copies(corpus, version, [row.digest for row in changed + outdated])
    return len({row.article_id for row in outdated} - {row.article_id for row in rows if is_in(row, base)})


def _flag_what_lost_its_original(corpus: Corpus, version: int) -> None:
    digests = list(corpus.revisions.filter(removed_in=version).values_list("digest", flat=True))
    for batch in batches(digests, ROWS_AT_ONCE):
        with bulk_write():
            flag_copies(corpus, locked(corpus).version, batch)


def clear_if_abandoned(name: str) -> None:
    with lock_if_free(name) as won:
        if won:
            _clear_unpublished(name)


def _clear_unpublished(name: str) -> None:
    corpus = Corpus.objects.filter(name=name).first()
    if corpus is None:
        return
    revisions, blocks = corpus.revisions.all(), IndexBlock.objects.filter(corpus=corpus)
    if (version := corpus.reserved_version) is not None:
        while keys := list(revisions.filter(removed_in=version).values_list("pk", flat=True)[:ROWS_AT_ONCE]):
            with bulk_write():
                locked(corpus)
                Revision.objects.filter(pk__in=keys, removed_in=version).update(removed_in=None)
        delete_rows(revisions.filter(added_in=version), ROWS_AT_ONCE)
        delete_rows(blocks.filter(added_in=version), 50)
    elif corpus.is_deleted:
        delete_rows(revisions, ROWS_AT_ONCE)
        delete_rows(blocks, 50)
    with prompt_write():
        if locked(corpus).version:
            Corpus.objects.filter(pk=corpus.pk).update(reserved_version=None)
        else:
            corpus.delete()
