"""gensim's online variational LDA (Hoffman et al. 2010), the baseline of the published method."""

import copy
from collections.abc import Iterator
from functools import cached_property

import numpy as np
from gensim.models import LdaModel
from gensim.utils import FakeDict

from evaluation.progress import Progress
from evaluation.spaces.bags import Bags
from evaluation.spaces.settings import Settings
from evaluation.spaces.topic_model import TopicModel

_PASSES = 5


class GensimLda(TopicModel):
    libraries = ("gensim", "scipy")

    @staticmethod
    def fit(bags: Bags, terms: int, settings: Settings, seed: int, progress: Progress) -> np.ndarray:
        passes = settings.passes or _PASSES
        # LdaMulticore is not reproducible, and cannot start inside a Celery worker.
        model = LdaModel(
            _Corpus(bags, seed, passes, progress),
            num_topics=settings.topics,
            id2word=FakeDict(terms),
            passes=passes,
            random_state=seed,
            eval_every=None,
        )
        return model.state.get_lambda().T

    def infer(self, run: int, bags: Bags) -> np.ndarray:
        model = copy.copy(self._models[run])
        model.random_state = np.random.RandomState()
        weights = np.empty((bags.articles, self.settings.topics))
        for row in range(bags.articles):
            # gensim starts each article from a random guess, which would make it depend on those before it.
            model.random_state.seed(self.settings.seed)
            weights[row] = model.inference([_pairs(bags, row)])[0][0]
        return weights / weights.sum(axis=1, keepdims=True)

    @cached_property
    def _models(self) -> list[LdaModel]:
        models = []
        for counts in self.arrays["word_topics"]:
            model = LdaModel(num_topics=self.settings.topics, id2word=FakeDict(len(counts)), random_state=0)
            model.state.sstats[:] = counts.T - model.eta
            model.sync_state()
            models.append(model)
        return models


class _Corpus:
    """Bags as gensim reads them. Online learning needs them shuffled, as a corpus is often sorted by subject."""

    def __init__(self, bags: Bags, seed: int, passes: int, progress: Progress) -> None:
        self._bags, self._passes, self._progress, self._done = bags, passes, progress, 0
        self._order = np.random.default_rng(seed).permutation(np.flatnonzero(~bags.empty))

    def __len__(self) -> int:
        return len(self._order)

    def __iter__(self) -> Iterator[list[tuple[int, int]]]:
        for row in self._order:
            if self._done % len(self) % 500 == 0:
                step = f"Pass {self._done // len(self) + 1} of {self._passes}"
                self._progress(step, self._done, self._passes * len(self))
            self._done += 1
            yield _pairs(self._bags, row)


def _pairs(bags: Bags, row: int) -> list[tuple[int, int]]:
    _, terms, counts = bags.rows(row, row + 1)
    return list(zip(terms.tolist(), counts.tolist(), strict=True))
