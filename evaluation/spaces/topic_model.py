"""What the two LDAs share: several seeded runs, joined into one distribution."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from evaluation.progress import Progress, quietly
from evaluation.spaces.bags import Bags
from evaluation.spaces.coherence import coherence, leading_words
from evaluation.spaces.settings import Settings
from evaluation.spaces.texts import Texts
from evaluation.spaces.trained_model import Trained, TrainedModel


class TopicModel(TrainedModel):
    """Each run's distribution is divided by the number of runs, so KL between joined vectors is the runs' mean KL.

    ``arrays["word_topics"]`` has shape (runs, terms, topics), and holds smoothed counts.
    """

    @staticmethod
    @abstractmethod
    def fit(bags: Bags, terms: int, settings: Settings, seed: int, progress: Progress) -> np.ndarray:
        """One run's smoothed counts: float32 (terms, topics)."""

    @abstractmethod
    def infer(self, run: int, bags: Bags) -> np.ndarray:
        """One run's dense distributions: (articles, topics)."""

    @classmethod
    def train(cls, texts: Texts, settings: Settings, progress: Progress) -> Trained:
        lexicon, bags = texts.counted(settings.preprocessing, progress).common_terms()
        word_topics = np.empty((settings.runs, len(lexicon), settings.topics), np.float32)
        for run in range(settings.runs):
            # Not seed + run, or models with neighbouring seeds would share most of their runs.
            seed = int(np.random.SeedSequence([settings.seed, run]).generate_state(1)[0]) if run else settings.seed
            word_topics[run] = cls.fit(bags, len(lexicon), settings, seed, _of_run(progress, run, settings.runs))
        space = cls.new(settings, lexicon, word_topics=word_topics)
        vectors = space._place_bags(bags, progress)
        leaders = np.concatenate([leading_words(counts) for counts in word_topics])
        share = vectors.sum(axis=0, dtype=np.float64, where=~bags.empty[:, None])
        space.arrays = {
            **space.arrays,
            "share": share / share.sum(),
            "coherence": coherence(leaders, bags, len(lexicon)),
        }
        return Trained(space, vectors, bags.empty)

    @cached_property
    def topic_totals(self) -> np.ndarray:
        """What to divide the counts by to get probabilities: (runs, topics)."""
        return self.arrays["word_topics"].sum(axis=1, dtype=np.float64)

    def place(self, texts: Sequence[str], progress: Progress = quietly) -> tuple[np.ndarray, np.ndarray]:
        bags = self.lexicon.bags(texts)
        return self._place_bags(bags, progress), bags.empty

    def _place_bags(self, bags: Bags, progress: Progress) -> np.ndarray:
        runs, topics = self.settings.runs, self.settings.topics
        vectors = np.empty((bags.articles, runs, topics), np.float32)
        for start, block in bags.blocks(4096):
            for run in range(runs):
                progress("Placing articles", start, bags.articles)
                vectors[start : start + block.articles, run] = self.infer(run, block) / runs
        return vectors.reshape(bags.articles, runs * topics)


def _of_run(progress: Progress, run: int, runs: int) -> Progress:
    """Report one run's progress as part of the whole."""
    if runs == 1:
        return progress
    return lambda step, done, total: progress(f"Run {run + 1} of {runs}. {step}", run * total + done, runs * total)
