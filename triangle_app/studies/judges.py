"""The kinds of judge: anything that predicts which text people will choose."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from evaluation.errors import Refusal
from evaluation.metrics.judges import METRIC_JUDGES, metric_distances
from evaluation.progress import Progress
from triangle_app.corpora.models import Corpus
from triangle_app.corpora.selectors import revision_column
from triangle_app.spaces.models import LISTS, Space
from triangle_app.spaces.selectors import space_named
from triangle_app.studies.models import Study, StudyJudge

if TYPE_CHECKING:
    import numpy as np

    # A judge's distances from each revision of the first array to its partner in the second; NaN where it has none.
    Measure = Callable[[np.ndarray, np.ndarray], np.ndarray]


class BaseJudge:
    kind: str
    has_vectors = False  # It can rank a whole corpus, and be tuned or served.
    has_links = False  # It has a list of links for an article, so it can compete head to head.
    knows_every_pair = True  # It has an opinion of distant articles too, which a study of the whole space needs.

    def __init__(self, row: StudyJudge) -> None:
        self.row, self.name = row, row.name

    @classmethod
    def claims(cls, name: str) -> bool:
        raise NotImplementedError

    @classmethod
    def new_row(cls, name: str, corpus: Corpus) -> StudyJudge:
        return StudyJudge(name=name, kind=cls.kind)

    @classmethod
    def measures(cls, judges: Sequence[BaseJudge], study: Study, progress: Progress) -> list[Measure]:
        """All of a study's judges of this kind come together, so that they can share work."""
        return [partial(judge.measure, study, progress) for judge in judges]

    def measure(self, study: Study, progress: Progress, anchors: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def links(self, anchors: np.ndarray, count: int, progress: Progress) -> np.ndarray:
        """What it would show for each anchor: revision ids, padded with -1."""
        from triangle_app.recommendations.links import top_links

        return top_links(self.space, anchors, count, progress)

    @property
    def label(self) -> str:
        return self.name

    @property
    def space(self) -> Space:
        assert self.row.space is not None
        return self.row.space


class ModelJudge(BaseJudge):
    kind = "model"
    has_vectors = has_links = True

    @classmethod
    def claims(cls, name: str) -> bool:
        return True

    @classmethod
    def new_row(cls, name: str, corpus: Corpus) -> StudyJudge:
        space = space_named(name)
        if corpus.listed and space.corpus_id != corpus.pk:
            raise Refusal(
                f"“{space.name}” is a model of “{space.corpus.name}”, not of “{corpus.name}”. "
                "Choose models of the study's own corpus."
            )
        return StudyJudge(name=space.name, kind=cls.kind, space=space)

    def measure(self, study: Study, progress: Progress, anchors: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        import numpy as np

        from triangle_app.spaces import vectors

        ids, rows = np.unique(np.stack([anchors, candidates]), return_inverse=True)
        rows = rows.reshape(2, -1)
        if self.space.corpus_id == study.corpus_id:
            vectors.place_missing(self.space, ids, progress)
            geometry, usable = vectors.geometry(self.space, ids), vectors.usable(self.space, ids)
        else:
            texts = revision_column("text", ids.tolist())
            geometry, usable = vectors.text_geometry(self.space, [texts[pk] for pk in ids.tolist()])
        distances = np.full(len(anchors), np.nan)
        placed = usable[rows].all(axis=0)
        distances[placed] = geometry.between(rows[0, placed], rows[1, placed])
        return distances


class ListsJudge(ModelJudge):
    """An outside recommender's lists. A candidate's distance is its rank, and all that are not listed tie."""

    kind = "lists"
    has_vectors = knows_every_pair = False
    DEPTH = 100

    @classmethod
    def claims(cls, name: str) -> bool:
        return Space.objects.filter(name=name, kind=LISTS).exists()

    def measure(self, study: Study, progress: Progress, anchors: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        import numpy as np

        distinct, rows = np.unique(anchors, return_inverse=True)
        lists = self.links(distinct, self.DEPTH, progress)[rows]
        listed = lists == candidates[:, None]
        return np.where(lists[:, 0] < 0, np.nan, np.where(listed.any(axis=1), listed.argmax(axis=1), self.DEPTH))


class MetricJudge(BaseJudge):
    kind = "metric"

    @property
    def label(self) -> str:
        return METRIC_JUDGES[self.name].label

    @classmethod
    def claims(cls, name: str) -> bool:
        """A model goes before a metric of the same name."""
        return name in METRIC_JUDGES and not Space.objects.filter(name=name).exists()

    @classmethod
    def measures(cls, judges: Sequence[BaseJudge], study: Study, progress: Progress) -> list[Measure]:
        """Each distinct pair of texts is scored once, by all the metrics together."""
        import numpy as np

        scored: dict[bytes, dict[str, np.ndarray]] = {}

        def measure(name: str, anchors: np.ndarray, candidates: np.ndarray) -> np.ndarray:
            pairs, rows = np.unique(np.column_stack([anchors, candidates]), axis=0, return_inverse=True)
            if (key := pairs.tobytes()) not in scored:
                scored[key] = cls._score([judge.name for judge in judges], study, *pairs.T.tolist(), progress=progress)
            return scored[key][name][rows.ravel()]

        return [partial(measure, judge.name) for judge in judges]

    @staticmethod
    def _score(
        names: list[str], study: Study, anchors: list[int], candidates: list[int], *, progress: Progress
    ) -> dict[str, np.ndarray]:
        texts = revision_column("text", {*anchors, *candidates})
        extras = {} if study.material == Study.Material.ARTICLES else revision_column("extra", set(anchors))
        return metric_distances(
            names,
            [extras.get(pk, {}).get("references") or texts[pk] for pk in anchors],
            [texts[pk] for pk in candidates],
            keyphrases=study.material == Study.Material.KEYPHRASES,
            progress=progress,
            **study.recipe.get("metric_settings", {}),
        )


# A name belongs to the first kind that claims it.
JUDGES: dict[str, type[BaseJudge]] = {judge.kind: judge for judge in (MetricJudge, ListsJudge, ModelJudge)}


def judge_of(row: StudyJudge) -> BaseJudge:
    return JUDGES[row.kind](row)


def measures_of(judges: Sequence[BaseJudge], study: Study, progress: Progress) -> list[Measure]:
    found: dict[BaseJudge, Measure] = {}
    for kind in {type(judge) for judge in judges}:
        alike = [judge for judge in judges if type(judge) is kind]
        found.update(zip(alike, kind.measures(alike, study, progress), strict=True))
    return [found[judge] for judge in judges]
