"""An evaluator's way through the questionnaire.

A crowd spends all its time here, and building these few queries through the ORM costs more than running them, so
they are plain SQL that SQLite and Postgres both understand.
"""

import json
from dataclasses import dataclass
from functools import lru_cache

from django.db import connection
from django.utils import timezone

from evaluation.errors import Refusal
from triangle_app.database import fetch_rows, interactive_transaction
from triangle_app.studies.arrival import Blank, Chooser
from triangle_app.studies.models import Answer, Evaluator, Question, Study
from triangle_app.studies.protocols.base import Response
from triangle_app.studies.screens import hidden_questions
from triangle_app.studies.selectors import is_complete
from triangle_app.studies.services import changing

MAX_NOTE = 2000

SEAT = """
    SELECT e.id, e.started_at IS NOT NULL, e.dropped_out_at IS NOT NULL, e.via_open_link, c.version,
           s.id, s.edition, s.open_token
    FROM triangle_app_evaluator e JOIN triangle_app_study s ON s.id = e.study_id
         JOIN triangle_app_corpus c ON c.id = s.corpus_id
    WHERE e.token = %s AND s.state <> 'building'
"""
# A screen and the one after it.
SCREENS = """
    SELECT s.id, s.evaluator_id, s.position, s.arrangement, s.is_repeat, s.second_opinion,
           q.id, q.anchor_id, q.a_id, q.b_id, q.more,
           (SELECT MAX(position) FROM triangle_app_assignment WHERE evaluator_id = s.evaluator_id)
    FROM triangle_app_assignment s LEFT JOIN triangle_app_question q ON q.id = s.question_id
    WHERE s.evaluator_id = %s AND {which} ORDER BY s.position LIMIT 2
"""
UNANSWERED = SCREENS.format(which="NOT EXISTS (SELECT 1 FROM triangle_app_answer WHERE assignment_id = s.id)")
FROM_POSITION = SCREENS.format(which="s.position >= %s")
# One statement checks the study's state and stores the answer; the first answer to a screen stands.
RECORD = """
    INSERT INTO triangle_app_answer (study_id, evaluator_id, question_id, assignment_id, arrangement, is_repeat,
                                     position, choice, place, ratings, skip, note, seconds, created_at, is_late)
    SELECT study.id, s.evaluator_id, s.question_id, s.id, s.arrangement, s.is_repeat, s.position,
           %s, %s, %s, %s, %s, %s, %s, %s OR study.state <> 'open'
    FROM triangle_app_assignment s, triangle_app_study study
    WHERE s.id = %s AND study.id = %s AND study.state IN ('open', %s) {lock}
    ON CONFLICT (assignment_id) WHERE assignment_id IS NOT NULL DO NOTHING
"""


class StudyClosed(Refusal):
    pass


@dataclass(frozen=True)
class Seat:
    """What the questionnaire needs to know about the holder of a link."""

    evaluator_id: int
    started: bool
    dropped_out: bool
    via_open_link: bool
    corpus_version: int
    study: Study  # Shared between requests: never change it.

    @property
    def may_answer(self) -> bool:
        """People from a crowd are paid for finishing, so closing does not stop those who are under way."""
        return self.study.state == Study.State.OPEN or (self.via_open_link and self.started)

    @property
    def hidden(self) -> frozenset[int]:
        return hidden_questions(self.study, self.corpus_version)


@dataclass(frozen=True)
class Screen:
    assignment_id: int
    position: int
    total: int
    arrangement: str
    question_id: int
    text_ids: list[int]
    following: Blank | None = None  # The next screen, if answering this one must give it a question.

    @property
    def done(self) -> int:
        return self.position - 1


def seat_of(token: str) -> Seat | None:
    for evaluator_id, started, dropped_out, via_open_link, version, *study in fetch_rows(SEAT, [token]):
        return Seat(evaluator_id, bool(started), bool(dropped_out), bool(via_open_link), version, _study(*study))
    return None


@lru_cache(maxsize=256)
def _study(pk: int, edition: int, open_token: str) -> Study:
    """Every change raises the edition, and the token tells apart two studies that had one id, so it is never stale."""
    return Study.objects.select_related("corpus").get(pk=pk)


def start(seat: Seat) -> None:
    """Record consent, and assign the first question."""
    with interactive_transaction():
        Evaluator.objects.filter(pk=seat.evaluator_id, started_at=None).update(started_at=timezone.now())
    next_screen(seat)


def has_finished(seat: Seat) -> bool:
    return not fetch_rows(UNANSWERED, [seat.evaluator_id])


def next_screen(seat: Seat) -> Screen | None:
    """The first unanswered screen. The last answer has normally given it its question; if not, this does."""
    while isinstance(screen := _first_screen(UNANSWERED, [seat.evaluator_id]), Blank):
        chooser = Chooser(seat.study, screen, seat.hidden)
        with interactive_transaction():
            chooser.assign()
    return screen


def screen_at(seat: Seat, position: int) -> Screen | None:
    screen = _first_screen(FROM_POSITION, [seat.evaluator_id, position])
    return screen if isinstance(screen, Screen) and screen.position == position else None


def _first_screen(sql: str, parameters: list[int]) -> Screen | Blank | None:
    rows = fetch_rows(sql, parameters)
    blanks = [None if row[6] else Blank(*row[:6]) for row in rows]
    if not rows or blanks[0]:
        return next(iter(blanks), None)
    assignment_id, _, position, arrangement, _, _, question_id, anchor, a, b, more, total = rows[0]
    text_ids = Question.join_text_ids(anchor, a, b, json.loads(more) if more else None)
    return Screen(assignment_id, position, total, arrangement, question_id, text_ids, blanks[-1])


def record_answer(seat: Seat, screen: Screen, response: Response, seconds: float | None) -> None:
    """On return the answer, or an earlier one to the same screen, is committed, and so is the next question."""
    values = [
        response.choice,
        response.place,
        response.ratings and json.dumps(response.ratings),
        response.skip,
        response.note.replace("\x00", "").strip()[:MAX_NOTE],
        seconds,
        connection.ops.adapt_datetimefield_value(timezone.now()),
        seat.dropped_out and not _take_back(seat),
        screen.assignment_id,
        seat.study.pk,
        Study.State.CLOSED.value if seat.via_open_link else None,
    ]
    chooser = screen.following and Chooser(seat.study, screen.following, seat.hidden)
    # The shared lock makes closing wait for answers under way, so none counts after the final verdict.
    lock = "FOR KEY SHARE OF study" if connection.vendor == "postgresql" else ""
    with interactive_transaction(), connection.cursor() as cursor:
        cursor.execute(RECORD.format(lock=lock), values)
        if (stored := cursor.rowcount == 1) and chooser:
            chooser.assign()
    if not stored and not Answer.objects.filter(assignment=screen.assignment_id).exists():
        raise StudyClosed("This study has closed, so this answer was not saved. Ask its owner to reopen it.")


def _take_back(seat: Seat) -> bool:
    """Wait again for a drop-out who has returned, and say whether their answers still count.

    They do not once a fixed study is complete without them, because its verdict may be read only once.
    """
    if not seat.study.is_sequential and is_complete(seat.study):
        return False
    # On the open link, somebody else has their place by now.
    if not seat.via_open_link and seat.study.state == Study.State.OPEN:
        with changing(Study(pk=seat.study.pk)):
            Evaluator.objects.filter(pk=seat.evaluator_id).update(dropped_out_at=None)
    return True
