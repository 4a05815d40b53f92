"""The links that a model would serve, for many articles at once."""

import numpy as np
from numpy.typing import ArrayLike

from evaluation.progress import Progress, quietly
from evaluation.recommending.keys import MISSING
from evaluation.recommending.ranking import Anchor
from triangle_app.recommendations.recommender import recommender_for
from triangle_app.spaces.inference import place_new
from triangle_app.spaces.models import Space


def top_links(space: Space, anchor_revision_ids: ArrayLike, k: int, progress: Progress = quietly) -> np.ndarray:
    """Each anchor's first `k` links under the corpus's rules, without pins: revision ids, (n, k), padded with -1."""
    place_new(space, progress)
    ranker, keys = recommender_for(space).ranker, np.asarray(anchor_revision_ids, dtype=np.int64)
    links = np.full((len(keys), k), MISSING, dtype=np.int64)
    for index, row in enumerate(ranker.measure.usable_rows(keys)):
        if row != MISSING:
            anchor = Anchor(ranker.measure.query_at(np.array([row])), [keys[index]])
            picks = ranker.top(anchor, k + len(ranker.rules.pinned_articles))
            found = [pick.key for pick in picks if not pick.pinned][:k]
            links[index, : len(found)] = found
    return links
