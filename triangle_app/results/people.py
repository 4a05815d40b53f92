"""Who answered, and whether their answers deserve a look."""

from typing import Any

import numpy as np

from evaluation.statistics.quality import ATTENTION, NORMAL, REPEAT, assess_evaluators
from triangle_app.results.protocols.base import Protocol


def describe_people(protocol: Protocol) -> list[dict[str, Any]]:
    """Everybody who answered or is excluded. Nothing here depends on agreement with a model."""
    data = protocol.data
    rows = data.answers[data.answers.skip == 0]
    records = assess_evaluators(
        evaluator=rows.person,
        question=rows.question,
        choice=rows.choice - 1,
        kind=np.select([data.questions.is_check[rows.question], rows.is_repeat], [ATTENTION, REPEAT], NORMAL),
        chose_left=np.where(protocol.has_sides & (rows.place >= 0), rows.place == 0, np.nan),
        seconds=rows.seconds,
    )
    answers = np.bincount(data.answers.person, minlength=len(data.evaluators))
    people = []
    for person, evaluator in enumerate(data.evaluators):
        record, excluded, screened = records.get(person), protocol.excluded[person], protocol.screened.get(person)
        if not (answers[person] or excluded):
            continue
        reason = evaluator.exclusion_reason if evaluator.excluded_at else screened
        people.append(
            {
                "id": evaluator.pk,
                "name": evaluator.name,
                "group": evaluator.group,
                "answers": answers[person],
                "skipped": answers[person] - (record.answers if record else 0),
                "excluded": excluded,
                "excluded_at": evaluator.excluded_at and evaluator.excluded_at.isoformat(),
                "reason": reason if excluded else None,
                "screened": screened,
                "flags": record.flags if record else {},
                "record": vars(record) if record else None,
            }
        )
    return people
