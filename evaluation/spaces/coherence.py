"""How well a topic's leading words belong together."""

import numpy as np

from evaluation.spaces.bags import Bags

LEADING_WORDS = 10


def leading_words(weights: np.ndarray, count: int = LEADING_WORDS) -> np.ndarray:
    """The heaviest rows of each column of a (terms, topics) array, heaviest first: (topics, count)."""
    count = min(count, len(weights))
    best = [np.argpartition(-column, count - 1)[:count] for column in weights.T]
    return np.array([rows[np.lexsort((rows, -weights[rows, topic]))] for topic, rows in enumerate(best)])


def coherence(leaders: np.ndarray, bags: Bags, terms: int) -> np.ndarray:
    """Each topic's mean NPMI over pairs of its leading words, by the articles that hold both (Lau et al. 2014).

    It is 1 if they always come together, 0 if they are independent and -1 if they never meet.
    """
    wanted, slots = np.unique(leaders, return_inverse=True)
    columns = np.full(terms, -1)
    columns[wanted] = np.arange(len(wanted))
    together = np.zeros((*leaders.shape, leaders.shape[1]))
    for _, block in bags.blocks():
        block = block.renumber(columns)
        present = np.zeros((len(wanted), -(-block.articles // 64) * 64), bool)
        present[block.terms, np.repeat(np.arange(block.articles), np.diff(block.offsets))] = True
        bits = np.packbits(present, axis=1).view(np.uint64)[slots]
        for word in range(leaders.shape[1]):
            together[:, word] += np.bitwise_count(bits & bits[:, word, None]).sum(axis=2)
    first, second = np.triu_indices(leaders.shape[1], 1)
    chance = together / bags.articles
    both, apart = chance[:, first, second], chance[:, first, first] * chance[:, second, second]
    with np.errstate(divide="ignore", invalid="ignore"):
        npmi = np.select([both == 0, both == 1], [-1, 1], np.log(both / apart) / -np.log(both))
    return npmi.sum(axis=1) / max(1, len(first))
