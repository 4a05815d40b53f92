"""What all embeddings have in common."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from evaluation.errors import Refusal
from evaluation.progress import Progress, quietly


class TokenVectors(NamedTuple):
    """One text's contextual vectors, of shape (n_tokens, d), and which tokens are markers such as ``[CLS]``."""

    vectors: np.ndarray
    special: np.ndarray


class TextEncoder(Protocol):
    """What models need from an embedding."""

    @property
    def name(self) -> str: ...

    def embed(self, texts: Sequence[str], progress: Progress = quietly) -> np.ndarray:
        """One float32 row per text."""


class Encoder(TextEncoder, Protocol):
    """What metrics need from an embedding. Any object with these members will do."""

    def token_vectors(self, texts: Sequence[str]) -> list[TokenVectors]:
        """One vector per model token of each text."""


class EncoderUnavailable(Refusal):
    """The embedding could not be found, loaded or reached."""


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    """Scale each row to length 1, so that dot products are cosines. A row of zeros stays as it is."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.where(lengths > 0, lengths, 1)
