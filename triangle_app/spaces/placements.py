"""The vectors that are rows of the database: those of revisions that came after a model was made."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from django.db.models import F, QuerySet

from evaluation.distances import Vectors, is_sparse, stack
from evaluation.errors import Refusal
from triangle_app.database import among, insert_rows
from triangle_app.spaces.models import Placement, Space
from triangle_app.spaces.stored import trained_matrix

_COLUMN = np.dtype("<i4")


class PackedVector(NamedTuple):
    """The columns of a `Placement` that hold its vector."""

    revision: int
    empty: bool
    trained_row: int | None
    vector: bytes


class Inferred(NamedTuple):
    revision_ids: np.ndarray
    vectors: Vectors
    empty: np.ndarray


def trained_rows(space: Space, revision_ids: np.ndarray) -> np.ndarray:
    """Each revision's row in the trained matrix, or -1 if it has none or was since given another vector."""
    matrix = trained_matrix(space)
    rows = matrix.rows_of(revision_ids)
    if space.is_imported:
        replaced = space.placements.filter(revision__lte=matrix.revision_ids[-1]).values_list("revision", flat=True)
        rows[np.isin(revision_ids, list(replaced))] = -1
    return rows


def stored_rows(space: Space, revision_ids: Iterable[int]) -> dict[int, PackedVector]:
    rows = among(space.placements.values_list(*PackedVector._fields), "revision", revision_ids)
    return {pk: PackedVector(pk, empty, trained_row, bytes(vector)) for pk, empty, trained_row, vector in rows}


def stored_empty(space: Space, revision_ids: Iterable[int]) -> dict[int, bool]:
    """The revisions that have a placement, each with whether it is empty."""
    return dict(among(space.placements.values_list("revision", "empty"), "revision", revision_ids))


def read_placements(space: Space, placements: QuerySet[Placement]) -> Inferred:
    return unpack(space, placements.values_list(*PackedVector._fields).iterator())


def save_rows(space: Space, rows: Sequence[PackedVector], *, replace: bool = False) -> int:
    """Store a new edition, in the caller's transaction. Say how many of the rows were new or replaced another."""
    # The update locks the model's row, so editions commit in order and no revision is placed twice.
    model = Space.objects.filter(pk=space.pk, ready=True)
    if not model.update(edition=F("edition") + 1):
        raise Refusal(f"The model “{space.name}” has been deleted. Choose another.")
    edition, revision_ids = model.values_list("edition", flat=True).get(), [row.revision for row in rows]
    if replace:
        space.placements.filter(revision__in=revision_ids).delete()
    placed = stored_empty(space, revision_ids)
    new = [(space.pk, edition, *row) for row in rows if row.revision not in placed]
    insert_rows(Placement, ("space", "edition", *PackedVector._fields), new)
    return len(new)


def pack(revision_ids: Sequence[int], vectors: Vectors, empty: np.ndarray) -> list[PackedVector]:
    if is_sparse(vectors):
        entries = np.empty(len(vectors.data), _entry(vectors))
        entries["column"], entries["value"] = vectors.indices, vectors.data
        parts = np.split(entries, vectors.indptr[1:-1])
    else:
        parts = vectors.astype(_entry(vectors))
    return [
        PackedVector(pk, bool(blank), None, part.tobytes())
        for pk, blank, part in zip(revision_ids, empty, parts, strict=True)
    ]


def unpack(space: Space, rows: Iterable[tuple[int, bool, int | None, bytes]]) -> Inferred:
    trained = trained_matrix(space).points.vectors
    ids, empty, is_own, shared, joined, ends = [], [], [], [], bytearray(), [0]
    for revision_id, is_empty, trained_row, vector in rows:
        ids.append(revision_id)
        empty.append(is_empty)
        is_own.append(trained_row is None)
        if trained_row is None:
            joined += vector
            ends.append(len(joined))
        else:
            shared.append(trained_row)
    entries, shape = np.frombuffer(joined, _entry(trained)), (len(ends) - 1, trained.shape[1])
    if is_sparse(trained):
        starts = (np.array(ends) // entries.itemsize).astype(_COLUMN)
        vectors = type(trained)((entries["value"].copy(), entries["column"].copy(), starts), shape=shape)
    else:
        vectors = entries.reshape(shape)
    if shared:
        vectors = interleave(trained[shared], vectors, np.array(is_own))
    return Inferred(np.array(ids, dtype=np.int64), vectors, np.array(empty, dtype=bool))


def interleave(first: Vectors, second: Vectors, from_second: np.ndarray) -> Vectors:
    """The rows of both, dense or sparse, taking the next of `second` wherever the mask is true."""
    return stack([first, second])[np.argsort(np.argsort(from_second, kind="stable"))]


def _entry(vectors: Vectors) -> np.dtype:
    """A dense row is stored as its numbers, and a sparse one as pairs of column and number."""
    number = vectors.dtype.newbyteorder("<")
    return np.dtype([("column", _COLUMN), ("value", number)]) if is_sparse(vectors) else number
