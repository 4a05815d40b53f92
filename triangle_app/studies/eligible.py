"""The articles that questions can be drawn from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evaluation.distances import Geometry
from triangle_app.corpora.models import Corpus
from triangle_app.corpora.selectors import current_revisions
from triangle_app.spaces import vectors
from triangle_app.spaces.models import Space


@dataclass(frozen=True)
class EligibleArticles:
    ids: np.ndarray  # Ascending revision ids. Every model can place them, and no two are copies.
    sections: np.ndarray
    geometries: list[Geometry]  # Their rows are ``ids``.
    names: list[str]

    def rows_of(self, texts: Sequence[Sequence[int]]) -> np.ndarray:
        return np.searchsorted(self.ids, texts)


def eligible_articles(corpus: Corpus, spaces: Sequence[Space], version: int | None = None) -> EligibleArticles:
    rows = list(current_revisions(corpus, version).order_by("pk").values_list("pk", "digest", "category"))
    ids, digests = (np.array([row[column] for row in rows], dtype=np.int64) for column in (0, 1))
    placed = np.flatnonzero(np.logical_and.reduce([vectors.usable(space, ids) for space in spaces]))
    kept = np.sort(placed[np.unique(digests[placed], return_index=True)[1]])
    ids = ids[kept]
    return EligibleArticles(
        ids=ids,
        sections=_sections([rows[row][2] for row in kept], spaces, ids),
        geometries=[vectors.geometry(space, ids) for space in spaces],
        names=[space.name for space in spaces],
    )


def _sections(categories: list[str], spaces: Sequence[Space], ids: np.ndarray) -> np.ndarray:
    """Sections only spread the anchors; every article is as likely to be one, so this favours no model."""
    numbers = {category: number for number, category in enumerate(sorted(set(categories)))}
    by_category = np.array([numbers[category] for category in categories], dtype=np.int64)
    topics = next((found for space in spaces if (found := vectors.strongest_topics(space, ids)) is not None), None)
    if topics is None:
        return by_category
    return np.unique(np.column_stack([by_category, topics]), axis=0, return_inverse=True)[1].ravel()
