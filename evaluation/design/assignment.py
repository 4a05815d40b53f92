"""Who answers which questions, in what order, and how each is laid out for them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from evaluation.design.balancing import balanced_colours
from evaluation.errors import Refusal

SECOND_OPINIONS = 0.1  # The share of questions that a second person sees, to measure agreement between people.
REPEAT_DISTANCE = 10


@dataclass(frozen=True, slots=True)
class Slot:
    """One place in an evaluator's sequence."""

    question: int  # For an attention check, its index among the checks.
    arrangement: int  # With two sides, 0 puts candidate a on the left.
    kind: Literal["normal", "repeat", "attention"] = "normal"


def questions_to_draw(evaluators: int, each: int, *, everyone_answers_all: bool = False) -> int:
    """How many different questions give every evaluator exactly `each`.

    Examples
    --------
    >>> questions_to_draw(10, 16), questions_to_draw(10, 16, everyone_answers_all=True)
    (145, 16)
    """
    if everyone_answers_all or evaluators == 1:
        return each
    return round(evaluators * each / (1 + SECOND_OPINIONS))


def deal(
    questions: int, evaluators: int, each: int, rng: np.random.Generator, *, arrangements: int = 2
) -> list[list[Slot]]:
    """Give every evaluator `each` different questions, in an order of their own.

    The questions get equal numbers of evaluators, give or take one, and chance decides which get the extra one.
    For every question and for every evaluator, the arrangements are used equally often, give or take one.
    """
    if min(evaluators, each) < 1:
        raise Refusal("A study needs at least one evaluator and one question for each.")
    if each > questions:
        raise Refusal(f"Each evaluator cannot answer {each:,} questions when the study has {questions:,}. Ask fewer.")
    question, evaluator = seat_evaluators(questions, evaluators, evaluators * each, rng)
    arrangement = balanced_colours(question, evaluator, arrangements, rng)
    hands = rng.permuted(np.arange(len(question)).reshape(each, evaluators).T, axis=1)
    return [list(map(Slot, question[hand].tolist(), arrangement[hand].tolist())) for hand in rng.permutation(hands)]


def seat_evaluators(
    questions: int, evaluators: int, answers: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The question and the evaluator of each answer to be collected, with both loads as even as they can be."""
    seats = np.full(questions, answers // questions)
    seats[rng.choice(questions, answers % questions, replace=False)] += 1
    order = rng.permutation(questions)
    # A question's seats lie side by side and go round the table, so nobody gets the same question twice.
    return np.repeat(order, seats[order]), np.arange(answers) % evaluators


def next_arrangement(by_question: np.ndarray, by_evaluator: np.ndarray, rng: np.random.Generator) -> int:
    """The arrangement for one late assignment, given how often the question and the evaluator have had each."""
    uses = np.asarray(by_question) + np.asarray(by_evaluator)
    return int(rng.choice(np.flatnonzero(uses == uses.min())))


def add_checks(
    sequence: list[Slot], rng: np.random.Generator, *, repeats: int = 0, attention_checks: int = 0
) -> list[Slot]:
    """Put repeats and attention checks into one evaluator's sequence of two-sided questions.

    A repeat comes at least 10 places after its original, with the sides swapped. Attention checks are numbered
    from 0 and spread over the sequence, never first.
    """
    length = len(sequence)
    if repeats and length < max(REPEAT_DISTANCE, repeats):
        raise Refusal(
            f"Repeating {repeats} of the questions needs at least {max(REPEAT_DISTANCE, repeats)} per evaluator, "
            f"because a repeat comes {REPEAT_DISTANCE} or more places later. Ask more questions or fewer repeats."
        )
    placed = [(float(place), slot) for place, slot in enumerate(sequence)]
    # When late questions must be repeated too, the repeats before theirs make up the distance.
    early = max(repeats, length - REPEAT_DISTANCE + 1)
    for original in np.sort(rng.choice(early, repeats, replace=False)).tolist():
        before = rng.integers(min(original + REPEAT_DISTANCE, length), length + 1)
        slot = sequence[original]
        placed.append((before - 0.5, Slot(slot.question, 1 - slot.arrangement, "repeat")))
    sides = rng.permutation((np.arange(attention_checks) + rng.integers(2)) % 2)
    for stretch, check in enumerate(rng.permutation(attention_checks).tolist()):
        place = (stretch + rng.random()) * length / attention_checks
        placed.append((place, Slot(check, int(sides[stretch]), "attention")))
    return [slot for _, slot in sorted(placed, key=lambda entry: entry[0])]
