"""A study's questions, each with its votes beside the models' choices."""

import io
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from triangle_app.database import among, batches
from triangle_app.studies.analysis.base import TextTally
from triangle_app.studies.analysis.loading import TextLabel, describe_texts
from triangle_app.studies.judges import judge_of
from triangle_app.studies.models import Answer, Study
from triangle_app.studies.protocols import protocol_of


def unpack_tallies(packed: bytes | memoryview) -> np.ndarray:
    return np.load(io.BytesIO(packed), allow_pickle=False)


@dataclass(frozen=True, kw_only=True)
class ShownOption(TextLabel, TextTally):
    pass


@dataclass(frozen=True, kw_only=True)
class ShownQuestion:
    """The names of the fields are the keys of ``study votes --json``."""

    number: int  # From 1.
    anchor: ShownOption | None
    options: list[ShownOption]
    remark: str
    models_heading: str
    reports: list[dict[str, str]]


def describe_questions(study: Study, numbers: Sequence[int], tallies: np.ndarray) -> list[ShownQuestion]:
    """The questions with these numbers, which count from 1, in this order."""
    analysis, reports = protocol_of(study).analysis, _broken_reports(study, numbers)
    distances = {judge_of(judge).label: judge.distances for judge in study.judges.all()}
    breakdowns = {}
    for question in among(study.questions, "number", (number - 1 for number in numbers)):
        own = {name: table[question.number] for name, table in distances.items()}
        breakdowns[question.number + 1] = analysis.breakdown(study, question, tallies[question.number], own)
    texts = describe_texts(
        {option.revision for shown in breakdowns.values() for option in [shown.anchor, *shown.options] if option}
    )

    def labelled(option: TextTally) -> ShownOption:
        return ShownOption(**vars(option), **vars(texts[option.revision]))

    return [
        ShownQuestion(
            number=number,
            anchor=shown.anchor and labelled(shown.anchor),
            options=list(map(labelled, shown.options)),
            remark=shown.remark,
            models_heading=analysis.models_heading,
            reports=reports.get(number, []),
        )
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
