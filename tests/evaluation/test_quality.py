import numpy as np
import pytest
from scipy import stats

from evaluation.statistics.quality import assess_evaluators


def record(choice, kind=None, question=None, chose_left=None):
    unknown = np.full(len(choice), np.nan)
    return assess_evaluators(
        evaluator=np.zeros(len(choice), dtype=int),
        question=np.arange(len(choice)) if question is None else question,
        choice=choice,
        kind=kind or ["normal"] * len(choice),
        chose_left=unknown if chose_left is None else chose_left,
        seconds=unknown,
    )[0]


def flag_rate(records, flag, chance):
    """How often the flag is raised, when record k stands for k events that each have this chance."""
    return sum(stats.binom.pmf(k, len(records) - 1, chance) for k, one in enumerate(records) if flag in one.flags)


def test_seventeen_of_twenty_on_one_side_is_a_bias_and_sixteen_is_not():
    sixteen, seventeen, three = (record([0] * 20, chose_left=np.arange(20) < left) for left in (16, 17, 3))
    assert (sixteen.side_p, seventeen.side_p) == pytest.approx((0.0118179, 0.00257683), rel=1e-4)
    assert (list(sixteen.flags), list(seventeen.flags)) == ([], ["side bias"])
    assert three.flags == {"side bias": "Took whatever stood on the right in 17 of 20 answers."}
    assert not record([0] * 19, chose_left=np.ones(19)).flags


def test_repeats_catch_guessers_and_seldom_the_careful():
    kinds, questions = ["normal"] * 8 + ["repeat"] * 8, np.tile(np.arange(8), 2)
    records = [record([0] * (8 + same) + [1] * (8 - same), kinds, questions) for same in range(9)]
    rates = [flag_rate(records, "inconsistent", consistency) for consistency in (0.85, 0.5)]
    assert rates == pytest.approx([0.0213525, 0.636719], rel=1e-4)


def test_attention_checks_catch_guessers_and_forgive_a_slip():
    records = [record([1] * failed + [0] * (5 - failed), ["attention"] * 5) for failed in range(6)]
    rates = [flag_rate(records, "inattentive", slips) for slips in (0.02, 0.5)]
    assert rates == pytest.approx([0.00384239, 0.8125], rel=1e-4)
    assert not record([1] * 2 + [0] * 8, ["attention"] * 10).flags


def test_a_speeder_is_fast_compared_with_the_others():
    records = assess_evaluators(
        evaluator=np.repeat(list("abcde"), 10),
        question=np.tile(np.arange(10), 5),
        choice=np.zeros(50, dtype=int),
        kind=["normal"] * 50,
        chose_left=np.arange(50) % 2,
        seconds=np.repeat([3, 18, 20, 25, 40], 10),
    )
    assert records["a"].speed_limit == 5
    assert [list(one.flags) for one in records.values()] == [["speeder"], [], [], [], []]


def test_unknown_sides_and_times_raise_no_flag():
    imported = record([0] * 50)
    assert (imported.flags, imported.median_seconds, imported.side_p) == ({}, None, 1)
    assert assess_evaluators(evaluator=[], question=[], choice=[], kind=[], chose_left=[], seconds=[]) == {}
