"""One list as it fills, with the rules that depend on what it holds already."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evaluation.recommending.catalogue import UNCATEGORISED, Candidate, Catalogue
from evaluation.recommending.keys import MISSING
from evaluation.recommending.measure import Measure, Query
from evaluation.recommending.rules import Rules


class Pick(NamedTuple):
    key: int
    # None for a pin that the model cannot place.
    distance: float | None
    pinned: bool = False


class Listing:
    """It never holds one text twice, so offering a candidate again changes nothing."""

    def __init__(self, n: int, catalogue: Catalogue, rules: Rules, likeness: Measure, farthest: float) -> None:
        self.picks: list[Pick] = []
        self._n, self._catalogue, self._likeness, self._farthest = n, catalogue, likeness, farthest
        self._cap, self._nearest = rules.category_cap, rules.near_duplicate_distance
        self._digests: set[int] = set()
        self._per_category: dict[int, int] = {}
        self._capped: set[int] = set()
        # Under the near-duplicate rule, the places of what the reader has seen or will see.
        self._shown: list[Query] = []

    @property
    def is_full(self) -> bool:
        return len(self.picks) >= self._n

    def capped_categories(self) -> list[int]:
        return list(self._capped)

    def exclude(self, keys: Sequence[int]) -> None:
        """Leave out these articles and their copies."""
        if keys:
            self._digests.update(self._catalogue.digests[self._catalogue.keys.present_rows(keys)].tolist())

    def keep_away_from(self, keys: Sequence[int], query: Query | None = None) -> None:
        """Under the near-duplicate rule, leave out what is too close to these articles, or to this place."""
        if self._nearest is not None:
            rows = self._likeness.usable_rows(keys)
            self._shown += [self._likeness.query_at(row) for row in rows[rows != MISSING, None]]
            self._shown += [query] if query else []

    def pin(self, candidates: list[Candidate], distances: Sequence[float | None]) -> None:
        for (key, digest, category), distance in zip(candidates, distances, strict=True):
            if digest not in self._digests and not self.is_full:
                self._add(Pick(key, distance, True), digest, category)

    def offer(self, candidates: list[Candidate], distances: list[float]) -> None:
        """Take those that fit from candidates that are in order."""
        too_near: set[int] = set()
        compared = 0
        for index, ((key, digest, category), distance) in enumerate(zip(candidates, distances, strict=True)):
            if len(self.picks) >= self._n:
                return
            if digest in self._digests or distance > self._farthest or category in self._capped:
                continue
            if self._shown and compared < len(self._shown):
                too_near.update(self._near(self._shown[compared:], candidates[index:]))
                compared = len(self._shown)
            if key not in too_near:
                self._add(Pick(key, distance), digest, category)

    def _add(self, pick: Pick, digest: int, category: int) -> None:
        self.picks.append(pick)
        self._digests.add(digest)
        if self._cap and category != UNCATEGORISED:
            self._per_category[category] = self._per_category.get(category, 0) + 1
            if self._per_category[category] >= self._cap:
                self._capped.add(category)
        if self._nearest is not None:
            self.keep_away_from([pick.key])

    def _near(self, shown: list[Query], candidates: list[Candidate]) -> list[int]:
        rows = self._likeness.usable_rows([key for key, _, _ in candidates])
        rows = rows[rows != MISSING]
        nearest = np.min([self._likeness.exact_for(query, rows) for query in shown], axis=0)
        return self._likeness.keys.values[rows[nearest <= self._nearest]].tolist()
