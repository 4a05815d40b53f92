"""Plain text, Word and RTF files that are one article each, unless they seem to hold many and their owner agrees."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from triangle_app.files.file import TEXT_SUFFIXES, File
from triangle_app.files.options import Ambiguity, Choice, shortened
from triangle_app.files.records import Batch, batched, filled_row
from triangle_app.files.values import clean_text
from triangle_app.files.word import LINE_BREAK

SUFFIXES = TEXT_SUFFIXES | {".docx", ".rtf"}
LONGEST_TITLE = 200
SHORTEST_PART = 80
_ENDS_LIKE_PROSE = re.compile(r"([^\W\d]{3}\.|[,。])\s*$")
_TITLE_LABEL = r"(?i:title|headline|titre|titel|título) ?: "
_DETAIL = r"(?:By [A-Z][^\n]{3,50}|(?i:date|published|byline|author) ?: [^\n]{3,60}|[^\n]{0,25}\d[^\n]{1,15}[12]\d{3})"
# What may stand between two articles, surest first.
_BOUNDARIES = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        r"^[ \f]*(?i:(?:document|article|story|record) #?\d+(?: of \d+)?|\d+ of \d+(?: \w+)?|end of \w+)[.:]? *$",
        r"^[ \f]*(?:[-=_*~#] ?){3,}+$",
        r"\f",
        rf"^(?={_TITLE_LABEL})",
        r"^(?=# )",
        rf"^(?=[^\n]{{10,150}}(?<![.:,\"”])\n\n?{_DETAIL}$)",
    )
]


def matches(file: File) -> bool:
    is_text = file.source.inside or file.suffix in TEXT_SUFFIXES | {".cor", ".dat"}
    return file.container in ("docx", "rtf") or (file.is_plain and is_text)


def read(file: File) -> Iterator[Batch]:
    content = file.prose
    if file.container:
        content = "\n\n".join(filter(lambda line: line.strip(" \t"), content.split("\n")))
        content = content.replace(LINE_BREAK, "\n").replace("\t", " ")
    return document_batches(file, titled(content), likely_parts(content))


def document_batches(file: File, whole: dict[str, Any], parts: Sequence[dict[str, Any]] = ()) -> Iterator[Batch]:
    """The file's path gives the id and the category. `parts` are the articles that it may hold instead of one."""
    path = file.source.path
    id, folder = str(path if file.source.namesake else path.with_suffix("")), path.parent.name
    split = file.options.split or ("no" if file.options.format else "")
    if len(parts) < 2 or split == "no":
        return batched([filled_row(file.name, 0, {"id": id, "category": folder} | whole)])
    if not split:
        titles = [shortened(part["title"] or part["text"], 120) for part in parts[:3]]
        choices = [Choice("yes", f"It holds {len(parts):,} articles", titles), Choice("no", "It is one article")]
        raise Ambiguity(
            f"{file.name} seems to hold several articles. Should it be split?", "split", choices, file.upload
        )
    cells = ({"id": f"{id}/{number}", "category": folder} | part for number, part in enumerate(parts, 1))
    return batched(filled_row(file.name, number, part) for number, part in enumerate(cells, 1))


def titled(content: str) -> dict[str, str]:
    """A short first line is the title, unless it reads as a sentence or the next line goes on with it."""
    content = clean_text(content.replace("\f", ""))
    first, _, rest = content.partition("\n")
    if rest and len(first) <= LONGEST_TITLE and not (_ENDS_LIKE_PROSE.search(first) or rest[0].islower()):
        return {"title": re.sub(rf"^(#+|{_TITLE_LABEL})", "", first), "text": rest}
    return {"title": "", "text": content}


def likely_parts(content: str) -> list[dict[str, str]]:
    """Breaks within one article are followed by more prose, and breaks between articles by a headline."""
    for boundary in _BOUNDARIES:
        parts = [titled(part) for part in boundary.split(content, 100_000) if part.strip()]
        whole = sum(len(part["text"]) >= SHORTEST_PART and (bool(part["title"]) or len(parts) > 9) for part in parts)
        if whole > max(1, 0.6 * len(parts)):
            return parts
    return []
