"""How agreement with a model grows with its margin on a triplet, and the margin that people just notice."""

import math

import numpy as np
from scipy import special

from evaluation.statistics.answers import Answers, Judge
from evaluation.statistics.predictions import tied
from evaluation.statistics.thresholds import Threshold, Trials, measured, plotted_bins, resampled_tallies

MIN_QUESTIONS = 30
# Multiples of the fitted slope among which each resample's root is sought: dense near 1, reaching 1/400 and 400.
SLOPE_GRID = np.exp(6 * np.sinh(np.linspace(-5, 5, 129)) / np.sinh(5))


def margin_threshold(answers: Answers, judge: Judge, rng: np.random.Generator) -> Threshold:
    """The margin |d(anchor, a) - d(anchor, b)| at which 75% of people choose the model's nearer article."""
    trials = _trials(answers.counted, judge)
    bins = plotted_bins(trials, 0.5)
    if trials.questions < MIN_QUESTIONS:
        text = f"A threshold needs {MIN_QUESTIONS} answered questions without a tie, and there are {trials.questions}."
        return Threshold(status="too few", text=text, bins=bins)
    slope = fit_slope(trials.size, trials.right, trials.weights)
    if slope == 0:
        text = "The answers fix no threshold: a wider margin does not make people agree with the model more."
        return Threshold(status="no relation", text=text, bins=bins)
    if slope == math.inf:
        text = "The answers fix no threshold: everyone agreed with the model, even at its narrowest margins."
        return Threshold(status="too easy to measure", text=text, bins=bins)
    if math.log(3) / slope > trials.size.max():
        text = "The answers fix no threshold: agreement stays under 75% even at the widest margin tested."
        return Threshold(status="beyond the range tested", text=text, bins=bins)

    margins = np.linspace(0, trials.size.max(), 101)
    return measured(
        math.log(3) / slope,
        _resampled_thresholds(trials, slope, rng),
        bins,
        np.column_stack([margins, special.expit(slope * margins)]),
        "Three people in four choose the nearer article once the margin reaches {}.",
    )


def fit_slope(margins: np.ndarray, agreed: np.ndarray, weights: np.ndarray) -> float:
    """The likeliest b in P(agree) = expit(b * margin): 0 if there is no relation, and infinite if all agreed.

    There is no intercept, because a margin of zero must give 50%.
    """
    from scipy.optimize import brentq

    scale = float(margins.mean())
    scaled = margins / scale

    def gradient(slope: float) -> float:
        return float((weights * scaled * (agreed - special.expit(slope * scaled))).sum())

    if gradient(0) <= 0:
        return 0.0
    if agreed.all():
        return math.inf
    upper = 1.0
    while gradient(upper) > 0:
        upper *= 2
    return float(brentq(gradient, 0, upper)) / scale


def _trials(answers: Answers, judge: Judge) -> Trials:
    to_a, to_b = judge.distances[answers.question].T
    usable = ~tied(to_a, to_b) & np.isfinite(to_a + to_b) & (answers.weights is not None)
    return Trials(
        size=np.abs(np.subtract(to_a, to_b, where=usable, out=np.zeros(len(answers)))),
        right=judge.scores(answers) == 1,
        weights=np.ones(len(answers)) if answers.weights is None else answers.weights,
        question=answers.question,
        cluster=answers.cluster,
        person=answers.people[1],
    ).where(usable)


def _resampled_thresholds(trials: Trials, slope: float, rng: np.random.Generator) -> np.ndarray:
    margins, right, wrong = resampled_tallies(trials, rng)
    logits = np.outer(margins, slope * SLOPE_GRID)
    gradients = (right[1:] * margins) @ special.expit(-logits) - (wrong[1:] * margins) @ special.expit(logits)
    # Each row falls as the slope grows. One that never crosses zero has no relation, or is too easy.
    logs = np.log(slope * SLOPE_GRID)
    roots = [np.interp(0, -row, logs, left=-np.inf, right=np.inf) if row[-1] < 0 else np.inf for row in gradients]
    return math.log(3) * np.exp(-np.array(roots))
