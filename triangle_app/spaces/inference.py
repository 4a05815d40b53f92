"""Vectors for the articles that came, or changed, after a model was made. They are rows of the database."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from django.db.models import F, QuerySet

from evaluation.distances import Vectors, is_sparse, stack
from evaluation.errors import Refusal
from evaluation.progress import Progress, as_step, quietly
from triangle_app.corpora.models import Corpus, Revision
from triangle_app.corpora.selectors import current_revisions, revisions_to_look_up
from triangle_app.database import KEYS_PER_QUERY, among, batches, bulk_transaction, insert_rows
from triangle_app.spaces.models import Placement, Space
from triangle_app.spaces.selectors import parts_of
from triangle_app.spaces.stored import trained_matrix, trained_model
from triangle_app.spaces.texts import read_texts

_COLUMN = np.dtype("<i4")
_SLOW_BATCH = 50  # A larger one would hold up both progress and cancelling.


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
    new = [row for row in rows if row.revision not in placed]
    insert_rows(Placement, PackedVector._fields, new, space=space.pk, edition=edition)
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


def most_placed_in_a_request(space: Space) -> int:
    """How many fresh articles a reader's request may place, rather than wait for a worker. It never calls a service."""
    return 0 if space.record["settings"].get("endpoint") else 10 if space.traits.is_slow else 1000


def place_texts(space: Space, texts: Sequence[str], progress: Progress = quietly) -> tuple[Vectors, np.ndarray]:
    """A vector for each text, and which had nothing to go on. Nothing is stored. For a blend, ask each part."""
    model = trained_model(space)
    if model is None:
        raise Refusal(f"“{space.name}” was not trained on text here, so it cannot place any. Use a trained model.")
    return model.place(texts, progress)


def place_new(space: Space, progress: Progress = quietly) -> int:
    """Bring a model up to its corpus's latest version, and say how many vectors that took."""
    corpus = Corpus.objects.get(pk=space.corpus_id)
    placed = 0
    for part in parts_of(space):
        row = Space.objects.filter(pk=part.space.pk, placed_version__lt=corpus.version)
        if (since := row.values_list("placed_version", flat=True).first()) is None:
            continue
        new = current_revisions(corpus).filter(added_in__gt=since).values_list("pk", flat=True)
        placed += place_revisions(part.space, sorted(new), progress)
        with bulk_transaction():
            row.update(placed_version=corpus.version)
    return placed


def place_revisions(space: Space, revision_ids: Sequence[int], progress: Progress = quietly) -> int:
    """Give a Placement to each of these distinct revisions that has neither one nor a row in the trained matrix."""
    ids, placed = np.asarray(revision_ids, dtype=np.int64), 0
    later = ids[trained_matrix(space).rows_of(ids) < 0].tolist()
    for rows in _infer(space, sorted(set(later) - stored_empty(space, later).keys()), progress):
        with bulk_transaction():
            placed += save_rows(space, rows)
    return placed


def later_vectors(space: Space, revision_ids: Sequence[int], progress: Progress = quietly) -> Inferred:
    """For revisions outside the trained matrix, in this order. What is not stored is inferred, and not kept."""
    found = stored_rows(space, set(revision_ids))
    for rows in _infer(space, sorted(set(revision_ids) - found.keys()), progress):
        found |= {row.revision: row for row in rows}
    return unpack(space, (found[pk] for pk in revision_ids))


def later_empty(space: Space, revision_ids: Sequence[int], progress: Progress = quietly) -> list[bool]:
    """The `empty` of `later_vectors`, without reading stored vectors."""
    found = stored_empty(space, set(revision_ids))
    for rows in _infer(space, sorted(set(revision_ids) - found.keys()), progress):
        found |= {row.revision: row.empty for row in rows}
    return [found[pk] for pk in revision_ids]


def _infer(space: Space, revision_ids: Sequence[int], progress: Progress) -> Iterator[list[PackedVector]]:
    size, step = _SLOW_BATCH if space.traits.is_slow else KEYS_PER_QUERY, f"Placing articles in {space.name}"
    for number, batch in enumerate(batches(revision_ids, size)):
        # A hosted embedding waits and retries only where progress is reported, so never in a request.
        report = quietly if progress is quietly else as_step(step, progress, number * size, len(revision_ids))
        report(step, 0, 1)
        rows = _inherited(space, batch)
        rest = sorted(set(batch) - {row.revision for row in rows})
        if space.is_imported:  # It cannot place text. Any row stands in for a vector that means nothing.
            rows += [PackedVector(pk, True, 0, b"") for pk in rest]
        elif rest:
            rows += pack(rest, *place_texts(space, list(read_texts(rest)), report))
        yield rows


def _inherited(space: Space, revision_ids: list[int]) -> list[PackedVector]:
    """A vector stays true while its article's text does, as when only the category is edited."""
    # Triangle does not know what an imported vector was made from, so it is kept through small corrections.
    wording = ("article_id", "digest") if space.is_imported else ("article_id", "body_id", "title", "language")
    wanted = {pk: key for pk, *key in Revision.objects.filter(pk__in=revision_ids).values_list("pk", *wording)}
    kin = revisions_to_look_up(space.corpus_id).filter(article_id__in={key[0] for key in wanted.values()})
    earlier = {pk: tuple(key) for pk, *key in kin.order_by("pk").values_list("pk", *wording) if pk not in wanted}
    matrix, placed, known = trained_matrix(space), stored_rows(space, earlier), {}
    for pk, row in zip(earlier, matrix.rows_of(np.fromiter(earlier, np.int64)).tolist(), strict=True):
        found = placed.get(pk) or (PackedVector(pk, bool(matrix.empty[row]), row, b"") if row >= 0 else None)
        if found and not found.empty:
            known[earlier[pk]] = found
    return [known[tuple(key)]._replace(revision=pk) for pk, key in wanted.items() if tuple(key) in known]
