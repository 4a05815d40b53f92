"""An evaluator's way through the questionnaire.

A crowd spends all its time here, and building these few queries through the ORM costs more than running them, so
they are plain SQL that SQLite and Postgres both understand.
"""

import json
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from django.db import connection
from django.utils import timezone

from evaluation.errors import Refusal
from triangle_app.database import fetch_rows, interactive_transaction
from triangle_app.studies.models import Answer, Evaluator, Study
from triangle_app.studies.protocols.base import Response
from triangle_app.studies.selectors import is_complete

MAX_NOTE = 2000
NOT_SAVED = "This study has closed, so this answer was not saved. Ask its owner to reopen it."

SEAT = """
    SELECT e.id, e.started_at IS NOT NULL, s.id, s.edition, s.open_token
    FROM triangle_app_evaluator e JOIN triangle_app_study s ON s.id = e.study_id
    WHERE e.token = %s AND s.state <> 'building'
"""
SCREEN = """
    SELECT s.id, s.position, s.arrangement, s.handed_on, q.anchor_id, q.a_id, q.b_id, q.more,
           (SELECT MAX(position) FROM triangle_app_assignment WHERE evaluator_id = s.evaluator_id)
    FROM triangle_app_assignment s JOIN triangle_app_question q ON q.id = s.question_id
    WHERE s.evaluator_id = %s AND {which} ORDER BY s.position LIMIT 1
"""
NEXT_SCREEN = SCREEN.format(which="NOT EXISTS (SELECT 1 FROM triangle_app_answer WHERE assignment_id = s.id)")
SCREEN_AT = SCREEN.format(which="s.position = %s")
# One statement checks that the study is open and stores the answer; the first answer to a screen stands.
RECORD = """
    INSERT INTO triangle_app_answer (study_id, evaluator_id, question_id, assignment_id, arrangement, is_repeat,
                                     position, choice, place, ratings, skip, note, seconds, created_at)
    SELECT study.id, s.evaluator_id, s.question_id, s.id, s.arrangement, s.is_repeat, s.position,
           %s, %s, %s, %s, %s, %s, %s
    FROM triangle_app_assignment s, triangle_app_study study
    WHERE s.id = %s AND study.id = %s AND study.state = 'open' {lock}
    ON CONFLICT (assignment_id) DO NOTHING
"""


class StudyClosed(Refusal):
    pass


@dataclass(frozen=True)
class Seat:
    """What the questionnaire needs to know about the holder of a link."""

    evaluator_id: int
    started: bool
    study: Study  # Shared between requests: never change it.


@dataclass(frozen=True)
class Screen:
    assignment_id: int
    position: int
    total: int
    arrangement: str
    text_ids: list[int]
    handed_on: bool

    @property
    def done(self) -> int:
        return self.position - 1


class Text(NamedTuple):
    title: str
    text: str


def seat_of(token: str) -> Seat | None:
    for evaluator_id, started, *study in fetch_rows(SEAT, [token]):
        return Seat(evaluator_id, bool(started), _study(*study))
    return None


@lru_cache(maxsize=256)
def _study(pk: int, edition: int, open_token: str) -> Study:
    """Every change raises the edition, and the token tells apart two studies that had one id, so it is never stale."""
    return Study.objects.defer("recipe", "pool").get(pk=pk)


def start(seat: Seat) -> None:
    """Record consent."""
    with interactive_transaction():
        Evaluator.objects.filter(pk=seat.evaluator_id, started_at=None).update(started_at=timezone.now())


def next_screen(seat: Seat) -> Screen | None:
    return _screen(NEXT_SCREEN, [seat.evaluator_id])


def screen_at(seat: Seat, position: int) -> Screen | None:
    return _screen(SCREEN_AT, [seat.evaluator_id, position])


def _screen(sql: str, parameters: list[int]) -> Screen | None:
    for assignment_id, position, arrangement, handed_on, anchor, a, b, more, total in fetch_rows(sql, parameters):
        text_ids = [anchor, a, *([b] if b else []), *(json.loads(more) if more else [])]
        return Screen(assignment_id, position, total, arrangement, text_ids, bool(handed_on))
    return None


def texts_of(screen: Screen) -> list[Text]:
    marks = ", ".join(["%s"] * len(screen.text_ids))
    rows = fetch_rows(f"SELECT id, title, text FROM triangle_app_revision WHERE id IN ({marks})", screen.text_ids)
    texts = {pk: Text(title, text) for pk, title, text in rows}
    return [texts[pk] for pk in screen.text_ids]


def comes_too_late(seat: Seat, screen: Screen) -> bool:
    """A fixed study is read once. If it became complete without this screen, an answer would be a second reading."""
    return screen.handed_on and not seat.study.is_sequential and is_complete(seat.study)


def record_answer(seat: Seat, screen: Screen, response: Response, seconds: float | None) -> None:
    """On return the answer, or an earlier one to the same screen, is committed."""
    if comes_too_late(seat, screen):
        raise StudyClosed(NOT_SAVED)
    values = [
        response.choice,
        response.place,
        response.ratings and json.dumps(response.ratings),
        response.skip,
        response.note.replace("\x00", "").strip()[:MAX_NOTE],
        seconds,
        connection.ops.adapt_datetimefield_value(timezone.now()),
        screen.assignment_id,
        seat.study.pk,
    ]
    # The shared lock makes closing wait for answers under way, so none arrives after the final verdict.
    lock = "FOR KEY SHARE OF study" if connection.vendor == "postgresql" else ""
    with interactive_transaction(), connection.cursor() as cursor:
        cursor.execute(RECORD.format(lock=lock), values)
        stored = cursor.rowcount == 1
    if not stored and not Answer.objects.filter(assignment=screen.assignment_id).exists():
        raise StudyClosed(NOT_SAVED)
