import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, special
from scipy.spatial import distance as reference

from evaluation.distance_names import DISTANCES
from evaluation.distances import Blend, Points, check_vectors, exact_top
from evaluation.errors import Refusal

REFERENCES = {
    "kl": lambda u, v: special.rel_entr(u, v).sum(),
    "js": reference.jensenshannon,
    "hellinger": lambda u, v: np.sqrt(1 - np.sqrt(u * v).sum()),
    "cosine": reference.cosine,
    "euclidean": reference.euclidean,
}
SHARES = np.random.default_rng(0).dirichlet(np.full(8, 0.5), 40)


def test_kl_runs_from_the_anchor_to_the_candidate():
    points = Points(np.array([[0.7, 0.2, 0.1], [0.5, 0.3, 0.2], [0.1, 0.3, 0.6]]), "kl", epsilon=0)
    assert points.between(0, [1, 2]) == pytest.approx([0.0851228, 1.10187], rel=1e-4)
    assert points.between([1, 2], 0) == pytest.approx([0.0920329, 1.0021], rel=1e-4)


@pytest.mark.parametrize("distance", DISTANCES)
def test_exact_and_fast_distances_match_scipy(distance):
    points, others = Points(SHARES, distance, epsilon=0), np.arange(1, 40)
    expected = [REFERENCES[distance](SHARES[0], SHARES[row]) for row in others]
    assert points.between(0, others) == pytest.approx(expected, rel=1e-9)
    assert points.exact_for(SHARES[0], others) == pytest.approx(expected, rel=1e-9)
    scores = points.scores_from([0])
    assert scores.dtype == np.float32
    assert scores[0, 1:] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("distance", ["cosine", "euclidean"])
def test_sparse_vectors_measure_as_dense_ones_do(distance):
    vectors = np.where(SHARES > 0.1, SHARES, 0).astype(np.float32)
    vectors[3] = 0
    thin, dense, rows = Points(sparse.csr_array(vectors), distance), Points(vectors, distance), np.arange(40)
    assert thin.between(rows, rows[::-1]) == pytest.approx(dense.between(rows, rows[::-1]))
    assert thin.scores_from([0, 3]) == pytest.approx(dense.scores_from([0, 3]), abs=1e-3)
    assert thin.nearest(thin.vectors[[5]], 7)[0].tolist() == dense.nearest(vectors[5], 7)[0].tolist()


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    seed=st.integers(0, 10_000),
    distance=st.sampled_from([*DISTANCES, "weighted"]),
    spread=st.sampled_from([1e-7, 1e-4, 1.0]),
    epsilon=st.sampled_from([0, 1e-12, 1e-3]),
    n=st.integers(0, 70),
)
def test_top_n_is_exact_even_among_near_ties(seed, distance, spread, epsilon, n):
    rng = np.random.default_rng(seed)
    vectors = (rng.dirichlet(np.ones(12)) * (spread < 1) + spread * rng.dirichlet(np.full(12, 0.02), 60)).astype("f4")
    weights = rng.random(12) if distance == "weighted" else None
    points = Points(vectors, "hellinger" if distance == "weighted" else distance, epsilon, weights)
    allowed, exact = rng.random(60) < 0.8, points.between(0, np.arange(60))
    assert (points.floors_for(vectors[:1])[0] <= exact).all()
    expected = [row for row in np.argsort(exact, kind="stable") if allowed[row]][:n]
    rows, distances = points.nearest(vectors[0], n, allowed)
    assert rows.tolist() == expected
    assert distances.tolist() == exact[expected].tolist()


@pytest.mark.parametrize("allowed", [np.s_[:], np.s_[::157], np.s_[-5:], np.s_[:0]])
def test_top_n_of_many_rows_finds_all_that_qualify(allowed):
    rng = np.random.default_rng(0)
    exact, floors = rng.random(5030), np.full(5030, np.inf, np.float32)
    floors[allowed] = (exact * rng.uniform(0.6, 0.99, 5030))[allowed]
    expected = [row for row in np.argsort(exact) if np.isfinite(floors[row])][:10]
    assert exact_top(floors, exact.__getitem__, 10)[0].tolist() == expected


def test_topic_weights_scale_each_squared_difference_of_roots():
    weights = np.arange(8.0)
    expected = (np.sqrt(SHARES[0]) - np.sqrt(SHARES)) ** 2 @ weights
    points = Points(SHARES, "kl", topic_weights=weights)
    assert points.between(0, np.arange(40)) == pytest.approx(expected)
    assert points.scores_from([0])[0] == pytest.approx(expected, abs=1e-5)


def test_a_blend_sums_its_parts():
    kl, cosine = Points(SHARES, "kl"), Points(SHARES, "cosine")
    blend = Blend([(2, kl), (0.5, cosine)])
    expected = 2 * kl.between(1, np.arange(40)) + 0.5 * cosine.between(1, np.arange(40))
    assert blend.between(1, np.arange(40)) == pytest.approx(expected)
    assert blend.scores_from([1])[0] == pytest.approx(expected, abs=1e-4)


def test_a_mapped_matrix_is_ranked_without_a_copy(tmp_path):
    np.save(tmp_path / "vectors.npy", SHARES.astype(np.float32))
    mapped = np.load(tmp_path / "vectors.npy", mmap_mode="r")
    assert np.shares_memory(Points(mapped, "cosine").table, mapped)
    np.save(tmp_path / "table.npy", Points(mapped, "kl").table)
    table = np.load(tmp_path / "table.npy", mmap_mode="r")
    points = Points(mapped, "kl", table=table)
    assert points.nearest(mapped[4], 1)[0].tolist() == [4]
    assert np.shares_memory(points.table, table)


@pytest.mark.parametrize(
    ("vectors", "distance", "cause"),
    [
        (SHARES, "manhattan", "not a distance"),
        (SHARES - 0.5, "kl", "negative"),
        (sparse.csr_array(SHARES), "js", "sparse"),
        (SHARES * np.nan, "cosine", "not finite"),
        (SHARES * 1e30, "euclidean", "Scale them down"),
        (SHARES[0], "cosine", "one row"),
    ],
)
def test_senseless_vectors_are_refused(vectors, distance, cause):
    with pytest.raises(Refusal, match=cause):
        check_vectors(vectors, distance)


def test_distances_and_settings_import_no_heavy_library():
    code = "import sys, evaluation.distances, evaluation.spaces; print({'scipy', 'numba', 'gensim'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
