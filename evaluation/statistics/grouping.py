"""Working on arrays one group at a time."""

import numpy as np


def rows_by_group(groups: np.ndarray) -> dict:
    """The rows of each distinct value, in their original order.

    Examples
    --------
    >>> rows_by_group(np.array(["b", "a", "b"]))
    {'a': array([1]), 'b': array([0, 2])}
    """
    order = np.argsort(groups, kind="stable")
    values, starts = np.unique(groups[order], return_index=True)
    return dict(zip(values.tolist(), np.split(order, starts)[1:], strict=True))


def shuffled_groups(groups: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The rows sorted by group and shuffled within each, and the place of each of those rows in its group."""
    order = rng.permutation(len(groups))
    order = order[np.argsort(groups[order], kind="stable")]
    return order, np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])


def running_totals(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each row, the sum of the values of its group up to and including that row.

    Examples
    --------
    >>> running_totals(np.array([7, 3, 7, 3]), np.array([1, 10, 2, 20]))
    array([ 1, 10,  3, 30])
    """
    order = np.argsort(groups, kind="stable")
    sums = values[order].cumsum(axis=0)
    totals = np.empty_like(sums)
    totals[order] = sums - (sums - values[order])[np.searchsorted(groups[order], groups[order])]
    return totals
