"""Whether the news has moved on from the words that a model learnt."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from triangle_app.corpora.models import Revision
from triangle_app.corpora.selectors import revisions_to_look_up, showable_revisions
from triangle_app.database import KEYS_PER_QUERY
from triangle_app.spaces.models import Space
from triangle_app.spaces.selectors import parts_of
from triangle_app.spaces.stored import trained_matrix, trained_model
from triangle_app.spaces.texts import read_openings

# Together they stay under the size at which tokenising would load the compiled scanner into a web process.
_ARTICLES, _OPENING = 200, 800
_FEWEST_ARTICLES = 20


class UnknownWords(NamedTuple):
    share: float  # Of the words that open the newest articles, those that the model does not know.
    at_training: float  # What that share would have been for new articles when the model was trained.
    articles: int

    @property
    def is_stale(self) -> bool:
        """The margin is about one point in a hundred, and wider for a small sample, whose share varies more."""
        margin = 0.007 + 0.05 / self.articles**0.5
        return self.articles >= _FEWEST_ARTICLES and self.share > self.at_training + margin


def unknown_share(space: Space) -> UnknownWords | None:
    """None if no article has come since training, or the model has no vocabulary. A blend gives its stalest part's."""
    found = [
        UnknownWords(_unknown(part.space, recent, 0), _at_training(part.space, part.space.folder), len(recent))
        for part in parts_of(space)
        if part.space.traits.counts_words and (recent := _recent(part.space))
    ]
    return max(found, key=lambda one: (one.is_stale, one.share - one.at_training), default=None)


def _recent(space: Space) -> list[int]:
    """The newest articles that the model was not trained on in any wording."""
    trained_at = space.record["corpus_version"]
    later = showable_revisions(space.corpus).filter(added_in__gt=trained_at, is_copy=False)
    newest = dict(later.order_by("-added_in", "-pk").values_list("article_id", "pk")[:KEYS_PER_QUERY])
    earlier = revisions_to_look_up(space.corpus_id).filter(article_id__in=newest, added_in__lte=trained_at)
    edited = set(earlier.values_list("article_id", flat=True))
    return [pk for article, pk in newest.items() if article not in edited][:_ARTICLES]


@lru_cache(maxsize=32)
def _at_training(space: Space, folder: str) -> float:
    """Leave one out: without its own article, a term at the vocabulary's threshold would be unknown.

    The folder tells a model from an earlier one with the same key, as after a restore.
    """
    ids = trained_matrix(space).revision_ids
    sample = np.random.default_rng(0).choice(ids, min(len(ids), _ARTICLES), replace=False).tolist()
    return _unknown(space, list(Revision.objects.filter(pk__in=sample).values_list("pk", flat=True)), 1)


def _unknown(space: Space, revision_ids: Sequence[int], left_out: int) -> float:
    model = trained_model(space)
    return model.lexicon.unknown_share(read_openings(revision_ids, _OPENING), left_out) if model else 0.0
