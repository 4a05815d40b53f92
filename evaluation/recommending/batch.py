"""Lists for many stories at once: the same lists as `Ranker.top` gives, at the speed of matrix products.

The open articles are searched a tile at a time, and each story keeps a shortlist of the lowest bounds on its scores.
Exact distances then order the shortlist. A list that this does not settle goes round again with a longer one.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from evaluation.distance_kernels import keep_lowest
from evaluation.distances import Points
from evaluation.progress import Progress, quietly
from evaluation.recommending.catalogue import DAY
from evaluation.recommending.keys import MISSING
from evaluation.recommending.listing import Listing, Pick
from evaluation.recommending.measure import Query
from evaluation.recommending.ranking import SPARE, Pool, Ranker
from evaluation.threads import thread_count

# One product is of this many articles and stories: large enough for BLAS, and small enough for the processor's cache.
TILE_ARTICLES = 8192
TILE_STORIES = 256
# Each tile is copied out and prepared once for this many stories.
BLOCK_STORIES = 16_384
_SHORTLISTED_AT_ONCE = 1 << 19
# For fewer stories than this, preparing the tiles would take longer than asking for each in turn.
FEWEST_STORIES = 16


def top_for_stories(ranker: Ranker, keys: ArrayLike, n: int, progress: Progress = quietly) -> Iterator[list[Pick]]:
    """The picks under each of these articles, which the model must be able to place."""
    stories = np.asarray(keys, dtype=np.int64)
    size = max(FEWEST_STORIES, min(BLOCK_STORIES, _SHORTLISTED_AT_ONCE // _first_depth(n)))
    for start in range(0, len(stories), size):
        block = stories[start : start + size]

        def report(share: float, start: int = start, count: int = len(block)) -> None:
            progress("Ranking articles", start + int(share * count), len(stories))

        # Threads take whole tiles, because BLAS's own would stand idle during all that follows each product.
        with threadpool_limits(1, "blas"), ThreadPoolExecutor(thread_count()) as threads:
            listings = _Search(ranker, block, n, threads).run(report)
        yield from listings


def warm_up() -> None:
    """Compile the kernels into numba's cache."""
    from scipy.sparse import csr_array

    ranker = Ranker.over(Points(csr_array(np.eye(TILE_STORIES, dtype=np.float32)), "cosine"))
    list(top_for_stories(ranker, ranker.stories(), 1))


def _pieces(values: np.ndarray, size: int) -> list[np.ndarray]:
    return np.split(values, range(size, len(values), size))


def _first_depth(n: int) -> int:
    return n + n // 8 + SPARE + 1


@dataclass
class _Group:
    """Stories that share a product, and their shortlists: a max-heap of bounds each, with the measure's rows."""

    stories: np.ndarray  # Positions in the block.
    query: Query
    dates: np.ndarray
    capped: np.ndarray | None  # (n_stories, n_labels)
    bounds: np.ndarray
    rows: np.ndarray


class _Search:
    def __init__(self, ranker: Ranker, keys: np.ndarray, n: int, threads: ThreadPoolExecutor) -> None:
        self.ranker, self.keys, self.n, self.threads = ranker, keys.tolist(), n, threads
        self.rows, self.dates = ranker.measure.usable_rows(keys), ranker.dates_of(keys)
        self.listings = [self._listing(story) for story in range(len(keys))]
        self.open = np.flatnonzero(ranker.open)
        self.reach = (ranker.rules.max_days_apart or np.inf) * DAY
        self.pending = np.arange(len(keys))
        if np.isfinite(self.reach):  # In order of date, most tiles are out of a group's reach altogether.
            self.open = self.open[np.argsort(ranker.catalogue.published[ranker.entries[self.open]])]
            self.pending = np.argsort(self.dates)

    def run(self, report: Callable[[float], None]) -> list[list[Pick]]:
        depth, pending, reporting = _first_depth(self.n), self.pending, report
        while len(pending) >= FEWEST_STORIES and (size := _SHORTLISTED_AT_ONCE // depth) >= FEWEST_STORIES:
            pending = np.concatenate([self._round(stories, depth, reporting) for stories in _pieces(pending, size)])
            # Later rounds still report, so that they can be cancelled, but do not take the count back.
            depth, reporting = 3 * depth, lambda share: report(1)
        picks = [listing.picks for listing in self.listings]
        for story in pending:
            picks[story] = self.ranker.top(self.ranker.story(self.keys[story]), self.n)
            report(1)
        return picks

    def _listing(self, story: int) -> Listing:
        listing = self.ranker.start_listing([self.keys[story]], self.n)
        if self.ranker.has_pins(self.keys[story]):
            self.ranker.add_pins(listing, self._query([story]), self.keys[story])
        return listing

    def _query(self, stories: np.ndarray | list[int]) -> Query:
        return self.ranker.measure.query_at(self.rows[stories])

    def _round(self, stories: np.ndarray, depth: int, report: Callable[[float], None]) -> np.ndarray:
        """Fill these stories' lists from shortlists of this depth, and return the stories that need longer ones."""
        groups = [self._group(piece, depth) for piece in _pieces(stories, TILE_STORIES)]
        for start in range(0, len(self.open), TILE_ARTICLES):
            report(start / len(self.open))
            rows = self.open[start : start + TILE_ARTICLES]
            list(self.threads.map(partial(self._scan, self.ranker.pool_of(rows), rows), groups))
        unsettled = []
        for group, (rows, distances, counts) in zip(groups, self.threads.map(self._ordered, groups), strict=True):
            candidates = self.ranker.catalogue.describe(self.ranker.entries[rows])
            exhausted = np.isinf(group.bounds[:, 0])  # A shortlist that is not full holds every candidate.
            ends, values = np.cumsum(counts).tolist(), distances.tolist()
            for story, first, end, done in zip(group.stories.tolist(), [0, *ends], ends, exhausted, strict=False):
                self.listings[story].offer(candidates[first:end], values[first:end])
                if not (done or self.listings[story].is_full):
                    unsettled.append(story)
        return np.array(unsettled, dtype=np.intp)

    def _group(self, stories: np.ndarray, depth: int) -> _Group:
        capped = None
        if self.ranker.rules.category_cap:
            capped = np.zeros((len(stories), self.ranker.catalogue.categories.max(initial=0) + 1), dtype=bool)
            for row, story in zip(capped, stories, strict=True):
                row[self.listings[story].capped_categories()] = True
        bounds, rows = np.full((len(stories), depth), np.inf, np.float32), np.full((len(stories), depth), MISSING)
        return _Group(stories, self._query(stories), self.dates[stories], capped, bounds, rows)

    def _scan(self, tile: Pool, rows: np.ndarray, group: _Group) -> None:
        if group.dates.min() - self.reach > tile.dates.max() or group.dates.max() + self.reach < tile.dates.min():
            return
        floors = self.ranker.floors(tile, group.query, group.dates)
        if group.capped is not None and group.capped.any():
            np.putmask(floors, group.capped.take(self.ranker.catalogue.categories[tile.entries], axis=1), np.inf)
        keep_lowest(floors, rows, group.bounds, group.rows)

    def _ordered(self, group: _Group) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The shortlisted rows that no other row can precede, story by story and in order, with their distances."""
        stories, places = np.nonzero(group.rows != MISSING)
        rows = group.rows[stories, places]
        distances = self.ranker.measure.between(self.rows[group.stories][stories], rows)
        dates = self.ranker.catalogue.dates(self.ranker.entries[rows])
        scores = distances * self.ranker.boost(dates, group.dates[stories])
        # Whatever is not shortlisted scores at least the top of the heap.
        certain = np.flatnonzero(scores < group.bounds[stories, 0])
        order = certain[np.lexsort((rows[certain], scores[certain], stories[certain]))]
        return rows[order], distances[order], np.bincount(stories[order], minlength=len(group.stories))
