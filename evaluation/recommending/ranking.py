"""The N best articles under the rules, exactly."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evaluation.distances import exact_top
from evaluation.recommending.catalogue import UNCATEGORISED, Catalogue
from evaluation.recommending.keys import MISSING
from evaluation.recommending.measure import Measure, Query
from evaluation.recommending.rules import NO_RULES, Rules

DAY = 86_400
# How long the ages behind a recency boost may go without being worked out again.
BOOST_SECONDS = 60
# When rules leave less than this share of the articles, as a maximum age does, only those are searched.
_WORTH_COPYING = 1 / 8
_BATCH_VALUES = 1 << 22
# Room for the reader's own article and a copy or two, so that one round is usually enough.
_SPARE = 3


class Pick(NamedTuple):
    key: int
    distance: float
    pinned: bool = False


@dataclass(frozen=True)
class Anchor:
    """What to recommend from, and the keys of the articles that the reader has already seen."""

    query: Query
    seen: Sequence[int] = ()
    # For a text that is no article: its place under the model that judges near-duplicates.
    likeness_query: Query | None = None


class Ranker:
    """A model, a catalogue and rules, at one moment. It holds until `valid_until`, and threads may share it.

    Parameters
    ----------
    now : float
        Unix seconds. Articles dated later are under embargo.
    key_of : mapping
        The key of each article id that the rules name. An id that is missing has no effect.
    likeness : Measure, optional
        The model in whose units the near-duplicate distance is, if that is not `measure`.
    """

    def __init__(
        self,
        measure: Measure,
        catalogue: Catalogue,
        rules: Rules = NO_RULES,
        *,
        now: float,
        key_of: Mapping[str, int] | None = None,
        likeness: Measure | None = None,
    ) -> None:
        self.measure, self.catalogue, self.rules = measure, catalogue, rules
        self.likeness = likeness or measure
        self.valid_until = _next_change(catalogue, rules, now)
        named = key_of or {}
        public = catalogue.present & ~(catalogue.published > now)
        public[catalogue.keys.present_rows([named[id] for id in rules.blocked_articles if id in named])] = False

        pins = catalogue.keys.present_rows([named[id] for id in rules.pinned_articles if id in named])
        self._pins = pins[public[pins] & (measure.usable_rows(catalogue.keys.values[pins]) != MISSING)]
        allowed = public & _passes_filters(catalogue, rules, now)
        allowed[self._pins] = False

        entries = catalogue.keys.rows_of(measure.keys.values)
        open_rows = measure.usable & np.append(allowed, False)[entries]
        self.candidates = int(open_rows.sum())
        if 0 < self.candidates < _WORTH_COPYING * len(open_rows):
            rows = np.flatnonzero(open_rows)
            measure, entries, open_rows = measure.take(rows), entries[rows], open_rows[rows]
        self._pool, self._entries, self._closed = measure, entries.astype(np.int32), np.flatnonzero(~open_rows)
        self._factors = None
        if rules.recency_boost and self.candidates:
            half_lives = np.maximum(now - catalogue.published[entries], 0) / (rules.half_life_days * DAY)
            self._factors = (1 - rules.recency_boost * np.nan_to_num(np.exp2(-half_lives))).astype(np.float32)

    def top(self, reading: Anchor, n: int) -> list[Pick]:
        return self._choose(reading, self._pool.floors_for(reading.query)[0], n)

    def top_for_every_article(self, n: int) -> Iterator[tuple[int, list[Pick]]]:
        """Each article's key and picks. One matrix product serves many articles at a time."""
        rows = self.measure.usable_rows(self.catalogue.keys.values[self.catalogue.present])
        rows = rows[rows != MISSING]
        step = max(1, _BATCH_VALUES // len(self._entries))
        for start in range(0, len(rows), step):
            block = rows[start : start + step]
            queries = self.measure.query_at(block)
            for index, floors in enumerate(self._pool.floors_for(queries)):
                key = int(self.measure.keys.values[block[index]])
                reading = Anchor([vectors[index : index + 1] for vectors in queries], [key])
                yield key, self._choose(reading, floors, n)

    def _choose(self, reading: Anchor, floors: np.ndarray, n: int) -> list[Pick]:
        """Walk down the ranking, as far as it takes to find `n` articles that the list can hold."""
        listing = _Listing(self, reading, n)
        if len(self._pins):
            rows = self.measure.keys.rows_of(self.catalogue.keys.values[self._pins])
            listing.pin(self._pins, self.measure.exact_for(reading.query, rows))

        def scores(rows: np.ndarray) -> np.ndarray:
            distances = self._pool.exact_for(reading.query, rows)
            return distances if self._factors is None else distances * self._factors[rows]

        if self._factors is not None:
            floors *= self._factors
        floors[self._closed] = np.inf
        wanted = n + len(reading.seen) + _SPARE
        while self.candidates and not listing.is_full:
            if capped := listing.capped_categories():
                floors[np.isin(self.catalogue.categories[self._entries], capped)] = np.inf
            rows, values = exact_top(floors, scores, wanted)
            distances = values if self._factors is None else self._pool.exact_for(reading.query, rows)
            listing.offer(self._entries[rows], distances)
            if len(rows) < wanted:
                break
            floors[rows] = np.inf
            wanted *= 4
        return listing.picks


class _Listing:
    """The list as it fills, with the rules that depend on what it holds already."""

    def __init__(self, ranker: Ranker, reading: Anchor, n: int) -> None:
        self.picks: list[Pick] = []
        self._n, self._catalogue, self._likeness = n, ranker.catalogue, ranker.likeness
        self._cap, self._nearest = ranker.rules.category_cap, ranker.rules.near_duplicate_distance
        self._digests = set(self._catalogue.digests[self._catalogue.keys.present_rows(reading.seen)].tolist())
        self._per_category: Counter[int] = Counter()
        self._shown: list[Query] = []
        if self._nearest is not None:
            self._shown += [reading.likeness_query] if reading.likeness_query else []
            for key in reading.seen:
                self._show(key)

    @property
    def is_full(self) -> bool:
        return len(self.picks) >= self._n

    def capped_categories(self) -> list[int]:
        return [category for category, count in self._per_category.items() if count >= (self._cap or np.inf)]

    def pin(self, entries: np.ndarray, distances: np.ndarray) -> None:
        for key, digest, category, distance in self._described(entries, distances):
            if digest not in self._digests and not self.is_full:
                self._add(Pick(key, distance, True), digest, category)

    def offer(self, entries: np.ndarray, distances: np.ndarray) -> None:
        """Take those that fit from candidates that are in order."""
        too_near, compared = np.zeros(len(entries), dtype=bool), 0
        for index, (key, digest, category, distance) in enumerate(self._described(entries, distances)):
            if self.is_full:
                return
            if digest in self._digests or (self._cap and self._per_category[category] >= self._cap):
                continue
            if compared < len(self._shown):
                too_near[index:] |= self._near(self._shown[compared:], entries[index:])
                compared = len(self._shown)
            if not too_near[index]:
                self._add(Pick(key, distance), digest, category)

    def _described(self, entries: np.ndarray, distances: np.ndarray) -> Iterator[tuple[int, int, int, float]]:
        columns = (self._catalogue.keys.values, self._catalogue.digests, self._catalogue.categories)
        keys, digests, categories = (column[entries].tolist() for column in columns)
        return zip(keys, digests, categories, distances.tolist(), strict=True)

    def _add(self, pick: Pick, digest: int, category: int) -> None:
        self.picks.append(pick)
        if self._cap and category != UNCATEGORISED:
            self._per_category[category] += 1
        if self._nearest is not None:
            self._digests.add(digest)
            self._show(pick.key)

    def _show(self, key: int) -> None:
        if (rows := self._likeness.usable_rows([key]))[0] != MISSING:
            self._shown.append(self._likeness.query_at(rows))

    def _near(self, shown: list[Query], entries: np.ndarray) -> np.ndarray:
        rows = self._likeness.usable_rows(self._catalogue.keys.values[entries])
        near, known = np.zeros(len(rows), dtype=bool), rows != MISSING
        for query in shown:
            near[known] |= self._likeness.exact_for(query, rows[known]) <= self._nearest
        return near


def _passes_filters(catalogue: Catalogue, rules: Rules, now: float) -> np.ndarray:
    passes = np.ones(len(catalogue.keys), dtype=bool)
    if rules.max_age_days is not None:
        passes &= catalogue.published >= now - rules.max_age_days * DAY
    if rules.allowed_categories:
        passes &= catalogue.in_categories(rules.allowed_categories)
    if rules.blocked_categories:
        passes &= ~catalogue.in_categories(rules.blocked_categories)
    if rules.allowed_tags:
        passes &= catalogue.with_any_tag(rules.allowed_tags)
    if rules.blocked_tags:
        passes &= ~catalogue.with_any_tag(rules.blocked_tags)
    return passes


def _next_change(catalogue: Catalogue, rules: Rules, now: float) -> float:
    """When an embargo next lifts, an article next grows too old, or the boost needs fresh ages."""
    dates = catalogue.published
    moments = [dates.min(where=dates > now, initial=np.inf), now + BOOST_SECONDS if rules.recency_boost else np.inf]
    if rules.max_age_days is not None:
        age = rules.max_age_days * DAY
        moments.append(dates.min(where=dates >= now - age, initial=np.inf) + age)
    return float(min(moments))
