"""Apache Parquet, a batch of rows at a time."""

from collections.abc import Iterator, Sequence
from typing import Any

from evaluation.errors import Refusal
from triangle_app.files import limits
from triangle_app.files.cleaning import clean_value
from triangle_app.files.file import File
from triangle_app.files.records import Batch

SUFFIXES = {".parquet", ".pq"}


def matches(file: File) -> bool:
    return file.container == "parquet"


def read(file: File) -> Iterator[Batch]:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    done = unpacked = 0
    with file.source.seekable() as stream:
        try:
            stored = ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
            for batch in stored.iter_batches(_batch_rows(file, stored.metadata), use_threads=False):
                unpacked += batch.nbytes  # A value that repeats is stored once, so the stated sizes are no bound.
                limits.check_unpacked(file.name, unpacked=unpacked, packed=file.source.size)
                values = dict(_columns(batch.schema.names, batch.columns))
                yield Batch(file.name, range(done + 1, done + 1 + len(batch)), values, table=file.name)
                done += len(batch)
        except (pyarrow.ArrowException, OSError, UnicodeError, OverflowError, RecursionError) as error:
            raise Refusal(f"{file.name} is a Parquet file that is damaged or cut short; save it again.") from error


def _batch_rows(file: File, metadata: Any) -> int:
    """Checks what the file says of its size. The longer its values can be, the fewer rows are read at a time."""
    limits.check_rows(file.name, metadata.num_rows)
    limits.check_columns(metadata.num_columns)
    groups = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
    sizes = [group.total_byte_size for group in groups]
    limits.check_unpacked(file.name, unpacked=sum(sizes), packed=file.source.size)
    for group in groups:
        for column in map(group.column, range(group.num_columns)):
            if column.num_values > limits.MAX_COLUMNS * max(group.num_rows, 1):
                raise Refusal(f"{file.name} has lists of over {limits.MAX_COLUMNS:,} values; leave that column out.")
    return min(1000, max(8, 100 * limits.MEGABYTE // max([1, *sizes])))


def _columns(names: list[str], columns: list[Any]) -> Iterator[tuple[str, Sequence[Any]]]:
    """As JSON would give them: nested names are joined with dots, and dates are text."""
    from pyarrow import ArrowInvalid, types

    for name, column in zip(names, columns, strict=True):
        if types.is_struct(column.type):
            yield from _columns([f"{name}.{field.name}" for field in column.type], column.flatten())
        elif types.is_nested(column.type) or types.is_floating(column.type) or types.is_boolean(column.type):
            yield name, clean_value(column.to_pylist())
        else:
            try:
                yield name, clean_value(column.cast("string").to_pylist())
            except (ArrowInvalid, NotImplementedError):  # Pictures and the like.
                continue
