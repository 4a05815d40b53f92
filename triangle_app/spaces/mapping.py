"""A model's corpus on a flat map, cut into named regions."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evaluation.distance_names import DISTRIBUTION_DISTANCES
from evaluation.distances import Points
from evaluation.errors import Refusal
from evaluation.spaces import Preprocessing
from triangle_app.database import batches, file_lock
from triangle_app.files.writing import write_chunks
from triangle_app.spaces.models import Space
from triangle_app.spaces.stored import cache_folder, trained_matrix
from triangle_app.spaces.texts import read_texts
from triangle_app.spaces.vectors import usable, vectors_of

# More dots would only cover each other, and make the page heavy.
MOST_ARTICLES = 10_000
MOST_ANCHORS = 2000
_MOST_REGIONS = 10
_READ_PER_REGION = 60
_WORDS_PER_REGION = 5


@dataclass(frozen=True)
class CorpusMap:
    """A row for each mapped article. Regions are numbered from the largest down."""

    revision_ids: np.ndarray  # Ascending.
    places: np.ndarray  # (articles, 2), from 0 to 1.
    regions: np.ndarray
    words: list[list[str]]  # What sets each region apart.

    def members(self, region: int) -> np.ndarray:
        """A region's rows, from its middle outwards."""
        rows = np.flatnonzero(self.regions == region)
        gaps = ((self.places[rows] - self.places[rows].mean(axis=0)) ** 2).sum(axis=1)
        return rows[np.argsort(gaps, kind="stable")]


def map_of(space: Space) -> CorpusMap:
    """Of the articles that the model was made with. It is drawn once on each machine. Not for blends."""
    path = cache_folder(space.folder) / "map-1.json"
    if not path.exists():
        with file_lock("map"):
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                write_chunks(path, [json.dumps(_lay_out(space)).encode()])
    saved = json.loads(path.read_bytes())
    return CorpusMap(words=saved.pop("words"), **{name: np.array(values) for name, values in saved.items()})


def locate(space: Space, layout: CorpusMap, revision_ids: Sequence[int]) -> dict[int, int]:
    """The map's row for each usable revision: its own, or else that of the closest mapped article."""
    ids = np.array(revision_ids[:MOST_ANCHORS], dtype=np.int64)
    ids = ids[usable(space, ids)]
    rows = np.searchsorted(layout.revision_ids, ids)
    if len(absent := np.flatnonzero(~np.isin(ids, layout.revision_ids))):
        distance = "hellinger" if space.distance in DISTRIBUTION_DISTANCES else space.distance
        mapped = Points(vectors_of(space, layout.revision_ids), distance)
        for batch in batches(absent, 200):
            rows[batch] = mapped.scores_for(vectors_of(space, ids[batch])).argmin(axis=1)
    return dict(zip(ids.tolist(), rows.tolist(), strict=True))


def summarise(layout: CorpusMap, anchors: dict[int, int]) -> list[dict[str, Any]]:
    counts = np.bincount(layout.regions[list(anchors.values())], minlength=len(layout.words))
    return [
        {
            "number": region + 1,
            "words": words,
            "share": float((layout.regions == region).mean()),
            "anchors": int(counts[region]),
        }
        for region, words in enumerate(layout.words)
    ]


def _lay_out(space: Space) -> dict[str, Any]:
    from evaluation.spaces.inspection import corpus_map

    matrix, rng = trained_matrix(space), np.random.default_rng(0)
    rows = np.flatnonzero(~matrix.empty)
    rows = np.sort(rng.choice(rows, min(len(rows), MOST_ARTICLES), replace=False))
    places = corpus_map(matrix.points.vectors[rows], space.distance).astype(np.float64)
    ids, regions = matrix.revision_ids[rows], _cut(places, rng)
    samples = [rng.permutation(ids[regions == region])[:_READ_PER_REGION] for region in range(regions.max() + 1)]
    return {
        "revision_ids": ids.tolist(),
        "places": places.round(4).tolist(),
        "regions": regions.tolist(),
        "words": _telling_words(space, samples),
    }


def _cut(places: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    from scipy.cluster.vq import kmeans, vq

    centres, _ = kmeans(places, min(_MOST_REGIONS, 1 + len(places) // 15), iter=5, rng=rng)
    _, regions, sizes = np.unique(vq(places, centres)[0], return_inverse=True, return_counts=True)
    return np.argsort(np.argsort(-sizes, kind="stable"))[regions]


def _telling_words(space: Space, samples: list[np.ndarray]) -> list[list[str]]:
    """The words that most of a region's articles have and few others do. It reads texts, so it suits every kind."""
    from evaluation.spaces.training import Texts

    texts = [text[:4000] for text in read_texts(np.concatenate(samples).tolist())]
    chosen = space.record["settings"].get("preprocessing", {}).get("stop_words", ())
    try:
        lexicon, bags = Texts.of(texts).counted(Preprocessing(language=space.language, stop_words=chosen))
    except Refusal:  # Imported vectors may stand for texts without words.
        return [[] for _ in samples]
    overall, start, words = lexicon.frequencies / len(texts), 0, []
    for sample in samples:
        here = np.bincount(bags.rows(start, start + len(sample)).terms, minlength=len(lexicon)) / len(sample)
        scores = here * np.log((here + 0.02) / (overall + 0.02)) if len(samples) > 1 else here
        best = np.argsort(-scores, kind="stable")[:_WORDS_PER_REGION]
        words.append([lexicon.labels[term] for term in best if here[term]])
        start += len(sample)
    return words
