"""Paragraph vectors (Le and Mikolov 2014), in the distributed bag-of-words form, by gensim."""

import copy
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from gensim.models.doc2vec import Doc2Vec, TaggedDocument
from gensim.models.doc2vec_inner import train_document_dbow

from evaluation.encoders import unit_rows
from evaluation.progress import Progress, quietly
from evaluation.spaces.sequences import Sequences, pieces, term_sequences
from evaluation.spaces.settings import Settings
from evaluation.spaces.texts import Texts
from evaluation.spaces.trained_model import Trained, TrainedModel, zero_rows

_FIRST_RATE, _LAST_RATE = 0.05, 0.0001
_MOST_PASSES = 20
_PLACING_PASSES = 15


class Doc2vec(TrainedModel):
    """Training articles are placed afresh, like new ones, since the vectors learnt in training lie a little apart."""

    libraries = ("gensim", "scipy")

    @classmethod
    def train(cls, texts: Texts, settings: Settings, progress: Progress) -> Trained:
        lexicon = texts.counted(settings.preprocessing, progress).common_terms().lexicon
        corpus = Sequences(texts, lexicon, progress)
        model = _untrained(settings, corpus.uses, texts.count)
        for rows, before, after in corpus.rounds(
            settings.passes or corpus.default_passes(_MOST_PASSES), settings.seed, progress
        ):
            documents = [TaggedDocument(piece, [row]) for row in rows for piece in pieces(corpus.articles[row])]
            if documents:
                rates = {"start_alpha": _FIRST_RATE * before, "end_alpha": max(_FIRST_RATE * after, _LAST_RATE)}
                model.train(documents, total_examples=len(documents), epochs=1, **rates)
        space = cls.new(settings, lexicon, output_weights=model.syn1neg, uses=corpus.uses)
        learnt = space._infer(corpus.articles, progress)
        empty = zero_rows(learnt)
        space.arrays = {**space.arrays, "centre": learnt[~empty].mean(axis=0)}
        return Trained(space, space._centred(learnt), empty)

    def place(self, texts: Sequence[str], progress: Progress = quietly) -> tuple[np.ndarray, np.ndarray]:
        learnt = self._infer(term_sequences(self.lexicon, texts), progress)
        return self._centred(learnt), zero_rows(learnt)

    def _centred(self, learnt: np.ndarray) -> np.ndarray:
        """All the vectors share one large direction, which says nothing about any of them."""
        return unit_rows(learnt - self.arrays["centre"]) * learnt.any(axis=1, keepdims=True)

    def _infer(self, sequences: Sequence[np.ndarray], progress: Progress) -> np.ndarray:
        # Not `infer_vector`, which starts from Python's string hash and so differs from process to process.
        model = copy.copy(self._model)
        model.random = np.random.RandomState()
        vectors = np.zeros((len(sequences), 1, self.settings.topics), np.float32)
        fixed = {"learn_words": False, "learn_hidden": False, "doctags_lockf": np.ones(1, np.float32)}
        rates = np.linspace(_FIRST_RATE, _LAST_RATE, _PLACING_PASSES).tolist()
        for row, sequence in enumerate(sequences):
            if row % 200 == 0:
                progress("Placing articles", row, len(sequences))
            model.random.seed(self.settings.seed)
            # A copy has the same alignment every time, which BLAS needs in order to round the same way.
            vector, parts = vectors[row].copy(), list(pieces(sequence))
            for rate in rates:
                for piece in parts:
                    train_document_dbow(model, piece, [0], rate, doctag_vectors=vector, **fixed)
            vectors[row] = vector
        return unit_rows(vectors[:, 0])

    @cached_property
    def _model(self) -> Doc2Vec:
        model = _untrained(self.settings, self.arrays["uses"], 1)
        model.syn1neg = np.array(self.arrays["output_weights"])
        return model


def _untrained(settings: Settings, uses: np.ndarray, articles: int) -> Doc2Vec:
    # One worker, because several race for the same weights and no seed could repeat the result.
    model = Doc2Vec(
        dm=0, vector_size=settings.topics, min_count=0, sample=0, sorted_vocab=0, workers=1, seed=settings.seed
    )
    model.dv.index_to_key = list(range(articles))
    model.build_vocab_from_freq(dict(enumerate(uses.tolist())))
    return model
