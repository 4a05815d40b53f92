"""From a grid of cells to rows: finds the header, whatever stands above it, and copes without one."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import compress, dropwhile, islice
from statistics import median

from triangle_app.files import limits
from triangle_app.files.columns import Names
from triangle_app.files.records import Batch, Coded, Report, distinct_cells
from triangle_app.files.values import clean_text
from triangle_app.files.writing import unguarded

BATCH_CHARACTERS = 1_000_000
HEADER_WITHIN = 30
_NUMBER_OR_ADDRESS = re.compile(r"[\d\W]+$|\d{4}-\d\d-\d\d|https?:")


def table_batches(
    file: str,
    grid: Iterable[Sequence[str]],
    names: Names,
    report: Report,
    coded_blocks: Callable[[int], Iterable[list[Coded]]] | None = None,
) -> Iterator[Batch]:
    """``coded_blocks`` takes the table's width, and gives the grid's next rows by column for as long as it can."""
    rows = iter(grid)
    top = list(islice((line for line in enumerate(rows, 1) if _is_filled(_cleaned(line[1]))), HEADER_WITHIN + 20))
    if not top:
        return
    limits.check_columns(max(len(cells) for _, cells in top))
    at = find_header([_cleaned(cells) for _, cells in top], names)
    if at is None:
        header, body = [""] * max(len(cells) for _, cells in top), top
        report.note(f"{file} has no header, so its first row was read as data.")
    else:
        header, body = _cleaned(top[at][1]), top[at + 1 :]
        if at:
            report.note(f"{file} has its header in row {top[at][0]}; what stands above it was left out.")
    keys = _distinct_names(header)
    yield from _batches(file, header, keys, [number for number, _ in body], [cells for _, cells in body])
    done, last = top[-1][0], top[-1][1]
    for block in coded_blocks(len(keys)) if coded_blocks else ():
        columns = [Coded(_cleaned(column.distinct), column.codes) for column in block]
        yield from _data_rows(file, header, keys, range(done + 1, done + 1 + len(block[0])), columns)
        done += len(block[0])
    # Few rows at a time where they are long, so that a batch takes little memory.
    while chunk := list(islice(rows, min(1000, 1 + BATCH_CHARACTERS // (len(keys) * 8 + sum(map(len, last)))))):
        yield from _batches(file, header, keys, range(done + 1, done + 1 + len(chunk)), chunk)
        done, last = done + len(chunk), max(chunk[:: 1 + len(chunk) // 8], key=lambda cells: sum(map(len, cells)))


def _batches(
    file: str, header: list[str], keys: list[str], numbers: Sequence[int], rows: list[Sequence[str]]
) -> Iterator[Batch]:
    """Works a column at a time, and goes through the rows only where one of them is not an ordinary row."""
    width = len(keys)
    if set(map(len, rows)) != {width}:
        for at, cells in enumerate(rows):
            if any(_cleaned(cells[width:])):
                problem = (
                    f"it has {len(cells)} cells for {width} columns; put quotes round cells that hold the separator"
                )
                yield Batch(file, [numbers[at]], {}, problem=problem, table=file)
                cells = []
            rows[at] = [*cells[:width], *[""] * (width - len(cells))]
    if rows:
        yield from _data_rows(file, header, keys, numbers, list(map(_cleaned, zip(*rows, strict=True))))


def _data_rows(
    file: str, header: list[str], keys: list[str], numbers: Sequence[int], columns: Sequence[Sequence[str]]
) -> Iterator[Batch]:
    first = distinct_cells(columns[0])
    if "" in first or header[0] in first or "```" in "".join(first):
        # Files that were joined end to end repeat the header.
        wanted = [_is_filled(cells) and list(cells) != header for cells in zip(*columns, strict=True)]
        numbers, columns = list(compress(numbers, wanted)), [list(compress(cells, wanted)) for cells in columns]
    if numbers:
        yield Batch(file, numbers, dict(zip(keys, columns, strict=True)), table=file)


def _cleaned(cells: Sequence[str]) -> list[str]:
    joined = "".join(cells)
    if joined.isascii() and "'" not in joined and "\r" not in joined and "\x00" not in joined:
        return list(map(str.strip, cells))
    return [clean_text(unguarded(cell)) for cell in cells]


def _is_filled(cells: Sequence[str]) -> bool:
    """Not blank, and not the code fence that a chat program puts round a table."""
    return any(cells) and not (cells[0].startswith("```") and len(cells[0]) < 12 and not any(cells[1:]))


def find_header(rows: Sequence[Sequence[str]], names: Names) -> int | None:
    """The index of the row that names the columns, if there is one."""
    filled = [sum(map(bool, row)) for row in rows]
    usual = Counter(reversed(filled)).most_common(1)[0][0]
    best, best_score = None, (0, 0)
    for at, row in enumerate(rows[:HEADER_WITHIN]):
        known = names.count_known(row)
        wide = filled[at] >= max(usual - 1, min(usual, 2))
        labels = wide and _are_labels(row) and (known or _stands_out(row, rows[at + 1 :]))
        if known >= 2 or labels or (at == 0 and _are_numbered(row, names)):
            if (known, filled[at]) > best_score:
                best, best_score = at, (known, filled[at])
        elif wide and max(map(len, row)) > 200:
            break  # The data has begun, and a short row further down is no header.
    return best


def _are_labels(row: Sequence[str]) -> bool:
    labels = [cell for cell in row if cell]
    return all(len(cell) <= 60 and not _NUMBER_OR_ADDRESS.match(cell) for cell in labels)


def _are_numbered(row: Sequence[str], names: Names) -> bool:
    """Whether these are the columns 0, 1, 2... of a data frame, after its index."""
    numbers = list(dropwhile(lambda cell: not cell or names.meaning(cell), row))
    return 1 < len(numbers) < len(row) and numbers == [str(number) for number in range(len(numbers))]


def _stands_out(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether names in an unknown language differ in kind from what stands under them."""
    differs = False
    for position, label in enumerate(row):
        cells = [other[position] for other in below if position < len(other) and other[position]]
        if not label or not cells:
            continue
        if label in cells or len(label.split()) > 5 or label.endswith(("。", "!")):
            return False
        numbers = sum(bool(_NUMBER_OR_ADDRESS.match(cell)) for cell in cells)
        differs |= numbers > len(cells) / 2 or median(map(len, cells)) > 3 * len(label)
    return differs


def _distinct_names(header: Sequence[str]) -> list[str]:
    keys: dict[str, None] = {}
    for position, name in enumerate(header, 1):
        key = name or f"column {position}"
        while key in keys:
            key = f"{key} ({position})"
        keys[key] = None
    return list(keys)
