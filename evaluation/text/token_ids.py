"""Many texts as arrays of token ids."""

from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

import numpy as np

from evaluation.text.tokens import Vocabulary, take_characters, tokenize

# Below this many characters, loading the compiled scanner costs more than it saves.
_WORTH_COMPILING = 200_000


class Encoded(NamedTuple):
    """Texts as token ids: text ``i`` is ``ids[offsets[i]:offsets[i + 1]]``."""

    ids: np.ndarray
    offsets: np.ndarray
    vocabulary: Vocabulary


def encode(
    texts: Iterable[str], language: str = "en", vocabulary: Vocabulary | None = None, *, threads: int | None = None
) -> Encoded:
    """Tokenise many texts exactly as `tokenize` does, at compiled speed.

    `texts` is read once, a few megabytes at a time. A `vocabulary` that is passed in grows in place. The ids depend
    neither on the number of threads nor on how the texts are divided between calls.

    Examples
    --------
    >>> ids, offsets, vocabulary = encode(["Rain, rain", "", "more rain"])
    >>> ids.tolist(), offsets.tolist(), vocabulary.words
    ([0, 0, 1, 0], [0, 2, 2, 4], ['rain', 'more'])
    """
    vocabulary = Vocabulary() if vocabulary is None else vocabulary
    stream = iter(texts)
    first = take_characters(stream, _WORTH_COMPILING)
    if sum(map(len, first)) < _WORTH_COMPILING:
        tokens = [tokenize(text, language) for text in first]
        parts = [(vocabulary.add(list(chain.from_iterable(tokens))), np.array(list(map(len, tokens)), np.int64))]
    else:
        from evaluation.text.scanner import scan

        parts = list(scan(chain(first, stream), language, vocabulary, threads))
    ids, lengths = zip(*parts, strict=True)
    return Encoded(np.concatenate(ids), np.concatenate([[0], *lengths]).cumsum(dtype=np.int64), vocabulary)
