"""Streams the cells of a delimited file whose dialect is known."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, count, filterfalse, islice

from evaluation.errors import Refusal
from triangle_app.files import limits
from triangle_app.files.file import File
from triangle_app.files.options import Ambiguity, Choice
from triangle_app.files.records import Coded

STATED_SEPARATOR = re.compile(r'"?sep=([^"\n])"?[,;]*\n', re.IGNORECASE)  # A first line that Excel obeys.
BLOCK_CHARACTERS = 2**20

csv.field_size_limit(limits.MAX_CELL_CHARACTERS)


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quote: str | None = '"'
    escape: str | None = None

    def reader(self, lines: Iterable[str], strict: bool = True) -> Iterator[list[str]]:
        # Strict, because a quote that is never closed would otherwise swallow the rows after it without a word.
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            quotechar=self.quote,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar=self.escape,
            skipinitialspace=self.delimiter != " ",
            strict=strict,
        )


class Grid:
    """Reads a file once. Between any two of its `rows`, `coded_blocks` can take over for as long as it is able."""

    def __init__(self, file: File, dialect: Dialect) -> None:
        self.file, self.dialect = file, dialect
        self._blocks, self._block = file.blocks(BLOCK_CHARACTERS), io.StringIO()
        self._done = 0

    def rows(self) -> Iterator[list[str]]:
        lines = chain.from_iterable(self._unread())
        again = [line for line in islice(lines, 1) if not STATED_SEPARATOR.match(line)]
        held: list[str] = []  # The lines of the row that is being read.
        for mends in count():
            try:
                # append returns None, so every line passes.
                for cells in self.dialect.reader(filterfalse(held.append, chain(again, lines))):
                    self._done += 1
                    held.clear()
                    yield cells
                return
            except csv.Error as error:
                row = f"{self.file.name}, row {self._done + 1},"
                if "field limit" in str(error):
                    raise Refusal(
                        f"{row} has a cell of over {limits.MAX_CELL_CHARACTERS:,} characters; "
                        "shorten it, or look for a quotation mark that is never closed."
                    ) from error
                mended = _with_headline_quoted("".join(held), self.dialect)
                if not mended or mends > 20 * (self._done + 1):
                    raise Ambiguity(
                        f"{row} has a quoted cell that is not closed properly, or the file is cut "
                        "short; mend that row, unless quotation marks in this file are only text.",
                        "quote",
                        [Choice("none", "Quotation marks are only text")],
                    ) from error
                again = [mended]
                held.clear()

    def coded_blocks(self, width: int) -> Iterator[list[Coded]]:
        """The next rows by column, while each is one line of this width and cells repeat, as they do among answers.

        Each distinct cell is then read once, which is several times quicker.
        """
        if self.file.source.size < BLOCK_CHARACTERS:
            return
        for block in self._unread():
            start = block.tell()
            if not (columns := _coded_columns(block.read(), self.dialect, width)):
                block.seek(start)
                return
            self._done += len(columns[0])
            yield columns

    def _unread(self) -> Iterator[io.StringIO]:
        """The block in hand, and each next one once that has been read."""
        while True:
            start = self._block.tell()
            if self._block.read(1):
                self._block.seek(start)
            elif text := next(self._blocks, ""):
                self._block = io.StringIO(text)
            else:
                return
            yield self._block


def _coded_columns(text: str, dialect: Dialect, width: int) -> list[Coded]:
    """Arrow only cuts at separators. What the pieces mean is left to the dialect, so both ways read a file alike."""
    import numpy as np
    import pyarrow
    from pyarrow import csv as arrow

    names, dictionary = list(map(str, range(width))), pyarrow.dictionary(pyarrow.int32(), pyarrow.string())
    try:
        content = b"\n" + text.encode()  # Arrow would drop a byte-order mark at the very start.
        table = arrow.read_csv(
            pyarrow.py_buffer(content),
            arrow.ReadOptions(column_names=names, skip_rows=1, use_threads=False, block_size=len(content) + 1),
            arrow.ParseOptions(delimiter=dialect.delimiter, quote_char=False, ignore_empty_lines=False),
            arrow.ConvertOptions(column_types=dict.fromkeys(names, dictionary)),
        )
        arrays = [column.combine_chunks() for column in table.columns]
        if sum(len(array.dictionary) for array in arrays) > width * len(table) / 2:
            return []
        columns = []
        for array in arrays:
            pieces = array.dictionary.to_pylist()
            *cells, _ = next(dialect.reader([dialect.delimiter.join([*pieces, "end"])]))
            if len(cells) != len(pieces):  # A cell holds the separator or a line break.
                return []
            columns.append(Coded(cells, np.frombuffer(array.indices.buffers()[1], np.int32, len(array))))
    except (ValueError, csv.Error):
        return []
    return columns


def _with_headline_quoted(row: str, dialect: Dialect) -> str:
    """Quote the unquoted cell, such as “"We won" says coach”, that only starts with a quotation. Empty if none does."""
    q, d = re.escape(dialect.quote or '"'), re.escape(dialect.delimiter)
    good_cell = rf" *+(?:{q}(?:[^{q}]++|{q}{q})*+{q}|(?!{q})[^{d}\n]*+){d}"
    quotation = rf"{q}[^{q}\n]++{q}(?![\w{q}])"
    found = re.match(rf"((?:{good_cell})*+ *+)({quotation}(?:[^{q}{d}\n]++|{quotation})++)(?={d}|$)", row)
    if not found:
        return ""
    quote = dialect.quote or '"'
    return found[1] + quote + found[2].replace(quote, quote * 2) + quote + row[found.end() :]
