"""Published word vectors: fastText's .bin and .vec, word2vec's text and binary forms, and GloVe. Gzip is read too."""

import gzip
import re
import zlib
from collections.abc import Iterator
from io import BufferedIOBase
from itertools import chain, islice
from pathlib import Path

import numpy as np
from gensim.models import KeyedVectors
from gensim.models.fasttext import load_facebook_vectors

from evaluation.errors import Refusal

MOST_DIMENSIONS = 10_000
_LONGEST_LINE = 30 * MOST_DIMENSIONS
_FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")
_HEADER = re.compile(rb"(\d{1,12})[ \t]+(\d{1,12})\s*")
_NUMBER = re.compile(rb"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")

Entries = Iterator[tuple[bytes, np.ndarray]]


def read_word_vectors(path: Path, most_words: int) -> KeyedVectors:
    """The first words of a file, which are its commonest. Only fastText's .bin is read whole, with its n-grams."""
    try:
        with path.open("rb") as stored:
            stream = gzip.GzipFile(fileobj=stored) if stored.peek(2)[:2] == b"\x1f\x8b" else stored
            magic = stream.peek(4)[:4]
            if magic == b"PK\x03\x04":
                raise Refusal(f"“{path.name}” is a zip. Unpack it, and give one of its files.")
            if magic == _FASTTEXT_MAGIC:
                return _fasttext_model(path)
            found: dict[str, np.ndarray] = {}
            for word, vector in islice(_entries(stream, path.name), most_words):
                found.setdefault(word.decode(errors="replace"), vector)  # word2vec cuts long words mid-character.
    except (OSError, EOFError, zlib.error) as error:
        raise Refusal(f"“{path.name}” is damaged or cut short. Download it again.") from error
    if not found:
        raise Refusal(f"“{path.name}” holds no word vectors. Give a fastText, word2vec or GloVe file.")
    matrix = np.stack(list(found.values()))
    vectors = KeyedVectors(matrix.shape[1])
    vectors.index_to_key, vectors.vectors = list(found), matrix
    vectors.key_to_index = {word: row for row, word in enumerate(found)}
    return vectors


def _fasttext_model(path: Path) -> KeyedVectors:
    try:
        return load_facebook_vectors(str(path.resolve()))
    except Exception as error:  # gensim checks this format with assertions, struct, numpy and its own errors.
        raise Refusal(
            f"“{path.name}” is a fastText model that is cut short, quantised or supervised. Give a whole .bin of word "
            "vectors, or its .vec."
        ) from error


def _entries(stream: BufferedIOBase, name: str) -> Entries:
    first = stream.readline(_LONGEST_LINE).removeprefix(b"\xef\xbb\xbf")
    lines = iter(lambda: stream.readline(_LONGEST_LINE), b"")
    if not (header := _HEADER.fullmatch(first)):  # GloVe has no header.
        size = sum(1 for field in first.split()[1:] if _NUMBER.fullmatch(field))
        yield from _text_entries(chain([first] if first else [], lines), size, name, first_line=1)
        return
    stated, size = int(header[1]), int(header[2])
    if not 0 < size <= MOST_DIMENSIONS:
        raise Refusal(f"“{name}” claims {size:,} numbers for each word, and the limit is {MOST_DIMENSIONS:,}.")
    start = stream.tell()
    after_word = stream.read(1000 + 4 * size).partition(b" ")[2][: 4 * size].partition(b"\n")[0]
    stream.seek(start)
    is_text = len(after_word) >= 2 * size - 1 and not re.search(rb"[^\t\r -~]", after_word)
    count = 0
    for entry in _text_entries(lines, size, name, first_line=2) if is_text else _binary_entries(stream, size, name):
        count += 1
        yield entry
    if count < stated:
        raise Refusal(f"“{name}” is cut short: it has {count:,} of its {stated:,} words. Download it again.")


def _text_entries(lines: Iterator[bytes], size: int, name: str, first_line: int) -> Entries:
    for number, line in enumerate(lines, first_line):
        if line.isspace():
            continue
        # Counted from the right, because a word may hold spaces, or be one.
        fields = line.rsplit(None, size)
        word = fields.pop(0) if len(fields) > size else b" " * line[:1].isspace()
        try:
            vector = np.array(fields, dtype=np.float32)
        except ValueError:
            vector = np.empty(0, np.float32)
        # A word that ends in a decimal is rather a line with too many numbers.
        if (
            not word
            or not 0 < size == len(vector)
            or not np.isfinite(vector).all()
            or re.search(rb" -?\d+\.\d+$", word)
        ):
            numbers = f"{size:,} numbers" if size else "its numbers"
            raise Refusal(f"Line {number:,} of “{name}” is not a word followed by {numbers}. Mend or remove it.")
        yield word, vector


def _binary_entries(stream: BufferedIOBase, size: int, name: str) -> Entries:
    number = 0
    while True:
        word = b"".join(islice(iter(lambda: stream.read(1).strip(b" "), b""), 1000)).lstrip(b"\n")
        content, number = stream.read(4 * size), number + 1
        if len(content) < 4 * size:
            return
        if not np.isfinite(vector := np.frombuffer(content, "<f4")).all():
            raise Refusal(f"Word {number:,} of “{name}” has a vector that is not made of numbers. Download it again.")
        yield word, vector
