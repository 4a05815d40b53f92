"""What studies and recommendations ask of a model, whatever its kind."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from evaluation.distances import Blend, Geometry, Points, Vectors, is_sparse
from evaluation.progress import Progress, quietly
from triangle_app.database import batches
from triangle_app.spaces.inference import Inferred, newer_rows, place_new, place_revisions, place_texts, read_placements
from triangle_app.spaces.models import BlendPart, Space
from triangle_app.spaces.selectors import main_model, parts_of
from triangle_app.spaces.stored import Matrix, trained_matrix, trained_model
from triangle_app.spaces.texts import IDS_PER_QUERY, article_text

if TYPE_CHECKING:
    from evaluation.spaces.inspection import Explanation

__all__ = [
    "Inferred",
    "Matrix",
    "article_text",
    "explain",
    "geometry",
    "newer_rows",
    "part_points",
    "parts_of",
    "place_new",
    "place_texts",
    "stack",
    "strongest_topics",
    "text_geometry",
    "trained_matrix",
    "usable",
    "vectors_of",
]


def usable(space: Space, revision_ids: ArrayLike, progress: Progress = quietly) -> np.ndarray:
    """False where preprocessing left a revision empty, or an imported model has no vector for it."""
    ids = np.asarray(revision_ids, dtype=np.int64)
    fine = np.ones(len(ids), dtype=bool)
    for part in parts_of(space):
        matrix = trained_matrix(part.space)
        rows = matrix.rows_of(ids)
        empty = matrix.empty[rows]
        if (later := rows < 0).any():
            place_revisions(part.space, np.unique(ids[later]).tolist(), progress)
            blanks = part.space.placements.filter(empty=True).values_list("revision_id", flat=True)
            empty[later] = np.isin(ids[later], list(blanks))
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
    """A row for each revision, placing and storing any that has none yet. Not for blends. Do not write to it."""
    ids, matrix = np.asarray(revision_ids, dtype=np.int64), trained_matrix(space)
    trained = matrix.points.vectors
    if np.array_equal(ids, matrix.revision_ids):
        return trained
    rows = matrix.rows_of(ids)
    if not (later := rows < 0).any():
        return trained[rows]
    distinct, positions = np.unique(ids[later], return_inverse=True)
    place_revisions(space, distinct.tolist(), progress)
    placed = [
        read_placements(space, space.placements.filter(revision__in=batch).order_by("revision_id")).vectors
        for batch in batches(distinct.tolist(), IDS_PER_QUERY)
    ]
    known = rows[~later]
    order = np.empty(len(ids), dtype=np.intp)
    order[~later], order[later] = np.arange(len(known)), len(known) + positions
    return stack([trained[known], *placed])[order]


def stack(blocks: Sequence[Vectors]) -> Vectors:
    """One model's blocks of rows, dense or sparse, as one."""
    if not is_sparse(blocks[0]):
        return np.concatenate(blocks)
    from scipy import sparse

    return sparse.vstack(blocks, format="csr")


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
