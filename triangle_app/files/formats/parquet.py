"""Apache Parquet, a batch of rows at a time."""

from collections.abc import Iterator, Sequence
from typing import Any

from evaluation.errors import Refusal
from triangle_app.files import limits
from triangle_app.files.file import File
from triangle_app.files.records import Batch
from triangle_app.files.tables import BATCH_CHARACTERS
from triangle_app.files.values import clean_value

SUFFIXES = {".parquet", ".pq"}


def matches(file: File) -> bool:
    return file.container == "parquet"


def read(file: File) -> Iterator[Batch]:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    done = unpacked = 0
    with file.source.seekable() as stream:
        try:
            metadata = ParquetFile(stream).metadata
            rows, repeating = _plan(file, metadata)
            stored = ParquetFile(
                stream, metadata=metadata, read_dictionary=repeating, buffer_size=2**20, pre_buffer=False
            )
            for batch in stored.iter_batches(rows, use_threads=False):
                size = sum(map(_expanded_size, batch.columns))
                unpacked += size
                limits.check_unpacked(file.name, unpacked=unpacked, packed=file.source.size)
                step = 1 + len(batch) * BATCH_CHARACTERS // (size + 1)
                for part in (batch.slice(start, step) for start in range(0, len(batch), step)):
                    values = dict(_columns(part.schema.names, part.columns))
                    yield Batch(file.name, range(done + 1, done + 1 + len(part)), values, table=file.name)
                    done += len(part)
        except (pyarrow.ArrowException, OSError, UnicodeError, OverflowError, RecursionError) as error:
            raise Refusal(f"{file.name} is a Parquet file that is damaged or cut short; save it again.") from error


def _plan(file: File, metadata: Any) -> tuple[int, list[str]]:
    """How many rows to read at a time, and the columns to leave as dictionaries until their size is known.

    A value that repeats is stored once, so a tiny file can stand for terabytes.
    """
    limits.check_rows(file.name, metadata.num_rows)
    limits.check_columns(metadata.num_columns)
    groups = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
    chunks = [group.column(at) for group in groups for at in range(group.num_columns)]
    size = sum(chunk.total_uncompressed_size for chunk in chunks)
    limits.check_unpacked(file.name, unpacked=size, packed=file.source.size)
    width = 1 + sum(chunk.num_values for chunk in chunks) // max(metadata.num_rows, 1)
    limits.check_columns(width)
    texts = [chunk for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"]
    long = {chunk.path_in_schema for chunk in texts if chunk.total_uncompressed_size > 32 * limits.MEGABYTE}
    # A dictionary is copied for each batch, so long texts are read as they are, a few at a time.
    if long:
        return 32, []
    rows = min(20_000, 4_000_000 // width, 8 * limits.MEGABYTE * metadata.num_rows // (size + 1))
    return max(rows, 1), list({chunk.path_in_schema for chunk in texts})


def _expanded_size(column: Any) -> int:
    from pyarrow import compute, types

    if types.is_struct(column.type):
        return sum(map(_expanded_size, column.flatten()))
    if types.is_list(column.type) or types.is_large_list(column.type):
        return _expanded_size(column.flatten())
    if types.is_dictionary(column.type) and not types.is_primitive(column.type.value_type):
        return column.indices.nbytes + (
            compute.binary_length(column.dictionary).take(column.indices).sum().as_py() or 0
        )
    return column.nbytes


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
