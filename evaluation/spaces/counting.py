"""The compiled loops behind bags of words."""

import numpy as np
from numba import njit

Arrays = tuple[np.ndarray, np.ndarray, np.ndarray]


@njit(cache=True, nogil=True)
def count_terms(terms: np.ndarray, offsets: np.ndarray) -> Arrays:
    highest = 0
    for term in terms:
        highest = max(highest, term)
    entry_of = np.empty(highest + 1, np.int64)
    entry_of[:] = -1
    starts, found = np.empty(len(offsets), np.int64), np.empty(len(terms), np.int32)
    counts = np.empty(len(terms), np.uint16)
    size = 0
    for article in range(len(offsets) - 1):
        starts[article] = size
        for position in range(offsets[article], offsets[article + 1]):
            term = terms[position]
            if term < 0:
                continue
            if entry_of[term] < starts[article]:
                entry_of[term], found[size], counts[size] = size, term, 1
                size += 1
            elif counts[entry_of[term]] < 65535:
                counts[entry_of[term]] += 1
    starts[-1] = size
    return starts, found[:size].copy(), counts[:size].copy()


@njit(cache=True, nogil=True)
def renumber(offsets: np.ndarray, terms: np.ndarray, counts: np.ndarray, columns: np.ndarray) -> Arrays:
    starts, kept = np.empty(len(offsets), np.int64), np.empty(len(terms), np.int32)
    kept_counts = np.empty(len(terms), np.uint16)
    size = 0
    for article in range(len(offsets) - 1):
        starts[article] = size
        for entry in range(offsets[article], offsets[article + 1]):
            kept[size], kept_counts[size] = columns[terms[entry]], counts[entry]
            size += kept[size] >= 0
    starts[-1] = size
    return starts, kept[:size], kept_counts[:size]
