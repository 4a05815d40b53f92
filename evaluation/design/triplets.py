"""Drawing triplet questions: an anchor and two candidates.

The rows of every geometry must be the same articles, none empty and no two of them copies. `sections` gives each
row a whole number (its category or strongest topic) and makes the anchors cover the corpus.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from evaluation.design.planning import CONTESTED_QUOTA
from evaluation.design.ranking import (
    BAND_SHARES,
    articles_at_ranks,
    band_ends,
    check_count,
    count_articles,
    covering_anchors,
    far_articles,
    ranks_in_bands,
)
from evaluation.design.sampling import sample_strata
from evaluation.distances import Geometry
from evaluation.errors import Refusal
from evaluation.progress import Progress, quietly
from evaluation.statistics.predictions import is_contested, predict

POOL_SIZE = 20_000
MIN_ARTICLES = len(BAND_SHARES) + 1
# Ranking the corpus is the costly step, so in a large corpus each ranking supplies several triplets of the pool.
MIN_RANKINGS = 1_000
POOL_SCORES = 8_000_000

# For triplets (n, 3), the distances (n_judges, n, 2) of judges that cannot rank a corpus, such as text metrics. They
# help to decide which triplets are contested, and come after the models in every table.
Others = Callable[[np.ndarray], np.ndarray] | None


@dataclass(frozen=True, kw_only=True)
class Disagreement:
    """How often the models differ on graded triplets."""

    contested_share: float  # Share on which they are not unanimous.
    disagreement: np.ndarray  # (n_models, n_models): share on which each pair differs.
    identical: tuple[tuple[int, ...], ...]  # Groups of two or more models that never differ.


@dataclass(frozen=True, kw_only=True)
class Draw(Disagreement):
    """Questions in random order, with the figures of the pool that they stand for."""

    triplets: np.ndarray  # (n, 3) rows: anchor, a, b. Which candidate is `a` is a coin toss.
    contested: np.ndarray  # (n,) bool


def triplet_distances(geometries: Sequence[Geometry], triplets: np.ndarray) -> np.ndarray:
    """Each model's distances from the anchor to a and to b, of shape (n_models, n_triplets, 2)."""
    anchors, candidates = np.repeat(triplets[:, 0], 2), triplets[:, 1:].ravel()
    return np.array([geometry.between(anchors, candidates).reshape(-1, 2) for geometry in geometries])


def disagreement(
    geometries: Sequence[Geometry], sections: np.ndarray, rng: np.random.Generator, others: Others = None
) -> Disagreement:
    """A quick estimate for planning, good to a point or two."""
    count_articles(geometries, at_least=MIN_ARTICLES)
    return _summarise(_predictions(geometries, _graded(geometries, sections, 300, 10, rng), others))


def draw_graded(
    geometries: Sequence[Geometry],
    sections: np.ndarray,
    count: int,
    rng: np.random.Generator,
    avoid_anchors: Sequence[int] | np.ndarray = (),
    progress: Progress = quietly,
) -> Draw:
    """Questions whose candidates come from two different bands of distance. Their answers need no weights."""
    _check_request(geometries, count)
    triplets = _graded(geometries, sections, count, 1, rng, avoid_anchors, progress)
    pool = _pool(geometries, sections, MIN_RANKINGS, rng, progress)
    # Only an anchor's second use can repeat a triplet, so only small corpora are topped up from the pool.
    triplets = _distinct(np.concatenate([triplets, rng.permutation(pool)]))
    _check_supply(len(triplets), count)
    predictions = _predictions(geometries, triplets)
    return _draw(triplets, predictions, np.arange(count), rng)


def draw_contested(
    geometries: Sequence[Geometry],
    sections: np.ndarray,
    count: int,
    rng: np.random.Generator,
    progress: Progress = quietly,
    others: Others = None,
) -> Draw:
    """Graded questions, at least 80% of them ones on which the models differ.

    Weigh their answers by `contested` and `contested_share`, or agreement will look lower than it is.
    """
    articles = _check_request(geometries, count)
    share = disagreement(geometries, sections, rng, others).contested_share
    # With this many anchors, even one whose every triplet is contested is owed at most one question.
    anchors = min(articles, math.ceil(count * max(CONTESTED_QUOTA, share) / share) if share else count)
    pool = _pool(geometries, sections, max(MIN_RANKINGS, anchors), rng, progress)
    predictions = _predictions(geometries, pool, others)
    _check_supply(len(pool), count)
    return _draw(pool, predictions, choose_contested(pool[:, 0], is_contested(predictions), count, rng), rng)


def choose_contested(anchors: np.ndarray, contested: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """The rows of a pool that a contested study asks. If contested rows run out, it asks them all."""
    supply, agreed = int(contested.sum()), int((~contested).sum())
    wanted = round(count * max(CONTESTED_QUOTA, supply / len(contested)))
    if agreed and count > 1:
        # A stratum without a question could never be given its weight.
        wanted = min(wanted, count - 1)
    wanted = max(min(wanted, supply), count - agreed)
    return sample_strata(anchors, contested, (wanted, count - wanted), rng)


def draw_replacement(
    geometries: Sequence[Geometry],
    sections: np.ndarray,
    existing: np.ndarray,
    rng: np.random.Generator,
    *,
    contested: bool | None = None,
    others: Others = None,
) -> tuple[np.ndarray, bool]:
    """One triplet that is not among `existing` (n, 3), on a new anchor if possible, and whether it is contested.

    In a contested study, pass the stratum of the question that it replaces. In a graded one, pass none.
    """
    count_articles(geometries, at_least=MIN_ARTICLES)
    existing = _distinct(np.asarray(existing, dtype=np.int64).reshape(-1, 3))
    for rankings, each, avoid in ((20, 2, existing[:, 0]), (200, 10, existing[:, 0]), (MIN_RANKINGS, 20, ())):
        options = _graded(geometries, sections, rankings, each, rng, avoid)
        options = rng.permutation(_distinct(np.concatenate([existing, options]))[len(existing) :])
        if not len(options):
            continue
        strata = is_contested(_predictions(geometries, options, others))
        suitable = np.flatnonzero(strata == contested) if contested is not None else np.arange(len(options))
        if len(suitable):
            best = suitable[np.isin(options[suitable, 0], existing[:, 0]).argmin()]
            return options[best], bool(strata[best])
    raise Refusal("The corpus has no other question of this kind. Keep this one, or add articles and start again.")


def draw_attention_checks(geometries: Sequence[Geometry], count: int, rng: np.random.Generator) -> np.ndarray:
    """Triplets (count, 3) in which candidate a is the anchor itself and b is far from it."""
    articles = count_articles(geometries, at_least=2)
    anchors = rng.choice(articles, count, replace=count > articles)
    return np.column_stack([anchors, anchors, far_articles(geometries, anchors, rng)])


def _check_request(geometries: Sequence[Geometry], count: int) -> int:
    check_count(count)
    if count > POOL_SIZE:
        raise Refusal(f"A study can draw at most {POOL_SIZE:,} different questions, not {count:,}. Ask for fewer.")
    return count_articles(geometries, at_least=MIN_ARTICLES)


def _check_supply(supply: int, count: int) -> None:
    if supply < count:
        raise Refusal(
            f"The corpus has too few articles for {count:,} different questions: it gives about {supply:,}. "
            "Ask fewer questions, invite fewer evaluators or add articles."
        )


def _graded(
    geometries: Sequence[Geometry],
    sections: np.ndarray,
    rankings: int,
    each: int,
    rng: np.random.Generator,
    avoid: Sequence[int] | np.ndarray = (),
    progress: Progress = quietly,
) -> np.ndarray:
    """Up to `each` distinct graded triplets from each of `rankings` rankings of the corpus."""
    ends = band_ends(len(sections))
    anchors, rankers = covering_anchors(sections, rankings, len(geometries), rng, avoid)
    first = rng.integers(len(ends), size=(rankings, each))
    second = (first + rng.integers(1, len(ends), size=first.shape)) % len(ends)
    ranks = ranks_in_bands(np.stack([first, second], axis=-1), ends, rng).reshape(rankings, -1)
    candidates = articles_at_ranks(geometries, anchors, rankers, ranks, progress)
    return _distinct(np.column_stack([np.repeat(anchors, each), candidates.reshape(-1, 2)]))


def _pool(
    geometries: Sequence[Geometry], sections: np.ndarray, rankings: int, rng: np.random.Generator, progress: Progress
) -> np.ndarray:
    articles = len(sections)
    rankings = max(rankings, POOL_SCORES // articles)
    if rankings > articles:
        # Whole rounds give every anchor the same part in the pool. After one per model they would only repeat.
        rankings = articles * min(len(geometries), math.ceil(rankings / articles))
    rankings = min(rankings, POOL_SIZE)
    pool = _graded(geometries, sections, rankings, math.ceil(POOL_SIZE / rankings), rng, progress=progress)
    return pool[np.sort(rng.permutation(len(pool))[:POOL_SIZE])]


def _distinct(triplets: np.ndarray) -> np.ndarray:
    """The first of each set of triplets that differ at most in the order of their candidates."""
    keys = np.column_stack([triplets[:, 0], np.sort(triplets[:, 1:], axis=1)])
    return triplets[np.sort(np.unique(keys, axis=0, return_index=True)[1])]


def _predictions(geometries: Sequence[Geometry], triplets: np.ndarray, others: Others = None) -> np.ndarray:
    distances = triplet_distances(geometries, triplets)
    if others:
        distances = np.concatenate([distances, others(triplets)])
    return predict(distances[..., 0], distances[..., 1])


def _summarise(predictions: np.ndarray) -> Disagreement:
    shares = np.array([(predictions != model).mean(axis=1) for model in predictions])
    groups = {tuple(np.flatnonzero(row == 0).tolist()) for row in shares}
    return Disagreement(
        contested_share=float(is_contested(predictions).mean()),
        disagreement=shares,
        identical=tuple(sorted(group for group in groups if len(group) > 1)),
    )


def _draw(pool: np.ndarray, predictions: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> Draw:
    rows = rng.permutation(rows)
    return Draw(triplets=pool[rows], contested=is_contested(predictions)[rows], **vars(_summarise(predictions)))
