"""WordPress's export format, WXR."""

import html
import re
from collections import Counter
from collections.abc import Iterator
from typing import IO, Any

from evaluation.errors import Refusal
from triangle_app.files.cleaning import clean_value
from triangle_app.files.file import File
from triangle_app.files.markup import html_to_text
from triangle_app.files.records import Batch, Report, Row, batched

SUFFIXES = {".xml", ".wxr"}
_SHORTCODE = re.compile(r"\[/?(?:caption|wp_caption|gallery|audio|video|embed|playlist|vc_\w+|et_pb_\w+)\b[^\[\]]*\]")
# WordPress writes these into its exports although XML forbids them.
_CONTROL_CHARACTER = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f]")


def matches(file: File) -> bool:
    return file.root == "rss" and "wordpress.org/export/" in file.start


def read(file: File) -> Iterator[Batch]:
    with file.text() as text:
        yield from batched(_rows(file.name, text, file.report))


class _WithoutControlCharacters:
    def __init__(self, text: IO[str]) -> None:
        self._text, self._started = text, False

    def read(self, size: int) -> str:
        block = _CONTROL_CHARACTER.sub(" ", self._text.read(size))
        # Themes that print a blank line put it before the XML declaration.
        block, self._started = block if self._started else block.lstrip("\ufeff \n"), True
        return block


def _rows(file: str, text: IO[str], report: Report) -> Iterator[Row]:
    from defusedxml import DefusedXmlException
    from defusedxml.ElementTree import ParseError, iterparse

    others: Counter[str] = Counter()
    number, channel = 0, None
    try:
        for event, element in iterparse(_WithoutControlCharacters(text), events=("start", "end")):
            if event == "start" and element.tag == "channel":
                channel = element
            elif event == "end" and element.tag == "item" and channel is not None:
                number += 1
                fields = {_field_name(child.tag): child.text or "" for child in element}
                if fields.get("post_type", "post") == "post":
                    yield Row(file, number, clean_value(_post_cells(element, fields)))
                else:
                    others[fields["post_type"]] += 1
                channel.clear()
    except ParseError as error:
        raise Refusal(f"{file} is damaged or cut short ({error}); export it from WordPress again.") from error
    except DefusedXmlException as error:
        raise Refusal(f"{file} defines XML entities, which WordPress never does; export it again.") from error
    if others:
        kinds = ", ".join(f"{count:,} × {kind}" for kind, count in others.most_common(6))
        report.note(f"Only the posts in {file} were read. It also holds {kinds}.")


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
        "author": fields.get("creator"),
        "status": fields.get("status"),
        "protected": bool(fields.get("post_password")),
    }
