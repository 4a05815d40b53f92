"""Ghost's export: its database's tables, as JSON."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from evaluation.errors import Refusal
from triangle_app.files.file import File
from triangle_app.files.markup import html_to_text
from triangle_app.files.records import Batch, Row, batched, filled_row

SUFFIXES = {".json"}
_SIGNS = re.compile(r'"db"\s*:\s*\[\s*\{\s*"(meta|data)"|"meta"\s*:\s*\{[^{}]{0,200}"exported_on"')


def matches(file: File) -> bool:
    return file.start.startswith("{") and bool(_SIGNS.search(file.start[:500]))


def read(file: File) -> Iterator[Batch]:
    try:
        export = json.loads(file.whole_text, strict=False)
        yield from batched(_rows(file, (export["db"][0] if "db" in export else export)["data"]))
    except Refusal:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise Refusal(f"{file.name} is not a whole Ghost export; export it from Ghost again.") from error


def _rows(file: File, tables: dict[str, Any]) -> Iterator[Row]:
    tags, authors = (
        _joined(tables, "tags", "posts_tags", "tag_id"),
        _joined(tables, "users", "posts_authors", "author_id"),
    )
    for number, post in enumerate(tables["posts"], 1):
        if post.get("type") == "page" or post.get("page"):
            file.report.note(f"Only the posts in {file.name} were read. It also holds pages.")
            continue
        public = [tag for tag in tags[post.get("id")] if not tag.startswith("#")]  # The others steer the theme.
        cells = {
            "id": post.get("id"),
            "title": post.get("title"),
            "text": html_to_text(post.get("html") or "") or post.get("plaintext") or post.get("markdown"),
            "text_format": "plain",
            "url": post.get("canonical_url"),
            "published": post.get("published_at"),
            "category": public[0] if public else "",
            "tags": public,
            "author": authors[post.get("id")],
            "language": post.get("locale") or post.get("language"),
            "summary": post.get("custom_excerpt"),
            "image": image if (image := post.get("feature_image") or "").startswith("http") else "",
            "status": "private" if post.get("status") == "sent" else post.get("status"),  # By e-mail only.
        }
        row = filled_row(file.name, number, cells)
        if not cells["text"] and post.get("status") == "published" and (post.get("lexical") or post.get("mobiledoc")):
            row.problem = "its text is only in the format of Ghost's editor; import it into Ghost, and export that"
        yield row


def _joined(tables: dict[str, Any], table: str, links: str, key: str) -> dict[Any, list[str]]:
    """The names that each post is linked to, in the editor's order."""
    names, found = {row["id"]: row.get("name") for row in tables.get(table, ())}, defaultdict(list)
    for link in sorted(tables.get(links, ()), key=lambda link: link.get("sort_order") or 0):
        if name := names.get(link[key]):
            found[link["post_id"]].append(name)
    return found
