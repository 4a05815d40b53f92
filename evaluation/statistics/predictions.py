"""What a model's distances say about a question, and how well that matches a person's choice."""

import functools
from collections.abc import Callable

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


def credits(distances: ArrayLike) -> np.ndarray:
    """What a model scores for each choice that a person could make: 1 for its own, shared equally in a tie.

    Parameters
    ----------
    distances : array of shape (n_questions, n_options)
        The model picks the option with the smallest.

    Examples
    --------
    >>> credits([[0.2, 0.7], [0.4, 0.4]])
    array([[1. , 0. ],
           [0.5, 0.5]])
    """
    options = np.asarray(distances, dtype=float).T
    picked = tied(options, functools.reduce(np.minimum, options))
    return (picked / picked.sum(axis=0)).T


def odd_article_distances(between: Callable[[np.ndarray, np.ndarray], np.ndarray], trios: np.ndarray) -> np.ndarray:
    """For trios (n, 3) of different articles, the distance between the two that remain when each is taken out.

    The odd one leaves the closest pair behind, so the result suits `credits`. No article is the anchor here, so a
    one-way distance such as KL is averaged over both ways.
    """
    first, second = trios[:, [1, 0, 0]].ravel(), trios[:, [2, 2, 1]].ravel()
    return (between(first, second) + between(second, first)).reshape(-1, 3) / 2


def is_contested(predictions: np.ndarray) -> np.ndarray:
    """For predictions of shape (n_models, n_questions), the questions on which the models are not unanimous."""
    return (predictions != predictions[:1]).any(axis=0)
