"""Bags of words: how often each article uses each term."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

_ARTICLES_PER_BLOCK = 8192


class Bags(NamedTuple):
    """Article ``i`` holds the entries ``offsets[i]:offsets[i + 1]``, in the order in which its terms first appear.

    That order depends on nothing but the article, so neither do sums over it.
    """

    offsets: np.ndarray  # int64
    terms: np.ndarray  # int32
    counts: np.ndarray  # uint16

    @property
    def articles(self) -> int:
        return len(self.offsets) - 1

    @property
    def empty(self) -> np.ndarray:
        return np.diff(self.offsets) == 0

    def rows(self, start: int, stop: int) -> "Bags":
        offsets = self.offsets[start : stop + 1]
        entries = slice(offsets[0], offsets[-1])
        return Bags(offsets - offsets[0], self.terms[entries], self.counts[entries])

    def blocks(self, size: int = _ARTICLES_PER_BLOCK) -> Iterator[tuple[int, "Bags"]]:
        """Each block's first row and its bags, for work whose temporary arrays must not grow with the corpus."""
        return ((start, self.rows(start, start + size)) for start in range(0, self.articles, size))

    def renumber(self, columns: np.ndarray) -> "Bags":
        """The same bags with term ``t`` called ``columns[t]``, or dropped where that is negative."""
        from evaluation.spaces.counting import renumber

        return Bags(*renumber(*self, columns.astype(np.int32)))

    def matrix(self, values: np.ndarray, width: int) -> Any:
        """A scipy csr_array with one of `values` for each entry."""
        from scipy.sparse import csr_array

        offsets = self.offsets.astype(np.int32) if len(self.terms) < 2**31 else self.offsets
        return csr_array((values, self.terms.copy(), offsets), shape=(self.articles, width))


def count(terms: np.ndarray, offsets: np.ndarray) -> Bags:
    """Bags from the term numbers of texts, ignoring the negative ones."""
    from evaluation.spaces.counting import count_terms

    return Bags(*count_terms(terms, offsets.astype(np.int64)))


def join(parts: Sequence[Bags]) -> Bags:
    lengths = np.concatenate([[0], *(np.diff(part.offsets) for part in parts)])
    return Bags(
        np.cumsum(lengths, dtype=np.int64),
        np.concatenate([np.empty(0, np.int32), *(part.terms for part in parts)]),
        np.concatenate([np.empty(0, np.uint16), *(part.counts for part in parts)]),
    )
