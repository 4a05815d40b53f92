"""A study's answers as a table, and everything that is stored about one evaluator.

Each question's and each person's cells are quoted once, and lines are joined from them: the csv module and model
instances take five times as long over a million answers.
"""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from operator import itemgetter
from types import SimpleNamespace
from typing import Any

from django.db.models import Count, Q, QuerySet, TextField
from django.db.models.functions import Cast

from triangle_app.corpora.selectors import revision_column
from triangle_app.database import column_batches, last_key
from triangle_app.files.writing import guarded, unguarded
from triangle_app.studies.building import read_sheet
from triangle_app.studies.models import Answer, Evaluator, Study
from triangle_app.studies.protocols import protocol_of
from triangle_app.studies.selectors import is_complete

TRAILING = ["position", "weight", "stratum", "kind", "question", "seconds", "answered_at", "group", "participant"]
TRAILING += ["exclusion", "note", "rule"]
HEAD_TO_HEAD = ["model_a", "model_b", "baseline"]
# In one evaluator's record these are numbers or null, and all else is text.
NUMBERS = {"position": int, "question": int, "correct": int, "weight": float, "seconds": float, "rating": float}
# In all but a rating study, these take a few values between them.
SAID = ["choice", "place", "skip", "arrangement", Cast("ratings", TextField()), "is_late", "is_repeat"]
ABOUT = ["question", "evaluator", "position", Cast("seconds", TextField()), Cast("created_at", TextField()), "note"]
_NEEDS_QUOTES = re.compile(r'[",\r\n]')

# A function that picks a row's cells out of a question's articles followed by these.
Row = tuple[Callable[[tuple[str, ...]], Any], tuple[str, ...]]


def answers_csv(study: Study) -> Iterator[bytes]:
    """UTF-8, with the byte-order mark that Excel needs."""
    yield "\ufeff".encode()
    yield from (chunk.encode(errors="ignore") for chunk in _csv_text(study))


def evaluator_record(evaluator: Evaluator) -> dict[str, Any]:
    rows = csv.DictReader(io.StringIO("".join(_csv_text(evaluator.study, only=evaluator)), newline=""))
    about = ["name", "email", "group", "participant_id", "invited_at", "reminded_at", "started_at", "dropped_out_at"]
    return {
        "study": evaluator.study.name,
        **{field: getattr(evaluator, field) for field in [*about, "excluded_at", "exclusion_reason"]},
        "answers": [{column: _typed(column, cell) for column, cell in row.items()} for row in rows],
    }


def _typed(column: str, cell: str) -> Any:
    if column in NUMBERS or column == "side":
        return NUMBERS.get(column, str)(cell) if cell else None
    return unguarded(cell)


def _csv_text(study: Study, only: Evaluator | None = None) -> Iterator[str]:
    """A header, and then every answer in order of arrival, counted or not. Only counted answers have a weight."""
    protocol, answers = protocol_of(study), (only or study).answers.all()
    last = last_key(answers)
    # Read once the last answer is known, so that no question or person is missing.
    everybody = list(study.evaluators.all())
    screened = {} if only else protocol.screened_out(study)
    exclusions = {
        person.pk: person.exclusion_reason or ("" if person.kept_despite_screening else screened.get(person.pk, ""))
        for person in everybody
    }
    people = {
        person.pk: (_cells(person.name), _cells(person.group, person.participant_id, reason), bool(reason))
        for person, reason in zip(everybody, exclusions.values(), strict=True)
    }
    questions = _questions(study, {} if only else _weights(study, answers.filter(pk__lte=last), exclusions))

    @lru_cache(maxsize=1000)
    def rows_of(texts: int, *said: Any) -> tuple[list[Row], str, bool]:
        """The protocol's rows for such an answer, its kind, and whether it counts."""
        choice, place, skip, arrangement, ratings, is_late, is_repeat = said
        ratings, kind = ratings and json.loads(ratings), "late" if is_late else "repeat" if is_repeat else ""
        answer = SimpleNamespace(choice=choice, place=place, skip=skip, arrangement=arrangement, ratings=ratings)
        stand_ins = {f"article {text}": text for text in range(texts)}
        rows: list[Row] = [
            (itemgetter(*(stand_ins.get(cell, at) for at, cell in enumerate(row, texts))), tuple(map(_cells, row)))
            for row in protocol.export(answer, list(stand_ins))
        ]
        return rows, kind, not (kind or skip)

    def lines(columns: list[list[Any]]) -> Iterator[str]:
        keys, persons, positions, durations, times, notes, *said = columns
        asked = list(map(questions.__getitem__, keys))
        answered = map(rows_of, (len(question[0]) for question in asked), *said)
        moments = {time: f"{time[:10]}T{time[11:19]}+00:00" for time in set(times)}
        page = zip(map(people.get, persons), asked, answered, positions, durations, times, notes, strict=True)
        for person, question, (rows, kind, counts), position, seconds, time, note in page:
            if not person:
                continue  # Erased meanwhile.
            name, about, is_excluded = person
            articles, weight, stratum, own_kind, number, tail = question
            position, seconds = "" if position is None else str(position), str(float(seconds)) if seconds else ""
            weight = weight if counts and not is_excluded else ""
            trailing = position, weight, stratum, kind or own_kind, number, seconds, moments[time], about
            for pick, cells in rows:
                yield ",".join((name, *pick(articles + cells), *trailing, note and _cells(note), tail))

    yield _cells("evaluator", *protocol.export_columns, *TRAILING, *HEAD_TO_HEAD * protocol.compares_links) + "\r\n"
    for columns in column_batches(answers, [*ABOUT, *SAID], last):
        yield "\r\n".join([*lines(columns), ""])


def _questions(study: Study, weights: dict[bool, float]) -> dict[int, tuple[Any, ...]]:
    """By primary key: the cells of its articles, then its weight, stratum, kind, number and last cells."""
    keys = list(study.questions.order_by("number").values_list("pk", flat=True))
    sheet, compares_links = read_sheet(study), protocol_of(study).compares_links
    ids = revision_column("article_id", {text for texts in sheet.texts for text in texts})
    quoted = {revision: _cells(article_id) for revision, article_id in ids.items()}
    strata = {True: "", False: ""} if study.contested_share is None else {True: "contested", False: "agreed"}
    # The rule in force, so that answers which were stopped, or exported, on a good result are not read as a fixed size.
    rule = (Study.Rule.SEQUENTIAL if study.is_sequential or not is_complete(study) else Study.Rule.FIXED).value

    @lru_cache
    def tail(pair: tuple[int, int] | None) -> str:
        models = [study.pool["judges"][judge] for judge in pair] if pair else ["", ""]
        return _cells(rule, *models, study.baseline) if compares_links else rule

    found = {}
    for number, (key, texts) in enumerate(zip(keys, sheet.texts, strict=False)):
        contested, is_check = number in sheet.contested, number in sheet.checks
        weight, kind = ("", "check") if is_check else (str(weights.get(contested, "")), "normal")
        articles = tuple([quoted[text] for text in texts])
        found[key] = articles, weight, strata[contested], kind, str(number + 1), tail(sheet.pairs.get(number))
    return found


def _cells(*values: Any) -> str:
    texts = ["" if value is None else str(guarded(value)) for value in values]
    return ",".join(['"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text for text in texts])


def _weights(study: Study, answers: QuerySet[Answer], exclusions: dict[int, str]) -> dict[bool, float]:
    """The weight of a contested answer and of any other, as the statistics work them out."""
    if (share := study.contested_share) is None or not 0 < share < 1:
        return {True: 1.0, False: 1.0}
    from evaluation.statistics.answers import stratum_weights

    counted = answers.filter(skip="", is_repeat=False, is_late=False, question__is_check=False)
    counted = counted.exclude(evaluator__in=[pk for pk, reason in exclusions.items() if reason])
    sizes = counted.aggregate(all=Count("pk"), contested=Count("pk", filter=Q(question__contested=True)))
    return stratum_weights(share, sizes["contested"], sizes["all"])
