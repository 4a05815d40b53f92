"""How the keyphrase metrics behave across several systems, after Venturini and Kinkel (2025)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from evaluation.encoders import unit_rows
from evaluation.errors import Refusal
from evaluation.metrics.keyphrases import KeyphraseResult

_ITEMS_PER_METRIC = 5  # With fewer, loadings are mostly noise.


@dataclass(frozen=True, kw_only=True)
class Analyses:
    """A metric that gives every item the same score appears only in `semrp_by_k`, if at all."""

    semrp_by_k: dict[str, dict[int, float]]  # Each system's mean Semantic R-Precision at each k.
    variance_explained: dict[str, float]  # Eta squared: the share of a metric's variance that lies between systems.
    rank_correlations: dict[str, dict[str, float]]  # Spearman's, over items.
    factor_loadings: dict[str, list[float]]  # Empty when there are too few items or metrics.


def analyse(result: KeyphraseResult, systems: Sequence[str]) -> Analyses:
    """The effect of k, how well each metric tells systems apart, and which metrics measure the same thing."""
    from scipy.stats import rankdata

    if len(systems) != len(result):
        raise Refusal(f"There are {len(result)} items but {len(systems)} system names: give one per item.")
    names, system = np.unique(np.array(systems, object), return_inverse=True)
    sizes = np.bincount(system)

    def means(values: np.ndarray) -> np.ndarray:
        return np.bincount(system, values) / sizes

    # Rounded, so that scores which differ only by floating-point noise rank as ties.
    varying = {name: values.round(9) for name, values in result.scores.items() if np.ptp(values) > 1e-6}
    table = np.array(list(varying.values())).reshape(len(varying), len(result))
    ranked = np.atleast_2d(np.corrcoef(rankdata(table, axis=1))).tolist() if varying else []
    enough = len(varying) >= 3 and len(result) >= _ITEMS_PER_METRIC * len(varying)
    by_k = {k: means(values) for k, values in result.semrp_by_k.items()}
    return Analyses(
        semrp_by_k={name: {k: float(by_k[k][row]) for k in by_k} for row, name in enumerate(names) if by_k},
        variance_explained={name: float(means(row)[system].var() / row.var()) for name, row in varying.items()},
        rank_correlations={
            name: dict(zip(varying, row, strict=True)) for name, row in zip(varying, ranked, strict=True)
        },
        factor_loadings=dict(zip(varying, factor_loadings(np.corrcoef(table)).tolist(), strict=True)) if enough else {},
    )


def factor_loadings(correlations: np.ndarray) -> np.ndarray:
    """Principal-axis loadings, of shape (n_metrics, n_factors), after varimax rotation and with the largest first.

    There is a factor for each eigenvalue above 1 (Kaiser's rule), and at least one.
    """
    factors = max(1, int((np.linalg.eigvalsh(correlations) > 1).sum()))
    reduced = correlations.copy()
    for _ in range(1000):
        values, vectors = np.linalg.eigh(reduced)
        loadings = vectors[:, -factors:] * np.sqrt(values[-factors:].clip(0))
        shared = (loadings**2).sum(axis=1).clip(max=1)
        if np.abs(shared - reduced.diagonal()).max() < 1e-8:
            break
        np.fill_diagonal(reduced, shared)
    loadings = _varimax(loadings)
    loadings *= np.where(loadings.sum(axis=0) < 0, -1, 1)
    return loadings[:, np.argsort(-(loadings**2).sum(axis=0))]


def _varimax(loadings: np.ndarray) -> np.ndarray:
    """Kaiser's (1958) rotation, with rows normalised: each metric comes to load on as few factors as it can."""
    unit = unit_rows(loadings)
    for _ in range(200):
        largest_turn = 0.0
        for pair in map(list, combinations(range(loadings.shape[1]), 2)):
            doubled = (unit[:, pair] @ [1, 1j]) ** 2
            angle = np.angle((doubled**2).sum() - doubled.sum() ** 2 / len(unit)) / 4
            turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
            unit[:, pair] = unit[:, pair] @ turn
            largest_turn = max(largest_turn, abs(angle))
        if largest_turn < 1e-9:
            break
    return unit * np.linalg.norm(loadings, axis=1, keepdims=True)
