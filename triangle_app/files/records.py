"""What readers hand to one another and to their callers."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby, islice
from typing import Any

from triangle_app.files.values import clean_value


@dataclass(frozen=True)
class Column:
    """A column that the caller wants. Names match in any letter case, with or without accents and punctuation."""

    name: str
    synonyms: Sequence[str] = ()  # Best first.
    required: bool = True


@dataclass(slots=True)
class Row:
    """One row of a file, under the file's own column names."""

    file: str
    number: int
    cells: dict[str, Any]
    problem: str = ""  # Why the row cannot be used.


def filled_row(file: str, number: int, cells: dict[str, Any], problem: str = "") -> Row:
    """An article from a format that has no columns. What it does not state is absent, so no update blanks it."""
    cleaned = {name: clean_value(value) for name, value in cells.items()}
    return Row(
        file, number, {"text": ""} | {name: cell for name, cell in cleaned.items() if cell and cell != [""]}, problem
    )


class Coded(Sequence[str]):
    """A column whose cells repeat, held as the distinct ones and an array with each row's index into them."""

    def __init__(self, distinct: list[str], codes: Any) -> None:
        self.distinct, self.codes = distinct, codes

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, at: Any) -> Any:
        return self._cells[at]

    def __iter__(self) -> Iterator[str]:
        return iter(self._cells)

    @cached_property
    def _cells(self) -> list[str]:
        return list(map(self.distinct.__getitem__, self.codes.tolist()))


def distinct_cells(column: Sequence[Any]) -> Sequence[Any]:
    """Every value that the column holds, perhaps more than once."""
    return column.distinct if isinstance(column, Coded) else column


@dataclass(slots=True)
class Batch:
    """Rows that follow one another and have the same columns, held a column at a time."""

    file: str
    numbers: Sequence[int]
    values: dict[str, Sequence[Any]]
    extra: dict[str, Sequence[Any]] = field(default_factory=dict)  # The columns that the caller did not ask for.
    problem: str = ""  # Why its one row cannot be used.
    table: str = ""  # The same for batches that share a header. Empty where the format itself says what is what.

    def rows(self) -> Iterator[Row]:
        for at, number in enumerate(self.numbers):
            yield Row(self.file, number, {name: cells[at] for name, cells in self.values.items()})


def batched(rows: Iterable[Row], table: str = "") -> Iterator[Batch]:
    for (file, names, problem), alike in groupby(rows, lambda row: (row.file, tuple(row.cells), row.problem)):
        while some := list(islice(alike, 1 if problem else 100)):
            columns = zip(*[row.cells.values() for row in some], strict=True)
            yield Batch(file, [row.number for row in some], dict(zip(names, columns, strict=True)), {}, problem, table)


@dataclass(slots=True)
class Record:
    """One row of a file, under the caller's column names."""

    number: int  # The row as a spreadsheet counts it, the line of JSON Lines, or the position in a list.
    values: dict[str, Any]  # Has every required column. An optional one is absent where the file lacks it.
    extra: dict[str, Any]
    file: str = ""


@dataclass(frozen=True)
class Remark:
    """Something that was left out of an import, and why."""

    file: str
    row: int  # 0 where the whole file is meant.
    column: str
    reason: str

    def __str__(self) -> str:
        place = [self.file, self.row and f"row {self.row}", self.column and f"column “{self.column}”"]
        return f"{', '.join(str(part) for part in place if part)}: {self.reason}"


@dataclass
class Remarks:
    """Counts every remark and keeps the first thousand, so that a hopeless file cannot fill the memory."""

    count: int = 0
    listed: list[Remark] = field(default_factory=list)

    def add(self, file: str, row: int, column: str, reason: str) -> None:
        self.count += 1
        if len(self.listed) < 1000:
            self.listed.append(Remark(file, row, column, reason))


@dataclass
class Report:
    """What a reader has to say besides its rows."""

    skipped: Remarks = field(default_factory=Remarks)
    warnings: Remarks = field(default_factory=Remarks)  # The row was kept, without one of its values.
    notes: list[str] = field(default_factory=list)  # What was worked out rather than stated.

    def note(self, sentence: str) -> None:
        if len(self.notes) < 20 and sentence not in self.notes:
            self.notes.append(sentence)
