"""Nexis Uni's Word and RTF downloads, and the older Nexis text and HTML form."""

import re
from collections.abc import Iterator
from typing import Any

from triangle_app.files.dates import date_in
from triangle_app.files.file import File
from triangle_app.files.records import Batch, batched, filled_row
from triangle_app.files.sources import damaged

SUFFIXES: set[str] = set()
_END = re.compile(r"^[^\S\n]*End of Document[^\S\n]*$", re.MULTILINE)
_BODY = re.compile(r"^[^\S\n]*Body[^\S\n]*$", re.MULTILINE)
_COVER = re.compile(r"^Job Number: ?\d+\s+Documents? \(\d+\)", re.MULTILINE)
_COUNTER = re.compile(
    r"^[^\S\n]*(?:\d+ (?:of|von|van|de|sur) \d+ DO[CK]UMENT\w*|Do[ck]ument \d+ (?:von|de|van) \d+)[^\S\n]*$",
    re.MULTILINE,
)
_LABELLED = re.compile(r"([A-ZÄÖÜÉ][\w-]{2,25}):\s*(.*)", re.DOTALL)
_COPYRIGHT = re.compile(r"Copyright\b|©|\(c\) |All Rights Reserved", re.IGNORECASE)
# The older form labels its details in the language of the interface.
_FIELDS = {
    label: field
    for field, labels in {
        "title": "HEADLINE TITLE KOP ÜBERSCHRIFT TITRE",
        "author": "BYLINE AUTOR AUTEUR",
        "category": "SECTION RUBRIK RUBRIQUE SECTIE",
        "summary": "HIGHLIGHT ENCART",
        "language": "LANGUAGE SPRACHE LANGUE TAAL",
        "tags": "SUBJECT SUJET THEMA",
        "url": "URL",
    }.items()
    for label in labels.split()
}
_BEFORE_TEXT = re.compile(
    r"(HEADLINE|TITLE|KOP|ÜBERSCHRIFT|TITRE|BYLINE|AUTOR|AUTEUR|SECTION|RUBRIK|RUBRIQUE|SECTIE|HIGHLIGHT|ENCART|LENGTH"
    r"|LÄNGE|LONGUEUR|LENGTE|DATELINE|SOURCE|SERIES|ORIGINE-DEPECHE):"
)
_ENDING = re.compile(r"Copyright|LOAD-DATE:|LANGUAGE:")
_TEXT_LABEL = re.compile(r"^(BODY|TEXT|TEKST):\s*")
_AFTER_TEXT = re.compile(
    r"(LOAD-DATE|UPDATE(?=:.{4,20}\b(19|20)\d\d$)|DATE-CHARGEMENT|LAAD-DATUM|LANGUAGE|SPRACHE|LANGUE|TAAL|GRAPHIC|GRAFIK|GRAPHIQUE"
    r"|PUB(LICATION)?-TYPE|(SUBJECT|SUJET|THEMA)(?=:.*%\))|URL):"
)


def matches(file: File) -> bool:
    text = file.opening
    is_uni = (
        "Body" in text and _BODY.search(text) and (_END.search(text) or re.search(r"^Length:\s\d+ words", text, re.M))
    )
    return bool(is_uni or ("Job Number" in text and _COVER.search(text)) or _COUNTER.search(text))


def read(file: File) -> Iterator[Batch]:
    if _COUNTER.search(file.opening):
        parts = _COUNTER.split(file.prose)[1:]
        if len(parts) > 1 and all(map(_ENDING.search, parts[:-1])) and not _ENDING.search(parts[-1]):
            raise damaged(file.name)
        articles = [_older(_paragraphs(part, file)) for part in parts]
    else:
        *parts, rest = _END.split(file.prose)
        if parts and _BODY.search(rest):
            raise damaged(file.name)
        articles = [_uni(_paragraphs(part, file)) for part in parts or [rest] * bool(_BODY.search(rest))]
    if not articles:
        file.report.skipped.add(file.name, 0, "", "it is Nexis's list of results, without their texts")
    return batched(filled_row(file.name, number, cells) for number, cells in enumerate(articles, 1))


def _paragraphs(text: str, file: File) -> list[str]:
    """The older text form wraps its lines, and a word processor has a paragraph on each."""
    is_wrapped = not file.container and (file.is_page or bool(_COUNTER.search(file.start)))
    return list(filter(None, (" ".join(part.split()) for part in re.split(r"\n\s*\n" if is_wrapped else "\n", text))))


def _uni(lines: list[str]) -> dict[str, Any]:
    """The headline, the source and the date come in that order. The first article has the cover page before it."""
    start = lines.index("Body") if "Body" in lines else len(lines)
    end = next((at for at in range(start, len(lines)) if _ends_body(*lines[at : at + 2])), len(lines))
    head = lines[:start]
    dated = [at for at, line in enumerate(head) if at >= 2 and not _is_detail(line) and date_in(line)]
    at = dated[-1] if dated else 2
    cells = dict(zip(("title", "source", "published"), head[at - 2 : at + 1], strict=False))
    cells["published"] = date_in(cells.get("published", ""))
    return _details(head[at:] + lines[end:]) | cells | {"text": "\n\n".join(lines[start + 1 : end])}


def _ends_body(line: str, following: str = "Load-Date:") -> bool:
    """An article may have a subheading “Classification” of its own, but no labelled line comes after that."""
    return bool(re.match(r"Graphic$|Load-Date:", line) or (line == "Classification" and _LABELLED.match(following)))


def _older(lines: list[str]) -> dict[str, Any]:
    """The source, the date and the headline, then labelled details, the text, and more details. Any may be missing."""
    lines = [line for at, line in enumerate(lines) if not (_COPYRIGHT.match(line) and (at < 3 or at > len(lines) - 3))]
    end = next((at for at, line in enumerate(lines) if _AFTER_TEXT.match(line)), len(lines))
    labelled = next((at for at, line in enumerate(lines[: min(end, 7)]) if _BEFORE_TEXT.match(line)), None)
    if labelled and any(len(line) > 120 and line.endswith(".") for line in lines[3:labelled]):
        labelled = None  # The text came first.
    dates = [at for at, line in enumerate(lines[: labelled or min(end, 4)]) if _is_date(line)]
    # With no labels, the headline is the paragraph after the date, unless one came before it.
    start = labelled if labelled is not None else min(max([*dates, 1]) + (dates in ([], [1])) + bool(dates), end)
    head = [line for at, line in enumerate(lines[:start]) if at not in dates]
    while start < end and _BEFORE_TEXT.match(lines[start]):
        start += 1
    while end > start and _BEFORE_TEXT.match(lines[end - 1]):
        end -= 1
    headline = [line for line in head[1:] if not line.endswith(".") or len(head) == 2]  # Not a notice about rights.
    cells = {
        "source": "".join(head[:1]),
        "published": date_in(lines[dates[-1]]) if dates else "",
        "title": " ".join(headline or head[2:]),
        "text": _TEXT_LABEL.sub("", "\n\n".join(lines[start:end])),
    }
    return cells | _details(lines[:start] + lines[end:])


def _is_date(line: str) -> bool:
    """Rather than a headline that has a date in it."""
    date = date_in(line)
    return bool(date) and 0 <= line.find(date[:6]) < 14


def _is_detail(line: str) -> bool:
    return bool(_COPYRIGHT.match(line) or _LABELLED.match(line))


def _details(lines: list[str]) -> dict[str, Any]:
    found = filter(None, map(_LABELLED.match, lines))
    cells: dict[str, Any] = {field: line[2] for line in found if (field := _FIELDS.get(line[1].upper()))}
    section = cells.get("category", "").partition(";")[0]
    cells["category"] = "" if re.match(r"(Pg|S|Blz|p)\. ", section) else section
    cells["tags"] = [re.sub(r" \(\d+%\)", "", tag).strip() for tag in cells.get("tags", "").split(";") if tag]
    return cells
