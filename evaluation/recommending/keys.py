"""Finding rows by key, without a dictionary entry for each of a million articles."""

import numpy as np
from numpy.typing import ArrayLike

MISSING = -1


class Keys:
    """Whole numbers, one for each row. A key that is repeated stands for its last row.

    Examples
    --------
    >>> Keys([10, 30, 20]).rows_of([20, 25, 10])
    array([ 2, -1,  0])
    """

    def __init__(self, values: ArrayLike = ()) -> None:
        self.values = np.asarray(values, dtype=np.int64)
        ascending = (self.values[1:] > self.values[:-1]).all()
        self._order = None if ascending else np.argsort(self.values, kind="stable")

    def __len__(self) -> int:
        return len(self.values)

    def extended(self, values: ArrayLike) -> "Keys":
        return Keys(np.concatenate([self.values, np.asarray(values, dtype=np.int64)]))

    def rows_of(self, keys: ArrayLike) -> np.ndarray:
        wanted = np.asarray(keys, dtype=np.int64)
        if not len(self.values):
            return np.full(wanted.shape, MISSING)
        rows = self.values.searchsorted(wanted, "right", self._order) - 1
        if self._order is not None:
            rows = self._order[rows]
        rows[self.values[rows] != wanted] = MISSING
        return rows

    def present_rows(self, keys: ArrayLike) -> np.ndarray:
        rows = self.rows_of(keys)
        return rows[rows != MISSING]
