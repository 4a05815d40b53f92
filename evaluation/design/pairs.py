"""Drawing the pairs of an odd-one-out study."""

from collections.abc import Sequence

import numpy as np

from evaluation.design.ranking import articles_at_ranks, check_count, count_articles, covering_anchors
from evaluation.distances import Geometry
from evaluation.errors import Refusal
from evaluation.progress import Progress, quietly

MAX_PAIRS = 2_000


def draw_pairs(
    geometries: Sequence[Geometry],
    sections: np.ndarray,
    count: int,
    rng: np.random.Generator,
    progress: Progress = quietly,
) -> np.ndarray:
    """Distinct pairs of articles (count, 2), spread evenly from the nearest distance found to a typical one.

    Readers tell most neighbours apart at a glance, so a threshold can only be found if the rare near-duplicates are
    asked about too. Hence even steps in distance, not in rank. The models take turns to set the steps.
    """
    check_count(count)
    if count > MAX_PAIRS:
        raise Refusal(f"An odd-one-out study can draw at most {MAX_PAIRS:,} pairs, not {count:,}. Ask for fewer.")
    articles = count_articles(geometries, at_least=2)
    anchors, rankers = covering_anchors(sections, max(1_000, count), len(geometries), rng)
    ranks = (articles ** rng.random((len(anchors), 4))).astype(np.int64).clip(1, articles - 1)
    ranks[:, 0] = 1
    others = articles_at_ranks(geometries, anchors, rankers, ranks, progress)
    options = np.column_stack([np.repeat(anchors, ranks.shape[1]), others.ravel()])
    options = options[np.unique(np.sort(options, axis=1), axis=0, return_index=True)[1]]
    if len(options) < count:
        raise Refusal(
            f"The corpus has too few articles for {count:,} different pairs: it gives about {len(options):,}. "
            "Ask fewer questions or add articles."
        )

    distances = np.nan_to_num([geometry.between(options[:, 0], options[:, 1]) for geometry in geometries])
    nearest, typical = np.quantile(distances, [0, 0.9], axis=1, method="nearest")
    free = np.ones(len(options), dtype=bool)
    for step, position in enumerate(np.linspace(0, 1, count)):
        model = step % len(geometries)
        target = nearest[model] + position * (typical[model] - nearest[model])
        remaining = np.flatnonzero(free)
        free[remaining[np.abs(distances[model, remaining] - target).argmin()]] = False
    return rng.permutation(options[~free])
