"""The fast LDA: online EM with zero-order updates, in the family of SCVB0 (Foulds et al. 2013).

A word's responsibilities are proportional to φ[word] * θ, so the inner loop needs no digamma and no exponential.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from evaluation.progress import Progress, quietly
from evaluation.spaces.bags import Bags
from evaluation.spaces.settings import Settings
from evaluation.spaces.topic_model import TopicModel
from evaluation.threads import thread_count

ETA = 0.01
BATCH = 512
# Run to convergence, an article keeps a few topics and the rest fall to the prior, where KL is mostly noise. Stopping
# early keeps the weaker topics. That agrees better with people, and is better at matching the halves of an article.
PLACING_ROUNDS = 2
_ARTICLES_PER_THREAD = 64


class Lda(TopicModel):
    @staticmethod
    def fit(bags: Bags, terms: int, settings: Settings, seed: int, progress: Progress) -> np.ndarray:
        return fit(bags, terms, settings.topics, seed, settings.passes, progress)

    def infer(self, run: int, bags: Bags) -> np.ndarray:
        return self._placers[run].infer(bags)

    @cached_property
    def _placers(self) -> list["Placer"]:
        return [Placer(counts) for counts in self.arrays["word_topics"]]


class _Results(NamedTuple):
    """What `expect` writes about some articles."""

    topic_counts: np.ndarray
    weights: np.ndarray
    starts: np.ndarray
    ratios: np.ndarray


class _Threads(NamedTuple):
    """Threads that split a range between them. The kernels release the GIL."""

    size: int
    executor: ThreadPoolExecutor

    def share(self, total: int, work: Callable[[int, int], None]) -> None:
        """Call work(start, stop) for each thread's part of range(total), and wait for them all."""
        parts = list(pairwise(total * thread // self.size for thread in range(self.size + 1)))
        others = [self.executor.submit(work, *part) for part in parts[1:]]
        work(*parts[0])
        for other in others:
            other.result()


@contextmanager
def _threads(threads: int | None, articles: int) -> Iterator[_Threads]:
    size = max(1, min(thread_count(threads), articles // _ARTICLES_PER_THREAD, 8))
    with ThreadPoolExecutor(size) as pool:
        yield _Threads(size, pool)


def schedule(articles: int) -> tuple[int, int]:
    """The default number of passes, and the rounds that each article gets in a pass.

    A small corpus gives few updates in a pass, and its topics stay alike unless it has more passes. It also has
    fewer rounds, because fitting its articles closely makes topics of single stories.
    """
    return int(np.clip(round(30_000 / articles), 3, 14)), 5 if articles < 10_000 else 8


def fit(
    bags: Bags,
    terms: int,
    topics: int,
    seed: int,
    passes: int | None = None,
    progress: Progress = quietly,
    threads: int | None = None,
) -> np.ndarray:
    """Smoothed word-topic counts, float32 of shape (terms, topics). They do not depend on `threads`."""
    rng, articles = np.random.default_rng(seed), np.flatnonzero(~bags.empty)
    default_passes, rounds = schedule(len(articles))
    passes, batches = passes or default_passes, -(-len(articles) // BATCH)
    counts = _padded(starting_counts(terms, topics, rng))
    totals = counts.sum(axis=0, dtype=np.float64)[:topics]
    # The true counts are scale * counts, so that fading them all costs one multiplication.
    scale = 1.0
    with _threads(threads, len(articles) // batches) as pool:
        scratch = np.zeros_like(counts)
        for step in range(passes * batches):
            if step % batches == 0:
                order = np.array_split(rng.permutation(articles), batches)
            if step % batches % 16 == 0:
                progress(f"Pass {step // batches + 1} of {passes}", step, passes * batches)
            batch, rate, eta = np.sort(order[step % batches]), step_size(step), ETA / scale
            found = _expect(pool, bags, batch, counts, eta, scale / (totals + terms * ETA), rounds)
            weight = rate * len(articles) / len(batch)
            scale *= 1 - rate
            _maximise(pool, bags, batch, counts, eta, weight / scale, found, scratch)
            totals = (1 - rate) * totals + weight * found.topic_counts.sum(axis=0, dtype=np.float64)[:topics]
            if scale < 1e-6:
                counts *= scale
                counts[counts < 1e-20] = 0  # Denormal numbers are slow.
                scale = 1.0
    return counts[:, :topics] * np.float32(scale) + np.float32(ETA)


def starting_counts(terms: int, topics: int, rng: np.random.Generator) -> np.ndarray:
    """Nearly even, so that the topics are told apart by the corpus more than by the draw."""
    return 0.92 + 0.16 * rng.random((terms, topics), dtype=np.float32)


def step_size(step: int) -> float:
    """How much of the counts a batch replaces. Never all of them, since `fit` divides by what is left."""
    return (1.1 + step) ** -0.5


class Placer:
    """Finds articles' topic distributions under fixed topics. It uses no randomness."""

    def __init__(self, word_topics: np.ndarray) -> None:
        self._counts = _padded(word_topics)
        self._inverse_totals = 1 / word_topics.sum(axis=0, dtype=np.float64)

    def infer(self, bags: Bags, threads: int | None = None) -> np.ndarray:
        topics, articles = len(self._inverse_totals), np.arange(bags.articles)
        with _threads(threads, bags.articles) as pool:
            found = _expect(pool, bags, articles, self._counts, 0.0, self._inverse_totals, PLACING_ROUNDS)
        theta = found.topic_counts[:, :topics] + np.float32(1 / topics)
        return theta / theta.sum(axis=1, keepdims=True)


def _expect(
    pool: _Threads, bags: Bags, articles: np.ndarray, counts: np.ndarray, eta: float, inverses: np.ndarray, rounds: int
) -> _Results:
    from evaluation.spaces.lda_kernels import expect  # Not at the top: listing topics should not load numba.

    ends = np.cumsum(bags.offsets[articles + 1] - bags.offsets[articles])
    topic_counts, weights = np.zeros((2, len(articles), counts.shape[1]), np.float32)
    starts, ratios = np.concatenate([[0], ends]), np.empty(ends[-1], np.float32)
    alpha, padded = np.float32(1 / len(inverses)), _padded(inverses[None])[0]

    def work(start: int, stop: int) -> None:
        results = (topic_counts[start:stop], weights[start:stop], starts[start:stop], ratios)
        expect(tuple(bags), articles[start:stop], counts, np.float32(eta), padded, alpha, rounds, results)

    pool.share(len(articles), work)
    return _Results(topic_counts, weights, starts, ratios)


def _maximise(
    pool: _Threads,
    bags: Bags,
    articles: np.ndarray,
    counts: np.ndarray,
    eta: float,
    gain: float,
    found: _Results,
    scratch: np.ndarray,
) -> None:
    from evaluation.spaces.lda_kernels import SHARDS, maximise

    def work(start: int, stop: int) -> None:
        maximise(tuple(bags), articles, counts, np.float32(eta), np.float32(gain), tuple(found), scratch, (start, stop))

    pool.share(SHARDS, work)


def _padded(rows: np.ndarray) -> np.ndarray:
    """A float32 copy, widened with zeros to a multiple of eight, so that the vectorised loops have no remainder."""
    return np.pad(rows.astype(np.float32, order="C"), ((0, 0), (0, -rows.shape[1] % 8)))
