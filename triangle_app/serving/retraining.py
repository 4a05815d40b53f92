"""Keeping the live model fresh: saying when it is stale, and replacing it with a retrained one."""

import secrets
from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.utils import timezone

from evaluation.errors import OptionRefusal, Refusal
from evaluation.progress import Progress
from triangle_app.corpora.models import Corpus
from triangle_app.database import interactive_transaction
from triangle_app.jobs.commit import in_steps
from triangle_app.jobs.models import Job
from triangle_app.jobs.selectors import live_jobs
from triangle_app.jobs.services import JobRequest, enqueue
from triangle_app.recommendations.models import Promotion, Serving
from triangle_app.recommendations.selectors import live_model, standing_promotions
from triangle_app.recommendations.services import lock_serving
from triangle_app.serving.promotion import promote
from triangle_app.spaces import retraining
from triangle_app.spaces.models import Space
from triangle_app.spaces.selectors import parts_of, ready_spaces
from triangle_app.spaces.services import delete_space

RETRAIN_JOB = "serving.retrain"
SCHEDULE = "the schedule"
MOST_DAYS = 365
# The schedule keeps the live model, and the two that rollbacks would return to.
_KEPT = 3


def freshness_of(serving: Serving) -> dict[str, Any]:
    """The shares are None if the live model has no vocabulary, or no article has come since it was trained."""
    from triangle_app.spaces.freshness import unknown_share

    found = None
    with suppress(Refusal):  # Damaged files must not hide the page on which another model is promoted.
        found = unknown_share(serving.live) if serving.live else None
    return {
        "stale": bool(found and found.is_stale),
        "unknown_words": found and found.share,
        "unknown_words_at_training": found and found.at_training,
        "every_days": serving.retrain_days,
        "next": serving.retrain_due_at,
    }


def retraining_job(corpus: Corpus) -> Job | None:
    return live_jobs().filter(kind=RETRAIN_JOB, arguments__corpus_id=corpus.pk).first()


def retraining_request(corpus: Corpus, who: str) -> JobRequest:
    """For the job that retrains the live model and promotes the result."""
    live = _retrainable(corpus)
    if retraining_job(corpus):
        raise Refusal(f"The live model of “{corpus.name}” is already being retrained. Follow it under Jobs.")
    arguments = {"corpus_id": corpus.pk, "space_id": live.pk, "who": who, "ticket": secrets.token_hex(8)}
    return JobRequest(RETRAIN_JOB, f"Retrain {live.name} and make it live", arguments)


def retrain_and_promote(progress: Progress, corpus_id: int, space_id: int, who: str, ticket: str) -> Promotion:
    from triangle_app.spaces.inference import place_new

    old = ready_spaces().filter(pk=space_id).first()
    if old is None or not Serving.objects.filter(pk=corpus_id, live=old).exists():
        raise Refusal("The live model has changed since this was asked for, so nothing was retrained.")
    # An earlier attempt may have been killed between training and promoting.
    made = ready_spaces().filter(corpus=corpus_id, ticket=ticket).last()
    if made and old.is_blend:
        made = made.blended_in.get().blend
    with in_steps():
        new = made or retraining.retrain(old, retraining.next_name(old), progress, ticket=ticket)
    try:
        place_new(new, progress)  # The articles that were published while it trained.
        switch = promote(new, who=who, note=f"Retrained from {old.name}.", replacing=old.pk)
    except Refusal as refusal:
        if who == SCHEDULE:  # Or every period would leave another.
            _delete_with_parts(new, kept=[])
        raise Refusal(f"“{new.name}” was trained, but not made live. {refusal}") from None
    if who == SCHEDULE:
        _delete_superseded(old.corpus)
    return switch


def set_schedule(corpus: Corpus, days: int | None) -> Serving:
    """Retrain every so many days, counting from now; or never."""
    if days is not None:
        if not 1 <= days <= MOST_DAYS:
            raise OptionRefusal(f"Retraining can be every 1 to {MOST_DAYS} days, not {days:,}.", "days")
        _retrainable(corpus)
    with interactive_transaction():
        serving = lock_serving(corpus)
        if days != serving.retrain_days:
            serving.retrain_days = days
            serving.retrain_due_at = timezone.now() + timedelta(days) if days else None
            serving.save()
    return serving


def start_due() -> None:
    """Every worker calls this. Moving the date on is conditional, so only one of them starts the job."""
    for serving in Serving.objects.filter(retrain_due_at__lte=timezone.now()).select_related("corpus", "live"):
        with interactive_transaction():
            unclaimed = Serving.objects.filter(pk=serving.pk, retrain_due_at=serving.retrain_due_at)
            claimed = unclaimed.update(retrain_due_at=timezone.now() + timedelta(serving.retrain_days or 0))
            if claimed and serving.live and _is_behind(serving.live, serving.corpus):
                with suppress(Refusal):  # The corpus's page says why it cannot be retrained, or that it is being.
                    enqueue(*retraining_request(serving.corpus, SCHEDULE))


def _retrainable(corpus: Corpus) -> Space:
    live = live_model(corpus)
    if sentence := retraining.obstacle(live):
        raise Refusal(sentence)
    return live


def _is_behind(space: Space, corpus: Corpus) -> bool:
    return any(part.space.record.get("corpus_version", 0) < corpus.version for part in parts_of(space))


def _delete_superseded(corpus: Corpus) -> None:
    """Each model takes disk space and places every new article. Those that a person has promoted, or uses, stay."""
    promoted = corpus.promotions.filter(is_rollback=False, space__isnull=False)
    kept = [*standing_promotions(corpus).values_list("space", flat=True)[:_KEPT]]
    kept += promoted.exclude(who=SCHEDULE).values_list("space", flat=True)
    for space in ready_spaces().filter(pk__in=promoted.values("space")).exclude(pk__in=filter(None, kept)):
        _delete_with_parts(space, kept)


def _delete_with_parts(space: Space, kept: list[int]) -> None:
    parts = [part.space for part in parts_of(space) if part.space != space and part.space.pk not in kept]
    with suppress(Refusal):
        for unused in (space, *dict.fromkeys(parts)):
            delete_space(unused)
