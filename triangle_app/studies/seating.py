"""Making evaluators' places, and dealing questions to them."""

from collections.abc import Iterator, Sequence
from itertools import count, islice

import numpy as np

from evaluation.design.dealing import add_checks, deal
from triangle_app.database import batches, bulk_write, insert_rows
from triangle_app.studies.models import Assignment, Evaluator, Study
from triangle_app.studies.protocols import PROTOCOLS
from triangle_app.studies.recipe import Recipe


def new_evaluators(study: Study, places: int, *, via_open_link: bool) -> list[Evaluator]:
    taken = set(study.evaluators.values_list("name", flat=True))
    names = (name for number in count(len(taken) + 1) if (name := f"e{number}") not in taken)
    return save_evaluators(
        [Evaluator(study=study, name=name, via_open_link=via_open_link) for name in islice(names, places)]
    )


def save_evaluators(evaluators: list[Evaluator]) -> list[Evaluator]:
    for batch in batches(evaluators, 500):
        with bulk_write():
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
) -> None:
    """Give every evaluator a sequence of these questions and attention checks (primary keys) of so many texts each."""
    protocol = PROTOCOLS[recipe.protocol]
    hands = deal(len(questions), len(evaluators), recipe.each, rng, arrangements=protocol.count_arrangements(texts))

    def rows() -> Iterator[tuple[int, int, int, str, bool, bool]]:
        for evaluator, hand in zip(evaluators, hands, strict=True):
            if recipe.repeats or checks:
                hand = add_checks(hand, rng, repeats=recipe.repeats, attention_checks=len(checks))
            for position, slot in enumerate(hand, 1):
                question = (checks if slot.kind == "attention" else questions)[slot.question]
                arrangement = protocol.arrange(slot.arrangement, texts, rng)
                yield evaluator.pk, question, position, arrangement, slot.kind == "repeat", False

    insert_rows(Assignment, ["evaluator", "question", "position", "arrangement", "is_repeat", "handed_on"], rows())
