"""From a grid of cells to rows: finds the header, whatever stands above it, and copes without one."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, dropwhile, islice
from statistics import median

from triangle_app.files.cleaning import clean_text
from triangle_app.files.columns import Names
from triangle_app.files.records import Report, Row
from triangle_app.files.writing import unguarded

Line = tuple[int, list[str]]  # A row's number and its cells.

HEADER_WITHIN = 30
_NUMBER_OR_ADDRESS = re.compile(r"[\d\W]+$|\d{4}-\d\d-\d\d|https?:")


def table_rows(file: str, grid: Iterable[Sequence[str]], names: Names, report: Report) -> Iterator[Row]:
    lines = _filled_lines(grid)
    top = list(islice(lines, HEADER_WITHIN + 20))
    if not top:
        return
    at = find_header([cells for _, cells in top], names)
    if at is None:
        header, body = [""] * max(len(cells) for _, cells in top), top
        report.note(f"{file} has no header, so its first row was read as data.")
    else:
        header, body = top[at][1], top[at + 1 :]
        if at:
            report.note(f"{file} has its header in row {top[at][0]}; what stands above it was left out.")
    keys = _distinct_names(header)
    width = len(keys)
    for number, cells in chain(body, lines):
        if cells == header:  # Files that were joined end to end repeat it.
            continue
        problem = ""
        if len(cells) < width:
            cells += [""] * (width - len(cells))
        elif any(cells[width:]):
            problem = f"it has {len(cells)} cells for {width} columns; put quotes round cells that hold the separator"
        yield Row(file, number, dict(zip(keys, cells, strict=False)), problem)


def _filled_lines(grid: Iterable[Sequence[str]]) -> Iterator[Line]:
    for number, raw in enumerate(grid, 1):
        cells = [clean_text(unguarded(cell)) for cell in raw]
        if any(cells) and not (cells[0].startswith("```") and len(cells[0]) < 12 and not any(cells[1:])):
            yield number, cells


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
