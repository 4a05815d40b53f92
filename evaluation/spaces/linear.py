"""TF-IDF, and latent semantic analysis on top of it (Deerwester et al. 1990)."""

from collections.abc import Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from evaluation.distances import Vectors
from evaluation.encoders import unit_rows
from evaluation.progress import Progress, quietly
from evaluation.spaces.bags import Bags
from evaluation.spaces.coherence import coherence, leading_words
from evaluation.spaces.lexicon import Lexicon
from evaluation.spaces.settings import Settings
from evaluation.spaces.texts import Texts
from evaluation.spaces.trained_model import Trained, TrainedModel, zero_rows


def tfidf(bags: Bags, lexicon: Lexicon) -> Vectors:
    """Unit-length sparse rows of TF-IDF weights."""
    values = np.empty(len(bags.terms), np.float32)
    for start, block in bags.blocks():
        weights = lexicon.weights(block)
        owners = np.repeat(np.arange(block.articles), np.diff(block.offsets))
        first = bags.offsets[start]
        values[first : first + len(weights)] = weights / np.sqrt(np.bincount(owners, weights**2))[owners]
    matrix = bags.matrix(values, len(lexicon))
    matrix.sort_indices()
    return matrix


class Tfidf(TrainedModel):
    libraries = ("scipy",)

    @classmethod
    def train(cls, texts: Texts, settings: Settings, progress: Progress) -> Trained:
        lexicon, bags = texts.counted(settings.preprocessing, progress)
        return Trained(cls.new(settings, lexicon), tfidf(bags, lexicon), bags.empty)

    def place(self, texts: Sequence[str], progress: Progress = quietly) -> tuple[Vectors, np.ndarray]:
        bags = self.lexicon.bags(texts)
        return tfidf(bags, self.lexicon), bags.empty


class Lsa(TrainedModel):
    """``arrays["directions"]`` has shape (terms, dimensions). A small corpus gives fewer dimensions than were asked."""

    libraries = ("scipy", "scikit-learn")

    @classmethod
    def train(cls, texts: Texts, settings: Settings, progress: Progress) -> Trained:
        lexicon, bags = texts.counted(settings.preprocessing, progress).common_terms()
        progress("Finding the main directions", 0, 0)
        rows = tfidf(bags, lexicon)
        directions, variances = _main_directions(rows, settings.topics, settings.seed)
        scores = coherence(leading_words(directions), bags, len(lexicon))
        space = cls.new(settings, lexicon, directions=directions, share=variances / variances.sum(), coherence=scores)
        vectors = space._project(rows)
        return Trained(space, vectors, zero_rows(vectors))

    def place(self, texts: Sequence[str], progress: Progress = quietly) -> tuple[np.ndarray, np.ndarray]:
        vectors = self._project(tfidf(self.lexicon.bags(texts), self.lexicon))
        return vectors, zero_rows(vectors)

    def _project(self, rows: Vectors) -> np.ndarray:
        vectors = rows @ self.arrays["directions"]
        # An article that shares no word with the rest projects to rounding noise, which must not be scaled up.
        vectors[np.linalg.norm(vectors, axis=1) < 1e-4] = 0
        return unit_rows(vectors)


def _main_directions(rows: Vectors, wanted: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The leading right singular vectors, as columns, and their squared singular values."""
    from sklearn.utils.extmath import randomized_svd

    with threadpool_limits(1):  # BLAS rounds differently on other numbers of threads.
        _, values, directions = randomized_svd(rows, wanted, n_oversamples=20, n_iter=4, random_state=seed)
    variances = values.astype(np.float64) ** 2
    kept = variances > variances[0] * 1e-5
    directions = np.ascontiguousarray(directions[kept].T)
    # A direction's sign is arbitrary; its heaviest words should be on the side that is shown.
    directions *= np.where((directions**3).sum(axis=0) < 0, np.float32(-1), np.float32(1))
    return directions, variances[kept]
