"""Who answers which questions, in what order, and how each is laid out for them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from evaluation.design import REPEAT_DISTANCE
from evaluation.errors import Refusal
from evaluation.statistics.grouping import shuffled_groups

SECOND_OPINIONS = 0.1  # The share of questions that a second person sees, to measure agreement between people.
FREE = -1


@dataclass(frozen=True, slots=True)
class Slot:
    """One place in an evaluator's sequence."""

    question: int  # For an attention check, its index among the checks. FREE if it is to be chosen later.
    arrangement: int  # With two sides, 0 puts candidate a on the left.
    kind: Literal["normal", "second opinion", "repeat", "attention"] = "normal"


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


def deal_blanks(
    evaluators: int, each: int, rng: np.random.Generator, *, arrangements: int = 2, second_opinions: int = 0
) -> list[list[Slot]]:
    """Sequences whose questions are chosen as each evaluator reaches them.

    Every evaluator has the arrangements equally often, give or take one. Of all the slots, `second_opinions` random
    ones are to get a question that somebody else has had.
    """
    turns = np.arange(evaluators * each).reshape(evaluators, each) + rng.integers(arrangements)
    layouts = rng.permuted(turns % arrangements, axis=1).tolist()
    seconds = (rng.permutation(turns.size).reshape(turns.shape) < second_opinions).tolist()
    return [
        [Slot(FREE, layout, "second opinion" if second else "normal") for layout, second in zip(*hand, strict=True)]
        for hand in zip(layouts, seconds, strict=True)
    ]


def seat_evaluators(
    questions: int, evaluators: int, answers: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The question and the evaluator of each answer to be collected, with both loads as even as they can be."""
    seats = np.full(questions, answers // questions)
    seats[rng.choice(questions, answers % questions, replace=False)] += 1
    order = rng.permutation(questions)
    # A question's answers are consecutive and evaluators take turns, so nobody gets the same question twice.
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


def balanced_colours(rows: np.ndarray, columns: np.ndarray, colours: int, rng: np.random.Generator) -> np.ndarray:
    """Colour the cells (rows[i], columns[i]) so that each row and each column uses all colours equally, within one.

    This is an equitable edge colouring of a bipartite graph, which always exists (de Werra). Rows and columns are
    cut at random into bundles of `colours` cells, and the cells of a bundle get different colours by König's
    alternating paths. Unlike a Latin square, the result has no pattern for an evaluator to learn.
    """
    row_bundles = _bundles(rows, colours, rng)
    column_bundles = _bundles(columns, colours, rng) + row_bundles.max() + 1
    ends = list(zip(row_bundles.tolist(), column_bundles.tolist(), strict=True))
    cell_with = [[FREE] * colours for _ in range(column_bundles.max() + 1)]
    colour_of = [FREE] * len(ends)

    def swap_along_path(bundle: int, taken: int, spare: int) -> None:
        while True:
            held = cell_with[bundle]
            cell = held[taken]
            held[taken], held[spare] = held[spare], held[taken]
            if cell == FREE:
                return
            colour_of[cell] = spare
            bundle, taken, spare = sum(ends[cell]) - bundle, spare, taken

    for cell, luck in zip(rng.permutation(len(ends)).tolist(), rng.random(len(ends)).tolist(), strict=True):
        row, column = ends[cell]
        unused = [colour for colour in range(colours) if cell_with[row][colour] == FREE]
        colour = unused[int(luck * len(unused))]
        if cell_with[column][colour] != FREE:
            swap_along_path(column, colour, cell_with[column].index(FREE))
        cell_with[row][colour] = cell_with[column][colour] = cell
        colour_of[cell] = colour
    return rng.permutation(colours)[colour_of]


def _bundles(groups: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    order, place_in_group = shuffled_groups(groups, rng)
    bundles = np.empty(len(groups), dtype=np.int64)
    bundles[order] = np.cumsum(place_in_group % size == 0) - 1
    return bundles
