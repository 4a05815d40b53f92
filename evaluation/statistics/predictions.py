"""What a model's distances say about a question, and how well that matches a person's choice."""

import numpy as np
from numpy.typing import ArrayLike

A, TIE, B = 1, 0, -1


def tied(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """`math.isclose` for arrays. Unlike `np.isclose` it is symmetric, so swapping the candidates changes nothing."""
    with np.errstate(invalid="ignore"):
        apart = np.abs(first - second)
    tolerance = np.maximum(1e-9 * np.maximum(np.abs(first), np.abs(second)), 1e-12)
    return (first == second) | (np.isfinite(apart) & (apart <= tolerance))


def predict(to_a: ArrayLike, to_b: ArrayLike) -> np.ndarray:
    """The candidate nearer to the anchor: A (1), B (-1) or TIE (0).

    Examples
    --------
    >>> predict([0.2, 0.9, 0.4], [0.7, 0.1, 0.4])
    array([ 1, -1,  0], dtype=int8)
    """
    first, second = np.asarray(to_a, dtype=float), np.asarray(to_b, dtype=float)
    return np.where(tied(first, second), TIE, np.where(first < second, A, B)).astype(np.int8)


def score(predictions: np.ndarray, chose_a: np.ndarray) -> np.ndarray:
    """1 where the prediction is the article chosen, 0 where it is the other, and 0.5 for a tie.

    Examples
    --------
    >>> score(np.array([A, B, TIE]), np.array([True, True, True]))
    array([1. , 0. , 0.5])
    """
    return 0.5 + np.where(chose_a, 0.5, -0.5) * predictions


def is_contested(predictions: np.ndarray) -> np.ndarray:
    """For predictions of shape (n_models, n_questions), the questions on which the models are not unanimous."""
    return (predictions != predictions[:1]).any(axis=0)
