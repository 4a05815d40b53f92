"""Sampling two strata with equal chances inside each, while using an anchor as seldom as those chances allow."""

import numpy as np

from evaluation.statistics.grouping import shuffled_groups

# The share of questions that may move to other anchors so that none is used twice. Too small to matter to a verdict.
MOVABLE = 0.05


def sample_strata(
    anchors: np.ndarray, contested: np.ndarray, counts: tuple[int, int], rng: np.random.Generator
) -> np.ndarray:
    """Pick `counts` = (contested, other) rows of a pool whose rows have these anchors.

    Simply skipping an anchor that is already used would under-sample the anchors on which models often differ, and
    the weights would be wrong. So each anchor's expected number of questions is rounded up or down at random
    (systematic sampling, Madow 1949). Anchors have run out, and some get a second question, only once
    more than a twentieth of the questions are owed to anchors that already have one.
    """
    # Anchors keep the pool's order, which runs through the sections, so the sample covers them too.
    _, first_row, group = np.unique(anchors, return_index=True, return_inverse=True)
    group = np.argsort(np.argsort(first_row))[group]
    sizes = [np.bincount(group[stratum], minlength=len(first_row)) for stratum in (contested, ~contested)]
    owed = [size * count / max(size.sum(), 1) for size, count in zip(sizes, counts, strict=True)]
    most = 1 if np.maximum(owed[0] + owed[1] - 1, 0).sum() <= MOVABLE * sum(counts) else len(anchors)

    given = _round_systematically(owed[0], counts[0], sizes[0], most, rng)
    still_owed = _owed_after(owed[0], given, owed[1])
    others = _round_systematically(still_owed, counts[1], sizes[1], np.maximum(most - given, 0), rng)
    return np.concatenate([_pick(group, contested, given, rng), _pick(group, ~contested, others, rng)])


def _owed_after(first_owed: np.ndarray, first_given: np.ndarray, owed: np.ndarray) -> np.ndarray:
    """Move the second stratum's chances to the anchors that the first rounded down, keeping their averages."""
    first_part, part = first_owed % 1, owed % 1
    both = np.maximum(first_part + part - 1, 0)
    rounded_up = first_given > first_owed
    chance = np.where(rounded_up, both / np.maximum(first_part, 1e-12), (part - both) / (1 - first_part))
    return np.floor(owed) + chance


def _round_systematically(
    owed: np.ndarray, total: int, limits: np.ndarray, most: int | np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Whole numbers that sum to `total` and average `owed`, within `limits` always and within `most` if possible."""
    if total == 0:
        return np.zeros(len(owed), dtype=np.int64)
    # A trace of every anchor's room keeps this defined when nothing is owed to those that have any.
    owed = owed + 1e-9 * limits
    ceilings = np.minimum(np.maximum(np.ceil(owed - 1e-6), 1), np.minimum(limits, most))
    if ceilings.sum() < total:
        ceilings = limits
    full = np.zeros(len(owed), dtype=bool)
    while True:
        spare = owed[~full].sum()
        scaled = np.where(full, ceilings, owed * (total - ceilings[full].sum()) / (spare or 1))
        if not (scaled > ceilings).any():
            break
        full |= scaled > ceilings
    points = rng.uniform(1e-6, 1 - 1e-6) + np.arange(total)
    return np.bincount(np.searchsorted(np.cumsum(scaled), points), minlength=len(owed))


def _pick(group: np.ndarray, stratum: np.ndarray, quotas: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    order, place_in_group = shuffled_groups(group[stratum], rng)
    rows = np.flatnonzero(stratum)[order]
    return rows[place_in_group < quotas[group[rows]]]
