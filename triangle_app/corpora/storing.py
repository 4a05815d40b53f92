"""Working out what a stream of articles adds to a corpus, a batch at a time."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import orjson
from django.db import connection

from evaluation.errors import Refusal
from triangle_app.corpora.models import Corpus, Revision
from triangle_app.corpora.selectors import current_revisions
from triangle_app.database import bulk_transaction, insert_rows
from triangle_app.files.articles import ArticleRecord
from triangle_app.files.options import shortened
from triangle_app.files.records import Report

# Whichever comes first keeps a batch well under 200 ms.
BATCH_ARTICLES = 900
BATCH_CHARACTERS = 4_000_000
DESCRIBING = ("title", "text", "url", "published", "category", "tags", "extra", "language", "summary", "image")
COLUMNS = ("corpus", "added_in", "article_id", "digest", "is_copy", *DESCRIBING)
ASCII = bytes(range(128))
ASCII_SPACE = bytes([9, 10, 11, 12, 13, 28, 29, 30, 31, 32])
ASCII_LOWER = bytes(range(256)).lower()


Batch = list[tuple[ArticleRecord, int]]  # Each article with its text's digest.


class NeedsUpdate(Refusal):
    """Articles that are known by their ids would get other texts."""


@dataclass
class Stored:
    corpus: Corpus
    added: int = 0
    updated: int = 0
    duplicates: int = 0  # Of those added or updated: copies of another article's text.
    unchanged: int = 0
    remarks: Report = field(default_factory=Report)

    @property
    def skipped(self) -> int:
        return self.remarks.skipped.count

    @property
    def articles(self) -> int:
        return self.corpus.article_count


def text_digest(text: str) -> int:
    """Equal for texts that differ only in case and whitespace.

    >>> text_digest("Rain  all\\nday") == text_digest("rain\\xa0ALL day") != text_digest("rain all night")
    True
    """
    encoded = text.encode()
    # Curly quotes and the like need no folding, and folding only ASCII is ten times quicker.
    beyond_ascii = "" if text.isascii() else encoded.translate(None, ASCII).decode()
    if "".join(beyond_ascii.casefold().split()) != beyond_ascii:
        encoded = "".join(text.casefold().split()).encode()
    folded = encoded.translate(ASCII_LOWER, ASCII_SPACE)
    return int.from_bytes(hashlib.sha256(folded).digest()[:8], signed=True)


def in_batches(articles: Iterable[ArticleRecord]) -> Iterator[Batch]:
    """No batch holds an id twice, so a repeat is always compared with what is already written."""
    batch: dict[str, tuple[ArticleRecord, int]] = {}
    characters = 0
    unnamed: Counter[str] = Counter()
    for article in articles:
        if not article.id:
            # Rows without ids are different articles even if they read the same: the later ones are copies.
            unnamed[name := article.content_id()] += 1
            article.id = name if unnamed[name] == 1 else f"{name}-{unnamed[name]}"
        if article.id in batch or len(batch) == BATCH_ARTICLES or characters > BATCH_CHARACTERS:
            yield list(batch.values())
            batch, characters = {}, 0
        batch[article.id] = article, text_digest(article.text)
        characters += len(article.text)
    if batch:
        yield list(batch.values())


def one_ahead(batches: Iterator[Batch]) -> Iterator[Batch]:
    """Prepare the next batch while the database writes this one."""
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, batches, None)
        while batch := coming.result():
            coming = reader.submit(next, batches, None)
            yield batch


def write_batch(batch: Batch, stored: Stored, version: int, *, update: bool) -> None:
    so_far = current_revisions(stored.corpus, version, by_lookup=True)
    known = {row.article_id: row for row in so_far.filter(article_id__in=[article.id for article, _ in batch])}
    fresh = [entry for entry in batch if _is_news(entry[0], known.get(entry[0].id), stored, version, update)]
    if replaced := [known[article.id] for article, _ in fresh if article.id in known]:
        stored.duplicates -= sum(row.is_copy and row.added_in == version for row in replaced)
        with bulk_transaction():
            Revision.objects.filter(pk__in=[row.pk for row in replaced]).update(removed_in=version)

    texts_seen = set(so_far.filter(digest__in=[digest for _, digest in fresh]).values_list("digest", flat=True))
    rows = []
    for article, digest in fresh:
        is_copy = digest in texts_seen
        texts_seen.add(digest)
        stored.duplicates += is_copy
        title, text, url, published, category, tags, extra, *rest = _description(article)
        published = published and connection.ops.adapt_datetimefield_value(published)
        tags, extra = orjson.dumps(tags).decode(), orjson.dumps(extra).decode()
        rows.append(
            (
                stored.corpus.pk,
                version,
                article.id,
                digest,
                is_copy,
                title,
                text,
                url,
                published,
                category,
                tags,
                extra,
                *rest,
            )
        )
    insert_rows(Revision, COLUMNS, rows)


def _description(article: ArticleRecord) -> tuple[Any, ...]:
    extra = {key: value for key, value in (("author", article.author), ("source", article.source)) if value}
    return (
        article.title,
        article.text,
        article.url,
        article.published,
        article.category,
        article.tags,
        extra | article.extra,
        article.language,
        article.summary,
        article.image,
    )


def _is_news(article: ArticleRecord, known: Revision | None, stored: Stored, version: int, update: bool) -> bool:
    """Whether the article needs a revision. Counts it either way."""
    if known is None:
        stored.added += 1
        return True
    place, in_this_import = (article.file, article.row, "id"), known.added_in == version
    identical = _description(article) == tuple(getattr(known, name) for name in DESCRIBING)
    if update and not identical:
        stored.updated += not in_this_import
        if in_this_import:
            stored.remarks.skipped.add(*place, "an earlier row with this id was left out, and this one kept")
        return True
    if (article.title, article.text) != (known.title, known.text):
        where = f"{article.file}, row {article.row}," if article.row else "The import"
        other = "an earlier row does" if in_this_import else f"“{stored.corpus.name}” has"
        raise NeedsUpdate(
            f"{where} gives the id “{shortened(article.id)}” another title or text than {other}, so nothing was "
            "imported. To replace such articles, pass --update or confirm it on the page; otherwise mend the ids."
        )
    if in_this_import:
        stored.remarks.skipped.add(*place, "it repeats an earlier row")
    else:
        stored.unchanged += 1
        if not identical:
            stored.remarks.warnings.add(*place, "its other details differ, and were kept as they were without --update")
    return False
