"""Turning a file of choices into arrays, whichever tool wrote it.

Cells repeat, so each distinct one is interpreted once, and the rest is done on whole columns.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from evaluation.errors import Refusal
from triangle_app.files.options import shortened
from triangle_app.files.records import Batch, Coded
from triangle_app.files.values import MISSING, as_id
from triangle_app.names import count_of
from triangle_app.studies.models import Answer
from triangle_app.studies.uploads import ArticleIndex, number_in

MAX_ANSWERS = 5_000_000
SKIPS = ["", *Answer.Skip.values]
# What a choice can be, other than an article's id.
WORDS = ["a", "b", "left", "right", *Answer.Skip.values]
UNSURE = {"skip", "can't tell", *MISSING}
SIDES = {"left": 0, "right": 1}
LABELS = ["evaluator", "group", "exclusion", "stratum", "kind", "rule", "model_a", "model_b", "baseline"]


class Memo(dict[Any, Any]):
    """Applies a function to a column of cells, once for each distinct cell."""

    def __init__(self, function: Callable[[str], Any], dtype: type = np.int32) -> None:
        self.function, self.dtype = function, dtype

    def __missing__(self, cell: Any) -> Any:
        value = self[cell] = self.function(as_id(cell))
        return value

    def over(self, cells: Sequence[Any]) -> np.ndarray:
        if isinstance(cells, Coded):
            return self.over(cells.distinct)[cells.codes]
        try:
            return np.fromiter(map(self.__getitem__, cells), self.dtype, len(cells))
        except TypeError:  # JSON's lists and objects cannot be keys.
            return self.over(list(map(as_id, cells)))


@dataclass
class ChoiceTable:
    """A row for each answer. ``anchor``, ``a``, ``b`` and ``chosen`` are revisions; a skip has 0 as chosen.

    ``skip`` indexes SKIPS, the columns named in LABELS index ``labels``, and what is unknown is NaN or label 0.
    """

    columns: dict[str, np.ndarray] = field(default_factory=dict)
    labels: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __getitem__(self, name: str) -> np.ndarray:
        return self.columns[name]

    def where(self, name: str, label: str) -> np.ndarray:
        return self[name] == (self.labels.index(label) if label in self.labels else -1)

    def used(self, name: str) -> list[str]:
        return [self.labels[code] for code in np.flatnonzero(np.bincount(self[name])) if code]


def read_choices(batches: Iterable[Batch], articles: ArticleIndex) -> ChoiceTable:
    reader, parts, rows = _Reader(articles), [], 0
    for batch in batches:
        parts.append(reader.read(batch))
        if (rows := rows + len(batch.numbers)) > MAX_ANSWERS:
            raise Refusal(f"A study holds at most {MAX_ANSWERS:,} answers. Split the file.")
    columns = {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0] if parts else [])}
    if not (parts and columns["chosen"].any()):
        raise Refusal("No row chooses an article, so there is nothing to score. Check the choice column.")
    notes = [f"Left out {count_of(reader.rejected, 'rejected row')}."] if reader.rejected else []
    notes += ["“left” was taken to mean a, and “right” b."] if reader.assumed_sides else []
    return ChoiceTable(columns, list(reader.labels), notes)


class _Reader:
    def __init__(self, articles: ArticleIndex) -> None:
        self.articles, self.labels, self.rejected, self.assumed_sides = articles, {"": 0}, 0, False
        self.revisions = Memo(articles.find)
        self.words = Memo(_word, np.int8)
        self.codes = Memo(lambda label: self.labels.setdefault(label, len(self.labels)))
        self.sides = Memo(lambda side: SIDES.get(side.lower(), math.nan), np.float32)
        self.rejections = Memo(lambda status: status.lower() == "rejected", bool)

    def read(self, batch: Batch) -> dict[str, np.ndarray]:
        numbers, cells = batch.numbers, batch.values
        if "status" in cells and (rejected := self.rejections.over(cells["status"])).any():
            self.rejected += int(rejected.sum())
            kept = np.flatnonzero(~rejected).tolist()
            numbers, cells = [numbers[row] for row in kept], {key: [cells[key][row] for row in kept] for key in cells}
        found = {name: self.revisions.over(cells[name]) for name in ("anchor", "a", "b")}
        for name, revisions in found.items():
            for row in np.flatnonzero(revisions == 0).tolist():
                self.articles.revision(as_id(cells[name][row]), numbers[row])
        for row in np.flatnonzero(found["a"] == found["b"]).tolist():
            raise Refusal(f"Row {numbers[row]} has the same article as a and as b. Mend or remove that row.")
        found |= self._chosen(numbers, cells, found["a"], found["b"])
        for name in LABELS:
            found[name] = self.codes.over(cells[name]) if name in cells else np.zeros(len(numbers), np.int8)
        for name in ("position", "seconds", "weight"):
            found[name] = self._numbers(numbers, cells, name)
        return found | {"row": np.asarray(numbers, np.int32)}

    def _chosen(self, numbers: Sequence[int], cells: Any, a: np.ndarray, b: np.ndarray) -> dict[str, np.ndarray]:
        """An article's id goes before any word that it happens to spell."""
        named = self.revisions.over(cells["choice"])
        by_id, has_sides = (named == a) | (named == b), "left" in cells and "right" in cells
        word = np.full(len(a), -1) if by_id.all() else self.words.over(cells["choice"])
        left, right = (self.revisions.over(cells[side]) for side in SIDES) if has_sides else (a, b)
        chosen = np.select([by_id, *(word == index for index in range(4))], [named, a, b, left, right])
        skip = np.where(by_id | (word < 4), 0, word - 3).astype(np.int8)
        for row in np.flatnonzero((chosen != a) & (chosen != b) & (skip == 0)).tolist():
            choice, first, second = (shortened(as_id(cells[name][row])) for name in ("choice", "a", "b"))
            raise Refusal(
                f"Row {numbers[row]} has the choice “{choice}”, which is neither of its two articles "
                f"(“{first}”, “{second}”) nor “tie”. Mend or remove that row."
            )
        by_side = ~by_id & ((word == 2) | (word == 3))
        self.assumed_sides |= not has_sides and bool(by_side.any())
        if "side" in cells:
            place = self.sides.over(cells["side"])
        else:
            place = np.where(by_side | (has_sides & ((chosen == left) | (chosen == right))), chosen == right, np.nan)
        return {"chosen": chosen, "skip": skip, "place": np.where(skip == 0, place, np.nan).astype(np.float32)}

    def _numbers(self, numbers: Sequence[int], cells: Any, name: str) -> np.ndarray:
        if name not in cells:
            return np.full(len(numbers), np.nan, np.float32)
        column = cells[name]
        try:
            return Memo(lambda cell: number_in(cell, name, 0), np.float64).over(column)
        except Refusal:
            # Again, slowly, to name the row.
            return np.array([number_in(as_id(cell), name, row) for row, cell in zip(numbers, column, strict=True)])


def _word(cell: str) -> int:
    word = cell.lower().replace("’", "'")
    return WORDS.index("unsure") if word in UNSURE else WORDS.index(word) if word in WORDS else -1
