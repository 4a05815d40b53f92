"""IPTC's NewsML-G2: one news item, or a message that holds several."""

from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import tostring

from triangle_app.files.file import File
from triangle_app.files.markup import wire_text
from triangle_app.files.records import Batch, Row, batched, filled_row
from triangle_app.files.xml_items import text_at, texts_at, xml_items

SUFFIXES = {".xml"}


def matches(file: File) -> bool:
    return file.root in ("newsitem", "newsmessage") and "iptc.org/std/nar/" in file.start


def read(file: File) -> Iterator[Batch]:
    return batched(_row(file.name, number, item) for number, item in xml_items(file, "newsItem"))


def _row(file: str, number: int, item: Any) -> Row:
    if (kind := _code(item, "itemClass") or "text") != "text":
        return Row(file, number, {}, f"it is of the class “{kind[:20]}”")
    try:
        text = wire_text(_content(item))
    except RecursionError:
        return Row(file, number, {}, "it is nested too deeply")
    language = item.find("{*}contentMeta/{*}language")
    # An embargo that gives no time lasts until further notice.
    embargo = item.find("{*}itemMeta/{*}embargoed") is not None and (text_at(item, "itemMeta/embargoed") or "yes")
    cells = {
        "id": item.get("guid"),
        "title": text_at(item, "contentMeta/headline", "itemMeta/title"),
        "text": text,
        "text_format": "plain",
        "published": text_at(item, "itemMeta/firstCreated", "itemMeta/versionCreated", "contentMeta/contentCreated"),
        "embargo": embargo,
        "tags": texts_at(item, "contentMeta/subject/name") + texts_at(item, "contentMeta/keyword"),
        "author": text_at(item, "contentMeta/by", "contentMeta/creator/name"),
        "source": text_at(item, "itemMeta/provider/name", "rightsInfo/copyrightHolder/name"),
        "language": item.get("{http://www.w3.org/XML/1998/namespace}lang") if language is None else language.get("tag"),
        "summary": text_at(item, "contentMeta/description"),
        "status": _code(item, "pubStatus"),
        "wire_version": f"{text_at(item, 'itemMeta/versionCreated')} {item.get('version', '')}",
    }
    return filled_row(file, number, cells)


def _code(item: Any, name: str) -> str:
    """The last part of a code such as “stat:canceled”, or of its address."""
    found = item.find("{*}itemMeta/{*}" + name)
    code = "" if found is None else found.get("qcode") or found.get("uri") or ""
    return code.replace("/", ":").rpartition(":")[2]


def _content(item: Any) -> str:
    inline = item.find("{*}contentSet/{*}inlineXML")
    if inline is None:
        data = item.find("{*}contentSet/{*}inlineData")
        return "" if data is None or data.get("encoding") else data.text or ""
    for element in inline.iter():
        element.tag = element.tag.rpartition("}")[2]
    is_prose = any(inline.find(f".//{tag}") is not None for tag in ("p", "body"))  # Rather than data, such as scores.
    return tostring(inline, encoding="unicode", method="html") if is_prose else ""
