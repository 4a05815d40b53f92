"""The rows of a file of summaries or keyphrase lists."""

import ast
import json
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from evaluation.errors import Refusal
from triangle_app.files.columns import plain_name
from triangle_app.files.options import Upload, shortened
from triangle_app.files.reading import read_records
from triangle_app.files.records import Column, Record
from triangle_app.files.values import as_list, as_text, clean_value

MOST_ITEMS = 1_000_000

_REFERENCES = ["reference", "refs", "ref", "gold", "targets", "target", "ground truth", "reference summary"]
_REFERENCES += ["reference summaries", "ref summary", "gold summary", "reference keyphrases", "highlights"]
_OUTPUTS = ("prediction", "predicted", "output", "generated", "hypothesis")
SUMMARY = Column("candidate", ("candidate summary", "generated summary", "predictions", *_OUTPUTS, "summary"))
KEYPHRASES = Column("predictions", ("predicted keyphrases", "candidates", "candidate", *_OUTPUTS, "keyphrases"))
REFERENCES = Column("references", [*_REFERENCES, *(f"{name} {first}" for first in "01" for name in _REFERENCES)])
SYSTEM = Column("system", ("system name", "model", "method"), required=False)
DOCUMENT = Column("document", ("doc id", "document id", "article id", "source id"), required=False)
_PYTHON_STRING = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""")
_FURTHER_REFERENCE = re.compile(rf"({'|'.join(map(plain_name, [REFERENCES.name, *_REFERENCES]))})\d+")
_PHRASE_SEPARATORS = re.compile(r"[;|\n]")
_SAMPLE_ROWS = 200


@dataclass(slots=True)
class Item:
    number: int  # Its row in the file.
    output: Any  # A summary, or a list of keyphrases.
    references: list[str]
    system: str = ""
    document: str = ""
    id: str = ""


def item_columns(keyphrases: bool) -> list[Column]:
    return [KEYPHRASES if keyphrases else SUMMARY, REFERENCES, SYSTEM, DOCUMENT, Column("id", required=False)]


def read_items(upload: Upload, keyphrases: bool) -> list[Item]:
    columns = item_columns(keyphrases)
    items = []
    for record in read_rows(upload, columns, keyphrases):
        references = references_of(record, keyphrases)
        if not references:
            raise Refusal(f"Row {record.number} has no references: give it at least one, or remove the row.")
        labels = (label_of(record, column) for column in ("system", "document", "id"))
        items.append(Item(record.number, output_of(record, columns[0].name, keyphrases), references, *labels))
    return items


def read_rows(upload: Upload, columns: Sequence[Column], keyphrases: bool) -> Iterator[Record]:
    records = read_records(upload, columns)
    for count, record in enumerate(_with_whole_phrases(records) if keyphrases else records, 1):
        if count > MOST_ITEMS:
            raise Refusal(f"The file has more than {MOST_ITEMS:,} rows: split it.")
        yield record


def _with_whole_phrases(records: Iterator[Record]) -> Iterator[Record]:
    """In a column that separates its phrases in some other way, a comma is part of one: “Washington, D.C.”."""
    sample = list(islice(records, _SAMPLE_ROWS))
    separated = {
        column
        for record in sample
        for column in ("predictions", "references", "a", "b")
        if isinstance(cell := record.values.get(column), str) and _PHRASE_SEPARATORS.search(cell)
    }
    for record in chain(sample, records):
        for column in separated:
            if isinstance(cell := record.values.get(column), str) and spelled_list(cell) is None:
                record.values[column] = split_phrases(cell)
        yield record


def split_phrases(text: str) -> list[str]:
    return [phrase.strip() for phrase in _PHRASE_SEPARATORS.split(text) if phrase.strip()]


def label_of(record: Record, column: str) -> str:
    return as_text(record.values.get(column, ""))


def output_of(record: Record, column: str, keyphrases: bool) -> Any:
    value = record.values.get(column, "")
    if keyphrases:
        return _texts(value, record, column, split=True)
    if not isinstance(value, str):
        raise Refusal(f"Row {record.number} has a list or a number as its {column}: it must be one text.")
    return value


def references_of(record: Record, keyphrases: bool) -> list[str]:
    """Those in the references column, and in any further columns named like “reference 2”."""
    further = [value for name, value in record.extra.items() if _FURTHER_REFERENCE.fullmatch(plain_name(name))]
    cells = [record.values.get("references", ""), *further]
    return [text for cell in cells for text in _texts(cell, record, "references", split=keyphrases)]


def _texts(value: Any, record: Record, column: str, split: bool) -> list[str]:
    """A list of texts. A cell may spell one as JSON or pandas do; only keyphrases are also split at separators."""
    if isinstance(value, str):
        if (spelled := spelled_list(value)) is None:
            return as_list(value) if split else [value] if value else []
        value = spelled
    if not isinstance(value, list) or not all(isinstance(text, str) for text in value):
        raise Refusal(f"Row {record.number} has something other than text among its {column}: put each in quotes.")
    return value


def spelled_list(cell: str) -> list | None:
    """The list that a cell spells, if it does: in JSON, or as Python prints it, or as NumPy does, without commas."""
    if not (cell.startswith("[") and cell.endswith("]")):
        return None
    with suppress(ValueError, RecursionError):
        return clean_value(json.loads(cell))
    if _PYTHON_STRING.sub("", cell[1:-1]).strip(", \n"):
        return None
    with suppress(ValueError, SyntaxError), warnings.catch_warnings(action="ignore"):  # Of unknown escapes.
        return clean_value([ast.literal_eval(text) for text in _PYTHON_STRING.findall(cell)])
    return None


def lookalike_systems(names: Iterable[str]) -> list[str]:
    """A warning if two names may be one system spelled twice. They are not merged: C and C++ look alike too."""
    spellings: dict[str, str] = {}
    for name in dict.fromkeys(names):
        if name and (first := spellings.setdefault(plain_name(name), name)) != name:
            return [
                f"“{shortened(first)}” and “{shortened(name)}” count as two systems. If they are one, spell it alike."
            ]
    return []
