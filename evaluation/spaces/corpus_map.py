"""A flat map of a corpus, on which similar articles lie together."""

import numpy as np
from threadpoolctl import threadpool_limits

from evaluation.distance_names import DISTRIBUTION_DISTANCES
from evaluation.distances import Points, Vectors

_LANDMARKS = 1000
_NEIGHBOURS = 5


def corpus_map(vectors: Vectors, distance: str, seed: int = 0) -> np.ndarray:
    """Coordinates from 0 to 1 for each row: float32 of shape (n_articles, 2). Leave empty articles out beforehand.

    A sample is laid out by t-SNE (van der Maaten and Hinton 2008), and every other article goes among its nearest
    in the sample, so time is linear in the corpus. Near means alike; long distances mean little.
    """
    count, rng = vectors.shape[0], np.random.default_rng(seed)
    if count < 2:
        return np.full((count, 2), 0.5, np.float32)
    sample = np.sort(rng.choice(count, min(count, _LANDMARKS), replace=False))
    # A map needs a symmetric distance, which KL is not.
    landmarks = Points(vectors[sample], "hellinger" if distance in DISTRIBUTION_DISTANCES else distance)
    layout = _tsne(landmarks.scores_from(np.arange(len(sample))), seed)
    places = np.empty((count, 2), np.float32)
    if count > len(sample):
        for start in range(0, count, 2048):
            places[start : start + 2048] = _among(landmarks.scores_for(vectors[start : start + 2048]), layout)
    places[sample] = layout
    places -= (places.max(axis=0) + places.min(axis=0)) / 2
    return np.clip(places / max(2 * places.max(), 1e-9) + 0.5, 0, 1)


def _among(distances: np.ndarray, layout: np.ndarray) -> np.ndarray:
    nearest = np.argpartition(distances, _NEIGHBOURS, axis=1)[:, : _NEIGHBOURS + 1]
    gaps = np.take_along_axis(distances, nearest, axis=1)
    weights = gaps.max(axis=1, keepdims=True) - gaps + 1e-9
    closest = layout[nearest[np.arange(len(nearest)), gaps.argmin(axis=1)]]
    # Neighbours that lie far off on the map count less, or the article would land in the space between clusters.
    weights /= 1 + ((layout[nearest] - closest[:, None]) ** 2).sum(axis=2) / 10
    return (layout[nearest] * weights[:, :, None]).sum(axis=1) / weights.sum(axis=1, keepdims=True)


def _tsne(distances: np.ndarray, seed: int) -> np.ndarray:
    from sklearn.manifold import TSNE

    perplexity = np.clip((len(distances) - 1) / 3, 1, 20)
    tsne = TSNE(metric="precomputed", init="random", perplexity=perplexity, max_iter=500, random_state=seed)
    with threadpool_limits(1):  # Threads would add up the forces in another order each time.
        return tsne.fit_transform(np.maximum(distances, 0))
