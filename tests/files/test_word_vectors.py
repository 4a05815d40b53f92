import gzip

import numpy as np
import pytest

from evaluation.errors import Refusal
from evaluation.word_vectors import read_word_vectors

WORDS = {"café": [0.5, -1.25, 2.0], "town hall": [1.0, 0.0, 0.125], "1990": [3.0, 2.0, 1.0]}
LINES = "".join(f"{word} {' '.join(map(str, vector))} \n" for word, vector in WORDS.items())


def binary(between):
    entries = (word.replace(" ", "_").encode() + b" " + np.float32(vector).tobytes() for word, vector in WORDS.items())
    return b"3 3\n" + between.join(entries)


SAME_VECTORS = {
    "fasttext.vec": "3 3\n" + LINES,
    "glove.txt": LINES,
    "windows.txt": "\ufeff" + LINES.replace("\n", "\r\n") + "\r\n",
    "word2vec.bin": binary(b"\n"),
    "word2vec.bin.gz": gzip.compress(binary(b"")),
    "text-named-as.bin": gzip.compress(f"3 3\n{LINES}".encode()),
}


@pytest.mark.parametrize("name", SAME_VECTORS)
def test_every_published_form_gives_the_same_vectors(saved, name):
    path = saved(name, SAME_VECTORS[name])
    vectors = read_word_vectors(path, 10)
    assert {word.replace("_", " "): vectors[word].tolist() for word in vectors.index_to_key} == WORDS
    assert read_word_vectors(path, 1)[["café"]].tolist() == [WORDS["café"]]


WRONG = {
    "Line 5 .* 3 numbers": "4 3\n" + LINES + "short 1.0 2.0\n",
    "Line 4 .* 3 numbers": LINES + "long 0.5 1.0 2.0 3.0\n",
    "Line 2 ": "a 1 2\nb 1 nan\n",
    "Line 1 ": "Some notes about vectors\n",
    "3 of its 2,000,000,000 words": "2000000000 3\n" + LINES,
    "2 of its 3 words": binary(b"\n")[:-2],
    "limit is 10,000": "3 2000000000\n" + LINES,
    "damaged or cut short": gzip.compress(LINES.encode())[:-12],
    "is a zip": b"PK\x03\x04",
    "no word vectors": "",
}


@pytest.mark.parametrize("cause", WRONG)
def test_wrong_word_vectors_are_refused_with_the_cause(saved, cause):
    with pytest.raises(Refusal, match=cause):
        read_word_vectors(saved("words.vec", WRONG[cause]), 10)
