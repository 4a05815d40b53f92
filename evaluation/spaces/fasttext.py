"""Articles as weighted means of fastText word vectors (Bojanowski et al. 2017), learnt here or published."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from gensim import models

from evaluation.encoders import unit_rows
from evaluation.errors import Refusal
from evaluation.progress import Progress, quietly
from evaluation.spaces.bags import Bags
from evaluation.spaces.lexicon import Lexicon
from evaluation.spaces.sequences import Sequences, pieces
from evaluation.spaces.settings import Settings
from evaluation.spaces.terms import Scanner
from evaluation.spaces.texts import Counted, Texts
from evaluation.spaces.trained_model import Trained, TrainedModel, zero_rows
from evaluation.word_vectors import read_word_vectors

_FIRST_RATE, _LAST_RATE = 0.05, 0.0001
_MOST_PASSES = 10
_MOST_CORPUS_TERMS = 150_000
_MOST_PUBLISHED_WORDS = 500_000
_WORDS_KEPT_FOR_NEW_ARTICLES = 50_000


class FastText(TrainedModel):
    """``arrays["word_vectors"]`` has a row for each term. Rare terms get theirs from their character n-grams."""

    libraries = ("gensim", "scipy")

    @classmethod
    def train(cls, texts: Texts, settings: Settings, progress: Progress) -> Trained:
        published = _read_published(settings, progress) if settings.source else None
        counted = texts.counted(settings.preprocessing, progress)
        counted = counted.take(np.arange(min(len(counted.lexicon), _MOST_CORPUS_TERMS)))
        if published is None:
            (lexicon, bags), word_vectors = counted, _learn(texts, counted.lexicon, settings, progress)
        else:
            (lexicon, bags), word_vectors = _look_up(published, counted, settings.source)
            settings = replace(settings, topics=word_vectors.shape[1])
        # All word vectors share one large direction, which would make every article look like every other.
        word_vectors = unit_rows(word_vectors)
        word_vectors -= np.average(word_vectors, axis=0, weights=lexicon.frequencies * lexicon.rarity).astype(
            np.float32
        )
        space = cls.new(settings, lexicon, word_vectors=word_vectors)
        vectors = np.concatenate([space._mean(block) for _, block in bags.blocks()])
        return Trained(space, vectors, zero_rows(vectors))

    def place(self, texts: Sequence[str], progress: Progress = quietly) -> tuple[np.ndarray, np.ndarray]:
        vectors = self._mean(self.lexicon.bags(texts))
        return vectors, zero_rows(vectors)

    def _mean(self, bags: Bags) -> np.ndarray:
        return unit_rows(bags.matrix(self.lexicon.weights(bags), len(self.lexicon)) @ self.arrays["word_vectors"])


def _learn(texts: Texts, lexicon: Lexicon, settings: Settings, progress: Progress) -> np.ndarray:
    corpus = Sequences(texts, lexicon, progress)
    # One worker, because several race for the same weights and no seed could repeat the result.
    model = models.FastText(
        vector_size=settings.topics,
        window=10,
        min_count=1 if texts.count < 200 or corpus.uses.max() < 3 else 3,
        min_n=4,
        max_n=5,
        bucket=min(8 * len(lexicon), 500_000),
        workers=1,
        seed=settings.seed,
    )
    model.build_vocab_from_freq(dict(zip(lexicon.terms, corpus.uses.tolist(), strict=True)))
    for rows, before, after in corpus.rounds(
        settings.passes or corpus.default_passes(_MOST_PASSES), settings.seed, progress
    ):
        sentences = [[lexicon.terms[term] for term in piece] for row in rows for piece in pieces(corpus.articles[row])]
        if sentences:
            rates = {"start_alpha": _FIRST_RATE * before, "end_alpha": max(_FIRST_RATE * after, _LAST_RATE)}
            model.train(sentences, total_examples=len(sentences), epochs=1, **rates)
    return model.wv[lexicon.terms]


def _read_published(settings: Settings, progress: Progress) -> models.KeyedVectors:
    path = Path(settings.source).expanduser()
    if settings.preprocessing.stem or settings.preprocessing.phrases:
        raise Refusal("Published word vectors are for single, whole words. Turn stemming and phrases off.")
    if not path.is_file():
        raise Refusal(f"There is no file “{settings.source}”. Give the path of fastText, word2vec or GloVe vectors.")
    progress("Reading the published vectors", 0, 0)
    return read_word_vectors(path, _MOST_PUBLISHED_WORDS)


def _look_up(published: models.KeyedVectors, counted: Counted, source: str) -> tuple[Counted, np.ndarray]:
    """The corpus's terms that have a published vector, then other common words, which new articles may bring."""
    scanner, words = Scanner(counted.lexicon.rules), published.index_to_key[:_MOST_PUBLISHED_WORDS]
    terms, offsets = scanner.scan(words)
    spelling: dict[str, str] = {}
    for row in np.flatnonzero(np.diff(offsets) == 1).tolist():  # The commonest spelling comes first.
        if (term := terms[offsets[row]]) >= 0:
            spelling.setdefault(scanner.terms.words[term], words[row])
    known = [column for column, term in enumerate(counted.lexicon.terms) if term in spelling or term in published]
    if not known:
        raise Refusal(f"“{source}” has none of this corpus's words. Use vectors for the articles' language.")
    lexicon, bags = counted.take(np.array(known))
    others = [term for term in spelling if term not in lexicon.columns][:_WORDS_KEPT_FOR_NEW_ARTICLES]
    everything, frequencies = lexicon.terms + others, np.pad(lexicon.frequencies, (0, len(others)))
    lexicon = replace(lexicon, terms=everything, labels=everything, frequencies=frequencies)
    return Counted(lexicon, bags), published[[spelling.get(term, term) for term in everything]]
