"""A corpus as a file that imports back to the same articles."""

import json
from collections.abc import Iterator
from typing import Any

from triangle_app.corpora.models import Corpus, Revision
from triangle_app.corpora.selectors import current_revisions
from triangle_app.database import batches
from triangle_app.files.markup import without_markup
from triangle_app.files.values import as_list
from triangle_app.files.writing import csv_chunks

COLUMNS = ("id", "title", "text", "url", "published", "category", "tags", "author", "source", "is_copy")


def exported_articles(corpus: Corpus) -> Iterator[dict[str, Any]]:
    # Fetched by key, so that no cursor stays open for as long as a slow download takes.
    for keys in batches(sorted(current_revisions(corpus).values_list("pk", flat=True)), 200):
        for row in Revision.objects.filter(pk__in=keys).order_by("pk").values_list("article_id", *COLUMNS[1:]):
            article = dict(zip(COLUMNS, row, strict=True))
            article["published"] = article["published"] and article["published"].isoformat()
            texts = [article[name] for name in ("title", "text", "category", "author", "source")] + article["tags"]
            # An article about HTML must not lose its tags on the way back in.
            if any(without_markup(text) != text for text in texts):
                article["text_format"] = "plain"
            yield article


def jsonl_chunks(corpus: Corpus) -> Iterator[bytes]:
    for articles in batches(exported_articles(corpus), 50):
        lines = "".join(json.dumps(article, ensure_ascii=False) + "\n" for article in articles)
        # Some programs end a line at these too.
        yield lines.replace("\u2028", "\\u2028").replace("\u2029", "\\u2029").replace("\x85", "\\u0085").encode()


def spreadsheet_chunks(corpus: Corpus) -> Iterator[bytes]:
    header = (*COLUMNS, "text_format")
    articles = (article | {"tags": _tags_cell(article["tags"])} for article in exported_articles(corpus))
    return csv_chunks(header, ([article.get(name) for name in header] for article in articles))


def _tags_cell(tags: list[str]) -> str:
    plain = "; ".join(tags)
    return plain if as_list(plain) == tags else json.dumps(tags, ensure_ascii=False)
