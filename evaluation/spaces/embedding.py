"""Articles placed by a pretrained sentence embedding."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from evaluation import encoders
from evaluation.errors import Refusal
from evaluation.progress import Progress
from evaluation.spaces.settings import Settings
from evaluation.spaces.texts import Texts
from evaluation.spaces.trained_model import Trained, TrainedModel, zero_rows

_PROBE = "The council voted on Tuesday to rebuild the old bridge."


class Embedding(TrainedModel):
    """The network stays at its source. The model keeps one sentence's vector, to notice if that is ever replaced."""

    libraries = ("onnxruntime", "tokenizers", "sentence-transformers")

    @classmethod
    def train(cls, texts: Texts, settings: Settings, progress: Progress) -> Trained:
        settings = replace(settings, source=settings.source or encoders.DEFAULT_ENCODER)
        progress("Loading the embedding", 0, 0)
        space = cls.new(settings, None, probe=encoders.load_encoder(settings.source).embed([_PROBE])[0])
        batches = texts.batches("Embedding articles", progress, characters=50_000)
        vectors, empty = space._embed((text for batch in batches for text in batch), texts.count)
        return Trained(space, vectors, empty)

    def place(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        return self._embed(texts, len(texts))

    def _embed(self, texts: Iterable[str], count: int) -> tuple[np.ndarray, np.ndarray]:
        vectors = np.zeros((count, len(self.arrays["probe"])), np.float32)
        for row, text in enumerate(texts):
            # One at a time: padding an article to the length of others would change how its vector is rounded.
            if row < count and any(map(str.isalnum, text)):
                vectors[row] = self._encoder.embed([text])[0]
        return vectors, zero_rows(vectors)

    @cached_property
    def _encoder(self) -> encoders.Encoder:
        encoder, saved = encoders.load_encoder(self.settings.source), self.arrays["probe"]
        probe = encoder.embed([_PROBE])[0]
        if probe.shape != saved.shape or np.linalg.norm(probe - saved) > 0.02 * np.linalg.norm(saved):
            raise Refusal(
                f"The embedding “{self.settings.source}” has changed since this model was made, so new articles "
                "could not be compared with the old. Put the original back, or train a new model."
            )
        return encoder
