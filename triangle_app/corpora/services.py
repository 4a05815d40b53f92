"""What changes a corpus. Each change is all or nothing."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from django.db.models import F

from evaluation.errors import Refusal
from evaluation.progress import Progress, quietly
from triangle_app.corpora.changes import Comparison, Stored
from triangle_app.corpora.indexing import has_backlog
from triangle_app.corpora.locks import lock_if_free
from triangle_app.corpora.models import DELETED, Corpus, Revision
from triangle_app.corpora.revisions import DETAILS, flag_copies, insert_revisions, is_in, look_up
from triangle_app.corpora.selectors import resting_on
from triangle_app.corpora.staging import clear_if_abandoned, store_in_stages
from triangle_app.corpora.versions import locked, locked_or_new, publish
from triangle_app.database import batches, prompt_write
from triangle_app.files.articles import ArticleRecord, article_from_object
from triangle_app.files.options import shortened
from triangle_app.jobs.services import enqueue
from triangle_app.names import UnknownName, clean_name

# A batch of this size is written in well under 200 ms.
BATCH_ARTICLES = 900
BATCH_CHARACTERS = 2_500_000


def store_articles(
    corpus_name: str,
    articles: Iterable[ArticleRecord],
    *,
    update: bool = False,
    listed: bool = True,
    progress: Progress = quietly,
) -> Stored:
    """Add articles to a corpus, which is created if it is new. With `update`, a known id gets a new revision."""
    name = clean_name(corpus_name, "corpus")
    stream = _in_batches(_with_ids(articles))
    first = list(islice(stream, 2))
    if not first:
        raise Refusal("There are no articles to store; give at least one.")
    if len(first) == 1 and (stored := _store_at_once(name, first[0], update, listed)):
        return stored
    return store_in_stages(name, chain(first, stream), update=update, listed=listed, progress=progress)


def _store_at_once(name: str, articles: Sequence[ArticleRecord], update: bool, listed: bool) -> Stored | None:
    """One transaction, which does not wait for a long import. None if no version is left for it."""
    with prompt_write():
        corpus = locked_or_new(name, listed)
        version = corpus.version + 1
        if version == corpus.reserved_version:
            return None
        comparison = Comparison(corpus, base=corpus.version, version=version, update=update)
        change = comparison.change_for(articles)
        comparison.refuse_conflicts()
        if change.new:
            Revision.objects.filter(pk__in=change.replaced).update(removed_in=version)
            insert_revisions(corpus, version, change.new, indexed=not corpus.listed)
            flag_copies(corpus, version, change.replaced_digests)
            publish(corpus, version, comparison.stored.added)
            if has_backlog(corpus):
                title = f"Indexing {corpus.name} for search"
                enqueue("corpora.index_backlog", title, {"corpus_id": corpus.pk}, key=f"index-{corpus.pk}", delay=10)
    return comparison.stored


def _with_ids(articles: Iterable[ArticleRecord]) -> Iterator[ArticleRecord]:
    """Give ids from their content to those that have none. Repeats are numbered, so that each is kept as a copy."""
    # A nameless database is a temporary file, which counts any number of articles in flat memory.
    with closing(sqlite3.connect("", check_same_thread=False)) as counts:
        counts.execute("CREATE TABLE seen (id TEXT PRIMARY KEY, times INTEGER) WITHOUT ROWID")
        for article in articles:
            if not article.id:
                key = article.content_id()
                counts.execute("INSERT INTO seen VALUES (?, 1) ON CONFLICT (id) DO UPDATE SET times = times + 1", [key])
                (times,) = counts.execute("SELECT times FROM seen WHERE id = ?", [key]).fetchone()
                article = replace(article, id=key if times == 1 else f"{key}-{times}")
            yield article


def _in_batches(articles: Iterable[ArticleRecord]) -> Iterator[list[ArticleRecord]]:
    batch: list[ArticleRecord] = []
    characters = 0
    for article in articles:
        batch.append(article)
        characters += len(article.text)
        if len(batch) == BATCH_ARTICLES or characters > BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def article_from_mapping(item: Mapping[str, Any]) -> ArticleRecord:
    """One item of an API request. It always gets an id, so that sending it twice changes nothing."""
    article = article_from_object(dict(item))
    return replace(article, id=article.id or article.content_id())


def edit_article(revision: Revision, **changes: Any) -> Revision:
    """Make a new revision. Studies and their results keep the one that people saw."""
    corpus = Corpus.objects.get(pk=revision.corpus_id)
    if not corpus.revisions.filter(pk=revision.pk).exclude(removed_in__lte=corpus.version).exists():
        raise Refusal("This article was edited or withdrawn in the meantime. Open it again from its corpus.")
    kept = {name: getattr(revision, name) for name in ("title", "text", *DETAILS)}
    corpus = store_articles(corpus.name, [ArticleRecord(id=revision.article_id, **kept | changes)], update=True).corpus
    latest = max(row.pk for row in look_up(corpus, "article_id", [revision.article_id]) if is_in(row, corpus.version))
    return Revision.objects.get(pk=latest)


def withdraw_articles(corpus: Corpus, article_ids: Iterable[str]) -> int:
    """Take articles out of the corpus. Their texts stay, for the studies that showed them. Returns how many went."""
    wanted = set(article_ids)
    if Corpus.objects.filter(pk=corpus.pk, reserved_version=F("version") + 1).exists():
        clear_if_abandoned(corpus.name)
    with prompt_write():
        corpus = locked(corpus)
        version = corpus.version + 1
        if version == corpus.reserved_version:
            raise Refusal(f"A long import into “{corpus.name}” has to finish first. Try again in a moment.")
        rows = [row for row in look_up(corpus, "article_id", wanted, "digest") if row.added_in <= corpus.version]
        if unknown := wanted - {row.article_id for row in rows}:
            raise UnknownName(f"“{corpus.name}” has no article “{shortened(min(unknown))}”; check the id.")
        going = [row for row in rows if is_in(row, corpus.version)]
        if going:
            for batch in batches(going, BATCH_ARTICLES):
                Revision.objects.filter(pk__in=[row.pk for row in batch]).update(removed_in=version)
            flag_copies(corpus, version, [row.digest for row in going])
            publish(corpus, version, -len(going))
    return len(going)


def delete_corpus(corpus: Corpus) -> None:
    """It vanishes at once. If this process dies before its rows are gone, a worker clears the rest."""
    with lock_if_free(corpus.name) as won, prompt_write():
        if not won:
            raise Refusal(f"Articles are being imported into “{corpus.name}”. Wait for that job, or cancel it.")
        corpus = locked(corpus)
        if users := [f"the {kind} “{row.name}”" for kind, rows in resting_on(corpus).items() for row in rows]:
            more = f" and {len(users) - 5} more" if len(users) > 5 else ""
            raise Refusal(f"“{corpus.name}” is used by {', '.join(users[:5])}{more}. Delete those first, or keep it.")
        name = f"{DELETED}{corpus.pk}"
        Corpus.objects.filter(pk=corpus.pk).update(name=name, version=0, reserved_version=None)
    clear_if_abandoned(name)
