"""Reading the files that studies take: answers, ratings, questions and lists of people."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any

from evaluation.errors import Refusal
from evaluation.progress import Progress, quietly
from triangle_app.files.options import ReadOptions, shortened
from triangle_app.files.reading import Column, Record, read_records
from triangle_app.files.values import as_id
from triangle_app.storage import job_file
from triangle_app.studies.importing import ImportedAnswer, ImportedRating
from triangle_app.studies.recruiting import Person

EVALUATOR = Column("evaluator", ("rater", "annotator", "participant", "worker", "judge", "person", "user", "name"))
ANCHOR = Column("anchor", ("anchor_id", "reference", "query"))
A = Column("a", ("doc_a", "article_a", "candidate_a", "text_a", "a_id", "original", "first"))
B = Column("b", ("doc_b", "article_b", "candidate_b", "text_b", "b_id", "rewrite", "second"))
C = Column("c", ("doc_c", "article_c", "third"))
CHOICE = Column("choice", ("chosen", "answer", "winner", "selected", "response"))
RATING = Column("rating", ("score", "similarity"))
QUESTION_COLUMNS = {column.name: column for column in (ANCHOR, A, B, C)}
EXTRAS = [
    Column(name, required=False) for name in ("side", "position", "seconds", "group", "stratum", "weight", "exclusion")
]
RATING_EXTRAS = [Column("role", required=False), Column("exclusion", required=False)]
PERSON_COLUMNS = [
    Column("name", ("evaluator", "full name", "person"), required=False),
    Column("email", ("mail", "address", "email address"), required=False),
    Column("group", ("team", "desk", "department"), required=False),
]


def is_people_header(cells: Sequence[str]) -> bool:
    known = {re.sub(r"\W", "", name) for column in PERSON_COLUMNS for name in (column.name, *column.synonyms)}
    found = [re.sub(r"[\W_]", "", cell.lower()) in known for cell in cells if cell]
    return not any("@" in cell for cell in cells) and (found[:1] == [True] or sum(found) > 1)


@dataclass(frozen=True)
class Upload:
    """A job's file: ``{"key", "name"}`` in storage, or ``{"path"}`` from a command."""

    file: dict[str, str]
    options: dict[str, Any] | None = None
    progress: Progress = quietly

    def records(self, columns: Sequence[Column]) -> Iterator[Record]:
        path = job_file(self.file)
        options = ReadOptions.from_json(self.options or {})
        wanted = {column.name for column in columns}
        options = replace(options, columns={name: key for name, key in options.columns.items() if name in wanted})
        return read_records(path, name=self.file.get("name"), columns=columns, options=options, progress=self.progress)

    def holds_ratings(self) -> bool:
        with closing(
            self.records([replace(column, required=False) for column in (EVALUATOR, A, B, CHOICE, RATING)])
        ) as records:  # type: ignore[type-var]
            found = next(records).values
        return "rating" in found and "choice" not in found

    def answers(self) -> Iterator[ImportedAnswer]:
        required = [EVALUATOR, ANCHOR, A, B, CHOICE]
        needed = itemgetter(*(column.name for column in required))
        for record in self.records([*required, *EXTRAS]):
            values = record.values
            answer = ImportedAnswer(record.number, *map(as_id, needed(values)))  # type: ignore[arg-type]
            if len(values) > len(required):
                answer.side, answer.group, answer.stratum, answer.exclusion = (
                    as_id(values.get(name, "")) for name in ("side", "group", "stratum", "exclusion")
                )
                position, answer.seconds = _number(record, "position"), _number(record, "seconds")
                answer.position = int(position) if position is not None and 0 <= position < 2**31 else None
                answer.weight = _number(record, "weight")
            yield answer

    def ratings(self) -> Iterator[ImportedRating]:
        for record in self.records([EVALUATOR, A, B, RATING, *RATING_EXTRAS]):
            # The controls in Triangle's own export test the evaluator, not the models.
            is_control = record.values.get("role") in ("hidden reference", "low anchor")
            if (rating := _number(record, "rating")) is not None and not is_control:
                evaluator, a, b = (as_id(record.values[name]) for name in ("evaluator", "a", "b"))
                yield ImportedRating(record.number, evaluator, a, b, rating, as_id(record.values.get("exclusion", "")))

    def questions(self, columns: Sequence[str]) -> dict[int, list[str]]:
        """The cells of each row, by its number."""
        records = self.records([QUESTION_COLUMNS[name] for name in columns])
        return {record.number: [as_id(record.values[name]) for name in columns] for record in records}

    def people(self) -> list[Person]:
        records = self.records(PERSON_COLUMNS)
        return [Person(**{name: as_id(value) for name, value in record.values.items()}) for record in records]


def _number(record: Record, column: str) -> float | None:
    """None of these columns reaches a thousand with a separator, so a comma can only be a decimal one."""
    cell = record.values.get(column, "")
    if cell == "":
        return None
    try:
        number = float(str(cell).replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise Refusal(f"Row {record.number} has “{shortened(cell)}” as its {column}, which is not a number. Mend it.")
    return number
