"""Making evaluators' places, and dealing questions to them."""

from collections.abc import Iterator, Sequence
from itertools import count, islice

import numpy as np
from django.db.models import Count

from evaluation.design.assignment import Slot, add_checks, deal, next_arrangement
from triangle_app.database import batches, bulk_transaction, insert_rows
from triangle_app.studies.models import Assignment, Evaluator, Study
from triangle_app.studies.protocols import PROTOCOLS, Protocol
from triangle_app.studies.recipe import Recipe


def new_evaluators(study: Study, places: int, *, via_open_link: bool) -> list[Evaluator]:
    taken = set(study.evaluators.values_list("name", flat=True))
    names = (name for number in count(len(taken) + 1) if (name := f"e{number}") not in taken)
    return save_evaluators(
        [Evaluator(study=study, name=name, via_open_link=via_open_link) for name in islice(names, places)]
    )


def save_evaluators(evaluators: list[Evaluator]) -> list[Evaluator]:
    for batch in batches(evaluators, 500):
        with bulk_transaction():
            Evaluator.objects.bulk_create(batch)
    return evaluators


def deal_out(
    recipe: Recipe,
    evaluators: Sequence[Evaluator],
    *,
    questions: Sequence[int],
    checks: Sequence[int],
    texts: int,
    rng: np.random.Generator,
    balance_with_earlier: bool = False,
) -> None:
    """Give every evaluator a sequence of these questions and attention checks (primary keys) of so many texts each."""
    protocol = PROTOCOLS[recipe.protocol]
    hands = deal(len(questions), len(evaluators), recipe.each, rng, arrangements=protocol.count_arrangements(texts))

    if balance_with_earlier:
        hands = _rebalanced(hands, protocol, questions, protocol.count_arrangements(texts), rng)

    def rows() -> Iterator[tuple[int, int, int, str, bool, bool]]:
        for evaluator, hand in zip(evaluators, hands, strict=True):
            if recipe.repeats or checks:
                hand = add_checks(hand, rng, repeats=recipe.repeats, attention_checks=len(checks))
            for position, slot in enumerate(hand, 1):
                question = (checks if slot.kind == "attention" else questions)[slot.question]
                arrangement = protocol.arrange(slot.arrangement, texts, rng)
                yield evaluator.pk, question, position, arrangement, slot.kind == "repeat", False

    insert_rows(Assignment, ["evaluator", "question", "position", "arrangement", "is_repeat", "handed_on"], rows())


def _rebalanced(
    hands: list[list[Slot]], protocol: Protocol, questions: Sequence[int], arrangements: int, rng: np.random.Generator
) -> list[list[Slot]]:
    """Give each question the arrangement that it has had least, and of those the one that the person has."""
    uses = {question: np.zeros(arrangements) for question in questions}
    earlier = Assignment.objects.filter(question__in=questions, is_repeat=False).values_list("question", "arrangement")
    for question, arrangement, times in earlier.annotate(Count("pk")).order_by():
        uses[question][protocol.index_of(arrangement)] += times
    for hand in hands:
        own = np.zeros(arrangements)
        for place, slot in enumerate(hand):
            had = uses[questions[slot.question]]
            hand[place] = Slot(slot.question, chosen := next_arrangement(had * len(hand), own, rng))
            had[chosen] += 1
            own[chosen] += 1
    return hands
