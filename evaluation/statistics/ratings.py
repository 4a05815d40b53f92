"""Ratings of candidates against a reference, after MUSHRA (ITU-R BS.1534-3)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from evaluation.errors import Refusal
from evaluation.statistics.answers import Answers
from evaluation.statistics.grouping import rows_by_group

CANDIDATE, HIDDEN_REFERENCE, LOW_ANCHOR = "candidate", "hidden reference", "low anchor"
NEAR_TOP = 90
MAX_DERIVED = 5_000_000


@dataclass(frozen=True, kw_only=True)
class Ratings:
    """One row per rating. Every array has shape (n_ratings,), and ids may be numbers or names.

    A rating of an unordered pair belongs on two screens, so give it twice, once with each article as the reference.
    """

    evaluator: np.ndarray
    screen: np.ndarray  # Usually the reference's id.
    candidate: np.ndarray
    value: np.ndarray
    role: np.ndarray  # CANDIDATE, HIDDEN_REFERENCE or LOW_ANCHOR

    def __post_init__(self) -> None:
        for name, values in list(vars(self).items()):
            object.__setattr__(self, name, np.asarray(values, dtype={"value": float, "role": str}.get(name)))

    def where(self, rows: np.ndarray) -> "Ratings":
        return Ratings(**{name: values[rows] for name, values in vars(self).items()})


@dataclass(frozen=True, kw_only=True)
class Mean:
    mean: float
    interval: tuple[float, float] | None  # None for a single value.
    count: int  # Raters for a mean rating, and screens for a correlation.


@dataclass(frozen=True, kw_only=True)
class Screening:
    """How one evaluator rated the two controls."""

    screens: int
    missed_references: int  # Screens on which they rated the hidden reference below 90.
    anchor_screens: int  # Without those on which over a quarter of all evaluators overrated the low anchor.
    overrated_anchors: int

    @property
    def reason(self) -> str | None:
        """Why the standard excludes them, or None if it keeps them."""
        if 100 * self.missed_references > 15 * self.screens:
            return f"Rated the hidden reference below 90 on {self.missed_references} of {self.screens} screens."
        if 100 * self.overrated_anchors > 15 * self.anchor_screens:
            return f"Rated the unrelated article above 90 on {self.overrated_anchors} of {self.anchor_screens} screens."
        return None


@dataclass(frozen=True, kw_only=True)
class DerivedTriplets:
    """Choices implied by ratings. Nobody was asked them, and wherever they are shown they must be marked so."""

    answers: Answers
    rows: np.ndarray  # (n_questions, 2): a rating of each question's a and of its b.

    def distances(self, per_rating: np.ndarray) -> np.ndarray:
        """A `Judge`'s distances, from the model's distance for each rating."""
        return np.asarray(per_rating)[self.rows]


def screen_evaluators(ratings: Ratings) -> dict[Any, Screening]:
    """The standard's post-screening, with the low anchor in the place of its mid-range anchor."""
    reference, anchor = ratings.role == HIDDEN_REFERENCE, ratings.role == LOW_ANCHOR
    missed, overrated = reference & (ratings.value < NEAR_TOP), anchor & (ratings.value > NEAR_TOP)
    screen = np.unique(ratings.screen, return_inverse=True)[1]
    fair = (4 * np.bincount(screen, overrated) <= np.bincount(screen, anchor))[screen]
    return {
        name: Screening(
            screens=int(reference[rows].sum()),
            missed_references=int(missed[rows].sum()),
            anchor_screens=int((anchor[rows] & fair[rows]).sum()),
            overrated_anchors=int((overrated[rows] & fair[rows]).sum()),
        )
        for name, rows in rows_by_group(ratings.evaluator).items()
    }


def mean_rating(ratings: Ratings, scale: tuple[float, float] = (0, 100)) -> Mean | None:
    """The mean over people of each person's mean. Pooling one person's ratings would make the interval too narrow."""
    person = np.unique(ratings.evaluator, return_inverse=True)[1]
    return mean_of(np.bincount(person, ratings.value) / np.bincount(person), scale)


def candidate_means(ratings: Ratings, scale: tuple[float, float] = (0, 100)) -> dict[tuple[Any, Any], Mean]:
    """The mean rating of each (screen, candidate), controls included."""
    return {
        (screen, candidate): mean
        for screen, on_screen in rows_by_group(ratings.screen).items()
        for candidate, rows in rows_by_group(ratings.candidate[on_screen]).items()
        if (mean := mean_rating(ratings.where(on_screen[rows]), scale))
    }


def rank_correlation(ratings: Ratings, distances: np.ndarray) -> Mean | None:
    """Spearman's correlation between mean rating and nearness, averaged over screens. It describes these raters only.

    `distances` has the model's distance for each rating. The controls are left out, since every model gets them right.
    """
    correlations = []
    for means, own in _screens(ratings, distances):
        ranks = np.array([_average_ranks(means.round(9)), _average_ranks(-own)])
        if len(means) >= 3 and np.ptp(ranks, axis=1).all():
            correlations.append(np.corrcoef(ranks)[0, 1])
    return mean_of(np.array(correlations), (-1, 1))


def top_pick_ratings(ratings: Ratings, distances: np.ndarray, picks: int) -> np.ndarray:
    """For each screen with more real candidates than `picks`, the mean rating of those that a model puts nearest.

    Candidates that tie for the last places share them.

    Examples
    --------
    >>> one = [1, 1, 1]
    >>> ratings = Ratings(evaluator=one, screen=one, candidate=[1, 2, 3], value=[90, 50, 10], role=[CANDIDATE] * 3)
    >>> top_pick_ratings(ratings, np.array([0.1, 0.7, 0.7]), 2)
    array([60.])
    """
    found = []
    for means, own in _screens(ratings, distances):
        if len(means) > picks:
            limit = np.sort(own)[picks - 1]
            inside, level = means[own < limit], means[own == limit]
            found.append((inside.sum() + (picks - len(inside)) * level.mean()) / picks)
    return np.array(found)


def _screens(ratings: Ratings, distances: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each screen, the mean rating and the distance of each real candidate."""
    real = ratings.role == CANDIDATE
    ratings, distances = ratings.where(real), np.asarray(distances)[real]
    for rows in rows_by_group(ratings.screen).values():
        _, first, candidate = np.unique(ratings.candidate[rows], return_index=True, return_inverse=True)
        yield np.bincount(candidate, ratings.value[rows]) / np.bincount(candidate), distances[rows[first]]


def derive_triplets(ratings: Ratings, min_difference: float = 0) -> DerivedTriplets:
    """One answer wherever a person rated two real candidates of a screen differently, by `min_difference` or more.

    A screen is the anchor of all its triplets, so the corrected test counts them together as one question.
    """
    real = np.flatnonzero(ratings.role == CANDIDATE)
    person, screen, candidate = (
        np.unique(ids[real], return_inverse=True)[1] for ids in (ratings.evaluator, ratings.screen, ratings.candidate)
    )
    item = np.unique(screen * len(real) + candidate, return_inverse=True)[1]
    # Someone who rated a candidate twice is taken at their mean.
    _, kept, same = np.unique(person * len(real) + item, return_index=True, return_inverse=True)
    values = np.bincount(same, ratings.value[real]) / np.bincount(same)
    sitting, item, source = (person * len(real) + screen)[kept], item[kept], real[kept]

    later = np.searchsorted(sitting, sitting, side="right") - np.arange(len(kept)) - 1
    if later.sum() > MAX_DERIVED:
        raise Refusal(
            f"These ratings imply {later.sum():,} comparisons, and the limit is {MAX_DERIVED:,}. "
            "Use fewer raters, or fewer candidates for each reference."
        )
    a = np.repeat(np.arange(len(kept)), later)
    b = a + 1 + np.arange(len(a)) - np.repeat(np.cumsum(later) - later, later)
    apart = np.abs(values[a] - values[b])
    a, b = (side[(apart > 0) & (apart >= min_difference)] for side in (a, b))
    _, first, question = np.unique(item[a] * len(real) + item[b], return_index=True, return_inverse=True)
    rows = np.column_stack([source[a[first]], source[b[first]]])
    arrival = np.argsort(source[a], kind="stable")
    answers = Answers(
        evaluator=ratings.evaluator[source[a]][arrival],
        question=question[arrival],
        choice=(values[b] > values[a]).astype(int)[arrival],
        anchors=ratings.screen[rows[:, 0]],
    )
    return DerivedTriplets(answers=answers, rows=rows)


def mean_of(values: np.ndarray, limits: tuple[float, float]) -> Mean | None:
    """With its t interval, cut to the limits."""
    if not len(values):
        return None
    mean, interval = float(values.mean()), None
    if len(values) > 1:
        half = float(special.stdtrit(len(values) - 1, 0.975) * values.std(ddof=1)) / math.sqrt(len(values))
        interval = (max(limits[0], mean - half), min(limits[1], mean + half))
    return Mean(mean=mean, interval=interval, count=len(values))


def _average_ranks(values: np.ndarray) -> np.ndarray:
    ordered = np.sort(values)
    return (np.searchsorted(ordered, values) + np.searchsorted(ordered, values, side="right") + 1) / 2
