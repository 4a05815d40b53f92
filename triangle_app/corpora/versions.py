"""Changing a corpus all at once, without one change waiting for another.

A change marks its rows with a later version, where no reader looks, and one UPDATE of the corpus's version publishes
them. A small change takes the next number, in one transaction. A large import reserves a number far ahead and writes
in batches, so small changes go on between them. Where both touch one article, the small change stands.
"""

import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from datetime import timedelta

from django.db import Error as DatabaseFailure
from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone

from evaluation.errors import Refusal
from evaluation.progress import Progress, quietly
from triangle_app.corpora import hooks, search_index
from triangle_app.corpora.models import Body, Corpus, Revision
from triangle_app.corpora.selectors import current_revisions, revisions_to_look_up
from triangle_app.database import KEYS_PER_QUERY, batches, bulk_transaction, exclusively, interactive_transaction
from triangle_app.jobs.commit import committing

# How many small changes fit before the version that an import reserves.
VERSIONS_AHEAD = 10_000
# Edits come in bursts, and one pruning serves them all.
PRUNE_DELAY = timedelta(hours=1)
# No real name has a slash.
DELETED = "deleted/"

# An advisory lock goes to whoever has waited longest. An import's next batch could take a row's lock first, every time.
# A growing table looks small to Postgres, which would scan it for each batch; and its default compression is slow.
_FOR_WRITING = """
    SELECT pg_advisory_xact_lock(hashtextextended(%s, 0));
    SET LOCAL enable_seqscan = off;
    SELECT set_config(name, 'lz4', true) FROM pg_settings
    WHERE name = 'default_toast_compression' AND 'lz4' = ANY(enumvals)
"""


class CorpusBusy(Refusal):
    def __init__(self, corpus: Corpus) -> None:
        super().__init__(f"“{corpus.name}” is busy with an import, so nothing changed. Try again when that has ended.")


def lock(corpus: Corpus) -> None:
    """Reload the corpus, and keep its other writers out until this transaction ends."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(_FOR_WRITING, [f"writing-corpus-{corpus.pk}"])
    rows = Corpus.objects.select_for_update(no_key=True).exclude(name__startswith=DELETED)
    try:
        corpus.refresh_from_db(from_queryset=rows)
    except Corpus.DoesNotExist:
        raise Refusal(f"“{corpus.name}” was deleted meanwhile, so nothing changed.") from None


@contextmanager
def small_change(corpus: Corpus) -> Iterator[int]:
    """One transaction, which publishes the rows that the block marks with the version yielded."""
    if corpus.pending_version == corpus.version + 1:
        drop_abandoned_import(corpus)
    with _publishing(corpus):
        lock(corpus)
        if (version := corpus.version + 1) == corpus.pending_version:
            raise CorpusBusy(corpus)
        yield version
        added, removed = corpus.revisions.filter(added_in=version), corpus.revisions.filter(removed_in=version)
        if corpus.pending_version:
            _overrule_import(
                corpus, corpus.pending_version, [id for rows in (added, removed) for id in _column(rows, "article_id")]
            )
        _publish(corpus, version)
        _flag_copies(corpus, _column(removed.filter(is_copy=False), "digest"))


@contextmanager
def large_change(corpus: Corpus, progress: Progress) -> Iterator[int]:
    """Publish, at the block's end, the rows that it marks with the version yielded. Each batch must take `lock`."""
    with import_turn(corpus, progress):
        _drop_unpublished(corpus)
        with interactive_transaction():
            lock(corpus)
            began = corpus.version
            version = corpus.pending_version = began + VERSIONS_AHEAD
            corpus.save(update_fields=["pending_version"])
        try:
            yield version
            progress("Publishing", 0, 0)
            with _publishing(corpus):
                lock(corpus)
                corpus.pending_version = None
                corpus.save(update_fields=["pending_version"])
                _publish(corpus, version)
        except BaseException:
            # If the database is gone, a worker does this later.
            with suppress(DatabaseFailure):
                _drop_unpublished(corpus)
            raise
        # The import and the small changes each flagged their copies without seeing the other's rows.
        meanwhile = corpus.revisions.filter(added_in__gt=began, added_in__lt=version)
        gone = corpus.revisions.filter(removed_in__gt=began, removed_in__lte=version, is_copy=False)
        _flag_copies(corpus, _column(meanwhile, "digest") + _column(gone, "digest"))


@contextmanager
def import_turn(corpus: Corpus, progress: Progress = quietly) -> Iterator[None]:
    """One import at a time, by a lock that dies with its holder. Only a job waits: a request would hold a thread."""
    with ExitStack() as held:
        while True:
            with suppress(BlockingIOError):
                held.enter_context(exclusively(f"corpus-{corpus.pk}", wait=False))
                break
            if progress is quietly:
                raise CorpusBusy(corpus)
            progress("Waiting for another import into this corpus", 0, 0)
            time.sleep(0.5)
        yield


def drop_abandoned_import(corpus: Corpus) -> None:
    with suppress(CorpusBusy), import_turn(corpus):
        _drop_unpublished(corpus)


def delete_revisions(revisions: QuerySet[Revision]) -> None:
    """In batches, with their vectors, their words in the search index, and the texts that no other revision has."""
    for keys in batches(_column(revisions, "pk"), KEYS_PER_QUERY):
        with bulk_transaction():
            rows = Revision.objects.filter(pk__in=keys)
            bodies = _column(rows.select_for_update(), "body")
            search_index.remove(rows)
            # The base manager does not load the texts.
            Revision._base_manager.filter(pk__in=keys).only("pk").delete()
            shared = _column(Revision.objects.filter(body__in=bodies), "body")
            Body.objects.filter(pk__in=set(bodies) - set(shared)).delete()


def _publishing(corpus: Corpus) -> AbstractContextManager[None]:
    """An unlisted corpus is seen only through its study, so the job that makes both can still be cancelled."""
    return committing() if corpus.listed else interactive_transaction()


def _column(revisions: QuerySet[Revision], name: str) -> list:
    return list(revisions.values_list(name, flat=True))


def _publish(corpus: Corpus, version: int) -> None:
    added = corpus.revisions.filter(added_in=version).count()
    removed = corpus.revisions.filter(removed_in=version).count()
    if not added and not removed:
        return
    corpus.version = version
    corpus.article_count += added - removed
    if removed and not corpus.prune_at:
        corpus.prune_at = timezone.now() + PRUNE_DELAY
    corpus.save(update_fields=["version", "article_count", "prune_at"])
    for listener in hooks.after_publishing:
        listener(corpus)


def _overrule_import(corpus: Corpus, pending: int, article_ids: Iterable[str]) -> None:
    for batch in batches(set(article_ids), KEYS_PER_QUERY):
        delete_revisions(revisions_to_look_up(corpus.pk).filter(article_id__in=batch, added_in=pending))


def _flag_copies(corpus: Corpus, digests: Iterable[int]) -> None:
    """Of the articles with each of these texts, one is the original and the others are copies."""
    for batch in batches(set(digests), KEYS_PER_QUERY):
        twins = current_revisions(corpus, by_lookup=True).filter(digest__in=batch)
        originals: dict[int, int] = {}
        wrong: dict[bool, list[int]] = {True: [], False: []}
        for is_copy, pk, digest in sorted(twins.values_list("is_copy", "pk", "digest")):
            if is_copy == (originals.setdefault(digest, pk) == pk):
                wrong[is_copy].append(pk)
        for is_copy, keys in wrong.items():
            if keys:
                with bulk_transaction():
                    Revision.objects.filter(pk__in=keys).update(is_copy=not is_copy)


def _drop_unpublished(corpus: Corpus) -> None:
    """Undo an import that did not finish. The caller holds the import's turn."""
    row = Corpus.objects.filter(pk=corpus.pk)
    if not (pending := row.values_list("pending_version", flat=True).first()):
        return
    delete_revisions(corpus.revisions.filter(added_in=pending))
    for keys in batches(_column(corpus.revisions.filter(removed_in=pending), "pk"), KEYS_PER_QUERY):
        with bulk_transaction():
            Revision.objects.filter(pk__in=keys, removed_in=pending).update(removed_in=None)
    with bulk_transaction():
        row.update(pending_version=None)
