"""Train any kind of model, or open a saved one."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any

import numpy as np

from evaluation.encoders import DEFAULT_ENCODER
from evaluation.errors import Refusal
from evaluation.progress import Progress, quietly
from evaluation.spaces.kinds import KINDS
from evaluation.spaces.settings import NO_PROMPT, Settings
from evaluation.spaces.texts import Texts
from evaluation.spaces.trained_model import FORMAT, Trained, TrainedModel

__all__ = ["Texts", "Trained", "TrainedModel", "load_space", "saved_settings", "train"]


def train(texts: Texts | Sequence[str], settings: Settings, progress: Progress = quietly) -> Trained:
    """Train a model and place its corpus. The same texts and settings give the same vectors."""
    texts = texts if isinstance(texts, Texts) else Texts.of(texts)
    if texts.count < 2:
        raise Refusal("A model needs at least two articles. Add some to the corpus first.")
    trained = _class_of(settings).train(texts, settings, progress)
    if not np.isfinite([trained.vectors.min(), trained.vectors.max()]).all():
        raise Refusal("Training gave vectors that are not finite numbers. Try another seed, source or kind of model.")
    if np.count_nonzero(~trained.empty) < 2:
        raise Refusal("The model could place fewer than two of the articles. Check that it suits their language.")
    return trained


def load_space(description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> TrainedModel:
    """The model whose `to_arrays` gave these."""
    if description["format"] > FORMAT:
        raise Refusal("This model was saved by a newer release of Triangle. Upgrade, or train it again.")
    settings = saved_settings(description)
    return _class_of(settings)(settings, dict(arrays), dict(description["versions"]))


def saved_settings(description: Mapping[str, Any]) -> Settings:
    fields = description["settings"]
    if description["format"] == 1:  # Embeddings read whole articles then, and the default one in longer windows.
        window = 512 if fields["source"] == DEFAULT_ENCODER else None
        fields = fields | {"read": "whole", "precision": "float32", "prompt": NO_PROMPT, "window": window}
    return Settings.from_json(Settings.applicable(fields))


def _class_of(settings: Settings) -> type[TrainedModel]:
    module, name = KINDS[settings.kind].implementation.split(".")
    return getattr(import_module(f"evaluation.spaces.{module}"), name)
