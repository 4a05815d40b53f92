"""What the two just-noticeable-difference curves share: their result, their plotted points and their bootstrap."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from evaluation.statistics.agreement import MIN_QUESTIONS, MIN_READERS, corrected_test, effective_count

RESAMPLES, FEWEST_RESAMPLES = 1_000, 100
RESAMPLED_ROWS = 40_000_000  # Past 40,000 answers the interval is narrow, and fewer resamples place it well enough.
LEVELS = 256
PLOTTED_BINS = 5

Status = Literal["measured", "too few", "no relation", "too easy to measure", "beyond the range tested"]


@dataclass(frozen=True, kw_only=True)
class Trials:
    """Answers that were right or wrong at some positive size of difference. Every array has shape (n_answers,)."""

    size: np.ndarray
    right: np.ndarray
    weights: np.ndarray
    question: np.ndarray
    cluster: np.ndarray
    person: np.ndarray

    def where(self, rows: np.ndarray) -> "Trials":
        return Trials(**{name: values[rows] for name, values in vars(self).items()})

    @property
    def questions(self) -> int:
        return int(np.count_nonzero(np.bincount(self.question)))


@dataclass(frozen=True, kw_only=True)
class Bin:
    """One point of the plot: questions with similar margins or distances."""

    low: float
    high: float
    centre: float
    questions: int
    answers: int
    share: float | None  # Of answers that were right.
    interval: tuple[float, float] | None  # None with too few questions.


@dataclass(frozen=True, kw_only=True)
class Threshold:
    """A just noticeable difference. It is in one model's units, so never compare it with another model's."""

    status: Status
    text: str
    bins: tuple[Bin, ...]
    value: float | None = None
    interval: tuple[float, float | None] | None = None  # The upper end is None if the answers set none.
    curve: tuple[tuple[float, float], ...] = ()  # (margin or distance, fitted share right)


def plotted_bins(trials: Trials, chance: float) -> tuple[Bin, ...]:
    """Up to five bins with equal numbers of questions."""
    answered = np.flatnonzero(np.bincount(trials.question))
    if not len(answered):
        return ()
    sizes = np.zeros(answered[-1] + 1)
    sizes[trials.question] = trials.size
    bins = []
    for questions in np.array_split(answered[np.argsort(sizes[answered])], min(PLOTTED_BINS, len(answered))):
        part = trials.where(np.flatnonzero(np.isin(trials.question, questions)))
        test = corrected_test(part.right.astype(float), part.weights, part.cluster, part.person, chance)
        bins.append(
            Bin(
                low=float(part.size.min()),
                high=float(part.size.max()),
                centre=float(np.average(part.size, weights=part.weights)),
                questions=len(questions),
                answers=len(part.size),
                share=test.mean,
                interval=None if test.scope == "too few" else test.interval,
            )
        )
    return tuple(bins)


def resampled_tallies(trials: Trials, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Levels of size, and the weight of right and of wrong answers at each: (1 + n_resamples, n_levels).

    Row 0 is the study itself. The others resample anchors and, separately, people (Owen's pigeonhole bootstrap).
    With sizes pooled into fine levels, refitting every resample is one matrix product.
    """
    logs = np.log(trials.size)
    # Half of the edges follow the data and half the scale, so that neither a crowd nor a long tail is lumped.
    steps = np.linspace(0, 1, LEVELS // 2)
    edges = np.sort(np.concatenate([np.quantile(logs, steps), logs.min() + steps * np.ptp(logs)]))
    level = np.unique(np.searchsorted(edges, logs), return_inverse=True)[1]
    levels = np.bincount(level, trials.weights * trials.size) / np.bincount(level, trials.weights)

    def enough(group: np.ndarray, least: float) -> bool:
        return effective_count(np.bincount(group, trials.weights) / trials.weights.sum()) >= least

    groups = [trials.cluster if enough(trials.cluster, MIN_QUESTIONS) else trials.question]
    groups += [trials.person] if enough(trials.person, MIN_READERS) else []
    numbered = [np.unique(group, return_inverse=True) for group in groups]
    cell = 2 * level + trials.right
    tallies = [np.bincount(cell, trials.weights, 2 * len(levels))]
    for _ in range(np.clip(RESAMPLED_ROWS // len(cell), FEWEST_RESAMPLES, RESAMPLES)):
        weights = trials.weights
        for members, member in numbered:
            draws = np.bincount(rng.integers(len(members), size=len(members)), minlength=len(members))
            weights = weights * draws.astype(float)[member]
        tallies.append(np.bincount(cell, weights, 2 * len(levels)))
    table = np.array(tallies)
    return levels, table[:, 1::2].copy(), table[:, ::2].copy()


def measured(value: float, resampled: np.ndarray, bins: tuple[Bin, ...], curve: np.ndarray, meaning: str) -> Threshold:
    """A threshold with its percentile interval. `meaning` is a sentence with a {} for the figure."""
    low = min(value, float(np.quantile(resampled, 0.025, method="lower")))
    high = max(value, float(np.quantile(resampled, 0.975, method="higher")))
    extent = f"{low:.3g} to {high:.3g}" if np.isfinite(high) else f"from {low:.3g}, with no upper limit"
    return Threshold(
        status="measured",
        text=meaning.format(f"{value:.3g} (95% interval {extent})"),
        bins=bins,
        value=value,
        interval=(low, high if np.isfinite(high) else None),
        curve=tuple((size, share) for size, share in curve.tolist()),
    )
