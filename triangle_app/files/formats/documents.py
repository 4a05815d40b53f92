"""Files that are one article each: plain text, HTML and Word."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any

from triangle_app.files import limits
from triangle_app.files.cleaning import clean_text
from triangle_app.files.file import PAGE_SUFFIXES, TEXT_SUFFIXES, File
from triangle_app.files.markup import node_text, parse_html
from triangle_app.files.records import Batch, Row, batched
from triangle_app.files.sources import Source, damaged, open_archive

SUFFIXES = TEXT_SUFFIXES | PAGE_SUFFIXES | {".docx"}
LONGEST_TITLE = 200
_ENDS_LIKE_PROSE = re.compile(r"([^\W\d]{3}\.|[,。])\s*$")
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_WORD_SPACES = {_WORD + "tab": " ", _WORD + "br": "\n", _WORD + "cr": "\n", _WORD + "noBreakHyphen": "-"}
_PAGE_DETAILS = {
    "url": ("link[rel=canonical]", "meta[property='og:url']"),
    "published": ("meta[property='article:published_time']", "meta[name=date]", "time[datetime]"),
    "category": ("meta[property='article:section']",),
    "author": ("meta[name=author]",),
}


def matches(file: File) -> bool:
    is_text = file.source.inside or file.suffix in SUFFIXES | {".cor", ".dat"}
    return file.container == "docx" or file.is_page or (file.is_plain and is_text)


def read(file: File) -> Iterator[Batch]:
    source = file.source
    if file.container == "docx":
        cells = _titled("\n\n".join(_word_paragraphs(source)))
    else:
        cells = _page_cells(file.whole_text) if file.is_page else _titled(file.whole_text)
    cells["id"] = str(source.path if source.namesake else source.path.with_suffix(""))
    cells["category"] = cells.get("category") or source.path.parent.name
    filled = {name: clean_text(value) for name, value in cells.items() if value or name == "text"}
    return batched([Row(source.name, 0, filled)])


def _titled(content: str) -> dict[str, str]:
    """A short first line is the title, unless it reads as a sentence or the next line goes on with it."""
    content = clean_text(content)
    first, _, rest = content.partition("\n")
    if rest and len(first) <= LONGEST_TITLE and not (_ENDS_LIKE_PROSE.search(first) or rest[0].islower()):
        return {"title": first.lstrip("#"), "text": rest}
    return {"title": "", "text": content}


def _page_cells(markup: str) -> dict[str, str]:
    page = parse_html(markup)
    cells: dict[str, str] = {}
    for name, selectors in _PAGE_DETAILS.items():
        for node in filter(None, map(page.css_first, selectors)):
            details = node.attributes
            cells.setdefault(name, details.get("content") or details.get("href") or details.get("datetime") or "")
    articles = page.css("article")
    main = max(articles, key=lambda node: len(node.text())) if articles else page.css_first("main") or page.body
    if main is None:
        return {"title": "", "text": ""}
    heading = main.css_first("h1") or page.css_first("h1") or page.css_first("title")
    cells["title"] = " ".join(heading.text().split()) if heading else ""
    if heading:
        heading.decompose()
    main.strip_tags(["nav", "aside", "footer", *(["header"] if main.tag == "body" else [])])
    return {**cells, "text": node_text(main)}


def _word_paragraphs(source: Source) -> list[str]:
    from defusedxml.ElementTree import ParseError, fromstring

    content = source.whole()
    with open_archive(source.name, io.BytesIO(content), len(content)) as archive:
        limits.check_size(source.name, archive.getinfo("word/document.xml").file_size, limits.MAX_WHOLE_BYTES)
        try:
            document = fromstring(archive.read("word/document.xml"))
            return [text for text in map(_word_text, _outer_paragraphs(document)) if text.strip()]
        except (ParseError, ValueError, RecursionError, zipfile.BadZipFile, zlib.error) as error:
            raise damaged(source.name) from error


def _outer_paragraphs(element: Any) -> Iterator[Any]:
    for child in element:
        if child.tag == _WORD + "p":
            yield child
        else:
            yield from _outer_paragraphs(child)


def _word_text(element: Any) -> str:
    # Tab stops, text that a tracked change moved away, and the second copy that Word keeps of every text box.
    if element.tag in (_WORD + "pPr", _WORD + "moveFrom") or element.tag.endswith("}Fallback"):
        return ""
    if element.tag == _WORD + "t":
        return element.text or ""
    return _WORD_SPACES.get(element.tag) or "".join(map(_word_text, element))
