"""The articles that questions can be drawn from, and what the judges make of them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from evaluation.design.head_to_head import NO_LINK
from evaluation.distances import Geometry
from evaluation.errors import OptionRefusal
from evaluation.progress import Progress, quietly
from evaluation.recommending.keys import MISSING, Keys
from triangle_app.corpora.selectors import showable_revisions
from triangle_app.spaces import vectors
from triangle_app.spaces.texts import languages_of
from triangle_app.studies.judges import BaseJudge, judge_of, measures_of
from triangle_app.studies.models import Study, StudyJudge


class EligibleArticles:
    """Those that may be shown now and are in the study's language, with one standing for each set of copies."""

    def __init__(self, study: Study, judges: Sequence[StudyJudge], progress: Progress = quietly) -> None:
        self.study, self.progress = study, progress
        self.judges = [judge_of(row) for row in judges]
        self.models = [j for j in self.judges if j.has_vectors and j.space.corpus_id == study.corpus_id]
        self.others = [judge for judge in self.judges if judge not in self.models]
        rows = list(showable_revisions(study.corpus).order_by("pk").values_list("pk", "digest", "category"))
        if language := study.recipe.get("language"):
            rows = _in_language(rows, language)
        self._ids, self._digests = (np.array([row[column] for row in rows], dtype=np.int64) for column in (0, 1))
        self._categories = np.array([row[2] for row in rows], dtype=object)

    @cached_property
    def _kept(self) -> np.ndarray:
        placed = np.ones(len(self._ids), dtype=bool)
        for model in self.models:
            vectors.place_missing(model.space, self._ids, self.progress)
            placed &= vectors.usable(model.space, self._ids)
        rows = np.flatnonzero(placed)
        return np.sort(rows[np.unique(self._digests[rows], return_index=True)[1]])

    @cached_property
    def ids(self) -> np.ndarray:
        """Ascending revision ids, which every model can place."""
        return self._ids[self._kept]

    @cached_property
    def geometries(self) -> list[Geometry]:
        """One for each of ``models``. Their rows are ``ids``."""
        return [vectors.geometry(model.space, self.ids) for model in self.models]

    @cached_property
    def sections(self) -> np.ndarray:
        """They only spread the anchors; every article is as likely to be one, so this favours no model."""
        by_category = np.unique(self._categories[self._kept], return_inverse=True)[1]
        for model in self.models:
            if (topics := vectors.strongest_topics(model.space, self.ids)) is not None:
                return np.unique(np.column_stack([by_category, topics]), axis=0, return_inverse=True)[1].ravel()
        return by_category

    def rows_of(self, texts: Sequence[Sequence[int]]) -> np.ndarray:
        return np.searchsorted(self.ids, texts)

    def other_distances(self, triplets: np.ndarray) -> np.ndarray:
        """For triplets of rows, the distances by the judges that cannot rank a corpus: (len(others), n, 2)."""
        texts = self.ids[triplets]
        anchors, candidates = np.repeat(texts[:, 0], 2), texts[:, 1:].ravel()
        measures = measures_of(self.others, self.study, self.progress)
        return np.array([measure(anchors, candidates) for measure in measures]).reshape(len(measures), len(texts), 2)

    @cached_property
    def _first_copy(self) -> np.ndarray:
        _, first, group = np.unique(self._digests, return_index=True, return_inverse=True)
        return self._ids[first[group]]

    @property
    def anchors(self) -> np.ndarray:
        """Revision ids, whether or not the judges know them."""
        return np.unique(self._first_copy)

    def links(self, judge: BaseJudge, count: int, anchors: np.ndarray) -> np.ndarray:
        """A judge's first links that are eligible, padded with NO_LINK. Copies of one text count as one link."""
        rows = Keys(self._ids).rows_of(judge.links(anchors, count, self.progress))
        links = np.where(rows == MISSING, NO_LINK, self._first_copy[rows])
        repeated = np.tril(links[:, :, None] == links[:, None, :], -1).any(axis=2)
        links[repeated | (links == anchors[:, None])] = NO_LINK
        return np.take_along_axis(links, np.argsort(links == NO_LINK, axis=1, kind="stable"), axis=1)


def _in_language(rows: list[tuple[int, int, str]], language: str) -> list[tuple[int, int, str]]:

    found = languages_of([row[0] for row in rows])
    if language not in found:
        present = ", ".join(sorted(set(found) - {""})) or "none that is known"
        raise OptionRefusal(f"No article is in the language “{language[:20]}”; the corpus has {present}.", "language")
    return [row for row, own in zip(rows, found, strict=True) if own == language]
