"""Choosing a person's next question as they reach it, so that nobody holds questions that they will not answer.

The queries are plain SQL for the reason given in ``answering``.
"""

import random
from collections import Counter
from collections.abc import Collection
from functools import partial
from typing import NamedTuple

from django.db import connection
from django.db.models import Count, OuterRef, Q, Subquery
from django.db.models.functions import Coalesce

from evaluation.design import REPEAT_DISTANCE
from triangle_app.studies.models import Assignment, Question, Study
from triangle_app.studies.protocols import protocol_of

LEAST_USED = """
    SELECT q.id, q.uses FROM triangle_app_question q WHERE q.study_id = %(study)s AND NOT q.is_check AND {which}
    ORDER BY q.judge_a, q.judge_b, q.uses, q.number LIMIT {limit} {lock}
"""
UNSEEN = "NOT EXISTS (SELECT 1 FROM triangle_app_assignment WHERE evaluator_id = %(evaluator)s AND question_id = q.id)"
UNPAIRED = f"q.judge_a IS NULL AND q.judge_b IS NULL AND {UNSEEN}"
NEW_ANCHOR = """q.anchor_id NOT IN (
    SELECT had.anchor_id FROM triangle_app_assignment s JOIN triangle_app_question had ON had.id = s.question_id
    WHERE s.evaluator_id = %(evaluator)s AND s.question_id IS NOT NULL)"""
PAST_RANDOM_START = """q.number >= (
    SELECT CAST(MAX(number) * %(start)s AS INTEGER) FROM triangle_app_question WHERE study_id = %(study)s)"""
# So many equally used questions are looked at, to find one that needs the screen's arrangement.
WINDOW = 8
FILL = "UPDATE triangle_app_assignment SET question_id = %s, arrangement = %s WHERE id = %s AND question_id IS NULL"
USE = "UPDATE triangle_app_question SET uses = uses + 1 WHERE id = %s"


class Blank(NamedTuple):
    """An assignment that has no question yet."""

    id: int
    evaluator_id: int
    position: int
    arrangement: str
    is_repeat: bool
    second_opinion: bool


class Chooser:
    """Make it before a transaction, since choosing a pair of models may read all the answers; ``assign`` inside it."""

    def __init__(self, study: Study, blank: Blank, hidden: Collection[int]) -> None:
        self.study, self.blank, self.hidden = study, blank, hidden
        self.rng = random.Random(study.seed ^ blank.id)
        self._next_pair = partial(protocol_of(study).next_pair, study, self.rng)
        self.pair = None if blank.is_repeat else self._next_pair([])
        self.by_pairs = self.pair is not None

    def assign(self) -> None:
        """Give the screen a question, or remove it if this person has had all that can be shown."""
        blank = self.blank
        question, arrangement = self._to_repeat() if blank.is_repeat else (self._new(), blank.arrangement)
        if question is None:
            Assignment.objects.filter(pk=blank.id, question=None).delete()
            return
        with connection.cursor() as cursor:
            cursor.execute(FILL, [question, arrangement, blank.id])
            if cursor.rowcount and not blank.is_repeat:
                cursor.execute(USE, [question])

    def _to_repeat(self) -> tuple[int | None, str]:
        own = Assignment.objects.filter(evaluator=self.blank.evaluator_id).exclude(question=None)
        earlier = own.filter(position__lte=self.blank.position - REPEAT_DISTANCE, question__is_check=False)
        once = earlier.exclude(question__in=own.filter(is_repeat=True).values("question")).order_by("position")
        choices = [(key, order[::-1]) for key, order in once.values_list("question", "arrangement")]
        return self.rng.choice([choice for choice in choices if choice[0] not in self.hidden] or [(None, "")])

    def _new(self) -> int | None:
        if not self.by_pairs:
            found = self._least_used(f"{UNPAIRED} AND q.uses = 1") if self.blank.second_opinion else None
            return found or self._least_used(UNPAIRED) or self._least_used(UNPAIRED, wait=True)
        exhausted = []
        while pair := self.pair:
            if found := self._least_used(f"q.judge_a = {pair[0]:d} AND q.judge_b = {pair[1]:d} AND {NEW_ANCHOR}"):
                return found
            exhausted.append(pair)
            self.pair = self._next_pair(exhausted)
        # In a very small corpus, a full set matters more than the race or a new anchor.
        return self._least_used(NEW_ANCHOR, wait=True) or self._least_used(UNSEEN, wait=True)

    def _least_used(self, which: str, *, wait: bool = False) -> int | None:
        """On Postgres it passes over questions that are being given to somebody else, unless told to ``wait``."""
        if self.hidden:
            which += f" AND q.id NOT IN ({', '.join(map(str, self.hidden))})"
        lock = "FOR NO KEY UPDATE OF q SKIP LOCKED" if connection.vendor == "postgresql" and not wait else ""
        values = {"study": self.study.pk, "evaluator": self.blank.evaluator_id, "start": self.rng.random()}

        def first(limit: int, *conditions: str) -> list[tuple[int, int]]:
            sql = LEAST_USED.format(which=" AND ".join([which, *conditions]), limit=limit, lock=lock)
            with connection.cursor() as cursor:
                cursor.execute(sql, values)
                return cursor.fetchall()

        if not (found := first(1)):
            return None
        question, uses = found[0]
        # A pair's unused questions go in the order drawn. Others go in a random one, as a file's may be sorted.
        if self.by_pairs and not uses:
            return question
        window = first(WINDOW, f"q.uses = {uses:d}", PAST_RANDOM_START)
        if len(window) < WINDOW:
            window += first(WINDOW, f"q.uses = {uses:d}")
        keys = self.rng.sample([key for key, _ in window], len(window)) or [question]
        if not uses:
            return keys[0]
        alike = Assignment.objects.filter(question__in=keys, arrangement=self.blank.arrangement)
        return min(keys, key=Counter(alike.values_list("question", flat=True)).__getitem__)


def recount_uses(question_ids: Collection[int]) -> None:
    """Put back the questions of somebody who has dropped out or was erased, so that others get them next."""
    live = Assignment.objects.filter(Q(evaluator__dropped_out_at=None) | Q(answer__isnull=False), is_repeat=False)
    uses = live.filter(question=OuterRef("pk")).values("question").annotate(count=Count("pk")).values("count")
    Question.objects.filter(pk__in=question_ids).update(uses=Coalesce(Subquery(uses), 0))
