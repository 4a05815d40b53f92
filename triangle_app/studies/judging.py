"""Finding judges by name, and asking them for their predictions."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from evaluation.errors import Refusal
from evaluation.metrics.judges import METRIC_JUDGES, metric_distances
from evaluation.progress import Progress, quietly
from triangle_app.corpora.models import Corpus, Revision
from triangle_app.database import batches
from triangle_app.spaces import vectors
from triangle_app.spaces.models import Space
from triangle_app.spaces.selectors import space_named
from triangle_app.studies.models import Study, StudyJudge
from triangle_app.studies.protocols import PROTOCOLS
from triangle_app.studies.protocols.base import NO_TEXT
from triangle_app.studies.recipe import MAX_JUDGES


def judges_named(names: Sequence[str], corpus: Corpus) -> list[StudyJudge]:
    """Unsaved judges. A model goes before a metric of the same name."""
    if len(names) > MAX_JUDGES:
        raise Refusal(f"A study compares at most {MAX_JUDGES} models, not {len(names)}. Leave some out.")
    judges: dict[str, StudyJudge] = {}
    for name in names:
        is_metric = name in METRIC_JUDGES and not Space.objects.filter(name=name).exists()
        space = None if is_metric else space_named(name)
        if space and corpus.listed and space.corpus_id != corpus.pk:
            raise Refusal(
                f"“{space.name}” is a model of “{space.corpus.name}”, not of “{corpus.name}”. "
                "Choose models of the study's own corpus."
            )
        judge = StudyJudge(name=space.name if space else name, space=space, kind="metric" if is_metric else "model")
        if judges.setdefault(judge.name, judge) is not judge:
            raise Refusal(f"“{judge.name}” is named twice. Name each model once.")
    return list(judges.values())


def spaces_of(judges: Sequence[StudyJudge]) -> list[Space]:
    return [judge.space for judge in judges if judge.space]


def predict(
    study: Study, judges: Sequence[StudyJudge], texts: Sequence[Sequence[int]], progress: Progress = quietly
) -> list[np.ndarray]:
    """Each judge's distances for these questions; NaN where it cannot place one of the texts."""
    padded = np.full((len(texts), max(map(len, texts))), NO_TEXT, dtype=np.int64)
    for row, ids in zip(padded, texts, strict=True):
        row[: len(ids)] = ids
    metrics = _Metrics(study, [judge.name for judge in judges if not judge.space], progress)
    predictions = []
    for done, judge in enumerate(judges):
        progress("Recording each model's predictions", done, len(judges))
        measure = partial(_by_space, study, judge.space) if judge.space else partial(metrics.measure, judge.name)
        predictions.append(PROTOCOLS[study.protocol].predict(padded, measure))
    return predictions


def record_predictions(
    study: Study, judges: Sequence[StudyJudge], texts: Sequence[Sequence[int]], progress: Progress
) -> None:
    for judge, distances in zip(judges, predict(study, judges, texts, progress), strict=True):
        if np.isnan(distances).any(axis=1).all() and study.protocol != Study.Protocol.RATING:
            raise Refusal(f"“{judge.name}” cannot place the articles of any question. Leave it out, or train it again.")
        judge.distances = distances


def _revisions(ids: np.ndarray) -> dict[int, Revision]:
    return {pk: row for batch in batches(ids.tolist(), 500) for pk, row in Revision.objects.in_bulk(batch).items()}


def _by_space(study: Study, space: Space, anchors: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    ids, rows = np.unique(np.stack([anchors, candidates]), return_inverse=True)
    rows = rows.reshape(2, -1)
    if space.corpus_id == study.corpus_id:
        geometry, usable = vectors.geometry(space, ids), vectors.usable(space, ids)
    else:
        revisions = _revisions(ids)
        geometry, usable = vectors.text_geometry(space, [revisions[pk].text for pk in ids.tolist()])
    distances = np.full(len(anchors), np.nan)
    placed = usable[rows].all(axis=0)
    distances[placed] = geometry.between(rows[0, placed], rows[1, placed])
    return distances


class _Metrics:
    """Scores all of a study's metrics together, and each distinct pair of texts once."""

    def __init__(self, study: Study, names: list[str], progress: Progress) -> None:
        self.study, self.names, self.progress = study, names, progress
        self.scored: dict[bytes, dict[str, np.ndarray]] = {}

    def measure(self, name: str, anchors: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        pairs, rows = np.unique(np.column_stack([anchors, candidates]), axis=0, return_inverse=True)
        if (key := pairs.tobytes()) not in self.scored:
            self.scored[key] = self._score(pairs)
        return self.scored[key][name][rows.ravel()]

    def _score(self, pairs: np.ndarray) -> dict[str, np.ndarray]:
        revisions = _revisions(np.unique(pairs))
        is_article = self.study.material == Study.Material.ARTICLES
        anchors = [revisions[pk] for pk in pairs[:, 0].tolist()]
        return metric_distances(
            self.names,
            [anchor.text if is_article else anchor.extra.get("references") or anchor.text for anchor in anchors],
            [revisions[pk].text for pk in pairs[:, 1].tolist()],
            keyphrases=self.study.material == Study.Material.KEYPHRASES,
            progress=self.progress,
            **self.study.recipe.get("metric_settings", {}),
        )
