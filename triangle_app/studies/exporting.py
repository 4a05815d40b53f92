"""A study's answers as a table, and everything that is stored about one evaluator."""

from collections.abc import Iterator
from typing import Any

from triangle_app.corpora.models import Revision
from triangle_app.database import batches
from triangle_app.files.writing import csv_chunks
from triangle_app.studies.building import read_sheet
from triangle_app.studies.models import Evaluator, Study
from triangle_app.studies.protocols import PROTOCOLS
from triangle_app.studies.protocols.base import Sheet

FIELDS = ["evaluator", "question__number", "choice", "place", "arrangement", "ratings", "skip", "note", "is_repeat"]
FIELDS += ["position", "seconds", "created_at"]
TRAILING = ["position", "weight", "stratum", "kind", "question", "seconds", "answered_at", "group", "participant"]
TRAILING += ["exclusion", "note"]


def answers_csv(study: Study) -> Iterator[bytes]:
    rows = answer_rows(study)
    return csv_chunks(next(rows), rows)


def answer_rows(study: Study, only: Evaluator | None = None) -> Iterator[list[Any]]:
    """A header, and then every answer in order of arrival, counted or not. Only counted answers have a weight."""
    protocol = PROTOCOLS[study.protocol]
    answers: list[Any] = list((only or study).answers.order_by("pk").values_list(*FIELDS, named=True))
    # Read after the answers, so that a question or a person added meanwhile is not missing.
    sheet, people = read_sheet(study), {person.pk: person for person in study.evaluators.all()}
    article_ids = _article_ids({text for texts in sheet.texts for text in texts})
    screened = {} if only else protocol.screened_out(answers)
    exclusions = {
        pk: person.exclusion_reason or ("" if person.kept_despite_screening else screened.get(pk, ""))
        for pk, person in people.items()
    }
    counted = [
        not (row.skip or row.is_repeat or row.question__number in sheet.checks or exclusions[row.evaluator])
        for row in answers
    ]
    weights = (
        {} if only else _weights(study, [row for row, counts in zip(answers, counted, strict=True) if counts], sheet)
    )

    yield ["evaluator", *protocol.export_columns, *TRAILING]
    for row, counts in zip(answers, counted, strict=True):
        person, number = people[row.evaluator], row.question__number
        contested = number in sheet.contested
        trailing = [
            row.position,
            weights.get(contested) if counts else None,
            "" if study.contested_share is None else "contested" if contested else "agreed",
            "check" if number in sheet.checks else "repeat" if row.is_repeat else "normal",
            number + 1,
            row.seconds,
            row.created_at.isoformat(timespec="seconds"),
            person.group,
            person.participant_id,
            exclusions[person.pk],
            row.note,
        ]
        for cells in protocol.export(row, [article_ids[text] for text in sheet.texts[number]]):
            yield [person.name, *cells, *trailing]


def _weights(study: Study, counted: list[Any], sheet: Sheet) -> dict[bool, float]:
    """The weight of a contested answer and of any other, as the statistics work them out."""
    import numpy as np

    from evaluation.statistics.answers import Answers

    strata = np.array([row.question__number in sheet.contested for row in counted], dtype=np.int64)
    weights = Answers(
        evaluator=strata,
        question=strata,
        choice=strata,
        contested=np.array([False, True]),
        contested_share=study.contested_share,
    ).weights
    return {} if weights is None else dict(zip(strata.astype(bool).tolist(), weights.tolist(), strict=True))


def _article_ids(revision_ids: set[int]) -> dict[int, str]:
    return {
        pk: article_id
        for batch in batches(revision_ids, 900)
        for pk, article_id in Revision.objects.filter(pk__in=batch).values_list("pk", "article_id")
    }


def evaluator_record(evaluator: Evaluator) -> dict[str, Any]:
    header, *rows = answer_rows(evaluator.study, only=evaluator)
    about = ["name", "email", "group", "participant_id", "invited_at", "reminded_at", "started_at", "dropped_out_at"]
    return {
        "study": evaluator.study.name,
        **{field: getattr(evaluator, field) for field in [*about, "excluded_at", "exclusion_reason"]},
        "answers": [dict(zip(header, row, strict=True)) for row in rows],
    }
