"""Compiled loops for ranking many articles at once. Single queries do without them, and so without loading numba."""

import numpy as np
from numba import njit

_RUN = 64


@njit(cache=True, nogil=True)
def add_sparse_products(
    scores: np.ndarray,
    query_starts: np.ndarray,
    words: np.ndarray,
    weights: np.ndarray,
    word_starts: np.ndarray,
    rows: np.ndarray,
    values: np.ndarray,
) -> None:
    """Add CSR queries times a CSC table. scipy would build the nearly full product as a sparse matrix first."""
    for query in range(len(scores)):
        totals = scores[query]
        for entry in range(query_starts[query], query_starts[query + 1]):
            word, weight = words[entry], weights[entry]
            # Unsigned, so that numba does not test each index for being negative.
            for posting in range(np.uint64(word_starts[word]), np.uint64(word_starts[word + 1])):
                totals[np.uint64(rows[posting])] += weight * values[posting]


@njit(cache=True, nogil=True)
def keep_lowest(scores: np.ndarray, labels: np.ndarray, heaps: np.ndarray, kept: np.ndarray) -> None:
    """Fold each row of `scores` into its max-heap of the lowest so far. `kept` holds their columns' labels."""
    for query in range(len(scores)):
        heap, names = heaps[query], kept[query]
        for start in range(0, scores.shape[1], _RUN):
            run, highest, lower = scores[query, start : start + _RUN], heap[0], 0
            # Counting compiles to vector instructions, and most runs hold nothing low enough.
            for column in range(len(run)):
                lower += run[column] < highest
            for column in range(len(run) if lower else 0):
                if run[column] < heap[0]:
                    _replace_top(heap, names, run[column], labels[start + column])


@njit(cache=True, nogil=True)
def _replace_top(heap: np.ndarray, names: np.ndarray, score: float, name: int) -> None:
    at, child = 0, 1
    while child < len(heap):
        if child + 1 < len(heap) and heap[child + 1] > heap[child]:
            child += 1
        if heap[child] <= score:
            break
        heap[at], names[at] = heap[child], names[child]
        at, child = child, 2 * child + 1
    heap[at], names[at] = score, name
