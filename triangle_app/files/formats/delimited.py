"""CSV and its relatives: works out the separator and the quotes."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from evaluation.errors import OptionRefusal
from triangle_app.files import limits
from triangle_app.files.columns import Names
from triangle_app.files.file import File
from triangle_app.files.grid import STATED_SEPARATOR, Dialect, Grid
from triangle_app.files.records import Batch
from triangle_app.files.tables import HEADER_WITHIN, table_batches

SUFFIXES = {".csv", ".tsv", ".tab", ".psv"}
DELIMITERS = ",;\t|"
ONE_COLUMN = "\x1f"  # A separator that no text holds.
SAMPLE_ROWS = 200


@dataclass(frozen=True)
class Fit:
    """How well a dialect reads the start of a file."""

    dialect: Dialect
    known: int  # Wanted columns that its best row names.
    width: int
    regular: float  # The share of rows that have the usual width.
    broken: bool
    short_rows: bool = False  # Short enough for the file to hold too many.


def matches(file: File) -> bool:
    if not file.is_plain or (file.source.inside and file.suffix not in SUFFIXES):
        return False
    if file.suffix in SUFFIXES or file.options.delimiter or not file.start:
        return True
    fit = _best_fit(file)
    lines = [line.strip() for line in file.sample.split("\n") if line.strip()]
    if fit.known >= 2 and fit.regular > 0.5:
        return True
    # Sentences have commas too, and now and then each paragraph has the same number of them.
    mark = fit.dialect.delimiter
    is_prose = mark in ",;" and file.sample.count(f"{mark} ") > 0.5 * file.sample.count(mark)
    return fit.width > 1 and fit.regular > 0.9 and len(lines) > (1 if "\t" in lines[0] else 5) and not is_prose


def read(file: File) -> Iterator[Batch]:
    fit = _best_fit(file)
    if fit.short_rows:
        file.check_rows(lambda: _count_rows(file, fit.dialect))
    grid = Grid(file, fit.dialect)
    return table_batches(file.name, grid.rows(), file.names, file.report, grid.coded_blocks if fit.short_rows else None)


def _count_rows(file: File, dialect: Dialect) -> int:
    """Without the header, and no further than the limit."""
    with file.text() as text, suppress(csv.Error):  # Reading it will say what is wrong.
        rows = filter(any, dialect.reader(text, strict=False))
        return sum(1 for _ in islice(rows, 1, limits.MAX_ROWS + 2))
    return 0


def _best_fit(file: File) -> Fit:
    """Try each likely dialect on the sample. `csv.Sniffer` is misled by the commas and quotes in long prose."""
    sample, names, options, complete = file.sample, file.names, file.options, file.sample_is_whole
    stated = STATED_SEPARATOR.match(sample)
    given = _character(options.delimiter, "delimiter") or (stated and stated[1])
    if stated:
        sample = sample[stated.end() :]
    fits = [_fit(dialect, sample, names, complete) for dialect in _delimited(given or DELIMITERS, sample)]
    fit = max(fits, key=lambda fit: (fit.known if fit.width > 1 else 0, fit.width > 1 and fit.regular, fit.width))
    if not given and fit.known < 2:
        single = _fit(Dialect(ONE_COLUMN), sample, names, complete)
        named_alone = single.known and sample.count("\n") > 1 and not _header_splits(sample, fit)
        if fit.width == 1 or named_alone or _is_punctuation(fit.dialect.delimiter, sample):
            fit = single
    if not options.quote:
        return _with_best_quoting(fit, sample, names, complete)
    quote = None if options.quote == "none" else _character(options.quote, "quote")
    if quote == fit.dialect.delimiter:
        raise OptionRefusal("The quote and the delimiter are the same character; give two different ones.", "quote")
    return _fit(Dialect(fit.dialect.delimiter, quote), sample, names, complete)


def _with_best_quoting(fit: Fit, sample: str, names: Names, complete: bool) -> Fit:
    delimiter = fit.dialect.delimiter
    others = [Dialect(delimiter, escape="\\")] if '\\"' in sample else []
    if _uses_apostrophes(sample, delimiter):
        others.append(Dialect(delimiter, "'"))
    if delimiter in ("\t", "|", ONE_COLUMN):  # Such files are often written with no quoting at all.
        others.append(Dialect(delimiter, None))
    for other in (_fit(dialect, sample, names, complete) for dialect in others):
        if other.broken or other.regular < 0.9:
            continue
        # Under a plain header, apostrophes that make the table no more regular are part of the text.
        wins_a_tie = other.dialect.quote == "'" and (sample.startswith("'") or not fit.known)
        if fit.broken or other.regular > fit.regular or (wins_a_tie and other.regular == fit.regular):
            fit = other
    return fit


def _is_punctuation(delimiter: str, sample: str) -> bool:
    """Whether the file starts with a sentence, and has a space after nearly every such mark, as prose does."""
    first = sample.lstrip().partition("\n")[0].rstrip()
    spaced = sample.count(f"{delimiter} ") - sample.count(f'{delimiter} "')
    return delimiter in ",;" and first.endswith((".", "!", "?")) and spaced > 0.8 * sample.count(delimiter)


def _delimited(delimiters: str, sample: str) -> Iterator[Dialect]:
    for delimiter in [delimiter for delimiter in delimiters if delimiter in sample] or delimiters[0]:
        yield Dialect(delimiter)
        if delimiter in "\t|":
            yield Dialect(delimiter, None)


def _header_splits(sample: str, fit: Fit) -> bool:
    return fit.known > 0 and any(
        len(line) < 200 and line.count(fit.dialect.delimiter) == fit.width - 1 and not line.endswith((".", '"'))
        for line in sample.splitlines()[:HEADER_WITHIN]
    )


def _uses_apostrophes(sample: str, delimiter: str) -> bool:
    """Whether more cells stand between apostrophes than between double quotes."""
    edge = re.escape(delimiter)

    def enclosed(quote: str) -> int:
        pattern = rf"(?:^|{edge}){quote}(?![=+\-@])(?:[^{quote}]++|{quote}{quote})*+{quote}(?=$|{edge})"
        return len(re.findall(pattern, sample[:100_000], re.MULTILINE))

    return enclosed("'") > max(1, enclosed('"'))


def _fit(dialect: Dialect, sample: str, names: Names, complete: bool) -> Fit:
    rows, broken = [], False
    reader = dialect.reader(io.StringIO(sample))
    for _ in range(SAMPLE_ROWS):
        try:
            row = next(reader)
        except StopIteration:
            break
        except csv.Error as error:
            # A sample may well end inside a cell.
            broken |= complete or "unexpected end" not in str(error)
            continue
        limits.check_columns(len(row))
        if any(cell.strip() for cell in row):
            rows.append(row)
    if not rows:
        return Fit(dialect, 0, 1, 0, broken)
    short_rows = len(rows) > SAMPLE_ROWS / 2
    known = [names.count_known(row) for row in rows[:HEADER_WITHIN]]
    if max(known):
        rows = rows[known.index(max(known)) :]
    width, usual = Counter(map(len, rows)).most_common(1)[0]
    return Fit(dialect, max(known), len(rows[0]) if max(known) > 1 else width, usual / len(rows), broken, short_rows)


def _character(value: str, option: str) -> str:
    value = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " "}.get(value, value)
    if len(value) > 1 or value in ("\n", "\r") or (option, value) == ("delimiter", '"'):
        raise OptionRefusal(f"The {option} cannot be “{value}”; give one character, such as ; or the word tab.", option)
    return value
