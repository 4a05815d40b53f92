"""The links that a model would serve, for many articles at once."""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from evaluation.progress import Progress, quietly
from evaluation.recommending.batch import top_for_stories
from evaluation.recommending.keys import MISSING
from triangle_app.corpora.models import Corpus
from triangle_app.corpora.selectors import known_articles
from triangle_app.recommendations.index_cache import catalogue_of
from triangle_app.recommendations.models import Serving
from triangle_app.recommendations.recommender import trial_recommender
from triangle_app.recommendations.selectors import serving_of
from triangle_app.spaces.inference import place_new
from triangle_app.spaces.lists import listed_links
from triangle_app.spaces.models import Space

# An anchor's position, and its links.
Links = Iterator[tuple[int, list[int]]]


def top_links(space: Space, anchor_revision_ids: ArrayLike, k: int, progress: Progress = quietly) -> np.ndarray:
    """Each anchor's first `k` links under the corpus's rules, without pins: revision ids, (n, k), padded with -1."""
    anchors, serving = np.asarray(anchor_revision_ids, dtype=np.int64), serving_of(space.corpus_id)
    links = np.full((len(anchors), k), MISSING, dtype=np.int64)
    found = _listed(space, serving, anchors) if space.is_lists else _ranked(space, serving, anchors, k, progress)
    for index, keys in found:
        links[index, : len(keys)] = keys[:k]
    return links


def _ranked(space: Space, serving: Serving, anchors: np.ndarray, k: int, progress: Progress) -> Links:
    place_new(space, progress)
    rules = replace(serving.rules, pinned_articles=(), story_pins={})
    ranker = trial_recommender(space, rules, serving.near_duplicate_model).ranker
    placed = np.flatnonzero(ranker.measure.usable_rows(anchors) != MISSING)
    for index, picks in zip(placed.tolist(), top_for_stories(ranker, anchors[placed], k, progress), strict=True):
        yield index, [pick.key for pick in picks]


def _listed(space: Space, serving: Serving, anchors: np.ndarray) -> Links:
    """Another recommender has applied its own rules. Only what nobody may be shown, and repeated texts, are dropped."""
    corpus = Corpus.objects.get(pk=space.corpus_id)
    catalogue, blocked = catalogue_of(corpus), known_articles(corpus.pk, corpus.version, serving.rules.blocked_articles)
    showable = catalogue.showable(time.time(), [key for key in blocked.values() if key])
    for index, keys in enumerate(listed_links(space, anchors.tolist())):
        entries, first = catalogue.keys.present_rows(keys), dict[int, int]()
        for key, digest, _ in catalogue.describe(entries[showable[entries]]):
            first.setdefault(digest, key)
        for digest in catalogue.digests[catalogue.keys.present_rows([anchors[index]])].tolist():
            first.pop(digest, None)
        yield index, list(first.values())
