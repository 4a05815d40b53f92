"""Changing a corpus all at once.

A change writes its rows marked with the next version, where no reader looks, and one UPDATE of the corpus's version
publishes them. One change runs at a time, under a lock that dies with its holder, so rows beyond the version can only
be the present change's or a dead one's.
"""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from django.db import Error as DatabaseFailure
from django.db import connection

from evaluation.errors import Refusal
from evaluation.progress import Progress, quietly
from triangle_app.corpora import hooks
from triangle_app.corpora.models import Corpus
from triangle_app.corpora.selectors import current_revisions
from triangle_app.database import batches, bulk_transaction, delete_rows, exclusively
from triangle_app.jobs.commit import committing
from triangle_app.jobs.services import enqueue

# A growing table looks small to Postgres, which would scan it for each batch; and its default compression is slow.
FOR_BULK_WRITING = """
    SET enable_seqscan = off;
    SELECT set_config(name, 'lz4', false) FROM pg_settings
    WHERE name = 'default_toast_compression' AND 'lz4' = ANY(enumvals)
"""
# A request should not hang for long, while a job can wait its turn.
REQUEST_PATIENCE_SECONDS = 30


class CorpusBusy(Refusal):
    pass


@contextmanager
def changing(corpus: Corpus, progress: Progress = quietly) -> Iterator[int]:
    """Yield the next version's number. What the block does not ``publish`` is removed again."""
    with _turn(corpus, progress), _tuned_for_bulk():
        try:
            corpus.refresh_from_db()
        except Corpus.DoesNotExist:
            raise Refusal(f"“{corpus.name}” was deleted meanwhile. Try again.") from None
        _drop_unpublished(corpus)
        try:
            yield corpus.version + 1
        except BaseException:
            # If the database is gone, the next change does this.
            with suppress(DatabaseFailure, Corpus.DoesNotExist):
                corpus.refresh_from_db()
                _drop_unpublished(corpus)
            raise


def publish(corpus: Corpus, *, articles_gained: int) -> None:
    corpus.version += 1
    corpus.article_count += articles_gained
    with committing():
        corpus.save(update_fields=["version", "article_count", "listed"])
        for listener in hooks.after_publishing:
            listener(corpus)
        if corpus.spaces.exists():
            title = f"Place the new articles of “{corpus.name}”"
            enqueue("spaces.place_new_articles", title, {"corpus_id": corpus.pk}, key=f"place-{corpus.pk}")
    _promote_copies(corpus)


def _promote_copies(corpus: Corpus) -> None:
    """When an original goes, the first of its copies is a copy no more."""
    gone = corpus.revisions.filter(removed_in=corpus.version, is_copy=False).values_list("digest", flat=True)
    for digests in batches(list(gone), 500):
        first: dict[int, tuple[int, bool]] = {}
        twins = (
            current_revisions(corpus, by_lookup=True).filter(digest__in=digests).values_list("is_copy", "pk", "digest")
        )
        for is_copy, pk, digest in sorted(twins):
            first.setdefault(digest, (pk, is_copy))
        if orphans := [pk for pk, is_copy in first.values() if is_copy]:
            with bulk_transaction():
                corpus.revisions.filter(pk__in=orphans).update(is_copy=False)


def _drop_unpublished(corpus: Corpus) -> None:
    delete_rows(corpus.revisions.filter(added_in__gt=corpus.version), size=500)
    while keys := list(corpus.revisions.filter(removed_in__gt=corpus.version).values_list("pk", flat=True)[:500]):
        with bulk_transaction():
            corpus.revisions.filter(pk__in=keys).update(removed_in=None)


@contextmanager
def _turn(corpus: Corpus, progress: Progress) -> Iterator[None]:
    deadline = time.monotonic() + REQUEST_PATIENCE_SECONDS
    with ExitStack() as held:
        while True:
            with suppress(BlockingIOError):
                held.enter_context(exclusively(f"corpus-{corpus.pk}", wait=False))
                break
            if progress is quietly and time.monotonic() > deadline:
                raise CorpusBusy(f"“{corpus.name}” is busy with an import, so nothing changed. Try again shortly.")
            progress("Waiting for another change to this corpus", 0, 0)
            time.sleep(0.02)
        yield


@contextmanager
def _tuned_for_bulk() -> Iterator[None]:
    if connection.vendor != "postgresql":
        yield
        return
    with connection.cursor() as cursor:
        cursor.execute(FOR_BULK_WRITING)
        try:
            yield
        finally:
            with suppress(DatabaseFailure):
                cursor.execute("RESET enable_seqscan")
