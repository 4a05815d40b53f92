"""Arithmetic that all the text metrics share."""

import numpy as np
from numpy.typing import ArrayLike

RESAMPLES = 1000


def ratio(top: ArrayLike, bottom: ArrayLike) -> np.ndarray:
    """`top` / `bottom`, and 0 where `bottom` is 0."""
    return np.divide(top, bottom, out=np.zeros(np.shape(bottom)), where=np.not_equal(bottom, 0))


def f_score(precision: np.ndarray, recall: np.ndarray, beta: float = 1.0) -> np.ndarray:
    """The weighted harmonic mean, and 0 unless both are positive."""
    denominator = np.where((precision > 0) & (recall > 0), recall + beta**2 * precision, 0)
    return ratio((1 + beta**2) * precision * recall, denominator)


def intervals(values: np.ndarray, seed: int = 0) -> np.ndarray | None:
    """The 95% percentile bootstrap interval of each column's mean, of shape (2, n_columns). One row has none.

    The resamples depend only on the seed and the number of rows, so all metrics and systems share them.

    Examples
    --------
    >>> intervals(np.array([0, 0.25, 0.5, 0.5, 1, 0.75, 0.1, 0.9])).round(3)
    array([0.275, 0.731])
    """
    return percentile_ends(resampled_means(values, seed)) if len(values) > 1 else None


def resampled_means(values: np.ndarray, seed: int = 0) -> np.ndarray:
    """The column means of each bootstrap resample of the rows."""
    rng, count = np.random.default_rng(seed), len(values)
    sums = [np.bincount(rng.integers(0, count, count), minlength=count) @ values for _ in range(RESAMPLES)]
    return np.array(sums) / count


def percentile_ends(means: np.ndarray) -> np.ndarray:
    return np.percentile(means, [2.5, 97.5], axis=0)
