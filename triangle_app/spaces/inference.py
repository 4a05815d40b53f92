"""Vectors for the articles that came, or changed, after a model was made."""

from collections.abc import Iterator, Sequence

import numpy as np

from evaluation.distances import Vectors
from evaluation.errors import Refusal
from evaluation.progress import Progress, as_step, quietly
from triangle_app.corpora.models import Corpus, Revision
from triangle_app.corpora.selectors import current_revisions, revisions_to_look_up
from triangle_app.database import KEYS_PER_QUERY, batches, bulk_transaction
from triangle_app.spaces.models import Space
from triangle_app.spaces.placements import Inferred, PackedVector, pack, save_rows, stored_empty, stored_rows, unpack
from triangle_app.spaces.selectors import parts_of
from triangle_app.spaces.stored import trained_matrix, trained_model
from triangle_app.spaces.texts import read_texts

_SLOW_BATCH = 50  # A larger one would hold up both progress and cancelling.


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
