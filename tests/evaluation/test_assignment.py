from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evaluation.design.assignment import Slot, add_checks, deal, next_arrangement, questions_to_draw
from evaluation.errors import Refusal

seeded = settings(derandomize=True, deadline=None)


@seeded
@given(st.integers(1, 14), st.integers(1, 20), st.booleans(), st.sampled_from([1, 2, 6]), st.integers(0, 99))
def test_arrangements_are_balanced_for_every_question_and_every_evaluator(evaluators, each, shared, layouts, seed):
    questions = questions_to_draw(evaluators, each, everyone_answers_all=shared)
    hands = deal(questions, evaluators, each, np.random.default_rng(seed), arrangements=layouts)
    uses = np.zeros((evaluators, questions, layouts), dtype=int)
    for evaluator, hand in enumerate(hands):
        for slot in hand:
            uses[evaluator, slot.question, slot.arrangement] += 1
    assert uses.sum(axis=2).max() == 1
    assert (uses.sum(axis=(1, 2)) == each).all()
    assert uses.sum(axis=(0, 2)).min() >= 1
    assert np.ptp(uses.sum(axis=0), axis=1).max() <= 1
    assert np.ptp(uses.sum(axis=1), axis=1).max() <= 1


def test_a_tenth_of_the_questions_get_a_second_person():
    hands = deal(questions_to_draw(10, 22), 10, 22, np.random.default_rng(0))
    assert Counter(Counter(slot.question for hand in hands for slot in hand).values()) == {1: 180, 2: 20}


def test_everyone_has_their_own_order_and_one_side_does_not_predict_the_next():
    hands = deal(100, 40, 100, np.random.default_rng(0))
    assert len({tuple(slot.question for slot in hand) for hand in hands}) == 40
    sides = np.array([[slot.arrangement for slot in hand] for hand in hands])
    assert (sides[:, 1:] == sides[:, :-1]).mean() == pytest.approx(0.5, abs=0.03)


def test_a_late_assignment_takes_the_least_used_arrangement():
    assert next_arrangement(np.array([3, 2]), np.array([5, 5]), np.random.default_rng(0)) == 1


@seeded
@given(st.integers(10, 30), st.floats(0, 1), st.integers(0, 5), st.integers(0, 99))
def test_repeats_come_ten_places_later_with_the_sides_swapped(length, share, checks, seed):
    rng = np.random.default_rng(seed)
    (hand,) = deal(length, 1, length, rng)
    repeats = round(share * length)
    sequence = add_checks(hand, rng, repeats=repeats, attention_checks=checks)
    assert [slot for slot in sequence if slot.kind == "normal"] == hand
    assert sequence[0].kind == "normal"
    assert sorted(slot.question for slot in sequence if slot.kind == "attention") == list(range(checks))
    repeated = [(place, slot) for place, slot in enumerate(sequence) if slot.kind == "repeat"]
    assert len({slot.question for _, slot in repeated}) == repeats
    for place, slot in repeated:
        assert place - sequence.index(Slot(slot.question, 1 - slot.arrangement)) >= 10


def test_a_short_sequence_takes_attention_checks_but_no_repeats():
    rng = np.random.default_rng(0)
    (hand,) = deal(3, 1, 3, rng)
    assert len(add_checks(hand, rng, attention_checks=2)) == 5
    with pytest.raises(Refusal, match="at least 10 per evaluator"):
        add_checks(hand, rng, repeats=1)


def test_nobody_is_dealt_more_questions_than_there_are():
    with pytest.raises(Refusal, match="when the study has 3"):
        deal(3, 2, 4, np.random.default_rng(0))
