"""Vectors for the articles that came, or changed, after a model was made."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from django.db.models import F, QuerySet

from evaluation.distances import Vectors, is_sparse
from evaluation.errors import Refusal
from evaluation.progress import Progress, quietly
from evaluation.spaces import KINDS
from triangle_app.corpora.models import Corpus, Revision
from triangle_app.corpora.selectors import current_revisions
from triangle_app.database import batches, bulk_transaction, insert_rows
from triangle_app.spaces.models import Placement, Space
from triangle_app.spaces.selectors import parts_of
from triangle_app.spaces.stored import trained_matrix, trained_model
from triangle_app.spaces.texts import IDS_PER_QUERY, read_texts

# These take so long per article that a larger batch would hold up both progress and cancelling.
SLOW_KINDS = [name for name, kind in KINDS.items() if kind.is_slow]
_SLOW_BATCH = 50
_COLUMN = np.dtype("<i4")


class Inferred(NamedTuple):
    revision_ids: np.ndarray
    vectors: Vectors
    empty: np.ndarray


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
    ids = np.asarray(revision_ids, dtype=np.int64)
    revision_ids = ids[trained_matrix(space).rows_of(ids) < 0].tolist()
    size, placed = _SLOW_BATCH if space.kind in SLOW_KINDS else IDS_PER_QUERY, 0
    for number, batch in enumerate(batches(revision_ids, size)):
        progress(f"Placing articles in {space.name}", number * size, len(revision_ids))
        if not (missing := _unplaced(space, batch)):
            continue
        vectors, empty = _carry_over(space, missing) if space.is_imported else _place(space, missing)
        packed = dict(zip(missing, zip(empty.tolist(), _pack(vectors), strict=True), strict=True))
        with bulk_transaction():
            # The update locks the model's row, so editions commit in order and no revision is placed twice.
            row = Space.objects.filter(pk=space.pk, ready=True)
            if not row.update(edition=F("edition") + 1):
                raise Refusal(f"The model “{space.name}” has been deleted. Choose another.")
            edition = row.values_list("edition", flat=True).get()
            rows = [(space.pk, pk, edition, *packed[pk]) for pk in _unplaced(space, missing)]
            insert_rows(Placement, ("space", "revision", "edition", "empty", "vector"), rows)
        placed += len(rows)
    return placed


def newer_rows(space: Space, after: int = 0, up_to: int | None = None) -> Inferred:
    """The placements of editions ``after`` < edition <= ``up_to``, which is by default ``space.edition``."""
    up_to = space.edition if up_to is None else up_to
    return read_placements(space, space.placements.filter(edition__gt=after, edition__lte=up_to).order_by("edition"))


def read_placements(space: Space, placements: QuerySet[Placement]) -> Inferred:
    like = trained_matrix(space).points.vectors
    ids, empty, joined, ends = [], [], bytearray(), [0]
    for revision_id, is_empty, vector in placements.values_list("revision_id", "empty", "vector").iterator():
        ids.append(revision_id)
        empty.append(is_empty)
        joined += vector
        ends.append(len(joined))
    return Inferred(np.array(ids, dtype=np.int64), _unpack(joined, ends, like), np.array(empty, dtype=bool))


def _unplaced(space: Space, revision_ids: list[int]) -> list[int]:
    done = set(space.placements.filter(revision__in=revision_ids).values_list("revision_id", flat=True))
    return [pk for pk in revision_ids if pk not in done]


def _place(space: Space, revision_ids: list[int]) -> tuple[Vectors, np.ndarray]:
    return place_texts(space, list(read_texts(revision_ids)))


def _carry_over(space: Space, revision_ids: list[int]) -> tuple[Vectors, np.ndarray]:
    """An imported vector stays true while its article's text does, as when only the category is edited."""
    matrix = trained_matrix(space)
    wanted = Revision.objects.filter(pk__in=revision_ids)
    wordings = {pk: (article, digest) for pk, article, digest in wanted.values_list("pk", "article_id", "digest")}
    kin = Revision.objects.filter(corpus=space.corpus_id, article_id__in=wanted.values("article_id"))
    known = list(kin.values_list("pk", "article_id", "digest"))
    found = matrix.rows_of(np.array([pk for pk, _, _ in known]))
    row_of = {(article, digest): row for (_, article, digest), row in zip(known, found, strict=True) if row >= 0}
    rows = np.array([row_of.get(wordings[pk], -1) for pk in revision_ids])
    empty = (rows < 0) | matrix.empty[rows]
    vectors = matrix.points.vectors[rows] * ~empty[:, None]
    return vectors.tocsr() if is_sparse(vectors) else vectors, empty


def _entry(vectors: Vectors) -> np.dtype:
    """A dense row is stored as its numbers, and a sparse one as pairs of column and number."""
    number = vectors.dtype.newbyteorder("<")
    return np.dtype([("column", _COLUMN), ("value", number)]) if is_sparse(vectors) else number


def _pack(vectors: Vectors) -> list[bytes]:
    if not is_sparse(vectors):
        return [row.tobytes() for row in vectors.astype(_entry(vectors))]
    entries = np.empty(len(vectors.data), _entry(vectors))
    entries["column"], entries["value"] = vectors.indices, vectors.data
    return [row.tobytes() for row in np.split(entries, vectors.indptr[1:-1])]


def _unpack(joined: bytearray, ends: list[int], like: Vectors) -> Vectors:
    entries, shape = np.frombuffer(joined, _entry(like)), (len(ends) - 1, like.shape[1])
    if not is_sparse(like):
        return entries.reshape(shape)
    starts = (np.array(ends) // entries.itemsize).astype(_COLUMN)
    return type(like)((entries["value"].copy(), entries["column"].copy(), starts), shape=shape)
