import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from evaluation.design.planning import Contrast, odd_one_out_people, plan_people, plan_study
from evaluation.errors import Refusal
from evaluation.statistics.answers import Answers
from evaluation.statistics.race import Duels, run_race

TWO_MODELS = np.array([[0, 0.2], [0.2, 0]])


@pytest.mark.parametrize(
    ("differing", "asked", "evaluators", "per_question", "answers"),
    [
        (0.2, 0.8, 10, 1, 226),
        (0.2, 0.8, 30, 1, 142),
        (0.2, 0.2, 10, 10, 3582),
        (0.2, 0.8, 2, 1, 129),
        (0.4, 0.8, 10, 1, math.inf),
        (0.06, 0.2, 30, 10, 500),
    ],
)
def test_answers_needed_for_a_six_point_gap(differing, asked, evaluators, per_question, answers):
    contrast = Contrast(
        gap=0.06, differing=differing, differing_asked=asked, evaluators=evaluators, answers_per_question=per_question
    )
    assert contrast.answers_needed() == answers


@settings(derandomize=True, deadline=None)
@given(st.floats(0.03, 0.1), st.integers(1, 200), st.integers(1, 10), st.floats(0.5, 0.95))
def test_the_planned_size_is_the_first_to_reach_the_power(gap, evaluators, pairs, power):
    contrast = Contrast(gap=gap, differing=0.2, differing_asked=0.8, evaluators=evaluators, pairs=pairs)
    answers = contrast.answers_needed(power)
    if math.isinf(answers):
        assert contrast.power(1e9) < power
    else:
        assert contrast.power(answers - 1) < power <= contrast.power(answers) + 1e-9


def test_a_plan_follows_the_design():
    contested = plan_study(TWO_MODELS, 0.2, gap=0.06, evaluators=10)
    assert (contested.answers, contested.each, contested.panel) == (226, 23, False)
    assert plan_study(TWO_MODELS, 0.2, gap=0.06, evaluators=10, design="graded").answers == 3582
    powers = [power for _, power in contested.power_curve()]
    assert powers == sorted(powers)
    assert powers[-1] > 0.9


def test_a_plan_is_for_the_hardest_pair_and_counts_identical_models_once():
    shares = np.array([[0, 0.1, 0.3, 0], [0.1, 0, 0.2, 0.1], [0.3, 0.2, 0, 0.3], [0, 0.1, 0.3, 0]])
    plan = plan_study(shares, 0.3, gap=0.06, evaluators=30)
    assert (plan.hardest_pair, plan.contrast.pairs) == ((0, 2), 3)


def test_too_few_people_get_no_size_but_can_be_told_how_many_to_find():
    assert plan_study(2 * TWO_MODELS, 0.4, gap=0.06, evaluators=10).answers is None
    plan = plan_people(2 * TWO_MODELS, 0.4, gap=0.06, each=20)
    assert plan.each <= 20 < plan_study(2 * TWO_MODELS, 0.4, gap=0.06, evaluators=plan.evaluators - 1).each


def test_a_gap_wider_than_the_disagreement_is_refused():
    with pytest.raises(Refusal, match="cannot be 30 points apart"):
        plan_study(TWO_MODELS, 0.2, gap=0.3, evaluators=10)
    with pytest.raises(Refusal, match="same choice on every question"):
        plan_study(0 * TWO_MODELS, 0, gap=0.05, evaluators=10)


@pytest.mark.parametrize("discriminators", [0.2, 0.3, 0.5, 1])
def test_the_odd_one_out_panel_is_the_smallest_with_the_power(discriminators):
    people = np.arange(1, 200)
    power = stats.binom.sf(stats.binom.isf(0.05, people, 1 / 3), people, (1 + 2 * discriminators) / 3)
    assert odd_one_out_people(discriminators) == people[power >= 0.8][0]


def test_a_race_has_about_the_power_that_its_plan_promises():
    plan = plan_study(1 - np.eye(2), 1.0, gap=0.3, evaluators=12, design="head-to-head", sequential=True)
    rng, question = np.random.default_rng(0), np.arange(plan.answers)

    def winner():
        taste = rng.normal(0, np.sqrt(0.05), 12)[question % 12]
        second = stats.norm.ppf(0.35) + taste + rng.normal(0, np.sqrt(0.95), len(question)) > 0
        answers = Answers(evaluator=question % 12, question=question, choice=second.astype(int))
        return run_race(Duels(answers, np.tile([0, 1], (len(question), 1)), 2)).remaining

    assert 0.77 <= np.mean([winner() == [0] for _ in range(200)]) <= 0.92


def test_the_stopping_rule_and_a_small_stock_of_questions_each_cost_answers():
    def answers(**study):
        return plan_study(TWO_MODELS, 0.2, gap=0.06, evaluators=30, **study).answers

    assert answers() < answers(questions=100) < answers(sequential=True)
    assert answers(questions=20) is None
