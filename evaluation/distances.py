"""The distances between articles, defined once for studies and recommendations alike.

Each comes exactly, in float64, for chosen pairs, and as one float32 matrix product against every article, for
ranking. The product's rounding error is bounded, which lets `exact_top` use it and still miss nothing.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from evaluation.distance_names import DISTANCES, DISTRIBUTION_DISTANCES
from evaluation.errors import Refusal
from evaluation.threads import thread_count

# A dense ndarray or a scipy csr_array, one row per article. Naming the second would mean importing scipy.
Vectors: TypeAlias = Any

LARGEST_VALUE = 1e15  # Sums of squares must fit in float32.
_BLOCK_VALUES = 1 << 16  # A block's temporary arrays then stay in the processor's cache.
# Between articles with no word or topic in common.
_UNRELATED = {"cosine": 1.0, "hellinger": 1.0, "js": float(np.sqrt(np.log(2)))}
# From this many sparse queries on, a compiled loop repays the time that numba takes to load.
_MANY_QUERIES = 64


def is_sparse(vectors: Vectors) -> bool:
    return not isinstance(vectors, np.ndarray)


def check_vectors(vectors: Vectors, distance: str) -> None:
    """Refuse vectors on which `distance` has no meaning."""
    if distance not in DISTANCES:
        raise Refusal(f"“{distance}” is not a distance. Choose one of {', '.join(DISTANCES)}.")
    if vectors.ndim != 2 or 0 in vectors.shape:
        raise Refusal("The vectors must be a table with one row of numbers for each article.")
    lowest, highest = float(vectors.min()), float(vectors.max())
    if not np.isfinite([lowest, highest]).all():
        raise Refusal("Some vectors hold values that are not finite (NaN or infinity). Mend or remove those rows.")
    if max(-lowest, highest) > LARGEST_VALUE:
        raise Refusal(f"Some vectors hold values beyond ±{LARGEST_VALUE:g}. Scale them down.")
    if distance in DISTRIBUTION_DISTANCES and (is_sparse(vectors) or lowest < 0):
        fault = "are sparse" if is_sparse(vectors) else "have negative values"
        raise Refusal(f"The {distance} distance compares shares, and these vectors {fault}. Use cosine or euclidean.")


def shares(vectors: np.ndarray, epsilon: float = 0.0) -> np.ndarray:
    """Rows as float64 distributions, after adding `epsilon`. A row of zeros becomes uniform."""
    values = np.add(vectors, epsilon, dtype=np.float64)
    totals = values.sum(axis=-1, keepdims=True)
    return np.divide(values, totals, out=np.full_like(values, 1 / values.shape[-1]), where=totals > 0)


class Geometry(Protocol):
    """Articles, known by their row numbers, with distances between them."""

    def __len__(self) -> int: ...

    def between(self, anchors: ArrayLike, candidates: ArrayLike) -> np.ndarray:
        """Exact float64 distances from each anchor to its candidate. The two arrays broadcast."""

    def scores_from(self, anchors: ArrayLike) -> np.ndarray:
        """float32 approximations of the distances from each anchor to every row: (len(anchors), len(self))."""


class Points:
    """Vectors with a distance. They are never copied whole, so they may be memory-mapped.

    Parameters
    ----------
    vectors : ndarray or csr_array of shape (n_articles, n_dimensions)
        Vectors that `check_vectors` accepts.
    epsilon : float
        Added to both sides of `kl` before they are renormalised.
    topic_weights : ndarray of shape (n_dimensions,), optional
        Replaces the distance by sum(c_j * (sqrt(u_j) - sqrt(v_j))**2).
    table : optional
        The `table` of equal Points, saved earlier, so that processes can share one mapped copy.

    Examples
    --------
    >>> points = Points(np.array([[0.7, 0.2, 0.1], [0.5, 0.3, 0.2], [0.1, 0.3, 0.6]]), "kl")
    >>> points.between(0, [1, 2]).round(4)
    array([0.0851, 1.1019])
    """

    def __init__(
        self,
        vectors: Vectors,
        distance: str,
        epsilon: float = 1e-12,
        topic_weights: ArrayLike | None = None,
        table: Vectors | None = None,
    ) -> None:
        self.vectors: Vectors = vectors.tocsr() if is_sparse(vectors) else np.asarray(vectors)
        self.distance = distance
        self.epsilon = epsilon
        self.topic_weights = None if topic_weights is None else np.asarray(topic_weights, dtype=np.float64)
        self._form = distance if topic_weights is None else "weighted"
        # A float32 sum of d products is wrong by at most d * 2**-24 of its terms' size. This leaves room to spare.
        terms = np.diff(vectors.indptr).max(initial=0) if is_sparse(vectors) else vectors.shape[1]
        self._rounding = float(terms + 16) * 2.0**-23
        if table is not None:
            self.table = table if is_sparse(table) else np.asarray(table)

    def __len__(self) -> int:
        return self.vectors.shape[0]

    def take(self, rows: ArrayLike) -> "Points":
        return Points(self.vectors[np.asarray(rows)], self.distance, self.epsilon, self.topic_weights)

    def between(self, anchors: ArrayLike, candidates: ArrayLike) -> np.ndarray:
        first, second = np.broadcast_arrays(np.asarray(anchors, dtype=np.intp), np.asarray(candidates, dtype=np.intp))
        left, right, distances = first.ravel(), second.ravel(), np.empty(first.size)

        def measure(block: slice) -> None:
            distances[block] = self._exact(self.vectors[left[block]], self.vectors[right[block]])

        blocks = list(self._blocks(first.size))
        with ThreadPoolExecutor(thread_count()) as threads:
            list((threads.map if len(blocks) > 1 else map)(measure, blocks))
        return distances.reshape(first.shape)

    def exact_for(self, query_vector: Vectors, rows: ArrayLike) -> np.ndarray:
        """Exact float64 distances from one vector to the given rows."""
        query, chosen = _as_row(query_vector), np.asarray(rows, dtype=np.intp)
        distances = np.empty(len(chosen))
        for block in self._blocks(len(chosen)):
            others = self.vectors[chosen[block]]
            anchor = query[np.zeros(others.shape[0], dtype=np.intp)] if is_sparse(query) else query
            distances[block] = self._exact(anchor, others)
        return distances

    def scores_from(self, anchors: ArrayLike) -> np.ndarray:
        return self.scores_for(self.vectors[np.asarray(anchors, dtype=np.intp)])

    def scores_for(self, query_vectors: Vectors) -> np.ndarray:
        """float32 approximations of the distances from each query to every row: (n_queries, len(self))."""
        return self._js_scores(query_vectors) if self._form == "js" else self._scores(query_vectors, slack=0.0)

    def floors_for(self, query_vectors: Vectors) -> np.ndarray:
        """Like `scores_for`, but never above the exact distances: what `exact_top` needs."""
        return self._scores(query_vectors, slack=self._rounding)

    def nearest(
        self, query_vector: Vectors, n: int, allowed: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The `n` nearest rows among those that the boolean mask allows, and their exact distances."""
        floors = self.floors_for(_as_row(query_vector))[0]
        if allowed is not None:
            floors[~allowed] = np.inf
        return exact_top(floors, lambda rows: self.exact_for(query_vector, rows), n)

    @cached_property
    def table(self) -> Vectors:
        """The float32 matrix that ranking multiplies: logs for `kl`, roots for other shares, else the vectors."""
        if is_sparse(self.vectors):
            return self.vectors.astype(np.float32, copy=False).tocsc()  # A query then reads only its own words.
        if self._form in ("cosine", "euclidean"):
            return self.vectors.astype(np.float32, copy=False)
        table = np.empty(self.vectors.shape, dtype=np.float32, order="F")  # Short rows multiply faster by column.
        for block in self._blocks(len(self)):
            rows = self.vectors[block]
            table[block] = _log(shares(rows, self.epsilon)) if self._form == "kl" else np.sqrt(shares(rows))
        return table

    @cached_property
    def unrelated(self) -> float:
        """The distance of articles with nothing in common. Where there is no such bound, that of a random pair."""
        if self._form in _UNRELATED:
            return _UNRELATED[self._form]
        return float(self.between(*np.random.default_rng(0).integers(len(self), size=(2, 500))).mean()) or 1.0

    @cached_property
    def _full_columns(self) -> np.ndarray:
        """The leading columns of a sparse table that every row stores, as a hybrid does its embedding: (d, n)."""
        count = np.argmin(np.append(np.diff(self.table.indptr) == len(self), False))
        return self.table.data[: count * len(self)].reshape(count, len(self))

    @cached_property
    def _row_terms(self) -> np.ndarray:
        """The part of each row's distance that no query changes."""
        terms = np.empty(len(self))
        for block in self._blocks(len(self)):
            if self._form == "weighted":
                terms[block] = shares(self.vectors[block]) @ self.topic_weights
            else:
                terms[block] = _squares(self.vectors[block])
        return (_inverse_root(terms) if self._form == "cosine" else terms).astype(np.float32)

    def _blocks(self, count: int) -> Iterator[slice]:
        step = 4096 if is_sparse(self.vectors) else max(1, _BLOCK_VALUES // self.vectors.shape[1])
        return (slice(start, start + step) for start in range(0, count, step))

    def _exact(self, u: Vectors, v: Vectors) -> np.ndarray:
        if self._form == "euclidean":
            return np.sqrt(_squares(u.astype(np.float64) - v.astype(np.float64)))
        if self._form == "cosine":
            dots = (u.astype(np.float64) * v).sum(axis=1)
            return np.clip(1 - dots * _inverse_root(_squares(u) * _squares(v)), 0, 2)
        if self._form == "kl":
            return _divergence(shares(u, self.epsilon), shares(v, self.epsilon))
        u, v = shares(u), shares(v)
        if self._form == "js":
            middle = (u + v) / 2
            return np.sqrt((_divergence(u, middle) + _divergence(v, middle)) / 2)
        gaps = (np.sqrt(u) - np.sqrt(v)) ** 2
        return np.sqrt(gaps.sum(axis=1) / 2) if self._form == "hellinger" else (gaps * self.topic_weights).sum(axis=1)

    def _scores(self, queries: Vectors, slack: float) -> np.ndarray:
        """Each distance as constant + row term + query · table, lowered by `slack` times the size of its terms."""
        queries = queries.tocsr() if is_sparse(queries) else queries
        keep = 1 - slack
        if self._form == "kl":
            u = shares(queries, self.epsilon)
            scores = self._product(u * -keep)
            scores += ((u * _log(u)).sum(axis=1, keepdims=True) * (1 + slack) - slack).astype(np.float32)
            return scores
        if self._form == "cosine":
            scores = self._product(_scaled(queries, -_inverse_root(_squares(queries))))
            scores *= self._row_terms
            scores += keep
            return scores
        if self._form in ("hellinger", "js"):
            # Jensen-Shannon divergence is at least ln 2 times the squared Hellinger distance.
            scale = float(np.log(2)) if self._form == "js" else 1.0
            scores = self._product(np.sqrt(shares(queries)) * -scale)
            scores += keep * scale
        else:
            if self._form == "weighted":
                u = shares(queries)
                scores, own = self._product(-2 * np.sqrt(u) * self.topic_weights), u @ self.topic_weights
            else:
                scores, own = self._product(queries * -2.0), _squares(queries)
            scores += self._row_terms * keep
            scores += (own[:, None] * keep).astype(np.float32)
        np.maximum(scores, 0, out=scores)
        return scores if self._form == "weighted" else np.sqrt(scores, out=scores)

    def _product(self, queries: Vectors) -> np.ndarray:
        return self._sparse_product(queries) if is_sparse(queries) else queries.astype(np.float32) @ self.table.T

    def _sparse_product(self, queries: Vectors) -> np.ndarray:
        table, full = self.table, len(self._full_columns)
        words = _with_values(queries, queries.data.astype(np.float32))
        if full:
            scores, words = words[:, :full].toarray() @ self._full_columns, words[:, full:]
        else:
            scores = np.zeros((queries.shape[0], len(self)), dtype=np.float32)
        columns = words.indices + full
        if len(scores) < _MANY_QUERIES:
            for row, start, end in zip(scores, words.indptr, words.indptr[1:], strict=False):
                row += table[:, columns[start:end]] @ words.data[start:end]
        else:
            from evaluation.distance_kernels import add_sparse_products

            add_sparse_products(scores, words.indptr, columns, words.data, table.indptr, table.indices, table.data)
        return scores

    def _js_scores(self, queries: np.ndarray) -> np.ndarray:
        """Jensen-Shannon has no product form: it is the mixture's entropy less the mean of the two entropies."""
        halves = shares(queries).astype(np.float32) / 2 + 1e-30
        scores = np.empty((len(halves), len(self)), dtype=np.float32)
        for block in self._blocks(len(self)):
            others = self.table[block] ** 2 / 2 + 1e-30
            own = np.einsum("ij,ij->i", others, np.log(2 * others))
            for row, half in enumerate(halves):
                middle = others + half
                scores[row, block] = own + half @ np.log(2 * half) - np.einsum("ij,ij->i", middle, np.log(middle))
        return np.sqrt(np.maximum(scores, 0, out=scores), out=scores)


class Blend:
    """A weighted sum of the distances of several geometries over the same articles."""

    def __init__(self, parts: Sequence[tuple[float, Geometry]]) -> None:
        if len({len(geometry) for _, geometry in parts}) != 1:
            raise Refusal("A blend needs at least one model, and its models must cover the same articles.")
        self.parts = [(float(weight), geometry) for weight, geometry in parts]

    def __len__(self) -> int:
        return len(self.parts[0][1])

    def between(self, anchors: ArrayLike, candidates: ArrayLike) -> np.ndarray:
        zeros = np.zeros(np.broadcast(anchors, candidates).shape)
        return sum((weight * part.between(anchors, candidates) for weight, part in self.parts if weight), zeros)

    def scores_from(self, anchors: ArrayLike) -> np.ndarray:
        zeros = np.zeros((np.size(anchors), len(self)), dtype=np.float32)
        return sum((weight * part.scores_from(anchors) for weight, part in self.parts if weight), zeros)


def exact_top(floors: np.ndarray, exact: Callable[[np.ndarray], np.ndarray], n: int) -> tuple[np.ndarray, np.ndarray]:
    """The `n` rows with the smallest exact values, in order, and those values. Ties go to the earlier row.

    Parameters
    ----------
    floors : ndarray of shape (n_rows,)
        A lower bound on each row's value, or infinity to leave the row out.
    exact : callable
        Gives the values of an array of rows. It is asked only about rows that could make the cut.
    """
    n = min(n, len(floors))
    if n <= 0:
        return np.empty(0, dtype=np.intp), np.empty(0)
    largest = np.finfo(floors.dtype).max
    # A few spare rows usually settle the matter in one round.
    last = min(n + 3, len(floors) - 1)
    # Any cut with enough rows under it will do, and the minima of groups give one sooner than all the rows would.
    sample = floors[: len(floors) // 32 * 32].reshape(32, -1).min(axis=0) if len(floors) > 128 * (last + 1) else floors
    cut = min(np.partition(sample, last)[last], largest)
    rows = np.flatnonzero(floors <= cut)
    values = exact(rows)
    if len(rows) >= n and (worst := min(np.partition(values, n - 1)[n - 1], largest)) > cut:
        rows = np.flatnonzero(floors <= np.nextafter(floors.dtype.type(worst), largest))
        values = exact(rows)
    order = np.argsort(values, kind="stable")[:n]
    return rows[order], values[order]


def _as_row(vector: Vectors) -> Vectors:
    row = vector.reshape(1, -1)
    return row.tocsr() if is_sparse(row) else row


def _log(values: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(values, np.finfo(np.float64).tiny))


def _divergence(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.maximum(np.where(u > 0, u * np.log(u / v), 0).sum(axis=1), 0)


def _squares(vectors: Vectors) -> np.ndarray:
    if is_sparse(vectors):
        return _with_values(vectors, np.square(vectors.data, dtype=np.float64)) @ np.ones(vectors.shape[1])
    return np.square(vectors, dtype=np.float64).sum(axis=1)


def _scaled(vectors: Vectors, factors: np.ndarray) -> Vectors:
    if is_sparse(vectors):
        return _with_values(vectors, vectors.data * np.repeat(factors, np.diff(vectors.indptr)))
    return vectors * factors[:, None]


def _with_values(vectors: Vectors, values: np.ndarray) -> Vectors:
    """scipy's own operators would sort and copy the indices too."""
    return type(vectors)((values, vectors.indices, vectors.indptr), shape=vectors.shape)


def stack(blocks: Sequence[Vectors]) -> Vectors:
    """One model's blocks of rows, dense or sparse, as one."""
    if not is_sparse(blocks[0]):
        return np.concatenate(blocks)
    from scipy.sparse import vstack

    return vstack(blocks, format="csr")


def _inverse_root(values: np.ndarray) -> np.ndarray:
    return np.divide(1, np.sqrt(values), out=np.zeros_like(values), where=values > 0)
