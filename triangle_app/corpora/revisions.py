"""Finding and inserting revisions by the thousand."""

import hashlib
import json
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from django.db import connection, transaction
from django.db.models import F

from triangle_app.corpora.models import Corpus, Revision
from triangle_app.database import batches, insert_rows
from triangle_app.files.articles import ArticleRecord

DETAILS = ("url", "published", "category", "tags", "author", "source", "extra")
_ASCII_SPACES = bytes(code for code in range(128) if chr(code).isspace())
_ASCII_LOWER = bytes(range(256)).lower()
_ASCII = bytes(range(128))


def text_digest(text: str) -> int:
    """Equal for texts that differ only in case and whitespace.

    >>> text_digest("Rain  in\\nSpain") == text_digest("rain in spain") != text_digest("rain in spa")
    True
    """
    encoded = text.encode()
    if not text.isascii():
        # Most English needs no more than its ASCII folded, which is ten times quicker.
        rest = encoded.translate(None, _ASCII).decode()
        if "".join(rest.casefold().split()) != rest:
            encoded = "".join(text.casefold().split()).encode()
    folded = encoded.translate(_ASCII_LOWER, _ASCII_SPACES)
    return int.from_bytes(hashlib.sha256(folded).digest()[:8], signed=True)


def look_up(corpus: Corpus, key: str, wanted: Collection[Any], *fields: str) -> list[Any]:
    """Named tuples for the revisions, of any version, whose `key` (article_id or digest) is among those wanted.

    A planner's statistics know nothing of a corpus that is still arriving, and it would read the whole corpus
    for every batch. Hiding the corpus from it, and ruling out a plain scan, leaves only the index on `key`.
    """
    rows = Revision.objects.alias(hidden=F("corpus_id") + 0).filter(hidden=corpus.pk)
    columns = dict.fromkeys(("pk", key, "added_in", "removed_in", *fields))
    found: list[Any] = []
    for batch in batches(wanted, 900):
        matching = rows.filter(**{f"{key}__in": batch}).values_list(*columns, named=True)
        if connection.vendor == "postgresql":
            with transaction.atomic(), connection.cursor() as cursor:
                cursor.execute("SET LOCAL enable_seqscan = off")
                found += matching
        else:
            found += matching
    return found


def is_in(revision: Any, version: int) -> bool:
    return revision.added_in <= version and (revision.removed_in is None or revision.removed_in > version)


def insert_revisions(
    corpus: Corpus, version: int, articles: Sequence[tuple[ArticleRecord, int, bool]], *, indexed: bool
) -> None:
    """Each article comes with its digest, and whether it is a copy."""
    fields = ("corpus", "added_in", "indexed", "article_id", "digest", "is_copy", "title", "text", *DETAILS)
    rows = [
        (
            *(corpus.pk, version, indexed, article.id, digest, is_copy, article.title, article.text, article.url),
            connection.ops.adapt_datetimefield_value(article.published),
            article.category,
            json.dumps(article.tags, ensure_ascii=False) if article.tags else "[]",
            article.author,
            article.source,
            json.dumps(article.extra, ensure_ascii=False) if article.extra else "{}",
        )
        for article, digest, is_copy in articles
    ]
    compress_quickly()
    insert_rows(Revision, fields, rows)


def compress_quickly() -> None:
    """For this transaction, have Postgres compress long values with LZ4: its default takes most of an import's time."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT set_config(name, 'lz4', true) FROM pg_settings "
                "WHERE name = 'default_toast_compression' AND 'lz4' = ANY(enumvals)"
            )


def flag_copies(corpus: Corpus, version: int, digests: Iterable[int]) -> None:
    """Of the articles that share one of these texts, make the oldest the original and the others its copies."""
    seen: set[int] = set()
    wrong: dict[bool, list[int]] = {True: [], False: []}
    for revision in sorted(look_up(corpus, "digest", set(digests), "is_copy")):
        if is_in(revision, version):
            if revision.is_copy != (revision.digest in seen):
                wrong[not revision.is_copy].append(revision.pk)
            seen.add(revision.digest)
    for is_copy, keys in wrong.items():
        for batch in batches(keys, 900):
            Revision.objects.filter(pk__in=batch).update(is_copy=is_copy)
