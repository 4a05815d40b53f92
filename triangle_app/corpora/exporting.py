"""A corpus as a file that imports back to the same articles."""

from collections.abc import Iterator
from typing import Any

import orjson

from evaluation.errors import Refusal
from triangle_app.corpora.models import Corpus, Revision
from triangle_app.corpora.selectors import current_revisions
from triangle_app.database import batches
from triangle_app.files.writing import csv_chunks

_AS_STORED = ("title", "text", "url", "published", "category", "tags")
STORED = ("article_id", *_AS_STORED, "is_copy", "language", "summary", "image", "extra")
COLUMNS = ("id", *_AS_STORED, "author", "source", "is_copy", "text_format", "language", "summary", "image")


def articles_of(corpus: Corpus) -> Iterator[dict[str, Any]]:
    keys = list(current_revisions(corpus).order_by("pk").values_list("pk", flat=True))
    for batch in batches(keys, 500):
        if len(rows := Revision.objects.filter(pk__in=batch).order_by("pk").values(*STORED)) < len(batch):
            raise Refusal(f"“{corpus.name}” changed too much while it was being exported. Export it again.")
        for row in rows:
            row |= {
                "id": row["article_id"],
                "published": row["published"] and row["published"].isoformat(),
                # Tells the reader that anything here that looks like HTML is the article's own words.
                "text_format": "plain",
            }
            yield {column: row.get(column, row["extra"].get(column, "")) for column in COLUMNS}


def export_chunks(corpus: Corpus, *, as_csv: bool) -> Iterator[bytes]:
    if not as_csv:
        return (
            b"".join(orjson.dumps(article, option=orjson.OPT_APPEND_NEWLINE) for article in batch)
            for batch in batches(articles_of(corpus), 50)
        )
    listed = (
        article | {"tags": orjson.dumps(article["tags"]).decode() if article["tags"] else ""}
        for article in articles_of(corpus)
    )
    return csv_chunks(COLUMNS, (list(article.values()) for article in listed))
