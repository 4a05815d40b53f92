"""Making places for evaluators, each with its sequence of screens."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
from django.db.models import Count

from evaluation.design.assignment import FREE, SECOND_OPINIONS, Slot, add_checks, deal, deal_blanks, next_arrangement
from triangle_app.database import batches, bulk_transaction, insert_rows
from triangle_app.studies.models import Assignment, Evaluator, Study
from triangle_app.studies.places import unused_names
from triangle_app.studies.protocols import protocol_of
from triangle_app.studies.protocols.base import Protocol
from triangle_app.studies.recipe import recipe_of


def create_places(
    study: Study,
    places: int,
    rng: np.random.Generator,
    *,
    via_open_link: bool = False,
    people: Sequence[Mapping[str, Any]] = (),
) -> list[Evaluator]:
    """Add places to a study whose questions are stored. ``people``, if given, are the fields of those who take them.

    Where everybody answers the same questions, they are dealt now. Where questions are shared out, the screens are
    left blank for ``arrival`` to fill.
    """
    recipe, protocol = recipe_of(study), protocol_of(study)
    questions = study.questions.filter(is_check=False).order_by("number")
    checks = list(study.questions.filter(is_check=True).values_list("pk", flat=True)[: recipe.attention_checks])
    texts, is_first = len(questions[0].text_ids), not study.evaluators.exists()
    arrangements = protocol.count_arrangements(texts)
    named = save_evaluators([Evaluator(study=study, **person) for person in people])
    evaluators = named or new_evaluators(study, places, via_open_link=via_open_link)

    keys: dict[int, int | None] = {FREE: None}
    if recipe.everyone_answers_all:
        keys |= enumerate(dealt := list(questions.values_list("pk", flat=True)))
        hands = deal(len(dealt), len(evaluators), recipe.each, rng, arrangements=arrangements)
        if not is_first:
            hands = _rebalanced(hands, protocol, dealt, arrangements, rng)
    else:
        # Second opinions take only the answers that are spare once every question has one. A race has none to spare.
        spare = 0 if protocol.compares_links else 1 - questions.count() / max(1, study.planned_answers)
        seconds = round(len(evaluators) * recipe.each * min(spare, SECOND_OPINIONS / (1 + SECOND_OPINIONS)))
        hands = deal_blanks(len(evaluators), recipe.each, rng, arrangements=arrangements, second_opinions=seconds)

    def rows() -> Iterator[tuple[Any, ...]]:
        for evaluator, hand in zip(evaluators, hands, strict=True):
            if recipe.repeats or checks:
                hand = add_checks(hand, rng, repeats=recipe.repeats, attention_checks=len(checks))
            for position, slot in enumerate(hand, 1):
                question = checks[slot.question] if slot.kind == "attention" else keys[slot.question]
                arrangement = protocol.arrange(slot.arrangement, texts, rng)
                yield (
                    evaluator.pk,
                    question,
                    position,
                    arrangement,
                    slot.kind == "repeat",
                    slot.kind == "second opinion",
                )

    insert_rows(Assignment, ["evaluator", "question", "position", "arrangement", "is_repeat", "second_opinion"], rows())
    return evaluators


def new_evaluators(study: Study, places: int, *, via_open_link: bool) -> list[Evaluator]:
    names = islice(unused_names(study), places)
    return save_evaluators([Evaluator(study=study, name=name, via_open_link=via_open_link) for name in names])


def save_evaluators(evaluators: list[Evaluator]) -> list[Evaluator]:
    for batch in batches(evaluators, 500):
        with bulk_transaction():
            Evaluator.objects.bulk_create(batch)
    return evaluators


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
