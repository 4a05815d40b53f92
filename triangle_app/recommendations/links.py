"""The links that a model would serve, for many articles at once."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from evaluation.progress import Progress, quietly
from evaluation.recommending.batch import top_for_stories
from evaluation.recommending.keys import MISSING
from triangle_app.recommendations.recommender import trial_recommender
from triangle_app.recommendations.selectors import serving_of
from triangle_app.spaces.inference import place_new
from triangle_app.spaces.models import Space


def top_links(space: Space, anchor_revision_ids: ArrayLike, k: int, progress: Progress = quietly) -> np.ndarray:
    """Each anchor's first `k` links under the corpus's rules, without pins: revision ids, (n, k), padded with -1."""
    anchors, serving = np.asarray(anchor_revision_ids, dtype=np.int64), serving_of(space.corpus_id)
    links = np.full((len(anchors), k), MISSING, dtype=np.int64)
    place_new(space, progress)
    rules = replace(serving.rules, pinned_articles=(), story_pins={})
    ranker = trial_recommender(space, rules, serving.near_duplicate_model).ranker
    placed = np.flatnonzero(ranker.measure.usable_rows(anchors) != MISSING)
    for index, picks in zip(placed, top_for_stories(ranker, anchors[placed], k, progress), strict=True):
        links[index, : len(picks)] = [pick.key for pick in picks]
    return links
