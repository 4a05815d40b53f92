"""RSS and Atom."""

import io
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from triangle_app.files.cleaning import clean_value
from triangle_app.files.file import File
from triangle_app.files.markup import html_to_text, without_markup
from triangle_app.files.records import Batch, Row, batched
from triangle_app.files.sources import damaged

SUFFIXES = {".xml", ".rss", ".atom"}
_FEED_END = re.compile(rb"</\s*(rss|feed|rdf:RDF|\w+:feed)\s*>", re.IGNORECASE)


def matches(file: File) -> bool:
    return file.root in ("rss", "feed", "rdf")


def read(file: File) -> Iterator[Batch]:
    return batched(_rows(file))


def _rows(file: File) -> Iterator[Row]:
    import feedparser

    # Decoded here, because feedparser answers one broken byte by reading the whole feed in another encoding.
    content = file.whole_text.lstrip().encode()
    headers = {"content-type": "application/xml; charset=utf-8"}
    # A stream, because feedparser would take bytes for the name of a file to open.
    feed = feedparser.parse(
        io.BytesIO(content), response_headers=headers, sanitize_html=False, resolve_relative_uris=False
    )
    if feed.bozo and not _FEED_END.search(content[-4096:]):
        raise damaged(file.name)
    for number, entry in enumerate(feed.entries, 1):
        versions = [*entry.get("content", ()), entry.get("summary_detail")]
        tags = [tag.get("label") or tag.term for tag in entry.get("tags", ()) if tag.get("term")]
        moment = entry.get("published_parsed") or dict.get(entry, "updated_parsed")
        cells = {
            "id": entry.get("id") or entry.get("link"),
            "title": _entry_text(entry.get("title_detail")),
            "text": max(map(_entry_text, versions), key=len),
            "text_format": "plain",
            "url": entry.get("feedburner_origlink") or entry.get("link"),
            "published": _iso_date(moment) if moment else entry.get("published"),
            "category": tags,
            "tags": tags,
            "author": entry.get("author"),
            "source": feed.feed.get("title"),
            "status": "draft" if entry.get("app_draft") == "yes" else "",
        }
        sent = {name: value for name, value in cells.items() if value or name == "text"}
        yield Row(file.name, number, clean_value(sent))


def _iso_date(moment: Any) -> str:
    year, month, day, hour, minute, second = moment[:6]
    return datetime(max(year, 1), month, day, hour, minute, min(second, 59), tzinfo=UTC).isoformat()


def _entry_text(detail: Any) -> str:
    if not detail:
        return ""
    return html_to_text(detail.value) if "html" in detail.type else without_markup(detail.value)
