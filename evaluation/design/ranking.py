"""The steps that every kind of question shares: anchors that cover the corpus, and articles at chosen ranks."""

import math
from collections.abc import Sequence

import numpy as np

from evaluation.distances import Geometry
from evaluation.errors import Refusal
from evaluation.progress import Progress, quietly

BAND_SHARES = (0.002, 0.01, 0.05, 0.25)
SCORES_PER_BLOCK = 8_000_000


def count_articles(geometries: Sequence[Geometry], *, at_least: int) -> int:
    """The number of articles that the models share, or a refusal if questions cannot be drawn from them."""
    if not geometries:
        raise Refusal("Questions are drawn with the help of a model, so choose at least one.")
    articles = len(geometries[0])
    if any(len(geometry) != articles for geometry in geometries):
        raise Refusal("These models cover different articles. Train them on the same corpus.")
    if articles < at_least:
        raise Refusal(
            f"These questions need at least {at_least} different articles that every model can place, "
            f"and there are {articles}. Add articles to the corpus and train the models again."
        )
    return articles


def check_count(count: int) -> None:
    if count < 1:
        raise Refusal(f"A study needs at least one question, not {count}.")


def band_ends(articles: int, shares: Sequence[float] = BAND_SHARES) -> np.ndarray:
    """The last rank of each band of neighbours, the nearest neighbour having rank 1.

    Examples
    --------
    >>> band_ends(1000)
    array([  2,  10,  50, 250])
    """
    ends = [0]
    for share in shares:
        # Rounded first, or 0.01 * 700 would count as a little over 7.
        ends.append(max(math.ceil(round(share * (articles - 1), 9)), ends[-1] + 1))
    return np.array(ends[1:])


def ranks_in_bands(bands: np.ndarray, ends: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A random rank inside each of the given bands."""
    starts = np.concatenate([[0], ends[:-1]])
    return rng.integers(starts[bands], ends[bands]) + 1


def covering_anchors(
    sections: np.ndarray, count: int, models: int, rng: np.random.Generator, avoid: Sequence[int] | np.ndarray = ()
) -> tuple[np.ndarray, np.ndarray]:
    """Anchors at equal steps through the articles sorted by section, and the model that ranks for each.

    Every section gets its share of anchors and every model its share of each section. No article is an anchor
    twice, nor is one in `avoid` used, until all the others have been.
    """
    shuffled = rng.permutation(len(sections))
    by_section = shuffled[np.argsort(np.asarray(sections)[shuffled], kind="stable")]
    available = by_section[~np.isin(by_section, avoid)]
    anchors, rankers = [], []
    turn = int(rng.integers(models))
    while count > 0:
        size = min(count, len(available))
        if size:
            steps = (rng.integers(len(available)) + np.arange(size) * len(available)) // size
            anchors.append(available[steps])
            rankers.append((np.arange(size) + turn) % models)
        count, turn, available = count - size, turn + 1, by_section
    return np.concatenate(anchors), np.concatenate(rankers)


def articles_at_ranks(
    geometries: Sequence[Geometry],
    anchors: np.ndarray,
    rankers: np.ndarray,
    ranks: np.ndarray,
    progress: Progress = quietly,
) -> np.ndarray:
    """For each anchor, the articles that its ranker puts at `ranks`, of shape (n_anchors, any). Rank 1 is nearest."""
    found = np.empty(ranks.shape, dtype=np.int64)
    block = max(1, SCORES_PER_BLOCK // len(geometries[0]))
    deepest, done = int(ranks.max()), 0
    for model, geometry in enumerate(geometries):
        turns = np.flatnonzero(rankers == model)
        for start in range(0, len(turns), block):
            progress("Drawing questions", done, len(anchors))
            rows = turns[start : start + block]
            for row, scores in zip(rows, geometry.scores_from(anchors[rows]), strict=True):
                # The anchor takes rank 0 even if rounding, or a twin, puts another article nearer.
                scores[anchors[row]] = -np.inf
                nearest = np.argpartition(scores, deepest)[: deepest + 1]
                found[row] = nearest[np.argsort(scores[nearest])[ranks[row]]]
            done += len(rows)
    return found


def far_articles(
    geometries: Sequence[Geometry], anchors: np.ndarray, rng: np.random.Generator, taken: np.ndarray | None = None
) -> np.ndarray:
    """For each anchor, an article that every model finds unrelated, and that is not in its row of `taken`.

    It is the best of a random few. The very farthest article would be the same oddity for every anchor.
    """
    articles = count_articles(geometries, at_least=2)
    tries = min(articles - 1, 24 + (0 if taken is None else taken.shape[1]))
    far = np.empty(len(anchors), dtype=np.int64)
    for row, anchor in enumerate(anchors):
        options = (anchor + 1 + rng.choice(articles - 1, tries, replace=False)) % articles
        if taken is not None:
            options = options[~np.isin(options, taken[row])]
        distances = np.array([geometry.between(np.full(len(options), anchor), options) for geometry in geometries])
        nearer_options = (distances[:, :, None] > distances[:, None, :]).sum(axis=2)
        far[row] = options[nearer_options.min(axis=0).argmax()]
    return far
