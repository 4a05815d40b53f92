"""Remembering what a tuned model learned from, so that the same answers cannot crown it under another name."""

from collections.abc import Iterable

import numpy as np

from triangle_app.results.models import Lesson
from triangle_app.spaces.models import Space

# A fresh draw from the same corpus repeats a few pairs by chance; a copy or a re-import repeats nearly all.
MOST_FAMILIAR = 0.5


def pair_keys(digests: np.ndarray) -> np.ndarray:
    """A number for each distinct pair of an anchor and a candidate, from their texts' digests (n, 3)."""
    return np.unique(digests[:, :1] ^ digests[:, 1:])


def record_lesson(space: Space, pairs: np.ndarray, parents: Iterable[Space]) -> None:
    inherited = [_pairs(lesson) for lesson in Lesson.objects.filter(space__in=parents)]
    Lesson.objects.create(space=space, pairs=np.unique(np.concatenate([pairs, *inherited])).astype("<i8").tobytes())


def has_learned(space: Space, pairs: np.ndarray) -> bool:
    lesson = Lesson.objects.filter(space=space).first()
    return lesson is not None and bool(np.isin(pairs, _pairs(lesson)).mean() > MOST_FAMILIAR)


def _pairs(lesson: Lesson) -> np.ndarray:
    return np.frombuffer(lesson.pairs, dtype="<i8")
