"""The three queries behind every recommendation. As query sets they take 0.7 ms, as SQL 0.07, and ranking takes 0.2."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from triangle_app.corpora.models import Corpus, Revision
from triangle_app.database import fetch_rows
from triangle_app.recommendations.models import Serving
from triangle_app.spaces.models import Space
from triangle_app.tokens.models import Token

_CORPUS, _REVISION, _SERVING, _SPACE, _TOKEN = (
    model._meta.db_table for model in (Corpus, Revision, Serving, Space, Token)
)
_STAMP = f"""
    SELECT model.id, corpus.id, corpus.created_at, corpus.version, COALESCE(serving.edition, 0),
           (SELECT SUM(edition) FROM {_SPACE} WHERE corpus_id = corpus.id)
    FROM {_CORPUS} corpus
    JOIN {_SPACE} model ON model.corpus_id = corpus.id
    LEFT JOIN {_SERVING} serving ON serving.corpus_id = corpus.id
    WHERE model.ready AND
"""
_WITH_TOKEN = f"AND EXISTS (SELECT 1 FROM {_TOKEN} WHERE digest = %s)"
_STAMP_WITH_TOKEN = {
    "models": f"{_STAMP} model.name = %s {_WITH_TOKEN}",
    "corpora": f"{_STAMP} corpus.name = %s AND model.id = serving.live_id {_WITH_TOKEN}",
}
_CURRENT = f"""
    SELECT id FROM {_REVISION}
    WHERE corpus_id = %s AND article_id = %s AND added_in + 0 <= %s AND (removed_in IS NULL OR removed_in > %s)
"""


class Stamp(NamedTuple):
    """Everything in the database that a model's recommendations depend on. While it stays the same, so do they."""

    space_id: int
    corpus_id: int
    corpus_created_at: datetime
    corpus_version: int
    rules_edition: int
    vector_editions: int


def stamp_of(space: Space) -> Stamp | None:
    rows = fetch_rows(f"{_STAMP} model.id = %s", [space.pk])
    return Stamp(*rows[0]) if rows else None


def stamp_for_token(collection: str, name: str, token_digest: str) -> Stamp | None:
    """For one of the "models", or the live model of one of the "corpora". None unless the token is good too."""
    rows = fetch_rows(_STAMP_WITH_TOKEN[collection], [name, token_digest])
    return Stamp(*rows[0]) if rows else None


def current_key(corpus_id: int, version: int, article_id: str) -> int | None:
    rows = fetch_rows(_CURRENT, [corpus_id, article_id, version, version])
    return rows[0][0] if rows else None


def cards(keys: Sequence[int]) -> dict[int, dict[str, Any]]:
    """What it takes to show a link to each revision."""
    if not keys:
        return {}
    sql = f"SELECT id, article_id, title, url, category, published, summary, image FROM {_REVISION} WHERE id IN "
    rows = fetch_rows(f"{sql}({','.join(['%s'] * len(keys))})", keys)
    return {
        key: {"id": id, "title": title, "url": url, "category": category, "published": _iso(published)}
        | {"summary": summary, "image": image}
        for key, id, title, url, category, published, summary, image in rows
    }


def _iso(moment: datetime | None) -> str | None:
    """SQLite's driver gives UTC without saying so."""
    if moment is None:
        return None
    return (moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment).isoformat() + "Z"
