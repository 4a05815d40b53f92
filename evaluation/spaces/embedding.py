"""Articles placed by a pretrained sentence embedding, run here or by a service."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import ClassVar, Self

import numpy as np

from evaluation import encoders
from evaluation.distances import Vectors
from evaluation.encoders.base import TextEncoder
from evaluation.encoders.cache import CachedEncoder
from evaluation.errors import Refusal
from evaluation.progress import Progress, as_step, quietly
from evaluation.spaces import languages
from evaluation.spaces.settings import NO_PROMPT, Settings
from evaluation.spaces.texts import Texts
from evaluation.spaces.trained_model import Trained, TrainedModel, zero_rows

LEAD = 500  # Characters. News says there what it is about, and reading on agrees less with people.
_PROBE = "The council voted on Tuesday to rebuild the old bridge."
_ARTICLES_PER_STEP = 64
_ENGLISH_FAMILY = "all-MiniLM"
_MOST_FOREIGN = 0.05  # The share of articles in other languages up to which the English embedding is chosen.


def opening(text: str, length: int) -> str:
    """The start of a text, without a last word that would be cut in two."""
    return text if len(text) <= length else text[: max(text.rfind(" ", length - 30, length + 1), 0) or length]


class Embedding(TrainedModel):
    """The network stays at its source. The model keeps one sentence's vector, to notice if that is ever replaced."""

    libraries: ClassVar[tuple[str, ...]] = ("onnxruntime", "tokenizers", "sentence-transformers")
    _encoder: TextEncoder | None = None

    @classmethod
    def train(cls, texts: Texts, settings: Settings, progress: Progress) -> Trained:
        space = cls._load(texts, settings, progress)
        vectors = space._embed_corpus(texts, progress)
        return Trained(space, vectors, zero_rows(vectors))

    def place(self, texts: Sequence[str], progress: Progress = quietly) -> tuple[Vectors, np.ndarray]:
        vectors = self._embed_articles(texts, self._checked_encoder(progress), progress)
        return vectors, zero_rows(vectors)

    def sentence_vectors(self, sentences: Sequence[str]) -> np.ndarray | None:
        # A service is not paid, or waited for, to explain a link.
        return None if self.settings.endpoint else self._embed(sentences, self._checked_encoder(quietly), quietly)

    @classmethod
    def _load(cls, texts: Texts, settings: Settings, progress: Progress) -> Self:
        """A model whose settings leave nothing to be chosen."""
        progress("Loading the embedding", 0, 0)
        was_named = bool(settings.source)
        if not settings.endpoint:
            # Eight bits were measured for the two default embeddings. Any other is run exactly, unless asked.
            precision = settings.precision or ("float32" if was_named else "int8")
            source = settings.source or (
                encoders.DEFAULT_ENCODER if _is_english(texts, settings) else encoders.MULTILINGUAL_ENCODER
            )
            settings = replace(settings, source=source, precision=precision)
            usual = encoders.load_encoder(settings.source, int8=precision == "int8").usual_prompt
            settings = replace(settings, prompt=settings.prompt or usual or NO_PROMPT)
        encoder = _encoder_for(settings)
        space = cls.new(settings, None, probe=encoder.embed([_PROBE], as_step("Loading the embedding", progress))[0])
        space._encoder = encoder
        if was_named and _ENGLISH_FAMILY in settings.source and not _is_english(texts, settings):
            space.warning = f"{settings.source} knows only English, and many of these articles are in other languages."
        return space

    def _embed_corpus(self, texts: Texts, progress: Progress) -> np.ndarray:
        encoder, settings = self._checked_encoder(progress), self.settings
        if texts.embedding_cache:
            reading = (
                settings.endpoint,
                settings.source,
                settings.precision,
                settings.prompt,
                settings.read,
                settings.window,
            )
            path = texts.embedding_cache / f"{hashlib.sha256(repr(reading).encode()).hexdigest()[:20]}.sqlite3"
            encoder = CachedEncoder(encoder, path)
            if not self._matches(encoder, progress):
                path.unlink()
        vectors, done = np.zeros((texts.count, len(self.arrays["probe"])), np.float32), 0
        for batch in texts.batches("Reading articles", quietly):
            for start in range(0, len(batch), _ARTICLES_PER_STEP):
                some = batch[start : start + _ARTICLES_PER_STEP][: texts.count - done]
                report = as_step("Embedding articles", progress, done, texts.count)
                report("", 0, 1)
                vectors[done : done + len(some)] = self._embed_articles(some, encoder, report)
                done += len(some)
        return vectors

    def _embed_articles(self, texts: Sequence[str], encoder: TextEncoder, progress: Progress) -> np.ndarray:
        return self._embed([self._passage(text) for text in texts], encoder, progress)

    def _passage(self, text: str) -> str:
        return text if self.settings.read == "whole" else opening(text, LEAD)

    def _embed(self, texts: Sequence[str], encoder: TextEncoder, progress: Progress) -> np.ndarray:
        vectors = np.zeros((len(texts), len(self.arrays["probe"])), np.float32)
        if any(worded := [any(map(str.isalnum, text)) for text in texts]):
            found = encoder.embed(list(compress(texts, worded)), progress)
            if found.shape[1] != vectors.shape[1]:
                raise self._changed()
            vectors[worded] = found
        return vectors

    def _checked_encoder(self, progress: Progress) -> TextEncoder:
        if self._encoder is None:
            encoder = _encoder_for(self.settings)
            if not self._matches(encoder, progress):
                raise self._changed()
            self._encoder = encoder
        return self._encoder

    def _matches(self, encoder: TextEncoder, progress: Progress) -> bool:
        probe, saved = encoder.embed([_PROBE], progress)[0], self.arrays["probe"]
        # Eight-bit arithmetic differs between processors, and a service's between calls.
        tolerance = 0.02 if self.settings.precision == "float32" else 0.2
        return probe.shape == saved.shape and np.linalg.norm(probe - saved) <= tolerance * np.linalg.norm(saved)

    def _changed(self) -> Refusal:
        return Refusal(
            f"The embedding “{self.settings.source}” has changed since this model was made, so new articles "
            "could not be compared with the old. Put the original back, or train a new model."
        )


def _is_english(texts: Texts, settings: Settings) -> bool:
    if settings.preprocessing.language not in ("auto", "none"):
        return settings.preprocessing.language == "en"
    return sum(not languages.may_be_english(text) for text in texts.read()) <= _MOST_FOREIGN * texts.count


def _encoder_for(settings: Settings) -> TextEncoder:
    prompt = "" if settings.prompt == NO_PROMPT else settings.prompt
    if settings.endpoint:
        from evaluation.encoders.hosted import HostedEncoder

        return HostedEncoder(
            name=settings.source, endpoint=settings.endpoint, key_variable=settings.key_variable, prompt=prompt
        )
    encoder = encoders.load_encoder(settings.source, int8=settings.precision == "int8")
    window = settings.window or encoder.window
    return replace(encoder, prompt=prompt, window=window, truncate=settings.read == "lead", separately=True)
