"""How the chance of spotting the odd text grows with a model's distance, and the distance that people just notice."""

import numpy as np
from scipy import special

from evaluation.statistics.odd_one_out import CHANCE
from evaluation.statistics.thresholds import Threshold, Trials, measured, plotted_bins, resampled_tallies

MIN_ANSWERS, MIN_DISTANCES = 30, 5
HALFWAY = 2 / 3  # Half the people notice, and a third of the rest guess right.
LAPSES = 0.02  # Without room for slips, one careless answer on an obvious pair would flatten the whole curve.
STEEPNESSES = np.geomspace(0.5, 32, 19)
CANDIDATE_THRESHOLDS = 200
RELATION_LOG_LIKELIHOOD = 1.92  # Half of chi-squared's 5% point.


def share_correct(distances: np.ndarray, threshold: float | np.ndarray, steepness: float) -> np.ndarray:
    """A log-logistic curve that starts from 1/3 at no distance and passes 2/3 at the threshold.

    Examples
    --------
    >>> share_correct(np.array([0.0, 0.4, 1e9]), 0.4, 3).round(3)
    array([0.333, 0.667, 0.98 ])
    """
    rise = 1 - LAPSES - CHANCE
    with np.errstate(divide="ignore"):
        logits = steepness * np.log(distances / threshold) + special.logit((HALFWAY - CHANCE) / rise)
    return CHANCE + rise * special.expit(logits)


def discrimination_threshold(
    *, distances: np.ndarray, question: np.ndarray, evaluator: np.ndarray, correct: np.ndarray, rng: np.random.Generator
) -> Threshold:
    """The distance at which half the people can tell two texts apart.

    Parameters
    ----------
    distances : ndarray of shape (n_pairs,)
        One model's distance between the texts of each pair.
    question, evaluator, correct : ndarray of shape (n_answers,)
        The pair's index, who answered, and whether they picked the odd text. One answer per person and pair.
    """
    question = np.asarray(question, dtype=np.int64)
    trials = Trials(
        size=np.asarray(distances, dtype=float)[question],
        right=np.asarray(correct, dtype=bool),
        weights=np.ones(len(question)),
        question=question,
        cluster=question,
        person=np.unique(evaluator, return_inverse=True)[1],
    )
    trials = trials.where(np.isfinite(trials.size))
    bins = plotted_bins(trials, CHANCE)
    # Every curve gives 1/3 at no distance, so those pairs cannot choose between curves.
    trials = trials.where(trials.size > 1e-9)
    if len(trials.size) < MIN_ANSWERS or len(np.unique(trials.size)) < MIN_DISTANCES:
        text = f"A threshold needs {MIN_ANSWERS} answers on pairs at {MIN_DISTANCES} or more different distances."
        return Threshold(status="too few", text=text, bins=bins)

    thresholds, steepness, log_likelihood = _fit(*resampled_tallies(trials, rng))
    threshold, share = float(thresholds[0]), trials.right.mean()
    if threshold < trials.size.min():
        text = "The answers fix no threshold: most people told even the closest pairs apart. Try closer pairs."
        return Threshold(status="too easy to measure", text=text, bins=bins)
    if threshold > trials.size.max():
        text = "The answers fix no threshold: most people could not tell even the farthest pairs apart."
        return Threshold(status="beyond the range tested", text=text, bins=bins)
    flat = -len(trials.size) * (special.entr(share) + special.entr(1 - share))
    if log_likelihood - flat < RELATION_LOG_LIKELIHOOD:
        text = "The answers fix no threshold: they do not show that farther pairs are easier to tell apart."
        return Threshold(status="no relation", text=text, bins=bins)

    sizes = np.linspace(0, trials.size.max(), 101)
    curve = np.column_stack([sizes, share_correct(sizes, threshold, steepness)])
    return measured(threshold, thresholds[1:], bins, curve, "Half the people tell two texts apart at a distance of {}.")


def _fit(levels: np.ndarray, right: np.ndarray, wrong: np.ndarray) -> tuple[np.ndarray, float, float]:
    """Every row's likeliest threshold, with the first row's steepness and log-likelihood.

    With a guessing floor the likelihood can have several peaks, so a grid is safer than a local search.
    """
    logs = np.linspace(np.log(levels.min() / 2), np.log(levels.max() * 2), CANDIDATE_THRESHOLDS)
    profile, own = np.full((len(right), len(logs)), -np.inf), []
    for steepness in STEEPNESSES:
        shares = share_correct(levels[:, None], np.exp(logs), steepness)
        log_likelihoods = right @ np.log(shares) + wrong @ np.log1p(-shares)
        np.maximum(profile, log_likelihoods, out=profile)
        own.append(log_likelihoods[0].max())

    best = profile.argmax(axis=1)
    inner = best.clip(1, len(logs) - 2)
    before, peak, after = (profile[np.arange(len(profile)), inner + step] for step in (-1, 0, 1))
    # The top of the parabola through the best three grid points.
    shift = ((after - before) / np.maximum(2 * (2 * peak - before - after), 1e-12)).clip(-0.5, 0.5)
    thresholds = np.exp(logs[inner] + shift * (logs[1] - logs[0]))
    thresholds[best == 0], thresholds[best == len(logs) - 1] = 0, np.inf
    return thresholds, float(STEEPNESSES[np.argmax(own)]), float(max(own))
