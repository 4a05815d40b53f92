"""A study's questions, each with its votes beside the models' choices."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from django.db.models.functions import Left
from django.utils.text import Truncator

from triangle_app.corpora.models import Revision
from triangle_app.database import batches
from triangle_app.results.protocols import PROTOCOLS
from triangle_app.results.protocols.base import Option
from triangle_app.studies.models import Study


def unpack_tallies(packed: bytes | memoryview) -> np.ndarray:
    return np.load(io.BytesIO(packed), allow_pickle=False)


def describe_questions(study: Study, numbers: Sequence[int], tallies: np.ndarray) -> list[dict[str, Any]]:
    """The questions with these numbers, which count from 1, in this order."""
    protocol = PROTOCOLS[study.protocol]
    distances = {judge.name: judge.distances for judge in study.judges.all()}
    breakdowns = {}
    for batch in batches(number - 1 for number in numbers):
        for question in study.questions.filter(number__in=batch):
            own = {name: table[question.number] for name, table in distances.items()}
            breakdowns[question.number + 1] = protocol.breakdown(study, question, tallies[question.number], own)
    texts = _names(
        {option.revision for shown in breakdowns.values() for option in [shown.anchor, *shown.options] if option}
    )

    def described(option: Option) -> dict[str, Any]:
        return vars(option) | texts[option.revision]

    return [
        {
            "number": number,
            "anchor": shown.anchor and described(shown.anchor),
            "options": [described(option) for option in shown.options],
            "remark": shown.remark,
            "models_heading": protocol.models_heading,
        }
        for number in numbers
        if (shown := breakdowns.get(number))
    ]


def _names(revisions: set[int]) -> dict[int, dict[str, str]]:
    names = {}
    for batch in batches(revisions):
        rows = Revision.objects.filter(pk__in=batch).values_list(
            "pk", "article_id", "title", "category", Left("text", 200)
        )
        for pk, article, title, category, opening in rows:
            names[pk] = {
                "id": article,
                "headline": title,
                "title": title or Truncator(opening).chars(90),
                "category": category,
            }
    return names
