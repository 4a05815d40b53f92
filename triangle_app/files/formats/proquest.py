"""ProQuest's text, RTF and HTML downloads, with the labels in English."""

import re
from collections.abc import Iterator
from typing import Any

from triangle_app.files.dates import date_in
from triangle_app.files.file import File
from triangle_app.files.records import Batch, batched, filled_row
from triangle_app.files.sources import damaged

SUFFIXES: set[str] = set()
_ID = re.compile(r"^ProQuest document ID:", re.MULTILINE)
_RULE = re.compile(r"^_{50,}[^\S\n]*$", re.MULTILINE)
_BETWEEN = re.compile(rf"{_RULE.pattern}|^Database:.*$", re.MULTILINE)
_LABELLED = re.compile(r"([A-Z][\w /-]{2,40}):(?: (.*)|$)")
_BODY = re.compile(r"Full [Tt]ext:")
_FIELDS = {
    "ProQuest document ID": "id",
    "Title": "title",
    "Author": "author",
    "Publication title": "source",
    "Publication date": "published",
    "Section": "category",
    "Subject": "tags",
    "Language of publication": "language",
    "Document URL": "url",
    "Abstract": "summary",
}
# The first of these ends the text. An article's own last lines can look like labels too.
_AFTER_TEXT = {
    *_FIELDS,
    "Location",
    "People",
    "Company / organization",
    "Business indexing term",
    "Identifier / keyword",
}


def matches(file: File) -> bool:
    text = file.opening
    return bool(("ProQuest" in text and _ID.search(text)) or ("\nFull text:" in text and _RULE.search(text)))


def read(file: File) -> Iterator[Batch]:
    parts = (_BETWEEN if _RULE.search(file.opening) is None else _RULE).split(file.prose)
    if _BODY.search(parts[-1]) and _ID.search(file.prose) and not _ID.search(parts[-1]):
        raise damaged(file.name)
    # The others are the cover, the table of contents and the terms of use.
    records = [
        part for part in parts if re.search(r"^(Full [Tt]ext|ProQuest document ID|Publication \w+):", part, re.M)
    ]
    return batched(filled_row(file.name, number, _cells(record)) for number, record in enumerate(records, 1))


def _is_prose(line: str) -> bool:
    return len(line) > 80 or line.rstrip('"”’').endswith((".", "!", "?"))


def _cells(record: str) -> dict[str, Any]:
    lines = [" ".join(line.split()) for line in record.split("\n") if line.strip()]
    labels = [found[1] if (found := _LABELLED.match(line)) else "" for line in lines]
    start = next((at for at, line in enumerate(lines) if _BODY.match(line)), len(lines))
    last = max((at for at, label in enumerate(labels) if label in _AFTER_TEXT and at > start), default=len(lines))
    prose_ends = max((at for at in range(start, last) if not labels[at] and _is_prose(lines[at])), default=start)
    end = next((at for at in range(prose_ends + 1, len(lines)) if labels[at] in _AFTER_TEXT), len(lines))
    body = [_BODY.sub("", line, 1).strip() for line in lines[start:end]]
    body = [line for line in body if line and not re.match(r"(?i:caption|credit):|Not available\.$", line)]
    details = zip(labels[:start] + labels[end:], lines[:start] + lines[end:], strict=True)
    cells: dict[str, Any] = {_FIELDS[label]: line[len(label) + 2 :] for label, line in details if label in _FIELDS}
    cells.setdefault("title", next((line for line in lines[:start] if not re.match(r"Document \d+ of", line)), ""))
    citation = next((line for line in lines if line.startswith("Publication info:")), "")
    dated = cells.get("published", "")
    return cells | {
        "text": "\n\n".join(body),
        "published": date_in(dated or citation) or dated,
        "source": cells.get("source", "").partition(";")[0],
        "tags": cells.get("tags", "").split("; "),
        "summary": cells.get("summary", "").removeprefix("None available."),
    }
