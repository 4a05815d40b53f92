"""Read any supported file as records with the columns that the caller names."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import chain, groupby, islice

from evaluation.errors import Refusal
from triangle_app.files.columns import Names, Settled, column_question, listed, names_in
from triangle_app.files.formats import file_batches
from triangle_app.files.options import Upload
from triangle_app.files.records import Batch, Column, Record, Report, Row

SAMPLE_ROWS = 200


def read_records(upload: Upload, columns: Sequence[Column]) -> Iterator[Record]:
    """Stream the records of a file, an archive or a folder.

    Strings come trimmed and cleaned, and an empty or null value is "". Keys of nested JSON objects are joined with
    dots. A row that cannot be read is refused, as is a file with no rows, so nothing is ever left out unsaid.
    """
    for batch in read_batches(upload, columns):
        values, extra = ({key: list(cells) for key, cells in part.items()} for part in (batch.values, batch.extra))
        for at, number in enumerate(batch.numbers):
            own = {column: cells[at] for column, cells in values.items()}
            yield Record(number, own, {key: cells[at] for key, cells in extra.items()}, batch.file)


def read_batches(upload: Upload, columns: Sequence[Column]) -> Iterator[Batch]:
    """The same as `read_records`, a column at a time, which is several times quicker for millions of short rows."""
    wanted = {column.name for column in columns}
    told = {column: name for column, name in upload.options.columns.items() if column in wanted}
    names, report, label = Names(columns, replace(upload.options, columns=told)), Report(), upload.name
    batches = map(_usable, file_batches(upload.path, label, names, report, upload.progress))
    empty = True
    for batch, layout in laid_out(batches, names, lambda sample, _: _settle_columns(sample, names, label)):
        empty = False
        values = {column.name: [""] * len(batch.numbers) for column in columns if column.required}
        extra = {key: cells for key, cells in batch.values.items() if key not in layout.values()}
        yield Batch(
            batch.file, batch.numbers, values | {name: batch.values[key] for name, key in layout.items()}, extra
        )
    if report.skipped.count:
        raise Refusal(f"{report.skipped.listed[0]}; take it out and try again.")
    if empty:
        raise Refusal(f"{label} has no rows of data; check that it is the right file.")


def laid_out(
    batches: Iterable[Batch], names: Names, settle: Callable[[list[Row], str], Settled]
) -> Iterator[tuple[Batch, dict[str, str]]]:
    """Each batch, with the file's name for each wanted column. `settle` gets the first rows of each table."""
    for table, rest in groupby(batches, lambda batch: batch.table):
        first: list[Batch] = []
        sample: list[Row] = []
        while len(sample) < SAMPLE_ROWS and (batch := next(rest, None)):
            first.append(batch)
            sample += islice(batch.rows(), SAMPLE_ROWS - len(sample))
        # Rows of JSON need not all have the same keys.
        layout = lru_cache(1000)(partial(names.match, settled=settle(sample, table)))
        for batch in chain(first, rest):
            yield batch, layout(tuple(batch.values))


def _usable(batch: Batch) -> Batch:
    if batch.problem:
        raise Refusal(
            f"{batch.file}, row {batch.numbers[0]}, cannot be read: {batch.problem}. Mend or remove that row."
        )
    return batch


def _settle_columns(sample: list[Row], names: Names, label: str) -> Settled:
    file, present = sample[0].file, names_in(sample)
    given = names.given(sample, among_others=file != label)
    found = names.match(present, given)
    missing = [column.name for column in names.columns if column.required and column.name not in found]
    spare = [key for key in present if key not in found.values()]
    # One column may serve twice, as when the winner is both a candidate and the choice.
    if missing and (given or len(spare) >= max(len(missing) - 1, 1)):
        question = f"{file} has no column named “{missing[0]}”. Which of its columns is that?"
        raise column_question(question, missing[0], [*spare, *found.values()], sample)
    if missing:
        raise Refusal(f"{file} lacks {listed(missing)} (its columns are {listed(present)}); add what is missing.")
    for column, key in found.items():
        if column not in given and (twins := [other for other in spare if other.startswith(f"{key} (")]):
            question = f"{file} has more than one column named “{key}”. Which is meant?"
            raise column_question(question, column, [key, *twins], sample)
    return given
