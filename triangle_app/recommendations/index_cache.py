"""What each process holds of a corpus, and how it catches up with the database without reading it all again."""

import json
import logging
import threading
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

import numpy as np
from django.db import OperationalError
from django.db.models import FloatField, Func, QuerySet, TextField
from django.db.models.functions import Cast

from evaluation.errors import Refusal
from evaluation.recommending.catalogue import Catalogue, Entry
from evaluation.recommending.keys import MISSING, Keys
from evaluation.recommending.measure import Measure, VectorIndex
from triangle_app.corpora.models import Corpus, Revision
from triangle_app.corpora.selectors import current_revisions, withdrawn_revisions
from triangle_app.names import get_or_refuse
from triangle_app.spaces.inference import most_placed_in_a_request, place_revisions, read_placements
from triangle_app.spaces.models import BlendPart, Space
from triangle_app.spaces.selectors import parts_of
from triangle_app.spaces.stored import trained_matrix
from triangle_app.spaces.vectors import part_points

logger = logging.getLogger(__name__)

MODELS_CACHED = 12
SPARE_ROWS = 100


class UnixSeconds(Func):
    """With a datetime for each article, reading a corpus takes 2.6 times as long."""

    template = "CAST(EXTRACT(EPOCH FROM %(expressions)s) AS double precision)"
    output_field = FloatField()

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        return self.as_sql(compiler, connection, template="ROUND((JULIANDAY(%(expressions)s) - 2440587.5) * 86400, 3)")


class _ModelIndex:
    """One model's vectors, up to an edition of the model."""

    def __init__(self, part: BlendPart) -> None:
        matrix = trained_matrix(part.space)
        self.vectors = VectorIndex([part_points(part)], Keys(matrix.revision_ids), matrix.empty)
        self.edition = self.corpus_version = 0

    def catch_up(self, space: Space, catalogue: Catalogue, corpus_version: int) -> None:
        self._read_newer_rows(space, corpus_version)
        # A request places a few fresh articles itself, rather than wait for the worker, which places the rest.
        most = most_placed_in_a_request(space)
        if most and max(self.corpus_version, space.placed_version) < corpus_version:
            keys = catalogue.keys.values
            waiting = keys[catalogue.present & (self.vectors.keys.rows_of(keys) == MISSING)]
            try:
                place_revisions(space, np.sort(waiting)[-most:].tolist())
            except (Refusal, OperationalError) as error:
                # A full disk or a missing embedding is no reason to stop serving the other articles.
                logger.warning("%s could not place the newest articles: %s", space.name, error)
            self._read_newer_rows(space, corpus_version)
        self.corpus_version = corpus_version

    def _read_newer_rows(self, space: Space, corpus_version: int) -> None:
        edition = Space.objects.filter(pk=space.pk).values_list("edition", flat=True).first() or 0
        if edition > self.edition:
            newer = space.placements.filter(edition__gt=self.edition, edition__lte=edition).order_by("edition")
            current = newer.exclude(revision__removed_in__lte=corpus_version)
            self.vectors = self.vectors.extended(*read_placements(space, current))
            self.edition = edition


class CorpusIndex:
    """One corpus's catalogue and the vectors of its models. Hold `lock` while using it."""

    def __init__(self, corpus_id: int) -> None:
        self.corpus = Corpus(pk=corpus_id)
        self.catalogue = Catalogue()
        self.lock = threading.RLock()
        self._models: dict[tuple[str, str], _ModelIndex] = {}

    def catch_up(self, version: int) -> None:
        if version <= (known := self.corpus.version):
            return
        deleted = "That corpus has just been deleted. Choose another."
        corpus = get_or_refuse(Corpus.objects.all(), deleted, pk=self.corpus.pk)
        removed = corpus.revisions.filter(removed_in__gt=known, removed_in__lte=corpus.version)
        gone = list(removed.values_list("pk", flat=True)) if known else []
        added = current_revisions(corpus).filter(added_in__gt=known)
        catalogue = self.catalogue.without(gone).with_entries(_entries(added))
        present = int(catalogue.present.sum())
        # Start afresh if old revisions were cleared away before their removal was seen, or if edits have piled up.
        if known and (present != corpus.article_count or len(catalogue.keys) > present * 1.5 + SPARE_ROWS):
            catalogue, self._models = Catalogue().with_entries(_entries(current_revisions(corpus))), {}
        withdrawn = np.fromiter(withdrawn_revisions(corpus).values_list("digest", flat=True), np.int64)
        self.catalogue, self.corpus = replace(catalogue, withdrawn_digests=withdrawn), corpus

    def measure(self, space: Space) -> Measure:
        return Measure([(part.weight, self._vectors(part)) for part in parts_of(space)])

    def _vectors(self, part: BlendPart) -> VectorIndex:
        key = (part.space.folder, json.dumps(part.topic_weights))
        model = self._models.pop(key) if key in self._models else _ModelIndex(part)
        self._models[key] = model
        if len(self._models) > MODELS_CACHED:
            del self._models[next(iter(self._models))]
        model.catch_up(part.space, self.catalogue, self.corpus.version)
        return model.vectors


def index_of(corpus_id: int, created_at: datetime) -> CorpusIndex:
    """The date tells a corpus from an earlier one with the same key, as after a restore. Raw SQL gives it no zone."""
    return _index_of(corpus_id, created_at.replace(tzinfo=created_at.tzinfo or UTC))


@lru_cache(maxsize=32)
def _index_of(corpus_id: int, created_at: datetime) -> CorpusIndex:
    return CorpusIndex(corpus_id)


def catalogue_of(corpus: Corpus) -> Catalogue:
    """Never inside a transaction: another thread may hold the cache while it waits to write."""
    index = index_of(corpus.pk, corpus.created_at)
    with index.lock:
        index.catch_up(corpus.version)
        return index.catalogue


def _entries(revisions: QuerySet[Revision]) -> Iterator[Entry]:
    rows = revisions.values_list("pk", "digest", UnixSeconds("published"), "category", Cast("tags", TextField()))
    for key, digest, published, category, tags in rows.iterator(chunk_size=5000):
        yield key, digest, published, category, () if tags == "[]" else json.loads(tags)
