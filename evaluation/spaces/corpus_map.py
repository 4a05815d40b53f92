"""A flat map of a corpus, on which similar articles lie together."""

import numpy as np

from evaluation.distances import DISTRIBUTION_DISTANCES, Points, Vectors

_LANDMARKS = 1000
_NEIGHBOURS = 5
_STEPS = 250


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
    layout = _tsne(landmarks.scores_from(np.arange(len(sample))), rng)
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


def _affinities(distances: np.ndarray) -> np.ndarray:
    """Each point's preference for its neighbours, with the width found by bisection, made symmetric."""
    count = len(distances)
    perplexity = np.clip((count - 1) / 3, 1, 20)
    np.fill_diagonal(distances, np.inf)
    nearest = np.argsort(distances, axis=1, kind="stable")[:, : min(count - 1, 60)]
    gaps = np.take_along_axis(distances, nearest, axis=1).astype(np.float64) ** 2
    gaps -= gaps[:, :1]
    gaps /= gaps.mean(axis=1, keepdims=True) + 1e-300
    sharpness = np.zeros((count, 1))
    for step in 8 / 2.0 ** np.arange(16):
        chances = np.exp(-gaps * np.exp(sharpness))
        chances /= chances.sum(axis=1, keepdims=True)
        entropy = -(chances * np.log(chances + 1e-300)).sum(axis=1, keepdims=True)
        sharpness += np.where(entropy > np.log(perplexity), step, -step)
    affinities = np.zeros((count, count), np.float32)
    np.put_along_axis(affinities, nearest, chances, axis=1)
    return (affinities + affinities.T) / (2 * count)


def _tsne(distances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    from scipy.spatial.distance import cdist

    affinities = _affinities(distances)
    layout = rng.normal(0, 1e-2, (len(affinities), 2)).astype(np.float32)
    velocity = np.zeros_like(layout)
    for step in range(_STEPS):
        exaggeration, momentum = (6, 0.5) if step < _STEPS // 4 else (1, 0.8)
        closeness = 1 / (1 + cdist(layout, layout, "sqeuclidean").astype(np.float32))
        np.fill_diagonal(closeness, 0)
        forces = affinities - closeness * (1 / (exaggeration * closeness.sum()))
        forces *= closeness
        gradient = forces.sum(axis=1, keepdims=True) * layout - np.einsum("ij,kj->ik", forces, layout.T.copy())
        velocity = momentum * velocity - len(layout) * gradient
        layout += velocity
    return layout
