"""The text of docx and RTF files: a line for each paragraph, with a form feed where a page or a chapter starts."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any

from triangle_app.files import limits
from triangle_app.files.sources import Source, damaged, office_part, open_archive

LINE_BREAK = "\v"  # Within a paragraph.
_SPACES = {"tab": "\t", "br": LINE_BREAK, "cr": LINE_BREAK, "noBreakHyphen": "-"}
# Formatting, text that a tracked change moved away, and the second copy that Word keeps of every text box.
_UNSEEN = {"pPr", "moveFrom", "Fallback"}
_CHAPTER_STYLE = re.compile(r"Title|Heading1|Tit(re|el|olo)1?|berschrift1|Kop1")


def docx_text(source: Source) -> str:
    from defusedxml.ElementTree import ParseError, fromstring

    content = source.whole()
    with open_archive(source.name, io.BytesIO(content), len(content)) as archive:
        part = archive.getinfo(office_part(archive)[1])
        limits.check_size(source.name, part.file_size, limits.MAX_WHOLE_BYTES)
        try:
            return "\n".join(_paragraphs(fromstring(archive.read(part))))
        except (ParseError, ValueError, RecursionError, zipfile.BadZipFile, zlib.error) as error:
            raise damaged(source.name) from error


def _name(element: Any) -> str:
    """Without its namespace, which is the only thing that a strict file spells differently."""
    return element.tag.rpartition("}")[2]


def _paragraphs(element: Any) -> Iterator[str]:
    for child in element:
        if _name(child) != "p":
            yield from _paragraphs(child)
            continue
        styles = [value for style in child.iterfind("{*}pPr/{*}pStyle") for value in style.attrib.values()]
        starts = any(map(_CHAPTER_STYLE.fullmatch, styles)) or child.find("{*}pPr/{*}pageBreakBefore") is not None
        yield "\f" * starts + _text(child)


def _text(element: Any) -> str:
    name = _name(element)
    if name in _UNSEEN:
        return ""
    if name == "t":
        return element.text or ""
    if name == "br" and "page" in element.attrib.values():
        return "\n\f"
    return _SPACES.get(name) or "".join(map(_text, element))


def rtf_text(source: Source) -> str:
    from striprtf.striprtf import font_table_group, rtf_to_text

    content = source.whole()
    try:
        markup = content.decode()
    except UnicodeDecodeError:
        markup = content.decode("cp1252", "replace")
    fonts = font_table_group(markup)
    if not markup.rstrip("\x00\r\n ").endswith("}") or max(map(len, fonts.split(";"))) > 500:
        raise damaged(source.name)
    # striprtf's patterns take cubic time over one long line of fonts, and put each link's address into the text.
    markup = markup.replace(fonts, fonts.replace(";", ";\n"), 1) if fonts else markup
    markup = re.sub(r"\\page(?![a-z]) ?", r"\\par\\'0c", markup.replace("HYPERLINK", "hyper link"))
    try:
        text = rtf_to_text(re.sub(r"[0-9a-fA-F\r\n]{200,}", "\n", markup), errors="replace")  # Pictures are most of it.
    except (ValueError, TypeError, LookupError, OverflowError) as error:
        raise damaged(source.name) from error
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")  # An emoji comes as its two halves.
