"""The N best articles under the rules, exactly."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from evaluation.distances import Points, exact_top
from evaluation.recommending.catalogue import DAY, Catalogue
from evaluation.recommending.keys import MISSING, Keys
from evaluation.recommending.listing import Listing, Pick
from evaluation.recommending.measure import Measure, Query, VectorIndex
from evaluation.recommending.rules import NO_RULES, Rules

# How long the ages behind a recency boost may go without being worked out again.
BOOST_SECONDS = 60
# Room for the story itself and a copy or two, so that one round of searching is usually enough.
SPARE = 3
# When the rules leave less than this share of the articles, their vectors are copied and only those are searched.
# Above it, the copy that every process would hold costs more than the time that it saves.
_WORTH_COPYING = 1 / 3
# After this many half-lives a boost rounds to nothing, and smaller powers are slow to compute.
_FADED = 30


@dataclass(frozen=True)
class Anchor:
    """What to recommend from: a story, a text or a reading history."""

    # None for a story that the model cannot place, which gets only its pins.
    query: Query | None
    # The keys of the articles that the reader has seen.
    seen: Sequence[int] = ()
    # The key of the story that is being read. Its date and its own pins count.
    story: int | None = None
    # For a text that is no article: its place under the model that judges near-duplicates.
    likeness_query: Query | None = None


@dataclass(frozen=True)
class Filters:
    """What one request asks for on top of the rules. Unlike the rules, these hold for pins too."""

    excluded: Sequence[int] = ()
    categories: Collection[str] = ()
    published_since: float | None = None


NO_FILTERS = Filters()


@dataclass(frozen=True)
class Pool:
    """Articles to search: their vectors, their rows in the catalogue, and their dates (-inf for none)."""

    measure: Measure
    entries: np.ndarray
    dates: np.ndarray
    # Rows that are in `measure` only because leaving them out would mean copying the others.
    closed: np.ndarray = field(default_factory=lambda: np.empty(0, np.intp))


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
        self.measure, self.catalogue, self.rules, self.now = measure, catalogue, rules, now
        self.likeness, self._key_of = likeness or measure, key_of or {}
        self.valid_until = _next_change(catalogue, rules, now)
        self.farthest = (1 - rules.min_similarity) * measure.unrelated if rules.min_similarity else np.inf
        self.showable = catalogue.showable(now, blocked=self._keys(rules.blocked_articles))
        self._pins = self._keys(rules.pinned_articles)
        self._story_pins: dict[int | None, Sequence[str]] = {
            self._key_of[id]: links for id, links in rules.story_pins.items() if id in self._key_of
        }
        # Each vector's row in the catalogue, and whether the rules let it be recommended.
        self.entries = catalogue.keys.rows_of(measure.keys.values).astype(np.int32)
        self.open = measure.usable & np.append(self.showable & catalogue.passing(rules, now), False)[self.entries]
        self.candidates = int(self.open.sum())

    @classmethod
    def over(cls, points: Points) -> Self:
        """For bare vectors, with no rules. Their keys are their row numbers."""
        keys = range(len(points))
        measure = Measure([(1, VectorIndex([points], Keys(keys), np.zeros(len(keys), dtype=bool)))])
        return cls(measure, Catalogue().with_entries((key, key, None, "", ()) for key in keys), now=0)

    def top(self, anchor: Anchor, n: int, filters: Filters = NO_FILTERS) -> list[Pick]:
        """Walk down the ranking, as far as it takes to find `n` articles that the list can hold."""
        wanted = self._wanted(filters)
        listing = self.start_listing(anchor.seen, n, anchor.likeness_query)
        listing.exclude(filters.excluded)
        if self.has_pins(anchor.story):
            self.add_pins(listing, anchor.query, anchor.story, wanted)
        if (query := anchor.query) is None or not self.candidates:
            return listing.picks

        pool, date = self._pool, self.dates_of([MISSING if anchor.story is None else anchor.story])
        floors = self.floors(pool, query, date)[0]
        floors[pool.closed] = np.inf
        if wanted is not None:
            floors[~wanted[pool.entries]] = np.inf

        def scores(rows: np.ndarray) -> np.ndarray:
            return pool.measure.exact_for(query, rows) * self.boost(pool.dates[rows], date)

        depth = n + len(anchor.seen) + len(filters.excluded) + SPARE
        while not listing.is_full:
            if capped := listing.capped_categories():
                floors[np.isin(self.catalogue.categories[pool.entries], capped)] = np.inf
            rows, values = exact_top(floors, scores, depth)
            distances = pool.measure.exact_for(query, rows) if self.rules.recency_boost else values
            listing.offer(self.catalogue.describe(pool.entries[rows]), distances.tolist())
            if len(rows) < depth:
                break
            floors[rows] = np.inf
            depth *= 4
        return listing.picks

    def start_listing(self, seen: Sequence[int], n: int, likeness_query: Query | None = None) -> Listing:
        listing = Listing(n, self.catalogue, self.rules, self.likeness, self.farthest)
        listing.exclude(seen)
        listing.keep_away_from(seen, likeness_query)
        return listing

    def has_pins(self, story: int | None) -> bool:
        return bool(self._pins) or self.has_story_pins(story)

    def has_story_pins(self, story: int | None) -> bool:
        return story in self._story_pins

    def add_pins(
        self, listing: Listing, query: Query | None, story: int | None, wanted: np.ndarray | None = None
    ) -> None:
        """An editor's choice shows even if the model cannot place it, and then has no distance."""
        entries = self.catalogue.keys.present_rows(self._keys(self._story_pins.get(story, ())) + self._pins)
        entries = entries[self.showable[entries] & (wanted is None or wanted[entries])]
        rows = self.measure.usable_rows(self.catalogue.keys.values[entries])
        placed = rows[rows != MISSING]
        distance_at = dict(zip(placed, self.measure.exact_for(query, placed).tolist(), strict=True)) if query else {}
        listing.pin(self.catalogue.describe(entries), [distance_at.get(row) for row in rows])

    def floors(self, pool: Pool, query: Query, story_dates: np.ndarray) -> np.ndarray:
        """Lower bounds on the scores that order the lists, or inf for what a rule leaves out: (n_queries, n_rows)."""
        floors, story_dates = pool.measure.floors_for(query), story_dates[:, None]
        if self.rules.min_similarity:
            np.putmask(floors, floors > np.float64(self.farthest), np.inf)
        if self.rules.max_days_apart is not None:
            reach = self.rules.max_days_apart * DAY
            np.putmask(floors, (pool.dates < story_dates - reach) | (pool.dates > story_dates + reach), np.inf)
        if self.rules.recency_boost:
            floors *= self.boost(pool.dates, story_dates)
        return floors

    def boost(self, dates: np.ndarray, story_dates: np.ndarray) -> np.ndarray | float:
        """What distances are multiplied by. Age counts from today or from the story, whichever is nearer."""
        if not self.rules.recency_boost:
            return 1.0
        half_life = self.rules.half_life_days * DAY
        ages, story_ages = (((self.now - moments) / half_life).astype(np.float32) for moments in (dates, story_dates))
        nearer = np.fmin(np.abs(ages - story_ages), np.minimum(ages, _FADED))
        return 1 - np.float32(self.rules.recency_boost) * np.exp2(-nearer)

    def stories(self) -> np.ndarray:
        """The keys of the articles that are out of embargo, and that the model can place."""
        keys = self.catalogue.keys.values[self.catalogue.released(self.now)]
        return keys[self.measure.usable_rows(keys) != MISSING]

    def story(self, key: int) -> Anchor:
        return Anchor(self.measure.query_at(self.measure.usable_rows([key])), [key], key)

    def dates_of(self, keys: Sequence[int] | np.ndarray) -> np.ndarray:
        """NaN for a story with no date. No comparison with that holds, so rules about the story's date lapse."""
        entries = self.catalogue.keys.rows_of(keys)
        dates = np.full(len(entries), np.nan)
        dates[entries != MISSING] = self.catalogue.published[entries[entries != MISSING]]
        return dates

    def pool_of(self, rows: np.ndarray) -> Pool:
        """A copy of these rows of the measure."""
        return Pool(self.measure.take(rows), self.entries[rows], self.catalogue.dates(self.entries[rows]))

    @cached_property
    def _pool(self) -> Pool:
        if self.candidates < _WORTH_COPYING * len(self.open):
            return self.pool_of(np.flatnonzero(self.open))
        return Pool(self.measure, self.entries, self.catalogue.dates(self.entries), np.flatnonzero(~self.open))

    def _wanted(self, filters: Filters) -> np.ndarray | None:
        wanted = self.catalogue.in_categories(filters.categories) if filters.categories else None
        if filters.published_since is not None:
            recent = self.catalogue.published >= filters.published_since
            return recent if wanted is None else recent & wanted
        return wanted

    def _keys(self, ids: Sequence[str]) -> list[int]:
        return [self._key_of[id] for id in ids if id in self._key_of]


def _next_change(catalogue: Catalogue, rules: Rules, now: float) -> float:
    """When an embargo next lifts, an article next grows too old, or the boost needs fresh ages."""
    dates = catalogue.published
    moments = [dates.min(where=dates > now, initial=np.inf), now + BOOST_SECONDS if rules.recency_boost else np.inf]
    if rules.max_age_days is not None:
        age = rules.max_age_days * DAY
        moments.append(dates.min(where=dates >= now - age, initial=np.inf) + age)
    return float(min(moments))
