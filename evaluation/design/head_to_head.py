"""Drawing head-to-head questions: a link that only one model would show, against one that only another would.

Articles are whole numbers from 0. A model's lists have a row of different articles for each anchor, best first, and
padded at the end with -1.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from evaluation.design.ranking import check_count
from evaluation.errors import Refusal
from evaluation.progress import Progress, quietly

NO_LINK = -1
# Listing is the costly step, so it is done for a sample of anchors. This many give an overlap to about two points.
MIN_ANCHORS = 1_000
# Models that are nearly alike would need the whole corpus to be listed. They get a smaller stock instead.
MOST_ANCHORS_PER_QUESTION = 4


@dataclass(frozen=True, kw_only=True)
class PairQuestions:
    """Questions for every pair of models that differ. Ask each pair's in the order in which they stand."""

    triplets: np.ndarray  # (n, 3): the anchor, the first model's link, the second model's link.
    pairs: np.ndarray  # (n, 2): those two models, the lower number first.
    overlap: np.ndarray  # (n_models, n_models): the share of links that both show.
    identical: tuple[tuple[int, ...], ...]  # Groups whose lists never differ. The first competes for its group.


def sample_lists(
    listers: Sequence[Callable[[np.ndarray], np.ndarray]],
    articles: np.ndarray,
    count: int,
    rng: np.random.Generator,
    progress: Progress = quietly,
    least: int = MIN_ANCHORS,
) -> tuple[np.ndarray, np.ndarray, float]:
    """Ask each model for the lists of random anchors, until they can supply `count` questions for every pair.

    Returns the anchors for which every model has a list, those lists (n_models, n_anchors, k), and their share of
    the articles that were tried. Once a model has no list for an anchor, the later ones are not asked about it.
    """
    order, tried = rng.permutation(articles), 0
    found_anchors, found_lists = [], []
    enough, most = max(least, count), max(least, MOST_ANCHORS_PER_QUESTION * count)
    wanted, covered = enough, 0
    while covered < wanted and tried < len(order):
        # Where lists cover few of the articles, more must be tried for each that is kept.
        anchors = order[tried : tried + int(1.05 * (wanted - covered) * (tried + 1) / (covered + 1)) + 1]
        tried, block = tried + len(anchors), []
        for done, lister in enumerate(listers):
            progress("Finding each model's links", done, len(listers))
            block.append(lister(anchors))
            has_list = block[-1][:, 0] != NO_LINK
            anchors, block = anchors[has_list], [lists[has_list] for lists in block]
        found_anchors.append(anchors)
        found_lists.append(np.stack(block))
        lists = np.concatenate(found_lists, axis=1)
        covered = lists.shape[1]
        differing = [only_in(first, second).mean() for first, second in combinations(lists, 2) if covered]
        wanted = int(np.clip(count / min(filter(None, differing), default=1), enough, most))
    if not covered:
        raise Refusal(
            "There is no article for which every model has links. Check that the lists are about this corpus, and "
            "that its rules let links through."
        )
    return np.concatenate(found_anchors), lists, covered / tried


def only_in(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Which of the first model's links the second does not show, once both lists are cut to the shorter.

    Examples
    --------
    >>> only_in(np.array([[4, 7, 9]]), np.array([[7, 5, -1]]))
    array([[ True, False, False]])
    """
    kept = (first != NO_LINK) & (second != NO_LINK)
    shared = ((first[:, :, None] == second[:, None, :]) & kept[:, None, :]).any(axis=2)
    return kept & ~shared


def overlaps(lists: np.ndarray) -> np.ndarray:
    """For each two models, the share of their links that both show."""
    overlap = np.ones((len(lists), len(lists)))
    for x, y in combinations(range(len(lists)), 2):
        shown = ((lists[x] != NO_LINK) & (lists[y] != NO_LINK)).sum()
        overlap[x, y] = overlap[y, x] = 1 - only_in(lists[x], lists[y]).sum() / max(shown, 1)
    return overlap


def draw_stock(
    anchors: np.ndarray, lists: np.ndarray, count: int, rng: np.random.Generator, *, baseline: int = 0
) -> PairQuestions:
    """Up to `count` questions for each pair, from `lists` of shape (n_models, n_anchors, k).

    Every link on which a pair differs has the same chance, so the answers need no weights. The `baseline` competes
    under its own number even if other models are identical to it.
    """
    check_count(count)
    overlap = overlaps(lists)
    groups: dict[int, list[int]] = {}
    for model in sorted(range(len(lists)), key=lambda model: model != baseline):
        groups.setdefault(next((first for first in groups if overlap[first, model] == 1), model), []).append(model)
    if len(groups) < 2:
        raise Refusal("These models show the same links, so there is nothing to choose between. Add another model.")
    pairs = list(combinations(sorted(groups), 2))
    drawn = [_draw_pair(anchors, lists[x], lists[y], count, rng) for x, y in pairs]
    return PairQuestions(
        triplets=np.concatenate(drawn),
        pairs=np.repeat(pairs, [len(triplets) for triplets in drawn], axis=0),
        overlap=overlap,
        identical=tuple(tuple(group) for group in groups.values() if len(group) > 1),
    )


def _draw_pair(
    anchors: np.ndarray, first: np.ndarray, second: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Every anchor gives one question before any gives a second, and no link is asked about twice."""
    own = [only_in(first, second), only_in(second, first)]
    differing = own[0].sum(axis=1)
    rows, turns = np.nonzero(np.arange(first.shape[1]) < differing[:, None])
    # Sequential Poisson sampling: in order of uniform / size, an anchor's chance of being among the first few is in
    # proportion to its size, however many of them are asked in the end.
    chosen = np.lexsort((rng.random(len(rows)) / (differing[rows] - turns), turns))[:count]
    rows, turns = rows[chosen], turns[chosen]
    links = [
        lists[rows, np.argsort(rng.random(only.shape) - only, axis=1)[rows, turns]]
        for lists, only in zip((first, second), own, strict=True)
    ]
    return np.column_stack([anchors[rows], *links])
