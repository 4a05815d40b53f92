"""Taking a place in a study, and giving it up."""

import time
from collections.abc import Iterator
from datetime import timedelta
from functools import lru_cache
from itertools import count

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac

from evaluation.errors import Refusal
from triangle_app.database import interactive_transaction
from triangle_app.studies.arrival import recount_uses
from triangle_app.studies.models import Answer, Assignment, Evaluator, Study, new_token
from triangle_app.studies.recipe import recipe_of
from triangle_app.studies.services import ENOUGH, changing, is_short

# A platform sends a replacement within minutes, and whoever was only slow can still finish.
IDLE_ON_OPEN_LINK = timedelta(minutes=5)
IDLE_ON_OWN_LINK = timedelta(days=7)


def under_way(people: QuerySet[Evaluator]) -> QuerySet[Evaluator]:
    unanswered = Assignment.objects.filter(evaluator=OuterRef("pk"), answer=None)
    return people.filter(Exists(unanswered), started_at__isnull=False, dropped_out_at=None)


def _idle(people: QuerySet[Evaluator], silence: timedelta) -> QuerySet[Evaluator]:
    since = timezone.now() - silence
    recent = Answer.objects.filter(evaluator=OuterRef("pk"), created_at__gt=since)
    return under_way(people).filter(~Exists(recent), started_at__lt=since)


def unused_open_places(study: Study) -> QuerySet[Evaluator]:
    return study.evaluators.filter(via_open_link=True, started_at=None, dropped_out_at=None, excluded_at=None)


def idle_open_places(study: Study) -> QuerySet[Evaluator]:
    return _idle(study.evaluators.filter(via_open_link=True), IDLE_ON_OPEN_LINK).order_by("started_at")


def has_room(study: Study) -> bool:
    return unused_open_places(study).exists() or idle_open_places(study).exists()


def join(study: Study, participant: str, visit: str) -> Evaluator | None:
    """Take a place on the open link, if one is free. The same participant, or visit sent twice, gets the same one."""
    token = salted_hmac("open link", f"{study.pk}:{visit or new_token()}:{participant}").hexdigest()[:32]
    with interactive_transaction():
        state = Study.objects.select_for_update(no_key=True).values_list("state", flat=True).get(pk=study.pk)
        places = study.evaluators.filter(via_open_link=True)
        if known := (places.filter(participant_id=participant) if participant else places.filter(token=token)).first():
            return known
        is_open, unused = state == Study.State.OPEN, unused_open_places(study)
        if is_open and not unused.exists() and (idle := idle_open_places(study).first()):
            mark_dropped_out(idle)
        if not is_open or (place := unused.first()) is None:
            return None
        place.token, place.participant_id, place.started_at = token, participant, timezone.now()
        place.save(update_fields=["token", "participant_id", "started_at"])
    return place


def mark_dropped_out(evaluator: Evaluator) -> None:
    """Stop waiting for somebody. On the open link, a new place with a full set of questions stands in for theirs."""
    with changing(evaluator.study) as study:
        if study.state != Study.State.OPEN:
            raise Refusal(f"“{study.name}” is not open, so it is not waiting for anybody.")
        if not evaluator.assignments.filter(answer=None).exists():
            raise Refusal("This person has finished, so the study is not waiting for them.")
        if study.evaluators.filter(pk=evaluator.pk, dropped_out_at=None).update(dropped_out_at=timezone.now()):
            recount_uses(questions_of(evaluator))
            if evaluator.via_open_link:
                add_replacements(study, 1, via_open_link=True)


def warning_before_dropping_out(evaluator: Evaluator) -> str:
    if evaluator.via_open_link or evaluator.study.is_sequential or not is_short(evaluator.study):
        return ""
    return f"If the study then ends with under {ENOUGH:.0%} of its planned answers, the sequential rule will decide."


def unused_names(study: Study) -> Iterator[str]:
    taken = set(study.evaluators.values_list("name", flat=True))
    return (name for number in count(len(taken) + 1) if (name := f"e{number}") not in taken)


def questions_of(evaluator: Evaluator) -> list[int]:
    return list(evaluator.assignments.exclude(question=None).values_list("question", flat=True))


def vacancies(study: Study) -> int:
    """How many places people have given up that nobody has taken since."""
    return study.planned_answers // recipe_of(study).each - study.evaluators.filter(dropped_out_at=None).count()


def add_replacements(study: Study, places: int, *, via_open_link: bool) -> list[Evaluator]:
    """Places that stand in for others, so they need no further questions. Call it inside ``changing``."""
    import numpy as np

    from triangle_app.studies.assignments import create_places

    return create_places(study, places, np.random.default_rng([study.seed, study.edition]), via_open_link=via_open_link)


def release_idle_places() -> None:
    """For workers to call often. Idle places on an open link are released by whoever arrives to take one."""
    _release_once_in(int(time.time() // 3600))


@lru_cache(maxsize=1)
def _release_once_in(hour: int) -> None:
    personal = Evaluator.objects.filter(study__state=Study.State.OPEN, via_open_link=False)
    for evaluator in _idle(personal, IDLE_ON_OWN_LINK).select_related("study"):
        mark_dropped_out(evaluator)
