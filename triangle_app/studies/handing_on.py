"""Giving other people the questions that somebody left unanswered.

Nothing is taken away: until the study is complete, whoever comes back can still answer all of their own.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import timedelta

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from evaluation.errors import Refusal
from triangle_app.studies.models import Answer, Assignment, Evaluator, Study
from triangle_app.studies.protocols import protocol_of
from triangle_app.studies.selectors import awaited_assignments
from triangle_app.studies.services import changing

IDLE_AFTER = timedelta(hours=48)
A_FEW = 5
# Somebody who has finished may never come back, so they count as if they had been given this many already.
FINISHED_HANDICAP = 4


def mark_dropped_out(evaluator: Evaluator) -> int:
    """Stop waiting for somebody, and return how many of their questions went to others."""
    with changing(evaluator.study) as study:
        if study.state != Study.State.OPEN:
            raise Refusal(f"“{study.name}” is not open, so it is not waiting for anybody.")
        unanswered = evaluator.assignments.filter(answer=None, handed_on=False)
        left = list(unanswered.filter(is_repeat=False, question__is_check=False).order_by("position"))
        if evaluator.via_open_link:
            # People from a crowd are paid for a set number of questions, so a new place takes these.
            heirs = _new_place(study) if left else []
        else:
            heirs = list(study.evaluators.filter(dropped_out_at=None, excluded_at=None, via_open_link=False))
        given = _give(study, left, [heir for heir in heirs if heir.pk != evaluator.pk])
        unanswered.update(handed_on=True)
        evaluator.dropped_out_at = timezone.now()
        evaluator.save(update_fields=["dropped_out_at"])
    return given


def left_over_for(study: Study, evaluator_id: int) -> QuerySet[Assignment]:
    """Questions of people who have gone quiet, which this evaluator has not seen."""
    since = timezone.now() - IDLE_AFTER
    if study.state != Study.State.OPEN or not study.launched_at or study.launched_at > since:
        return Assignment.objects.none()
    idle = study.evaluators.exclude(Q(created_at__gt=since) | Q(started_at__gt=since) | Q(invited_at__gt=since)).filter(
        ~Exists(Answer.objects.filter(evaluator=OuterRef("pk"), created_at__gt=since))
    )
    seen = Assignment.objects.filter(evaluator=evaluator_id).values("question")
    waiting = awaited_assignments(study).filter(evaluator__in=idle, is_repeat=False, question__is_check=False)
    return waiting.exclude(question__in=seen)


def volunteer(evaluator: Evaluator) -> None:
    if not left_over_for(evaluator.study, evaluator.pk).exists():
        return
    with changing(evaluator.study) as study:
        # A second click must not add a second helping.
        if evaluator.excluded_at is None and not evaluator.assignments.filter(answer=None).exists():
            _give(study, list(left_over_for(study, evaluator.pk).order_by("-position")[:A_FEW]), [evaluator])


def _new_place(study: Study) -> list[Evaluator]:
    from triangle_app.studies.assignments import new_evaluators

    return new_evaluators(study, 1, via_open_link=True)


def _give(study: Study, left: Sequence[Assignment], heirs: Sequence[Evaluator]) -> int:
    """Each heir keeps the arrangement, so a question's sides stay balanced; ties go to whom it balances best."""
    index_of = protocol_of(study).index_of
    seen: dict[int, set[int]] = defaultdict(set)
    lengths: Counter[int] = Counter()
    sides: Counter[tuple[int, int]] = Counter()
    theirs = Assignment.objects.filter(evaluator__in=heirs)
    for heir, question, arrangement in theirs.values_list("evaluator", "question", "arrangement"):
        seen[heir].add(question)
        lengths[heir] += 1
        sides[heir, index_of(arrangement)] += 1
    busy = set(theirs.filter(answer=None).values_list("evaluator", flat=True).distinct())
    load = {heir.pk: 0 if heir.pk in busy else FINISHED_HANDICAP for heir in heirs}
    added, handed_on = [], []
    for assignment in left:
        side = index_of(assignment.arrangement)
        eligible = [(load[heir], sides[heir, side], heir) for heir in load if assignment.question_id not in seen[heir]]
        if not eligible:
            continue
        heir = min(eligible)[-1]
        seen[heir].add(assignment.question_id)
        load[heir] += 1
        lengths[heir] += 1
        sides[heir, side] += 1
        handed_on.append(assignment.pk)
        added.append(
            Assignment(
                evaluator_id=heir,
                question_id=assignment.question_id,
                position=lengths[heir],
                arrangement=assignment.arrangement,
            )
        )
    Assignment.objects.bulk_create(added)
    Assignment.objects.filter(pk__in=handed_on).update(handed_on=True)
    return len(added)
