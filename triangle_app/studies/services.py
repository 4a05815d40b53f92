"""Changes to a study as a whole."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.mail import send_mail
from django.db.models import Max
from django.utils import timezone

from evaluation.errors import Refusal
from triangle_app.corpora.selectors import showable_revisions
from triangle_app.jobs.commit import committing
from triangle_app.studies.models import Evaluator, Question, Study
from triangle_app.studies.protocols import protocol_of
from triangle_app.studies.selectors import is_complete, visible_studies

logger = logging.getLogger(__name__)


# A fixed study that is ended with less than this share of its planned answers is read by the sequential rule.
ENOUGH = 0.9


@contextmanager
def changing(study: Study) -> Iterator[Study]:
    """Lock and reload a study, let the block change it, and mark its results as stale.

    Closing, excluding and adding places can each make a verdict readable, or seek answers beyond one. What that means
    for the stopping rule is settled here, once for all of them.
    """
    with committing():
        try:
            study.refresh_from_db(from_queryset=visible_studies().select_for_update())
        except Study.DoesNotExist:
            raise Refusal("The study was deleted before this could be done.") from None
        was_readable = is_complete(study)
        yield study
        if was_readable != is_complete(study):
            study.cut_short = not was_readable and is_short(study)
            if was_readable and study.last_answer_read is None:
                study.last_answer_read = study.answers.filter(is_late=False).aggregate(last=Max("pk"))["last"]
        study.edition += 1
        study.save()


def is_short(study: Study) -> bool:
    return (
        study.answers.filter(is_repeat=False, is_late=False, question__is_check=False).count()
        < ENOUGH * study.planned_answers
    )


def warning_before_more_answers(study: Study) -> str:
    """What to tell an owner before anything that seeks more answers: reopening, adding places, including somebody."""
    if study.rule == Study.Rule.SEQUENTIAL or study.reopened or not (is_complete(study) and study.answers.exists()):
        return ""
    return (
        "This study's verdict can already be read. Once another answer arrives, "
        f"{protocol_of(study).after_optional_stopping}. That cannot be undone."
    )


def warning_before_closing(study: Study) -> str:
    if study.is_sequential or is_complete(study) or not is_short(study):
        return ""
    return (
        f"It has under {ENOUGH:.0%} of its {study.planned_answers:,} planned answers, and its leader has been visible. "
        f"So {protocol_of(study).after_optional_stopping}."
    )


def count_outdated(draft: Study) -> int:
    """How many questions show an article that has since been corrected, withdrawn or put under embargo."""
    showable = set(showable_revisions(draft.corpus).values_list("pk", flat=True))
    rows = draft.questions.values_list("anchor", "a", "b", "more")
    return sum(not showable.issuperset(Question.join_text_ids(*columns)) for columns in rows)


def open_draft(study: Study) -> None:
    with changing(study):
        if study.state != Study.State.DRAFT:
            raise Refusal(f"“{study.name}” has been launched already, and is {study.state}.")
        study.state, study.launched_at = Study.State.OPEN, timezone.now()


def close_study(study: Study) -> None:
    with changing(study):
        if study.state == Study.State.DRAFT:
            raise Refusal(f"“{study.name}” is a draft, so there is nothing to close. Launch or delete it.")
        study.state, study.closed_at = Study.State.CLOSED, study.closed_at or timezone.now()


def reopen_study(study: Study) -> None:
    with changing(study):
        if study.design == Study.Design.IMPORTED:
            raise Refusal(f"The answers of “{study.name}” came from a file. Copy it to put its questions to people.")
        if study.state != Study.State.CLOSED:
            raise Refusal(f"“{study.name}” is not closed, so it cannot be reopened.")
        if study.rule == Study.Rule.SEQUENTIAL:  # Its rule allows for any number of answers, so these count after all.
            study.answers.filter(is_late=True).update(is_late=False)
        # A study that closed itself would do so again at once.
        study.state, study.closed_at, study.close_when_decided = Study.State.OPEN, None, False


def set_exclusion(evaluator: Evaluator, excluded: bool, reason: str = "") -> None:
    """Leave somebody's answers out of the verdict, or take them back in. The answers stay either way."""
    if excluded and not reason.strip():
        raise Refusal("An exclusion needs a reason, which the report will show. Give one.")
    with changing(evaluator.study):
        # Undoing the owner's own exclusion does not waive a rating study's screening.
        evaluator.kept_despite_screening = not excluded and evaluator.excluded_at is None
        evaluator.excluded_at = timezone.now() if excluded else None
        evaluator.exclusion_reason = reason.replace("\x00", "").strip()[:500] if excluded else ""
        evaluator.save(update_fields=["excluded_at", "exclusion_reason", "kept_despite_screening"])


def notify_owner(study: Study, subject: str, body: str) -> None:
    """By e-mail, where that is possible. The study's pages say the same in any case."""
    if not (settings.MAIL_IS_SET_UP and study.owner and study.owner.email):
        return
    try:
        send_mail(" ".join(subject.split()), body, None, [study.owner.email])
    except OSError as error:
        logger.warning("The owner of study %s could not be told: %s", study.pk, error)
