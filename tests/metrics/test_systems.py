import numpy as np
import pytest
from scipy import stats

from evaluation.metrics.analyses import analyse, factor_loadings
from evaluation.metrics.keyphrases import score_keyphrases
from evaluation.metrics.scores import intervals
from evaluation.metrics.systems import compare_systems, paired_p


def test_pairing_finds_a_small_steady_gap_among_very_different_documents():
    rng = np.random.default_rng(0)
    base = rng.random(40)
    better = base + 0.02 + rng.normal(0, 0.005, 40)
    found = compare_systems(
        {"f": np.r_[base, better[::-1]]}, ["old"] * 40 + ["new"] * 40, [*range(40), *range(39, -1, -1)]
    )
    (pair,) = found.differences
    assert (pair.a, pair.b, pair.documents) == ("new", "old", 40)
    assert pair.p < 1e-6
    assert pair.interval == pytest.approx(intervals(better - base))
    assert found.systems[0].interval["f"][1] > found.systems[1].interval["f"][0]


def test_systems_are_compared_only_on_documents_that_both_have():
    found = compare_systems({"f": np.array([0.9, 0.1, 0.3, 0.3, 0.5])}, list("xxyyz"), [1, 2, 2, 2, 3])
    (pair,) = found.differences
    assert (pair.a, pair.documents, pair.interval, pair.p) == ("y", 1, None, 1)
    assert pair.difference == pytest.approx(0.2)
    assert [system.documents for system in found.systems] == [2, 1, 1]


def test_p_allows_for_the_number_of_pairs():
    found = compare_systems({"f": np.repeat([0.1, 0.2, 0.3], 6)}, np.repeat(list("xyz"), 6).tolist(), [*range(6)] * 3)
    assert [pair.p for pair in found.differences] == [3 * 2 / 64] * 3


@pytest.mark.parametrize(("count", "tolerance"), [(10, 1e-9), (60, 0.02)])
def test_the_paired_test_agrees_with_scipys_permutation_test(count, tolerance):
    gaps = np.random.default_rng(count).normal(0.2, 1, count)
    expected = stats.permutation_test([gaps], np.mean, permutation_type="samples", vectorized=True, rng=0).pvalue
    assert paired_p(gaps) == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("count", [8, 17, 100])
def test_equal_systems_are_seldom_told_apart(count):
    rng = np.random.default_rng(count)
    gaps = rng.beta(0.5, 3, (2000, count)) - rng.beta(0.5, 3, (2000, count))
    assert np.mean([paired_p(row) < 0.05 for row in gaps]) < 0.06
    assert paired_p(np.zeros(count)) == 1


def test_planted_factors_are_recovered():
    planted = np.array([[0.9, 0], [0.8, 0], [0.85, 0], [0, 0.7], [0, 0.6], [0, 0.8]])
    correlations = planted @ planted.T
    np.fill_diagonal(correlations, 1)
    assert factor_loadings(correlations) == pytest.approx(planted, abs=1e-4)


def test_the_analyses_agree_with_scipy(fixed_encoder):
    rng = np.random.default_rng(0)
    phrases = ["graph", "search", "neural network", "deep learning", "graph theory", "cooking"]
    predictions = [list(rng.choice(phrases[skip:], 3)) for skip in (0, 2) for _ in range(30)]
    result = score_keyphrases(predictions, [phrases[:3]] * 60, embedding=fixed_encoder)
    found = analyse(result, ["good"] * 30 + ["poor"] * 30)
    semrp, f = result.scores["semrp"], stats.f_oneway(*result.scores["semrp"].reshape(2, 30)).statistic
    assert found.variance_explained["semrp"] == pytest.approx(f / (f + 58))
    expected = stats.spearmanr(semrp.round(9), result.scores["ap"].round(9)).statistic
    assert found.rank_correlations["semrp"]["ap"] == pytest.approx(expected)
    by_k = found.semrp_by_k["poor"]
    assert by_k[1] > by_k[2] > by_k[3] == pytest.approx(semrp[30:].mean())
    assert list(found.factor_loadings) == list(result.scores)


def test_metrics_that_never_vary_are_left_out_of_the_analyses():
    found = analyse(score_keyphrases([["a"], ["b"]], [["c"], ["c"]], embedding=None), ["x", "y"])
    assert (found.semrp_by_k, found.variance_explained, found.rank_correlations, found.factor_loadings) == ({},) * 4
