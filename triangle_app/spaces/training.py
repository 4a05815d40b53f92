"""Training and importing. Files are written first, and one transaction then makes all the new models visible."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from evaluation.distances import Points, Vectors, check_vectors, is_sparse
from evaluation.errors import OptionRefusal, Refusal
from evaluation.progress import Progress, quietly
from evaluation.spaces import Settings
from triangle_app.corpora.models import Corpus
from triangle_app.corpora.selectors import current_revisions
from triangle_app.files.options import shortened
from triangle_app.jobs.models import Job
from triangle_app.spaces import stored
from triangle_app.spaces.models import IMPORTED, Space
from triangle_app.spaces.services import free_names, publishing, purge_deleted
from triangle_app.spaces.texts import CountsCache, TrainingSet, embeddings_folder


def train_models(
    corpus: Corpus,
    wanted: Sequence[tuple[str, Settings]],
    *,
    ticket: str = "",
    progress: Progress = quietly,
    unavailable: Callable[[str, Refusal], None] | None = None,
    finish: Callable[[list[Space]], None] | None = None,
) -> list[Space]:
    """Train models under these names. Those with the same preprocessing share one reading of the corpus.

    A model whose embedding cannot be had fails them all, unless there is a function to tell that it is `unavailable`.
    `finish` is called inside the transaction that publishes the models.
    """
    from evaluation.encoders import EncoderUnavailable
    from evaluation.spaces.training import Texts, train

    names = free_names([name for name, _ in wanted])
    articles = TrainingSet.of(corpus)
    texts = Texts(articles.read, len(articles.revision_ids), CountsCache(articles), embeddings_folder(corpus.pk))

    def train_one(space: Space, settings: Settings) -> None:
        def report(step: str, done: int, total: int) -> None:
            progress(f"{space.name}: {step}", done, total)

        started = time.monotonic()
        model, vectors, empty = train(texts, settings, report)
        description, arrays = model.to_arrays()
        report("Saving", 0, 0)
        matrix = stored.Matrix(articles.revision_ids, Points(vectors, settings.distance, settings.epsilon), empty)
        _save(space, description | {"seconds": round(time.monotonic() - started, 2)}, articles, matrix, arrays)

    with drafts(corpus, names, ticket, progress, finish) as spaces:
        for space, (_, settings) in zip(list(spaces), wanted, strict=True):
            try:
                train_one(space, settings)
            except EncoderUnavailable as refusal:
                if unavailable is None or len(spaces) == 1:
                    raise
                spaces.remove(space)
                unavailable(space.name, refusal)
    return spaces


def import_model(
    corpus: Corpus,
    name: str,
    ids: Sequence[str],
    vectors: Vectors,
    *,
    distance: str = "cosine",
    epsilon: float = Settings.epsilon,
    skip_unknown: bool = False,
    file_name: str = "",
    ticket: str = "",
    progress: Progress = quietly,
) -> Space:
    """Make a model of vectors from elsewhere, with a row for each of the distinct article ids."""
    names = free_names([name])
    check_vectors(vectors, distance)
    revision_of = dict(current_revisions(corpus).values_list("article_id", "pk"))
    unknown = [article for article in ids if article not in revision_of]
    if unknown and (not skip_unknown or len(unknown) == len(ids)):
        sentence = (
            f"{len(unknown):,} of the {len(ids):,} ids, such as “{shortened(unknown[0])}”, are not articles of "
            f"“{corpus.name}”. Import those articles first."
        )
        if len(unknown) == len(ids):
            raise Refusal(sentence)
        raise OptionRefusal(sentence, "skip_unknown", True, "Or skip their rows")
    revision_ids = np.array([revision_of.get(article, -1) for article in ids], dtype=np.int64)
    order = np.argsort(revision_ids)[len(unknown) :]
    vectors = vectors[order]
    # The origin is a place like any other under Euclidean distance, but has neither a direction nor shares.
    filled = (vectors != 0).sum(axis=1) > 0 if is_sparse(vectors) else vectors.any(axis=1)
    empty = ~filled & (distance != "euclidean")
    if np.count_nonzero(~empty) < 2:
        raise Refusal("A model needs vectors, other than all zeros, for at least two articles. Add more rows.")
    record = {
        "format": 1,
        "settings": {"kind": IMPORTED, "distance": distance, "epsilon": epsilon, "source": file_name},
        "versions": {"numpy": np.__version__},
        "skipped": len(unknown),
    }
    matrix = stored.Matrix(revision_ids[order], Points(vectors, distance, epsilon), empty)
    with drafts(corpus, names, ticket, progress) as (space,):
        progress("Saving", 0, 0)
        _save(space, record, TrainingSet.of(corpus), matrix, {})
        if len(order) < len(revision_of):
            space.placed_version = 0  # The articles without a row have yet to be marked as empty.
    return space


def _save(
    space: Space, record: dict[str, Any], articles: TrainingSet, matrix: stored.Matrix, arrays: Mapping[str, np.ndarray]
) -> None:
    space.kind, space.distance = record["settings"]["kind"], matrix.points.distance
    space.record = record | {
        "corpus_version": articles.corpus.version,
        "fingerprint": articles.fingerprint,
        "articles": len(matrix.points),
        "dimensions": int(matrix.points.vectors.shape[1]),
        "empty": int(matrix.empty.sum()),
    }
    stored.save_model(space.folder, space.record, matrix, arrays)


@contextmanager
def drafts(
    corpus: Corpus,
    names: list[str],
    ticket: str,
    progress: Progress,
    finish: Callable[[list[Space]], None] | None = None,
) -> Iterator[list[Space]]:
    """Unsaved models whose folders are to be filled. All are published, or all their files removed."""
    _clear_abandoned_folders(ticket)
    purge_deleted()
    common = {"corpus": corpus, "ready": True, "ticket": ticket, "placed_version": corpus.version}
    spaces = [Space(name=name, folder=stored.new_folder(ticket), **common) for name in names]
    try:
        yield spaces
        progress("Publishing", 0, 0)
        with publishing(corpus, names):
            for space in spaces:
                space.save()
            if finish:
                finish(spaces)
    except BaseException:
        folders = {space.folder for space in spaces}
        for folder in folders - set(Space.objects.filter(folder__in=folders).values_list("folder", flat=True)):
            stored.delete_folder(folder)
        raise


def _clear_abandoned_folders(own_ticket: str) -> None:
    """Remove what killed attempts left. A folder that no job here accounts for may be another database's, and stays."""
    folders = stored.stored_folders()
    jobs = Job.objects.filter(arguments__has_key="ticket").values_list("arguments", "state")
    tickets = [(arguments.get("ticket"), state) for arguments, state in jobs]
    running = {ticket for ticket, state in tickets if state == Job.State.RUNNING} - {own_ticket}
    ended = {ticket for ticket, _ in tickets if ticket} - running
    # Read after the jobs, so that one which has just ended is seen with its rows.
    for folder in set(folders) - set(Space.objects.values_list("folder", flat=True)):
        if stored.ticket_of(folder) in ended:
            stored.delete_folder(folder)
