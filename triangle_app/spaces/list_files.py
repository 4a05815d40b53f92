"""Reading an outside recommender's ranked lists: one link a row, or one article a row."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

from evaluation.errors import Refusal
from triangle_app.files.columns import plain_name
from triangle_app.files.limits import MAX_WHOLE_BYTES
from triangle_app.files.options import Ambiguity, Choice, ReadOptions, shortened
from triangle_app.files.reading import Column, Record, read_records
from triangle_app.files.values import as_id, as_list

# Gives the id of the article that a cell names by id or URL, or None.
Lookup = Callable[[str], str | None]


def _spellings(*names: str) -> list[str]:
    return [f"{name} {ending}" for name in names for ending in ("", "id", "url", "ids", "urls", "article", "item id")]


_ARTICLE = _spellings("article", "anchor", "source", "seed", "from", "input", "item", "page")
_RECOMMENDED = _spellings("recommended", "recommendation", "rec", "related", "similar", "target", "link", "to")
_SEVERAL = ("recommendations", "recs", "links", "recommended items", "related articles", "output.recommendedItems")
LIST_COLUMNS = (
    Column("article", [*_ARTICLE, "id", "url", "column 1"]),
    Column("recommended", [*_RECOMMENDED, *_SEVERAL], required=False),
    Column("rank", ("position", "order", "slot"), required=False),
    Column("distance", required=False),
    Column("score", ("similarity", "weight"), required=False),
)
SAMPLE_ROWS = 200
_NOT_LINKS = re.compile(r"score|rank|dist|similarity|weight|title|headline|count|click")


def read_lists(path: Path, name: str, options: ReadOptions, lookup: Lookup) -> dict[str, list[str]]:
    """Each article's links, best first, all as the file spells them."""
    records = _records(path, name, options)
    sample = list(islice(records, SAMPLE_ROWS))
    wide = [] if any("recommended" in record.values for record in sample) else _link_columns(sample, name, lookup)
    ranked: dict[str, list[tuple[float, str]]] = defaultdict(list)
    for record in chain(sample, records):
        if not (article := as_id(record.values["article"])):
            raise Refusal(f"{name}, row {record.number}, names no article. Fill it in, or remove the row.")
        if len(wide) > 1 and article in ranked:
            raise Refusal(
                f"{name} has more than one row for “{shortened(article)}”. Keep one; or, if each row is one link, "
                "head the columns article, recommended and rank."
            )
        cells = [record.extra.get(column, "") for column in wide] or [record.values.get("recommended", "")]
        place = 0.0 if len(wide) > 1 else _place(record, name)
        ranked[article] += [(place, link) for cell in cells for link in _links(cell, lookup)]
    return {article: [link for _, link in sorted(links, key=lambda pair: pair[0])] for article, links in ranked.items()}


def looks_like_lists(records: Iterable[Record], lookup: Lookup) -> bool:
    """Whether a table's cells are mostly articles. Counts can be ids by chance, but they repeat within a row."""
    filled = known = distinct = 0
    for record in islice(records, SAMPLE_ROWS):
        others = [cell for column, cell in record.extra.items() if not _NOT_LINKS.search(plain_name(column))]
        cells = [link for cell in [record.values.get("vector", ""), *others] for link in _links(cell, lookup)]
        articles = list(filter(None, map(lookup, cells)))
        filled, known, distinct = filled + len(cells), known + len(articles), distinct + len(set(articles))
    return known > filled / 2 and distinct >= 0.9 * known


def _records(path: Path, name: str, options: ReadOptions) -> Iterator[Record]:
    if by_article := _keyed_by_article(path, name):
        rows = enumerate(by_article.items(), 1)
        return (Record(number, {"article": key, "recommended": links}, {}) for number, (key, links) in rows)
    return read_records(path, name=name, columns=LIST_COLUMNS, options=options)


def _keyed_by_article(path: Path, name: str) -> dict[str, list[Any]] | None:
    """The lists of a file such as ``{"a1": ["a2", "a3"]}``, whose keys are no names of columns."""
    if name.lower().endswith(".json") and path.is_file() and path.stat().st_size <= MAX_WHOLE_BYTES:
        with suppress(ValueError, RecursionError):
            whole = json.loads(path.read_bytes())
            if isinstance(whole, dict) and len(whole) > 1 and all(isinstance(links, list) for links in whole.values()):
                return None if {"article", "id", "columns"} & whole.keys() else whole
    return None


def _link_columns(sample: list[Record], name: str, lookup: Lookup) -> list[str]:
    """Of the runs of numbered columns, such as rec_1 to rec_10, the one that names most articles."""
    runs: dict[str, dict[int, str]] = defaultdict(dict)
    columns = list(dict.fromkeys(column for record in sample for column in record.extra))
    for column in columns:
        if (number := re.search(r"\d{1,6}", column)) and not _NOT_LINKS.search(plain_name(column)):
            runs[plain_name(column.replace(number[0], ""))][int(number[0])] = column
    if not runs and not columns:
        raise Refusal(f"{name} has no column of recommended articles. Add one named “recommended”.")
    if not runs:
        choices = [Choice(column, column, [shortened(sample[0].extra.get(column, ""))]) for column in columns]
        raise Ambiguity(f"Which column of {name} holds the recommended articles?", "recommended_column", choices)

    def articles_named(run: dict[int, str]) -> int:
        return sum(bool(lookup(as_id(row.extra.get(column, "")))) for row in sample for column in run.values())

    return [column for _, column in sorted(max(runs.values(), key=articles_named).items())]


def _links(cell: Any, lookup: Lookup) -> list[str]:
    """The articles in a cell: one, a list of ids or of objects, or such a list spelled as text."""
    if isinstance(cell, list):
        return [link for entry in cell for link in _entry(entry)]
    text = as_id(cell)
    if lookup(text) or not re.search(r"[\s,;|\[]", text):
        return _entry(text)
    parts = as_list(text)
    return [link for part in (text.strip("[]").split() if len(parts) == 1 else parts) for link in _entry(part)]


def _entry(entry: Any) -> list[str]:
    if isinstance(entry, dict):
        by_name = {plain_name(key): value for key, value in entry.items()}
        entry = next(
            (by_name[key] for key in ("id", "articleid", "itemid", "article", "url", "link") if key in by_name), entry
        )
    elif isinstance(entry, list):  # An id with its score.
        entry = entry[0] if entry else ""
    text = "" if entry is None else as_id(entry).strip()
    return [] if text in ("", "NA", "NaN", "nan", "NULL", "null", "None") else [text]


def _place(record: Record, name: str) -> float:
    """What orders an article's rows, lowest first. Without such a column, the file's own order stands."""
    for column, sign in (("rank", 1), ("distance", 1), ("score", -1)):
        if column in record.values:
            if (cell := record.values[column]) == "":
                return math.inf
            with suppress(ValueError):
                if math.isfinite(number := float(str(cell).replace(",", "."))):
                    return sign * number
            raise Refusal(f"{name}, row {record.number}, has “{shortened(cell)}” as its {column}. Write a number.")
    return 0.0
