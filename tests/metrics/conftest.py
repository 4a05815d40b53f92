import numpy as np
import pytest

from evaluation.encoders import TokenVectors

VECTORS = {
    "neural network": (1, 0, 0),
    "Neural Networks": (1, 0, 0),
    "graph": (0, 1, 0),
    "search": (0, 0, 1),
    "searching": (0, 0, 1),
    "deep learning": (4, 3, 0),
    "graph theory": (0, 4, 3),
    "cooking": (-1, 0, 0),
}


class FixedEncoder:
    name = "fixed"

    def __init__(self):
        self.embedded = []

    def embed(self, texts, progress=None):
        self.embedded += texts
        return np.array([VECTORS.get(text, (0, 0, 0)) for text in texts], np.float32)

    def token_vectors(self, texts):
        vectors = [FixedEncoder().embed(text.split(", ")) for text in texts]
        return [TokenVectors(each, np.zeros(len(each), bool)) for each in vectors]


@pytest.fixture
def fixed_encoder():
    return FixedEncoder()
