"""Factiva's HTML, RTF, text and XML downloads, with or without the codes of their fields."""

import re
from collections.abc import Iterator
from typing import Any

from triangle_app.files.dates import date_in
from triangle_app.files.file import File
from triangle_app.files.markup import node_text, parse_html
from triangle_app.files.records import Batch, batched, filled_row
from triangle_app.files.sources import damaged
from triangle_app.files.xml_items import text_at, texts_at, xml_items

SUFFIXES = {".xml"}
# The last line of each article: the word “Document” in some language, and a code that has the date in it.
_END = re.compile(r"^\W{0,20}(?:AN\W{1,20})?[^\W\d]{2,9} (\w{3,12}(?:19|20)\d{6}\w{0,10})[^\w\n]*$", re.MULTILINE)
_LENGTH = re.compile(
    r"\W*(?:WC\W+)?\d[\d,. ]{0,8} ?(?:words|mots|Wörter|palabras|parole|palavras|woorden|слов|語|字)\W*$"
)
# Blogs and web pages have all their details on one line, with the source first.
_ONE_LINE = re.compile(r"([^,\n]{1,100}), [^\n]{8,60}, \d[\d,]* words, (?:(?:By )?([^\n]{1,200}), )?\(\w+\)")
_CODES = "SE|HD|BY|CR|WC|PD|ET|SN|SC|NGC|GC|ED|PG|VOL|LA|CY|LP|TD|CT|RF|ART|CO|IN|NS|RE|IPC|IPD|PUB|AN|CLM"
# A paragraph may start with “IN” too, so a code must be set off by more than a space.
_CODE = re.compile(rf"^[ *|]*({_CODES})(?:\*|[ \xa0]*(?:[|\t]|$))", re.MULTILINE)
_BOILERPLATE = re.compile(r"License this article from|Page \d+ of \d+ ©")


def matches(file: File) -> bool:
    if file.root in ("ppsresponse", "ppsarticleresponse"):
        return True
    if file.is_page:
        return bool(re.search(r"""class=["']article \w{2,4}Article""", file.whole_text))
    return bool(_END.search(file.opening)) and any(map(_is_length, file.opening.split("\n")))


def read(file: File) -> Iterator[Batch]:
    articles: Iterator[dict[str, Any]]
    if file.is_page:
        articles = map(_from_page, parse_html(file.whole_text).css("div.article[class$=Article]"))
    elif file.root:
        articles = (_from_xml(article) for _, article in xml_items(file, "article"))
    else:
        *parts, rest = _END.split(file.prose)
        if any(map(_is_length, rest.split("\n"))):
            raise damaged(file.name)
        articles = (_from_text(text) | {"id": id} for text, id in zip(parts[::2], parts[1::2], strict=True))
    return batched(filled_row(file.name, number, cells) for number, cells in enumerate(articles, 1))


def _from_xml(article: Any) -> dict[str, Any]:
    parts = ("leadParagraph", "tailParagraphs")
    paragraphs = [text for part in parts for text in texts_at(article, f"{part}/paragraph") or texts_at(article, part)]
    return {
        "id": text_at(article, "accessionNo"),
        "title": text_at(article, "headline"),
        "text": "\n\n".join(paragraphs),
        "published": text_at(article, "publicationDate"),
        "category": text_at(article, "sectionName"),
        "tags": texts_at(article, "newsSubject/name"),
        "author": text_at(article, "byline"),
        "source": text_at(article, "sourceName"),
        "language": text_at(article, "baseLanguage"),
    }


def _from_page(article: Any) -> dict[str, Any]:
    body = "\n".join(" ".join(node.text().split()) for node in article.css("p.articleParagraph"))
    headline, author = (node_text(article.css_first(selector)) for selector in ("[class$=Headline]", ".author"))
    if codes := article.css("td.index"):
        cells = _coded({code.text().strip(): node_text(code.parent.css("td")[-1]) for code in codes})
    else:
        cells = _header([" ".join(node.text().split()) for node in article.css("div")[1:]]) | {"author": author}
    ids = _END.findall(node_text(article))
    if not (headline or body or codes):  # A blog or a web page.
        cells = _from_text(_END.sub("", node_text(article)))
        headline = cells.get("title", "")
    return cells | {"id": ids[-1] if ids else "", "title": headline, "text": _body(body) or cells.get("text")}


def _from_text(text: str) -> dict[str, Any]:
    _, *fields = _CODE.split(text)
    if "HD" in fields[::2]:
        return _coded({code: value.strip(" \n|") for code, value in zip(fields[::2], fields[1::2], strict=True)})
    lines = [line.strip() for line in text.split("\n")]
    at = next((at for at, line in enumerate(lines) if _is_length(line)), None)
    if at is None:
        return {"text": _body(text)}
    above = [line for line in lines[:at] if line]
    if found := _ONE_LINE.fullmatch(lines[at]):
        details = {"source": found[1], "published": date_in(lines[at][len(found[1]) :]), "author": found[2]}
        return details | {"title": "".join(above[-1:]), "text": _body("\n".join(lines[at + 1 :]))}
    # A blank line follows the headline, so what stands directly above the length is a byline.
    has_byline = len(above) > 1 and (above[-1].startswith("By ") or (lines[at - 1] and not lines[at - 2]))
    author = above.pop() if has_byline else ""
    header = lines[at : at + 24]
    copyrights = (end + 1 for end, line in enumerate(header) if re.search(r"(?i)copyright|©|\(c\)", line))
    end = header.index("") if "" in header[3:] and all(header[:3]) else next(copyrights, 4)
    body = _body("\n".join(lines[at + end :]))
    return _header(header) | {"title": "".join(above[-1:]), "author": author.removeprefix("By "), "text": body}


def _is_length(line: str) -> bool:
    return len(line) < 400 and bool(_LENGTH.match(line) or _ONE_LINE.match(line))


def _header(lines: list[str]) -> dict[str, Any]:
    """After the length come the date, perhaps a time, and the source."""
    at = next((at for at, line in enumerate(lines) if _LENGTH.match(line)), len(lines))
    date, source, *_ = [line for line in lines[at + 1 :] if line and not re.match(r"\d\d?:\d\d", line)] + ["", ""]
    return {"published": date_in(date) or date, "source": source}


def _coded(fields: dict[str, str]) -> dict[str, Any]:
    names = {"HD": "title", "SE": "category", "SN": "source", "LA": "language", "PD": "published"}
    return {name: fields.get(code) for code, name in names.items()} | {
        "author": fields.get("BY", "").removeprefix("By "),
        "text": _body(f"{fields.get('LP', '')}\n{fields.get('TD', '')}"),
        "tags": [subject.rpartition(" : ")[2] for subject in fields.get("NS", "").split(" | ")],
    }


def _body(text: str) -> str:
    return "\n\n".join(line for line in map(str.strip, text.split("\n")) if line and not _BOILERPLATE.match(line))
