"""The search index's own format: sorted words, each with the revisions that hold it and how often.

It is the same on SQLite and Postgres, and uses the tokeniser that the models use, so it works for any script.
Postgres's own full-text index takes several times as long to build as the rest of an import.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from evaluation.text.tokens import encode

Entry = tuple[int, str, str]  # A revision's key, title and text.

BLOCK_POSTINGS = 16_384
TITLE_WEIGHT = 3
LAST_CHARACTER = "\U0010ffff"
_HEADER = np.dtype([("first_key", "<i8"), ("words", "<u4"), ("postings", "<u4"), ("key_bytes", "u1")])


class Block(NamedTuple):
    low: int
    high: int
    content: bytes


def sort_key(word: str) -> int:
    """A number that orders words as their first seven bytes do."""
    return int.from_bytes(word.encode()[:7].ljust(7, b"\0"))


def searched_text(title: str, text: str) -> str:
    return f"{title}\n" * TITLE_WEIGHT + text


def build_blocks(entries: Sequence[Entry]) -> list[Block]:
    ids, offsets, vocabulary = encode((searched_text(title, text) for _, title, text in entries), threads=1)
    if not len(ids):
        return []
    order = sorted(range(len(vocabulary)), key=vocabulary.words.__getitem__)
    words = [vocabulary.words[number] for number in order]
    # One number per token, the word in its high bits and the article in its low ones, so that one sort groups both.
    shift = len(entries).bit_length()
    kind = np.uint32 if len(words) << shift < 2**32 else np.uint64
    ranks = np.empty(len(words), kind)
    ranks[order] = np.arange(len(words), dtype=kind) << shift
    pairs = ranks[ids] | np.repeat(np.arange(len(entries), dtype=kind), np.diff(offsets))
    pairs.sort()
    firsts = np.flatnonzero(np.concatenate([[True], pairs[1:] != pairs[:-1]]))
    counts = np.minimum(np.diff(firsts, append=len(pairs)), 255).astype(np.uint8)
    pairs = pairs[firsts]
    starts = np.append(np.searchsorted(pairs, np.arange(len(words), dtype=kind) << shift), len(pairs))

    keys = np.array([key for key, _, _ in entries])
    first_key = keys.min()
    relative = (keys - first_key).astype(np.min_scalar_type(keys.max() - first_key).newbyteorder("<"))
    revisions = relative[pairs & ((1 << shift) - 1)]
    cuts = np.unique(np.append(np.searchsorted(starts, np.arange(0, len(pairs), BLOCK_POSTINGS)), len(words)))
    blocks = []
    for first, end in pairwise(cuts):
        span = slice(starts[first], starts[end])
        header = np.array((first_key, end - first, span.stop - span.start, revisions.itemsize), _HEADER)
        arrays = (header, (starts[first : end + 1] - span.start).astype("<u4"), revisions[span], counts[span])
        content = b"".join(array.tobytes() for array in arrays) + " ".join(words[first:end]).encode()
        blocks.append(Block(sort_key(words[first]), sort_key(words[end - 1]), content))
    return blocks


def occurrences(content: bytes, first_word: str, last_word: str) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The revision keys and counts that a block holds for the words in a range, both ends included."""
    first_key, word_count, postings, key_bytes = np.frombuffer(content, _HEADER, 1)[0].item()
    at = _HEADER.itemsize
    arrays = []
    for kind, length in (("<u4", word_count + 1), (f"<u{key_bytes}", postings), ("u1", postings)):
        arrays.append(np.frombuffer(content, kind, length, at))
        at += arrays[-1].nbytes
    starts, revisions, counts = arrays
    words = bytes(content[at:]).decode().split(" ")
    span = slice(starts[bisect_left(words, first_word)], starts[bisect_left(words, last_word + "\0")])
    if span.stop > span.start:
        yield revisions[span].astype(np.int64) + first_key, counts[span]
