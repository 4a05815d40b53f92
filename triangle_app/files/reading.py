"""Read any supported file as records with the columns that the caller names."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from evaluation.errors import Refusal
from evaluation.progress import Progress, quietly
from triangle_app.files.columns import Names, column_choices, listed, names_in
from triangle_app.files.formats import read_tables
from triangle_app.files.options import Ambiguity, ReadOptions, add_read_arguments
from triangle_app.files.records import Column, Record, Report, Row

__all__ = ["Ambiguity", "Column", "ReadOptions", "Record", "add_read_arguments", "read_records"]

SAMPLE_ROWS = 200
UNAIDED = ReadOptions()


def read_records(
    path: str | Path,
    *,
    name: str | None = None,
    columns: Sequence[Column],
    options: ReadOptions = UNAIDED,
    progress: Progress = quietly,
) -> Iterator[Record]:
    """Stream the records of a file, a zip or a folder. `name` is what its owner calls it, if not the path's name.

    Strings come trimmed and cleaned, and an empty or null value is "". Keys of nested JSON objects are joined with
    dots. A row that cannot be read is refused, as is a file with no rows, so nothing is ever left out unsaid.
    """
    names = Names(columns, options)
    blanks = {column.name: "" for column in columns if column.required}
    report = Report()
    empty = True
    for rows in read_tables(path, name, names, report, progress):
        sample = [_usable(row) for row in islice(rows, SAMPLE_ROWS)]
        if not sample:
            continue
        empty = False
        layouts = Layouts(names, _settle_columns(sample, names))
        for row in chain(sample, map(_usable, rows)):
            values = blanks.copy()
            for column, key in layouts.of(row).items():
                values[column] = row.cells.pop(key)
            yield Record(row.number, values, row.cells, row.file)
    if report.skipped.count:
        raise Refusal(f"{report.skipped.listed[0]}; take it out and try again.")
    if empty:
        raise Refusal(f"{name or Path(path).name} has no rows of data; check that it is the right file.")


class Layouts:
    """Where each wanted column is in a row. Rows of JSON need not all have the same keys."""

    def __init__(self, names: Names, settled: dict[str, str | None]) -> None:
        self._names, self._settled = names, settled
        self._known: dict[tuple[str, ...], dict[str, str]] = {}

    def of(self, row: Row) -> dict[str, str]:
        keys = tuple(row.cells)
        if (layout := self._known.get(keys)) is None:
            if len(self._known) > 1000:
                self._known.clear()
            layout = self._known[keys] = self._names.match(keys, self._settled)
        return layout


def _usable(row: Row) -> Row:
    if row.problem:
        raise Refusal(f"{row.file}, row {row.number}, cannot be read: {row.problem}. Mend or remove that row.")
    return row


def _settle_columns(sample: list[Row], names: Names) -> dict[str, str | None]:
    file, present = sample[0].file, names_in(sample)
    given = names.given(present, file)
    found = names.match(present, given)
    missing = [column.name for column in names.columns if column.required and column.name not in found]
    spare = [key for key in present if key not in found.values()]
    if missing and len(spare) >= len(missing):
        question = f"{file} has no column named “{missing[0]}”. Which of its columns is that?"
        raise Ambiguity(question, f"{missing[0]}_column", column_choices(spare, sample))
    if missing:
        raise Refusal(f"{file} lacks {listed(missing)} (its columns are {listed(present)}); add what is missing.")
    for column, key in found.items():
        if column not in given and (twins := [other for other in spare if other.startswith(f"{key} (")]):
            question = f"{file} has more than one column named “{key}”. Which is meant?"
            raise Ambiguity(question, f"{column}_column", column_choices([key, *twins], sample))
    return given
