"""A study's questions, each with its votes beside the models' choices."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np

from triangle_app.database import batches
from triangle_app.studies.analysis.base import TextTally
from triangle_app.studies.analysis.loading import describe_texts
from triangle_app.studies.judges import judge_of
from triangle_app.studies.models import Answer, Study
from triangle_app.studies.protocols import protocol_of


def unpack_tallies(packed: bytes | memoryview) -> np.ndarray:
    return np.load(io.BytesIO(packed), allow_pickle=False)


def describe_questions(study: Study, numbers: Sequence[int], tallies: np.ndarray) -> list[dict[str, Any]]:
    """The questions with these numbers, which count from 1, in this order."""
    analysis, reports = protocol_of(study).analysis, _broken_reports(study, numbers)
    distances = {judge_of(judge).label: judge.distances for judge in study.judges.all()}
    breakdowns = {}
    for batch in batches(number - 1 for number in numbers):
        for question in study.questions.filter(number__in=batch):
            own = {name: table[question.number] for name, table in distances.items()}
            breakdowns[question.number + 1] = analysis.breakdown(study, question, tallies[question.number], own)
    texts = describe_texts(
        {option.revision for shown in breakdowns.values() for option in [shown.anchor, *shown.options] if option}
    )

    def described(option: TextTally) -> dict[str, Any]:
        return vars(option) | vars(texts[option.revision])

    return [
        {
            "number": number,
            "anchor": shown.anchor and described(shown.anchor),
            "options": [described(option) for option in shown.options],
            "remark": shown.remark,
            "models_heading": analysis.models_heading,
            "reports": reports.get(number, []),
        }
        for number in numbers
        if (shown := breakdowns.get(number))
    ]


def _broken_reports(study: Study, numbers: Sequence[int]) -> dict[int, list[dict[str, str]]]:
    """What evaluators said was wrong with these questions, which count from 1."""
    reports: dict[int, list[dict[str, str]]] = {}
    for batch in batches(number - 1 for number in numbers):
        questions = study.questions.filter(number__in=batch)
        rows = Answer.objects.filter(question__in=questions, skip=Answer.Skip.BROKEN).order_by("pk")
        for number, evaluator, note in rows.values_list("question__number", "evaluator__name", "note"):
            reports.setdefault(number + 1, []).append({"evaluator": evaluator, "note": note})
    return reports
