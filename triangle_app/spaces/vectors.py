"""What studies and recommendations ask of a model, whatever its kind."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from evaluation.distances import Blend, Geometry, Points, Vectors
from evaluation.progress import Progress, quietly
from triangle_app.spaces.inference import (
    interleave,
    later_empty,
    later_vectors,
    place_revisions,
    place_texts,
    trained_rows,
)
from triangle_app.spaces.models import BlendPart, Space
from triangle_app.spaces.selectors import main_model, parts_of
from triangle_app.spaces.stored import trained_matrix, trained_model

if TYPE_CHECKING:
    from evaluation.spaces.inspection import Explanation


def place_missing(space: Space, revision_ids: ArrayLike, progress: Progress = quietly) -> None:
    """Store a vector for each revision that lacks one. The functions below only read, and would infer it each time."""
    for part in parts_of(space):
        place_revisions(part.space, np.unique(np.asarray(revision_ids, dtype=np.int64)).tolist(), progress)


def usable(space: Space, revision_ids: ArrayLike, progress: Progress = quietly) -> np.ndarray:
    """False where preprocessing left a revision empty, or an imported model has no vector for it."""
    ids = np.asarray(revision_ids, dtype=np.int64)
    fine = np.ones(len(ids), dtype=bool)
    for part in parts_of(space):
        rows = trained_rows(part.space, ids)
        empty = trained_matrix(part.space).empty[rows]
        empty[rows < 0] = later_empty(part.space, ids[rows < 0].tolist(), progress)
        fine &= ~empty
    return fine


def geometry(space: Space, revision_ids: ArrayLike, progress: Progress = quietly) -> Geometry:
    """Distances between these revisions, in this order. They mean nothing for a revision that is not `usable`."""
    parts = [
        (part.weight, part_points(part, vectors_of(part.space, revision_ids, progress))) for part in parts_of(space)
    ]
    return Blend(parts) if space.is_blend else parts[0][1]


def text_geometry(space: Space, texts: Sequence[str]) -> tuple[Geometry, np.ndarray]:
    """Distances between texts from anywhere, and which of them are usable. Nothing is stored."""
    parts, fine = [], np.ones(len(texts), dtype=bool)
    for part in parts_of(space):
        vectors, empty = place_texts(part.space, texts)
        parts.append((part.weight, part_points(part, vectors)))
        fine &= ~empty
    return Blend(parts) if space.is_blend else parts[0][1], fine


def part_points(part: BlendPart, vectors: Vectors | None = None) -> Points:
    """Vectors of a part's model, by default its trained matrix, under the part's distance before its weight."""
    trained = trained_matrix(part.space).points
    vectors = trained.vectors if vectors is None else vectors
    if vectors is trained.vectors and part.topic_weights is None:
        return trained
    return Points(vectors, trained.distance, trained.epsilon, part.topic_weights)


def vectors_of(space: Space, revision_ids: ArrayLike, progress: Progress = quietly) -> Vectors:
    """A row for each revision. Not for blends. Do not write to it."""
    ids, trained = np.asarray(revision_ids, dtype=np.int64), trained_matrix(space).points.vectors
    rows = trained_rows(space, ids)
    if np.array_equal(rows, np.arange(trained.shape[0])):
        return trained
    if not (later := rows < 0).any():
        return trained[rows]
    return interleave(trained[rows[~later]], later_vectors(space, ids[later].tolist(), progress).vectors, later)


def query_for(space: Space, revision_id: int) -> list[Vectors] | None:
    """One revision's vector under each part, inferred at most once. None if it is not `usable`."""
    query = []
    for part in parts_of(space):
        matrix, rows = trained_matrix(part.space), trained_rows(part.space, np.array([revision_id]))
        if rows[0] >= 0:
            vector, empty = matrix.points.vectors[rows], matrix.empty[rows]
        else:
            _, vector, empty = later_vectors(part.space, [revision_id])
        if empty[0]:
            return None
        query.append(vector)
    return query


def strongest_topics(space: Space, revision_ids: ArrayLike) -> np.ndarray | None:
    """Each revision's largest topic in the first run, or None if the model has no topics."""
    main = main_model(space)
    if not main.is_topic_model:
        return None
    return vectors_of(main, revision_ids)[:, : main.record["settings"]["topics"]].argmax(axis=1)


def explain(space: Space, text_a: str, text_b: str) -> "Explanation":
    """Why two texts are close."""
    from evaluation.spaces import inspection

    return inspection.explain(trained_model(main_model(space)), text_a, text_b)
