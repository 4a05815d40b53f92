"""A model's vectors as serving holds them: a large matrix that never changes, and the rows that came later."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import ArrayLike

from evaluation.distance_names import DISTRIBUTION_DISTANCES
from evaluation.distances import Points, Vectors, is_sparse, shares, stack
from evaluation.recommending.keys import MISSING, Keys

# The newest segment is rebuilt for every arrival until it has this many rows.
_SMALL_SEGMENT = 1024
# In a reading profile, an article counts half as much as the one read this many articles later.
PROFILE_HALF_LIFE = 5

# For each part of a measure, a matrix with a row for each question asked.
Query = list[Vectors]


class VectorIndex:
    """One model's vectors, by key. `empty` marks the articles that gave the model nothing to go on."""

    def __init__(self, segments: Sequence[Points], keys: Keys, empty: np.ndarray) -> None:
        self.segments, self.keys, self.empty = list(segments), keys, empty
        self._starts = list(accumulate(map(len, segments), initial=0))

    def extended(self, keys: ArrayLike, vectors: Vectors, empty: np.ndarray) -> "VectorIndex":
        """With more rows, which replace those of keys that it has. The first segment is never copied."""
        if not len(empty):
            return self
        segments, latest, empty = list(self.segments), vectors, np.append(self.empty, empty)
        empty[self.keys.present_rows(keys)] = True
        # Merging only segments of like size keeps their number, and the copying per row, logarithmic.
        while len(segments) > 1 and len(segments[-1]) < max(_SMALL_SEGMENT, 2 * latest.shape[0]):
            latest = stack([segments.pop().vectors, latest])
        return VectorIndex([*segments, self._points(latest)], self.keys.extended(keys), empty)

    def take(self, rows: np.ndarray) -> "VectorIndex":
        return VectorIndex([self._points(self.vectors(rows))], Keys(self.keys.values[rows]), self.empty[rows])

    def vectors(self, rows: np.ndarray) -> Vectors:
        if self._all_in_first(rows):
            return self.segments[0].vectors[rows]
        owners = np.searchsorted(self._starts, rows, side="right") - 1
        pieces = [
            self.segments[owner].vectors[rows[owners == owner] - self._starts[owner]] for owner in np.unique(owners)
        ]
        return stack(pieces)[np.argsort(np.argsort(owners, kind="stable"))]

    def floors_for(self, queries: Vectors) -> np.ndarray:
        floors = [segment.floors_for(queries) for segment in self.segments]
        return floors[0] if len(floors) == 1 else np.hstack(floors)

    def exact_for(self, query: Vectors, rows: np.ndarray) -> np.ndarray:
        if self._all_in_first(rows):
            return self.segments[0].exact_for(query, rows)
        distances = np.empty(len(rows))
        for start, segment in zip(self._starts, self.segments, strict=False):
            inside = (rows >= start) & (rows < start + len(segment))
            distances[inside] = segment.exact_for(query, rows[inside] - start)
        return distances

    def between(self, anchors: np.ndarray, rows: np.ndarray) -> np.ndarray:
        if self._all_in_first(anchors) and self._all_in_first(rows):
            return self.segments[0].between(anchors, rows)
        used, places = np.unique(np.append(anchors, rows), return_inverse=True)
        return self._points(self.vectors(used)).between(*places.reshape(2, -1))

    def mean(self, vectors: Vectors, weights: np.ndarray) -> Vectors:
        """The weighted mean, after scaling each row as the distance does, so that no article counts by its length."""
        distance = self.segments[0].distance
        if distance in DISTRIBUTION_DISTANCES:
            vectors = shares(vectors)
        elif distance == "cosine":
            lengths = np.sqrt((vectors.astype(np.float64) ** 2).sum(axis=1))
            weights = weights / np.where(lengths > 0, lengths, np.inf)
        if is_sparse(vectors):
            from scipy.sparse import csr_array

            return csr_array(weights[None]) @ vectors
        return weights[None] @ vectors

    def _all_in_first(self, rows: np.ndarray) -> bool:
        return len(self.segments) == 1 or rows.max(initial=0) < self._starts[1]

    def _points(self, vectors: Vectors) -> Points:
        first = self.segments[0]
        return Points(vectors, first.distance, first.epsilon, first.topic_weights)


class Measure:
    """A weighted sum of models' distances; a plain model is one part with weight 1. Its rows are the first part's."""

    def __init__(self, parts: Sequence[tuple[float, VectorIndex]]) -> None:
        self.weights = [weight for weight, _ in parts]
        self.parts = [part for _, part in parts]
        self.keys = self.parts[0].keys
        self.usable = ~self.parts[0].empty
        # Where each row is in each part, or None where the two agree.
        self._rows: list[np.ndarray | None] = [None]
        for part in self.parts[1:]:
            rows = part.keys.rows_of(self.keys.values)
            self.usable &= (rows != MISSING) & ~part.empty[rows]
            self._rows.append(None if np.array_equal(part.keys.values, self.keys.values) else rows)

    @property
    def unrelated(self) -> float:
        """The distance at which similarity is 0."""
        return sum(weight * part.segments[0].unrelated for weight, part in zip(self.weights, self.parts, strict=True))

    def usable_rows(self, keys: ArrayLike) -> np.ndarray:
        """Each key's row, or MISSING if some part cannot place it."""
        rows = self.keys.rows_of(keys)
        rows[~self.usable[rows]] = MISSING
        return rows

    def take(self, rows: np.ndarray) -> "Measure":
        parts = [part.take(own) for part, own in self._in_parts(rows)]
        return Measure(list(zip(self.weights, parts, strict=True)))

    def query_at(self, rows: np.ndarray) -> Query:
        return [part.vectors(own) for part, own in self._in_parts(rows)]

    def profile(self, rows: np.ndarray) -> Query:
        """One query that stands for articles read in this order, the later ones counting more."""
        weights = 0.5 ** (np.arange(len(rows))[::-1] / PROFILE_HALF_LIFE)
        return [part.mean(part.vectors(own), weights / weights.sum()) for part, own in self._in_parts(rows)]

    def floors_for(self, query: Query) -> np.ndarray:
        """float32 lower bounds on the distances: (n_queries, n_rows)."""
        total = self.parts[0].floors_for(query[0])
        if self.weights[0] != 1:
            total *= self.weights[0]
        for weight, part, rows, vectors in list(zip(self.weights, self.parts, self._rows, query, strict=True))[1:]:
            floors = part.floors_for(vectors)
            total += weight * (floors if rows is None else floors.take(rows, axis=1))
        return total

    def exact_for(self, query: Query, rows: np.ndarray) -> np.ndarray:
        total = np.zeros(len(rows))
        for weight, (part, own), vector in zip(self.weights, self._in_parts(rows), query, strict=True):
            total += weight * part.exact_for(vector, own)
        return total

    def between(self, anchors: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Exact distances from each anchor's row to the row beside it."""
        total = np.zeros(len(rows))
        for weight, part, own in zip(self.weights, self.parts, self._rows, strict=True):
            total += weight * (part.between(anchors, rows) if own is None else part.between(own[anchors], own[rows]))
        return total

    def _in_parts(self, rows: np.ndarray) -> list[tuple[VectorIndex, np.ndarray]]:
        return [(part, rows if own is None else own[rows]) for part, own in zip(self.parts, self._rows, strict=True)]
