"""The HTML that Europresse and Eureka save."""

import re
from collections.abc import Iterator
from typing import Any

from triangle_app.files.dates import date_in
from triangle_app.files.file import File
from triangle_app.files.markup import node_text, parse_html
from triangle_app.files.records import Batch, batched, filled_row

SUFFIXES: set[str] = set()
_START = re.compile(r"""(?=<span[^<>]{0,100}class=["']DocPublicationName)""")
_ID = re.compile(r"news·\d{8}·[^\s<]+")


def matches(file: File) -> bool:
    return file.is_page and bool(_START.search(file.whole_text))


def read(file: File) -> Iterator[Batch]:
    parts = _START.split(file.whole_text)[1:]
    return batched(filled_row(file.name, number, _cells(part)) for number, part in enumerate(parts, 1))


def _cells(markup: str) -> dict[str, Any]:
    page = parse_html(markup)
    header = " ".join(" ".join(node.text() for node in page.css(".DocHeader")).split())
    title = node_text(page.css_first(".titreArticleVisu, .TitreArticleVisu"))
    id = _ID.search(page.body.text(separator=" "))
    # The older layout has no element round the text, which runs from the headline to the copyright line.
    text = node_text(page.css_first("section, .DocText")) or node_text(page.body).partition(title or header or "\n")[2]
    return {
        "id": id and id[0],
        "title": title,
        "text": re.split(r"\n© \d{4}", text)[0],
        "published": date_in(header),
        "source": node_text(page.css_first(".DocPublicationName")).partition("\n")[0],
        "author": node_text(page.css_first(".docAuthors")),
    }
