"""A study's answers as a table, and everything that is stored about one evaluator."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Max, QuerySet

from triangle_app.corpora.selectors import revision_column
from triangle_app.files.writing import csv_chunks
from triangle_app.studies.building import read_sheet
from triangle_app.studies.models import Answer, Evaluator, Study
from triangle_app.studies.protocols import protocol_of

FIELDS = ["pk", "evaluator", "question__number", "choice", "place", "arrangement", "ratings", "skip", "note"]
FIELDS += ["is_repeat", "position", "seconds", "created_at"]
TRAILING = ["position", "weight", "stratum", "kind", "question", "seconds", "answered_at", "group", "participant"]
TRAILING += ["exclusion", "note"]
PAGE_ROWS = 10_000


def answers_csv(study: Study) -> Iterator[bytes]:
    rows = answer_rows(study)
    return csv_chunks(next(rows), rows)


def answer_rows(study: Study, only: Evaluator | None = None) -> Iterator[list[Any]]:
    """A header, and then every answer in order of arrival, counted or not. Only counted answers have a weight."""
    protocol, answers = protocol_of(study), (only or study).answers.all()
    answers = answers.filter(pk__lte=answers.aggregate(last=Max("pk"))["last"] or 0)
    # Read once the last answer is known, so that no question or person is missing.
    sheet, people = read_sheet(study), {person.pk: person for person in study.evaluators.all()}
    article_ids = revision_column("article_id", {text for texts in sheet.texts for text in texts})
    articles = [[article_ids[text] for text in texts] for texts in sheet.texts]
    screened = {} if only else protocol.screened_out(_streamed(answers))
    exclusions = {
        pk: person.exclusion_reason or ("" if person.kept_despite_screening else screened.get(pk, ""))
        for pk, person in people.items()
    }
    weights = {} if only else _weights(study, answers, exclusions)
    strata = {True: "", False: ""} if study.contested_share is None else {True: "contested", False: "agreed"}

    yield ["evaluator", *protocol.export_columns, *TRAILING]
    for row in _streamed(answers):
        if (person := people.get(row.evaluator)) is None:
            continue  # Erased meanwhile.
        number, exclusion = row.question__number, exclusions[row.evaluator]
        contested = number in sheet.contested
        kind = "check" if number in sheet.checks else "repeat" if row.is_repeat else "normal"
        trailing = [
            row.position,
            weights.get(contested) if kind == "normal" and not (row.skip or exclusion) else None,
            strata[contested],
            kind,
            number + 1,
            row.seconds,
            row.created_at.isoformat(timespec="seconds"),
            person.group,
            person.participant_id,
            exclusion,
            row.note,
        ]
        for cells in protocol.export(row, articles[number]):
            yield [person.name, *cells, *trailing]


def _streamed(answers: QuerySet[Answer]) -> Iterator[Any]:
    after = 0
    while page := list(answers.filter(pk__gt=after).order_by("pk").values_list(*FIELDS, named=True)[:PAGE_ROWS]):
        yield from page
        after = page[-1][0]


def _weights(study: Study, answers: QuerySet[Answer], exclusions: dict[int, str]) -> dict[bool, float]:
    """The weight of a contested answer and of any other, as the statistics work them out."""
    if study.contested_share is None:
        return {True: 1.0, False: 1.0}
    import numpy as np

    from evaluation.statistics.answers import Answers

    counted = answers.filter(skip="", is_repeat=False, question__is_check=False)
    counted = counted.exclude(evaluator__in=[pk for pk, reason in exclusions.items() if reason])
    strata = np.repeat([0, 1], [counted.filter(question__contested=kind).count() for kind in (False, True)])
    weights = Answers(
        evaluator=strata,
        question=strata,
        choice=strata,
        contested=np.array([False, True]),
        contested_share=study.contested_share,
    ).weights
    return {} if weights is None else dict(zip(strata.astype(bool).tolist(), weights.tolist(), strict=True))


def evaluator_record(evaluator: Evaluator) -> dict[str, Any]:
    header, *rows = answer_rows(evaluator.study, only=evaluator)
    about = ["name", "email", "group", "participant_id", "invited_at", "reminded_at", "started_at", "dropped_out_at"]
    return {
        "study": evaluator.study.name,
        **{field: getattr(evaluator, field) for field in [*about, "excluded_at", "exclusion_reason"]},
        "answers": [dict(zip(header, row, strict=True)) for row in rows],
    }
