import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from evaluation.errors import Refusal
from evaluation.simulation import choose_by_margin, spot_odd_text
from evaluation.statistics.answers import Answers, Judge
from evaluation.statistics.discrimination import discrimination_threshold
from evaluation.statistics.margins import fit_slope, margin_threshold
from evaluation.statistics.odd_one_out import critical_count, triangle_test


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def triplet_threshold(distances, choice, rng):
    answers = Answers(evaluator=np.arange(len(choice)) % 10, question=np.arange(len(choice)), choice=choice)
    return margin_threshold(answers, Judge("model", distances), rng)


def pair_threshold(distances, answer, rng, people=30):
    question = np.repeat(np.arange(len(distances)), people)
    evaluator = np.arange(len(question)) % people
    correct = answer(distances[question])
    return discrimination_threshold(
        distances=distances, question=question, evaluator=evaluator, correct=correct, rng=rng
    )


def test_the_slope_and_threshold_of_a_small_table():
    agreed = (np.arange(10) < np.array([[5], [7], [8], [9]])).ravel()
    slope = fit_slope(np.repeat([0.1, 0.2, 0.4, 0.8], 10), agreed, np.ones(40))
    assert (slope, math.log(3) / slope) == pytest.approx((3.02891, 0.362709), rel=1e-4)


@pytest.mark.parametrize("unit", [1e-6, 1, 1e4])
def test_people_with_a_known_margin_give_it_back_in_the_models_units(unit, rng):
    distances = unit * rng.random((4000, 2))
    result = triplet_threshold(distances, choose_by_margin(distances, 0.2 * unit, rng), rng)
    assert result.value == pytest.approx(0.2 * unit, rel=0.1)
    assert 0.15 * unit < result.interval[0] < 0.2 * unit < result.interval[1] < 0.25 * unit
    assert [part.questions for part in result.bins] == [800] * 5
    shares = [part.share for part in result.bins]
    assert shares == sorted(shares)


def test_the_quick_interval_matches_refitting_every_resample(rng):
    distances = rng.exponential(size=(400, 2))
    choice = choose_by_margin(distances, 0.7, rng)
    margins, agreed = np.ptp(distances, axis=1), choice == distances.argmin(axis=1)
    refits = []
    for _ in range(1000):
        weights = rng.multinomial(400, [1 / 400] * 400) * rng.multinomial(10, [0.1] * 10)[np.arange(400) % 10]
        refits.append(math.log(3) / fit_slope(margins, agreed, weights))
    expected = np.percentile(refits, [2.5, 97.5])
    assert triplet_threshold(distances, choice, rng).interval == pytest.approx(expected, rel=0.06)


@pytest.mark.parametrize(
    ("questions", "wrong_in_twenty", "status"),
    [
        (29, 3, "too few"),
        (200, 0, "too easy to measure"),
        (200, 15, "no relation"),
        (200, 9, "beyond the range tested"),
    ],
)
def test_triplet_answers_that_fix_no_threshold_say_why(questions, wrong_in_twenty, status, rng):
    distances = np.column_stack([np.zeros(questions), np.linspace(0.5, 1, questions)])
    result = triplet_threshold(distances, (np.arange(questions) % 20 < wrong_in_twenty).astype(int), rng)
    assert (result.status, result.value, result.interval) == (status, None, None)


def test_ties_have_no_margin(rng):
    result = triplet_threshold(np.ones((50, 2)), np.zeros(50, dtype=int), rng)
    assert (result.status, result.bins) == ("too few", ())


@pytest.mark.parametrize(("threshold", "spread"), [(0.15, 0.4), (0.4, 0.05), (0.4, 0.8)])
def test_people_with_a_known_distance_give_it_back_whatever_the_steepness(threshold, spread, rng):
    result = pair_threshold(np.linspace(0, 1, 100), lambda d: spot_odd_text(d, threshold, rng, spread), rng)
    assert result.value == pytest.approx(threshold, rel=0.1)
    assert result.interval[0] < threshold < result.interval[1]
    assert result.curve[0] == pytest.approx((0, 1 / 3))
    assert np.interp(result.value, *zip(*result.curve, strict=True)) == pytest.approx(2 / 3, abs=0.01)


@pytest.mark.parametrize(
    ("pairs", "right_in_three", "status"),
    [(4, 2, "too few"), (20, 3, "too easy to measure"), (20, 1, "beyond the range tested"), (20, 2, "no relation")],
)
def test_odd_one_out_answers_that_fix_no_threshold_say_why(pairs, right_in_three, status, rng):
    result = pair_threshold(np.linspace(0.1, 1, pairs), lambda d: np.arange(len(d)) % 3 < right_in_three, rng)
    assert (result.status, result.value) == (status, None)


def test_ten_right_of_fifteen():
    result = triangle_test(10, 15)
    figures = (result.p, result.chi2, result.p_chi2, result.discriminators, result.d_prime)
    assert figures == pytest.approx((0.00850427, 7.5, 0.0061699, 0.5, 2.32138), rel=1e-4)


def test_critical_counts_match_the_standards_table():
    panels = (6, 12, 18, 24, 30, 36, 60)
    assert [critical_count(people) for people in panels] == [5, 8, 10, 13, 15, 18, 27]
    assert [critical_count(people, 0.01) for people in panels] == [6, 9, 12, 15, 17, 20, 30]
    assert critical_count(2) is None
    assert triangle_test(critical_count(24), 24).p == pytest.approx(0.0284411, rel=1e-4)


def test_the_extremes_of_the_odd_one_out_test():
    assert (triangle_test(0, 9).p, triangle_test(3, 9).d_prime, triangle_test(9, 9).d_prime) == (1, 0, math.inf)
    with pytest.raises(Refusal):
        triangle_test(0, 0)


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 500), st.floats(0, 1))
def test_the_odd_one_out_test_and_its_upper_bound_match_scipy(people, share):
    correct = round(share * people)
    result = triangle_test(correct, people)
    most = stats.binomtest(correct, people, alternative="less").proportion_ci().high
    assert result.p == pytest.approx(stats.binom.sf(correct - 1, people, 1 / 3))
    assert result.discriminators_at_most == pytest.approx(max(0, (3 * most - 1) / 2))
    assert result.different == (result.critical_count is not None and correct >= result.critical_count)
