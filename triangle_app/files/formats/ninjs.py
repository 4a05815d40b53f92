"""IPTC's ninjs, versions 1 to 3: one item, a list of them, or one a line."""

import re
from collections.abc import Iterator
from typing import Any

from triangle_app.files.columns import Names
from triangle_app.files.file import File
from triangle_app.files.formats import json_files
from triangle_app.files.markup import wire_text
from triangle_app.files.options import ReadOptions
from triangle_app.files.records import Batch, Column, Row, batched, filled_row
from triangle_app.files.values import as_text

SUFFIXES = json_files.SUFFIXES | {".ninjs"}
_ITEM = Names([Column("uri", ["guid"])], ReadOptions())  # An object that has one is an item, and no envelope.
_OWN_KEY = re.compile(
    r'"(pubstatus|versioncreated|bodies|body_xhtml)"\s*:|"(headlines|descriptions)"\s*:\s*\[\s*\{', re.IGNORECASE
)
_BODIES = ("body_html5", "body_html", "body_xhtml", "body_nitf", "body_text", "body", "text")


def matches(file: File) -> bool:
    if not file.start.startswith(("{", "[")) or not re.search(r'"(uri|guid)"\s*:', file.sample):
        return False
    return bool(_OWN_KEY.search(file.sample))


def read(file: File) -> Iterator[Batch]:
    return batched(_row(file.name, number, item) for number, item in json_files.numbered_items(file, _ITEM))


def _row(file: str, number: int, item: Any) -> Row:
    if not isinstance(item, dict):
        return json_files.json_row(file, number, item)
    item = {key.lower(): value for key, value in item.items() if value is not None}  # Version 3 has camel case.

    def first(*keys: str) -> str:
        return next(filter(None, (as_text(item.get(key, "")) for key in keys)), "")

    def by_role(key: str, *roles: str) -> str:
        parts = [part for part in item[key] if isinstance(part, dict)] if isinstance(item.get(key), list) else []
        return as_text(next((part for role in roles for part in parts if role in str(part.get("role"))), parts[:1]))

    summary = wire_text(by_role("descriptions", "summary", "lead") or first("description_text"))
    body = wire_text(by_role("bodies", "main", "html", "text") or first(*_BODIES))
    subjects = item.get("subjects") or item.get("subject")
    cells = {
        "id": first("uri", "guid"),
        "title": by_role("headlines", "main") or first("headline", "title"),
        "text": body or summary,
        "text_format": "plain",
        "published": first("firstpublished", "firstcreated", "versioncreated", "contentcreated"),
        "embargo": first("embargoeduntil", "embargoed"),
        "tags": subjects if isinstance(subjects, list) else [],
        "author": first("by", "byline"),
        "source": first("source", "copyrightholder"),
        "language": first("language"),
        "summary": body and summary,
        "status": first("pubstatus"),
        "wire_version": f"{first('versioncreated')} {first('version')}",
    }
    kind = first("type") or ("event" if "eventdetails" in item else "")
    return filled_row(
        file, number, cells, "" if kind in ("", "text", "composite") else f"it is of the type “{kind[:20]}”"
    )
