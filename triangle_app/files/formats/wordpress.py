"""WordPress's export format, WXR."""

import html
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from triangle_app.files.file import File
from triangle_app.files.markup import html_to_text
from triangle_app.files.records import Batch, Row, batched
from triangle_app.files.values import clean_value
from triangle_app.files.xml_items import xml_items

SUFFIXES = {".xml", ".wxr"}
_SHORTCODE = re.compile(r"\[/?(?:caption|wp_caption|gallery|audio|video|embed|playlist|vc_\w+|et_pb_\w+)\b[^\[\]]*\]")


def matches(file: File) -> bool:
    return file.root == "rss" and "wordpress.org/export/" in file.start


def read(file: File) -> Iterator[Batch]:
    return batched(_rows(file))


def _rows(file: File) -> Iterator[Row]:
    others: Counter[str] = Counter()
    for number, item in xml_items(file, "item"):
        fields = {_field_name(child.tag): child.text or "" for child in item}
        if fields.get("post_type", "post") == "post":
            yield Row(file.name, number, clean_value(_post_cells(item, fields)))
        else:
            others[fields["post_type"]] += 1
    if others:
        kinds = ", ".join(f"{count:,} × {kind}" for kind, count in others.most_common(6))
        file.report.note(f"Only the posts in {file.name} were read. It also holds {kinds}.")


def _field_name(tag: str) -> str:
    return "excerpt" if tag.endswith("excerpt/}encoded") else tag.rpartition("}")[2]


def _post_cells(item: Any, fields: dict[str, str]) -> dict[str, Any]:
    def terms(domain: str) -> list[str]:
        return [html.unescape(term.text or "") for term in item.findall("category") if term.get("domain") == domain]

    dates = (fields.get(name, "") for name in ("post_date_gmt", "post_date", "pubDate"))
    categories = terms("category")
    title, body = html_to_text(fields.get("title", "")), fields.get("encoded", "").strip()
    return {
        "id": fields.get("post_id") or fields.get("guid"),
        "title": title,
        # A post of pictures alone has only its title for words.
        "text": body and (html_to_text(_SHORTCODE.sub(" ", body)) or title),
        "text_format": "plain",
        "url": fields.get("link"),
        "published": next((date for date in dates if date and not date.startswith("0000")), ""),
        "category": categories,
        "tags": categories[1:] + terms("post_tag"),
        "summary": html_to_text(fields.get("excerpt", "")),
        "author": fields.get("creator"),
        "status": fields.get("status"),
        "protected": bool(fields.get("post_password")),
    }
