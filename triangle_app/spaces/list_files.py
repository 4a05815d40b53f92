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
from triangle_app.files.options import NO_COLUMN, Ambiguity, Choice, Upload, shortened
from triangle_app.files.reading import read_records
from triangle_app.files.records import Column, Record
from triangle_app.files.values import as_id, as_list, as_number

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
    Column("rank", ("position", "order", "slot", "ranking", "rec rank", "recommendation rank"), required=False),
    Column("distance", ("cosine distance",), required=False),
    Column("score", ("similarity", "similarity score", "cosine", "cosine similarity", "weight"), required=False),
    Column("recommender", ("model", "system", "algorithm"), required=False),
)
SAMPLE_ROWS = 200
# The columns that order links, each with the sign that puts the best first.
_ORDERS = {"rank": 1, "distance": 1, "score": -1}
_NUMBER = re.compile(r"-?\d+([.,]\d+)?([eE]-?\d+)?")
_NOT_LINKS = re.compile(r"score|dist|similarity|weight|title|headline|count|click")


def read_lists(upload: Upload, lookup: Lookup) -> dict[str, list[str]]:
    """Each article's links, best first, all as the file spells them."""
    records, name = _records(upload, lookup), upload.name
    sample = list(islice(records, SAMPLE_ROWS))
    is_long = len({as_id(record.values["article"]) for record in sample}) < len(sample)
    if not any("recommended" in record.values for record in sample):
        wide = _link_columns(sample, name, lookup)
    else:
        wide = [] if is_long else _best_run(sample, lookup)
    if is_long and not wide and "rank" not in upload.options.columns:
        _ask_about_order(sample, name)
    ranked: dict[str, list[tuple[float, str]]] = defaultdict(list)
    recommenders = set()
    for record in chain(sample, records):
        if not (article := as_id(record.values["article"])):
            raise Refusal(f"{name}, row {record.number}, names no article. Fill it in, or remove the row.")
        recommenders.add(str(record.values.get("recommender", "")))
        if len(recommenders) > 1:
            raise Refusal(f"{name} holds the lists of several recommenders. Import a file for each, as a model each.")
        if len(wide) > 1 and article in ranked:
            raise Refusal(
                f"{name} has more than one row for “{shortened(article)}”. Keep one; or, if each row is one link, "
                "head the columns article, recommended and rank."
            )
        cells = [record.values.get("recommended", ""), *(record.extra.get(column, "") for column in wide)]
        place = 0.0 if len(wide) > 1 else _place(record, name)
        ranked[article] += [(place, link) for cell in cells for link in _links(cell, lookup)]
    return {article: [link for _, link in sorted(links, key=lambda pair: pair[0])] for article, links in ranked.items()}


def _ask_about_order(sample: list[Record], name: str) -> None:
    """A column of numbers under an unknown name may be what puts the links in order."""
    if not _ORDERS.keys().isdisjoint(sample[0].values):
        return
    numeric = [
        column
        for column in sample[0].extra
        if column != "column 1" and all(_NUMBER.fullmatch(str(row.extra.get(column))) for row in sample)
    ]
    if numeric:
        raise Ambiguity(
            f"Which column of {name} ranks the links, lowest first? If the highest is best, head it “score” instead.",
            "rank_column",
            [*(Choice(column, column) for column in numeric), Choice(NO_COLUMN, "None: keep the order of the rows")],
        )


def looks_like_lists(records: Iterable[Record], lookup: Lookup) -> bool:
    """Whether a table's cells are mostly articles. Counts can be ids by chance, but they repeat within a row."""
    filled = known = distinct = 0
    for record in islice(records, SAMPLE_ROWS):
        others = [cell for column, cell in record.extra.items() if not _NOT_LINKS.search(plain_name(column))]
        cells = [link for cell in [record.values.get("vector", ""), *others] for link in _links(cell, lookup)]
        articles = list(filter(None, map(lookup, cells)))
        filled, known, distinct = filled + len(cells), known + len(articles), distinct + len(set(articles))
    return known > filled / 2 and distinct >= 0.9 * known


def _records(upload: Upload, lookup: Lookup) -> Iterator[Record]:
    if by_article := _keyed_by_article(upload.path, upload.name, lookup):
        rows = enumerate(by_article.items(), 1)
        return (Record(number, {"article": key, "recommended": links}, {}) for number, (key, links) in rows)
    return read_records(upload, LIST_COLUMNS)


def _keyed_by_article(path: Path, name: str, lookup: Lookup) -> dict[str, Any] | None:
    """The lists of a file such as ``{"a1": ["a2", "a3"]}``, whose keys are articles."""
    if name.lower().endswith(".json") and path.is_file() and path.stat().st_size <= MAX_WHOLE_BYTES:
        with suppress(ValueError, RecursionError):
            whole = json.loads(path.read_bytes())
            if isinstance(whole, dict) and any(map(lookup, whole)):
                return whole
    return None


def _link_columns(sample: list[Record], name: str, lookup: Lookup) -> list[str]:
    columns = list(dict.fromkeys(column for record in sample for column in record.extra))
    if found := _best_run(sample, lookup):
        return found
    if len(columns) > 1 and all(_share_of_articles(sample, [column], lookup) > 0.5 for column in columns):
        return columns
    if not columns:
        raise Refusal(f"{name} has no column of recommended articles. Add one named “recommended”.")
    choices = [Choice(column, column, [shortened(sample[0].extra.get(column, ""))]) for column in columns]
    raise Ambiguity(f"Which column of {name} holds the recommended articles?", "recommended_column", choices)


def _best_run(sample: list[Record], lookup: Lookup) -> list[str]:
    """Of the runs of numbered columns, such as rec_1 to rec_10, the one that names most articles, if any does."""
    runs: dict[str, dict[int, str]] = defaultdict(dict)
    for column in dict.fromkeys(column for record in sample for column in record.extra):
        if (
            (number := re.search(r"\d{1,6}", column))
            and column != "column 1"
            and not _NOT_LINKS.search(plain_name(column))
        ):
            runs[plain_name(column.replace(number[0], ""))][int(number[0])] = column
    ordered = [[column for _, column in sorted(run.items())] for run in runs.values()]
    best = max(ordered, key=lambda columns: _share_of_articles(sample, columns, lookup), default=[])
    return best if _share_of_articles(sample, best, lookup) else []


def _share_of_articles(sample: list[Record], columns: list[str], lookup: Lookup) -> float:
    cells = [link for record in sample for column in columns for link in _entry(record.extra.get(column))]
    return sum(bool(lookup(cell)) for cell in cells) / max(len(cells), 1)


def _links(cell: Any, lookup: Lookup) -> list[str]:
    """The articles in a cell: one, a list of ids or of objects, or such a list spelled as text."""
    if isinstance(cell, dict):  # Each link with its score.
        cell = sorted(cell, key=lambda link: -score if isinstance(score := cell[link], int | float) else 0)
    elif isinstance(cell, str) and cell.startswith("[("):  # As Python prints pairs of id and score.
        cell = re.findall(r"\(['\"]?(.*?)['\"]?,", cell)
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
    # Only the exact spellings of an empty cell, since an article's id may be “na” or “none”.
    return [] if text in ("", "NA", "<NA>", "NaN", "nan", "NULL", "null", "None") else [text]


def _place(record: Record, name: str) -> float:
    """What orders an article's rows, lowest first. Without such a column, the file's own order stands."""
    for column, sign in _ORDERS.items():
        if column in record.values:
            with suppress(ValueError):
                return math.inf if math.isnan(number := as_number(record.values[column])) else sign * number
            cell = shortened(record.values[column])
            raise Refusal(f"{name}, row {record.number}, has “{cell}” as its {column}. Write a number.")
    return 0.0
