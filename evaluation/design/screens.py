"""Drawing the screens of a rating study."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evaluation.design import ranking
from evaluation.distances import Geometry
from evaluation.errors import Refusal
from evaluation.progress import Progress, quietly

MIN_CANDIDATES, MAX_CANDIDATES = 3, 10


@dataclass(frozen=True, kw_only=True)
class Screens:
    """Show each reference with its candidates, its low anchor and a hidden copy of itself, shuffled per evaluator."""

    references: np.ndarray  # (n,)
    candidates: np.ndarray  # (n, k), in random order
    low_anchors: np.ndarray  # (n,)


def draw_screens(
    geometries: Sequence[Geometry],
    sections: np.ndarray,
    count: int,
    rng: np.random.Generator,
    *,
    candidates: int = 4,
    progress: Progress = quietly,
) -> Screens:
    """Different references that cover the corpus, each with one candidate from every band of distance."""
    ranking.check_count(count)
    if not MIN_CANDIDATES <= candidates <= MAX_CANDIDATES:
        raise Refusal(f"A rating screen takes {MIN_CANDIDATES} to {MAX_CANDIDATES} candidates, not {candidates}.")
    articles = ranking.count_articles(geometries, at_least=max(candidates + 2, count))
    shares = np.geomspace(ranking.BAND_SHARES[0], ranking.BAND_SHARES[-1], candidates)
    ends = ranking.band_ends(articles, shares.tolist())
    references, rankers = ranking.covering_anchors(sections, count, len(geometries), rng)
    bands = rng.permuted(np.tile(np.arange(candidates), (count, 1)), axis=1)
    ranks = ranking.ranks_in_bands(bands, ends, rng)
    chosen = ranking.articles_at_ranks(geometries, references, rankers, ranks, progress)
    low_anchors = ranking.far_articles(geometries, references, rng, taken=chosen)
    order = rng.permutation(count)
    return Screens(references=references[order], candidates=chosen[order], low_anchors=low_anchors[order])
