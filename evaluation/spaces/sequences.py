"""A corpus as lists of terms in their order, for the models that learn from neighbouring words."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from evaluation.progress import Progress
from evaluation.spaces.lexicon import Lexicon
from evaluation.spaces.texts import Texts

_LONGEST_PIECE = 10_000  # gensim silently ignores words past this many.
_WORDS_WORTH_READING = 20_000_000


def term_sequences(lexicon: Lexicon, texts: Sequence[str]) -> list[np.ndarray]:
    """The columns of each text's known terms, in order."""
    columns, offsets = lexicon.sequences(texts)
    return [(own := columns[start:stop])[own >= 0] for start, stop in pairwise(offsets)]


def pieces(sequence: np.ndarray) -> Iterator[list[int]]:
    """A sequence as gensim takes it: lists, none too long."""
    for start in range(0, len(sequence), _LONGEST_PIECE):
        yield sequence[start : start + _LONGEST_PIECE].tolist()


class Sequences:
    """A corpus held as numbers and read pass by pass, in a new seeded order each time."""

    def __init__(self, texts: Texts, lexicon: Lexicon, progress: Progress) -> None:
        batches = texts.batches("Reading articles", progress)
        self.articles = [sequence for batch in batches for sequence in term_sequences(lexicon, batch)]
        self.uses = np.zeros(len(lexicon), np.int64)
        for sequence in self.articles:
            np.add.at(self.uses, sequence, 1)

    def default_passes(self, most: int) -> int:
        """Small corpora need many passes before their vectors mean anything; large ones need few."""
        return int(np.clip(_WORDS_WORTH_READING // self.uses.sum(), 5, most))

    def rounds(self, passes: int, seed: int, progress: Progress) -> Iterator[tuple[list[int], float, float]]:
        """Groups of rows to train on, each with the share of the training that is left before and after it.

        gensim reads its input on a thread of its own, where a cancellation raised by `progress` would be lost.
        """
        rng, count = np.random.default_rng(seed), len(self.articles)
        done, total = 0, passes * count
        for number in range(passes):
            for rows in np.array_split(rng.permutation(count), -(-count // 1000)):
                progress(f"Pass {number + 1} of {passes}", done, total)
                yield rows.tolist(), 1 - done / total, 1 - (done + len(rows)) / total
                done += len(rows)
