"""The compiled loops of the fast LDA. `fastmath` lets the compiler vectorise the sums over topics."""

import numpy as np
from numba import njit

SHARDS = 64  # Terms are split into this many shards, which threads divide between them.


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def expect(
    bags: tuple[np.ndarray, ...],
    articles: np.ndarray,
    word_topics: np.ndarray,
    eta: np.float32,
    inverse_totals: np.ndarray,
    alpha: np.float32,
    rounds: int,
    results: tuple[np.ndarray, ...],
) -> None:
    """Share out each article's words among the topics, with φ = (word_topics + eta) * inverse_totals.

    A word's responsibilities are (word_topics + eta) * its article's `weights` * its own `ratio`, so only those two
    factors are written, with each article's `topic_counts`. `starts` says where each article's ratios go.
    """
    offsets, terms, counts = bags
    topic_counts, weights, starts, ratios = results
    width, longest = word_topics.shape[1], 0
    for article in articles:
        longest = max(longest, offsets[article + 1] - offsets[article])
    rows = np.empty((longest, width), np.float32)
    sums, weight, theta = np.empty(width, np.float32), np.empty(width, np.float32), np.empty(width, np.float32)
    for number, article in enumerate(articles):
        first, size = offsets[article], offsets[article + 1] - offsets[article]
        for word in range(size):
            row = word_topics[terms[first + word]]
            for topic in range(width):
                rows[word, topic] = row[topic] + eta
        theta[:] = 1
        for _ in range(rounds):
            for topic in range(width):
                weight[topic], sums[topic] = (theta[topic] + alpha) * inverse_totals[topic], 0
            for word in range(size):
                total = np.float32(0)
                for topic in range(width):
                    total += rows[word, topic] * weight[topic]
                ratio = ratios[starts[number] + word] = np.float32(counts[first + word]) / total
                for topic in range(width):
                    sums[topic] += rows[word, topic] * ratio
            for topic in range(width):
                theta[topic] = sums[topic] * weight[topic]
        for topic in range(width):
            topic_counts[number, topic], weights[number, topic] = theta[topic], weight[topic]


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def maximise(
    bags: tuple[np.ndarray, ...],
    articles: np.ndarray,
    word_topics: np.ndarray,
    eta: np.float32,
    gain: np.float32,
    results: tuple[np.ndarray, ...],
    scratch: np.ndarray,
    shards: tuple[int, int],
) -> None:
    """Add `gain` times the responsibilities from `expect` to `word_topics`, for the terms in a range of shards.

    Each term is summed by one thread, in the order of `articles`, so the number of threads changes nothing.
    `scratch` holds zeros in the shape of `word_topics`, and is left as zeros.
    """
    offsets, terms, _ = bags
    _, weights, starts, ratios = results
    width, met = word_topics.shape[1], np.zeros(len(word_topics), np.bool_)
    for number, article in enumerate(articles):
        for word in range(offsets[article + 1] - offsets[article]):
            term = terms[offsets[article] + word]
            if shards[0] <= term // 4 % SHARDS < shards[1]:
                met[term], ratio = True, ratios[starts[number] + word]
                for topic in range(width):
                    scratch[term, topic] += weights[number, topic] * ratio
    for term in range(len(met)):
        if met[term]:
            for topic in range(width):
                word_topics[term, topic] += (word_topics[term, topic] + eta) * gain * scratch[term, topic]
                scratch[term, topic] = 0
