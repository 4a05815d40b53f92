"""Comparing systems by their scores on the same documents."""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from evaluation.errors import Refusal
from evaluation.metrics.scores import intervals, percentile_ends, ratio, resampled_means
from evaluation.statistics.comparison import holm

MOST_SYSTEMS = 50
_MOST_ENUMERATED = 16


@dataclass(frozen=True, kw_only=True)
class SystemScores:
    name: str
    documents: int
    mean: dict[str, float]
    interval: dict[str, tuple[float, float]] | None  # None for a single document.


@dataclass(frozen=True, kw_only=True)
class Difference:
    """Two systems on the documents that both have. `a` is the one with the higher score there."""

    metric: str
    a: str
    b: str
    documents: int
    difference: float
    interval: tuple[float, float] | None  # For this pair alone; only `p` allows for the other pairs.
    p: float  # After Holm's correction over this metric's pairs.


@dataclass(frozen=True, kw_only=True)
class SystemComparison:
    systems: list[SystemScores]  # In order of first appearance.
    differences: list[Difference]  # Pairs with no document in common are left out.


def compare_systems(
    scores: Mapping[str, np.ndarray], systems: Sequence[str], documents: Sequence[Hashable], seed: int = 0
) -> SystemComparison:
    """Each system's means, and a paired test of every two, from each item's score, system and document.

    The document is the unit: a system's several outputs for one document are averaged first.

    Examples
    --------
    >>> found = compare_systems({"f": np.array([0.5, 0.7, 0.4, 0.5])}, ["x", "x", "y", "y"], [1, 2, 1, 2])
    >>> found.differences[0].a, round(found.differences[0].difference, 2), found.differences[0].p
    ('x', 0.15, 0.5)
    """
    if not scores or {len(documents), *map(len, scores.values())} != {len(systems)}:
        raise Refusal("Scores, systems and documents must have one entry per item each.")
    names, metrics = list(dict.fromkeys(systems)), list(scores)
    if len(names) > MOST_SYSTEMS:
        raise Refusal(f"There are {len(names):,} systems: compare at most {MOST_SYSTEMS} at a time.")
    cells = _numbered(documents), _numbered(systems)
    counts = np.zeros((cells[0].max(initial=-1) + 1, len(names)))
    table = np.zeros((*counts.shape, len(metrics)))
    np.add.at(counts, cells, 1)
    np.add.at(table, cells, np.column_stack(list(scores.values())))
    table *= ratio(1, counts)[:, :, None]

    summaries = []
    for system, name in enumerate(names):
        values = table[counts[:, system] > 0, system]
        ends = intervals(values, seed)
        summaries.append(
            SystemScores(
                name=name,
                documents=len(values),
                mean=dict(zip(metrics, values.mean(axis=0).tolist(), strict=True)),
                interval=None if ends is None else dict(zip(metrics, map(tuple, ends.T.tolist()), strict=True)),
            )
        )
    return SystemComparison(systems=summaries, differences=_differences(table, counts > 0, names, metrics, seed))


def paired_p(differences: np.ndarray) -> float:
    """The two-sided p of Fisher's sign-flip test: exact up to 16 non-zero differences, by the normal curve beyond.

    Examples
    --------
    >>> paired_p(np.array([0.1, 0.2, 0.1, 0.3, 0.0]))
    0.125
    """
    differences = differences[np.abs(differences) > 1e-12]
    observed = abs(differences.sum())
    if len(differences) > _MOST_ENUMERATED:
        return math.erfc(observed / math.sqrt(2 * differences @ differences))
    sums = np.zeros(1)
    for difference in differences:
        sums = np.concatenate([sums + difference, sums - difference])
    return float(np.mean(np.abs(sums) >= observed - 1e-12))


def _numbered(labels: Sequence[Hashable]) -> np.ndarray:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels], np.int64)


def _differences(
    table: np.ndarray, has: np.ndarray, names: list[str], metrics: list[str], seed: int
) -> list[Difference]:
    by_shared_documents = defaultdict(list)  # Usually one group, so one bootstrap serves every pair.
    for a, b in combinations(range(len(names)), 2):
        if (shared := has[:, a] & has[:, b]).any():
            by_shared_documents[shared.tobytes()].append((a, b))
    found: dict[str, list[Difference]] = {metric: [] for metric in metrics}
    for key, pairs in by_shared_documents.items():
        values = table[np.frombuffer(key, bool)]
        means = resampled_means(values.reshape(len(values), -1), seed).reshape(-1, *values.shape[1:])
        for a, b in pairs:
            ends = percentile_ends(means[:, a] - means[:, b]).T.tolist()
            for metric, gaps, (low, high) in zip(metrics, (values[:, a] - values[:, b]).T, ends, strict=True):
                ahead = gaps.mean() >= 0
                found[metric].append(
                    Difference(
                        metric=metric,
                        a=names[a if ahead else b],
                        b=names[b if ahead else a],
                        documents=len(gaps),
                        difference=abs(float(gaps.mean())),
                        interval=None if len(gaps) == 1 else (low, high) if ahead else (-high, -low),
                        p=paired_p(gaps),
                    )
                )
    return [
        replace(pair, p=p)
        for tested in found.values()
        for pair, p in zip(tested, holm([pair.p for pair in tested]) if tested else [], strict=True)
    ]
