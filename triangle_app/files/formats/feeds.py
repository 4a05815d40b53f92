"""RSS and Atom."""

import io
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from hashlib import sha256
from typing import Any
from urllib.parse import urljoin

from triangle_app.files.dates import parse_date
from triangle_app.files.file import File
from triangle_app.files.markup import html_to_text, without_markup
from triangle_app.files.records import Batch, Row, batched, filled_row
from triangle_app.files.sources import damaged

SUFFIXES = {".xml", ".rss", ".atom"}
_FEED_END = re.compile(rb"</\s*(rss|feed|rdf:RDF|\w+:feed)\s*>", re.IGNORECASE)


def matches(file: File) -> bool:
    return file.root in ("rss", "feed", "rdf")


def read(file: File, address: str = "") -> Iterator[Batch]:
    return batched(_rows(file, address))


def _rows(file: File, address: str) -> Iterator[Row]:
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
    site = _absolute(address, feed.feed.get("link", ""))
    stories: dict[str, set[tuple[str, str]]] = defaultdict(set)
    for entry in feed.entries:
        stories[entry.get("link", "")].add((entry.get("title") or entry.get("summary", ""), entry.get("published", "")))
    for number, entry in enumerate(feed.entries, 1):
        title, teaser = _entry_text(entry.get("title_detail")), _entry_text(entry.get("summary_detail"))
        text = max([*map(_entry_text, entry.get("content", ())), teaser], key=len)
        tags = [tag.get("label") or tag.term for tag in entry.get("tags", ()) if tag.get("term")]
        id, link = entry.get("id"), entry.get("link", "")
        url = _absolute(address or site, entry.get("feedburner_origlink") or link)
        if link == id and "/" not in link:  # feedparser takes any guid for a link.
            url = ""
        if link and not id and (len(stories[link]) > 1 or url.rstrip("/") == site.rstrip("/")):
            # A link that several items share, or the front page, names none of them.
            id, url = shared_link_id(link, title or text, parse_date(entry.get("published", ""))), ""
        cells = {
            "id": id or link,
            "title": title,
            "text": text,
            "text_format": "plain",
            "url": url,
            "published": _date(entry),
            "category": tags,
            "tags": tags,
            "author": entry.get("author"),
            "source": feed.feed.get("title"),
            "language": entry.get("language") or feed.feed.get("language"),
            "summary": teaser if teaser != text else "",
            "image": _absolute(url or address or site, _image(entry)),
            "status": "draft" if entry.get("app_draft") == "yes" else "",
        }
        yield filled_row(file.name, number, cells)


def shared_link_id(link: str, heading: str, published: datetime | None) -> str:
    """The id of an item without a guid, whose link other items have too."""
    return f"{link}#{sha256(f'{heading}{published}'.encode(errors='replace')).hexdigest()[:12]}"


def _absolute(base: str, link: str) -> str:
    try:
        return link and urljoin(base, link)
    except ValueError:
        return ""


def _date(entry: Any) -> str:
    """As the feed spells it. feedparser's reading drops “PM” and most zones, so it serves only for odd spellings."""
    key = "published" if dict.get(entry, "published") else "updated"
    spelled, moment = dict.get(entry, key, ""), dict.get(entry, f"{key}_parsed")
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", moment) if moment and not parse_date(spelled) else spelled


def _image(entry: Any) -> str:
    attached = [*entry.get("media_content", ()), *entry.get("enclosures", ())]
    pictures = [file for file in attached if file.get("medium", file.get("type", "image")).startswith("image")]
    found = [*pictures, *entry.get("media_thumbnail", ())]
    return next(filter(None, (picture.get("url") or picture.get("href") for picture in found)), "")


def _entry_text(detail: Any) -> str:
    if not detail:
        return ""
    return html_to_text(detail.value) if "html" in detail.type else without_markup(detail.value)
