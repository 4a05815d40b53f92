"""Switching a corpus's live model."""

from typing import Any

from evaluation.errors import Refusal
from triangle_app.corpora.models import Corpus
from triangle_app.corpora.selectors import is_storable
from triangle_app.database import interactive_transaction
from triangle_app.jobs.commit import committing
from triangle_app.recommendations import selectors
from triangle_app.recommendations.models import Promotion, Serving
from triangle_app.recommendations.services import lock_serving
from triangle_app.results.services import current_results
from triangle_app.spaces.models import Space
from triangle_app.spaces.selectors import parts_of, space_named
from triangle_app.spaces.services import hold
from triangle_app.studies.models import Study

LONGEST_NOTE = 2000
# What `replacing` is when no model was live.
NO_MODEL = 0


def promote(
    space: Space, *, who: str, study: Study | None = None, note: str = "", replacing: int | None = None
) -> Promotion:
    """Make a model its corpus's live one. With `replacing`, refuse unless that is the key of the live model."""
    if not space.corpus.listed:
        raise Refusal(f"“{space.name}” is a model of one study's texts. Promote a model of a corpus.")
    try:
        _check_serves(space)
    except Refusal:
        space_named(space.name)  # If it has just been deleted, that is the cause, and not its missing files.
        raise
    evidence = {"study_name": study.name, "evidence": evidence_for(space, study)} if study else {}
    with committing():
        serving = lock_serving(space.corpus)
        if serving.live_id == space.pk:
            raise Refusal(f"“{space.name}” is already the live model of “{space.corpus.name}”, so nothing changed.")
        return _switch(serving, space, replacing, who=who, note=note, **evidence)


def evidence_for(space: Space, study: Study) -> str:

    if study.pk in space.learned_from:
        return f"“{space.name}” was tuned on this study's answers, so they cannot also show that it is best."
    if not study.judges.filter(space=space).exists():
        raise Refusal(f"The study “{study.name}” did not judge “{space.name}”. Add the model to it, or name no study.")
    return current_results(study)["verdict"]["text"]


def roll_back(corpus: Corpus, *, who: str, note: str = "", undoing: int | None = None) -> Promotion:
    """Undo the latest switch that still stands. With `undoing`, refuse unless that is its key."""
    with interactive_transaction():
        serving, latest = lock_serving(corpus), selectors.standing_promotions(corpus).first()
        if latest is None:
            raise Refusal(f"“{corpus.name}” has no promotion to undo. Promote a model first.")
        if undoing not in (None, latest.pk):
            raise _changed_meanwhile(serving)
        earlier = selectors.rollback_target(corpus)
        if latest.previous_name and not earlier:
            raise Refusal(f"The earlier model, “{latest.previous_name}”, has been deleted. Promote another.")
        Promotion.objects.filter(pk=latest.pk).update(undone=True)
        return _switch(serving, earlier, None, who=who, note=note, is_rollback=True)


def stop_serving(corpus: Corpus, *, who: str, note: str = "", replacing: int | None = None) -> Promotion:
    with interactive_transaction():
        serving = lock_serving(corpus)
        if serving.live is None:
            raise Refusal(f"“{corpus.name}” has no live model, so nothing changed.")
        return _switch(serving, None, replacing, who=who, note=note)


def announcement(promotion: Promotion) -> str:
    if promotion.model_name:
        return f"“{promotion.model_name}” is now the live model of “{promotion.corpus.name}”."
    return f"“{promotion.corpus.name}” now has no live model."


def _switch(serving: Serving, space: Space | None, replacing: int | None, *, note: str, **record: Any) -> Promotion:
    if len(note) > LONGEST_NOTE or not is_storable(note):
        raise Refusal(f"A note is plain text of at most {LONGEST_NOTE:,} characters. Shorten it.")
    if replacing not in (None, serving.live_id or NO_MODEL):
        raise _changed_meanwhile(serving)
    if space:
        hold(space)
    previous, serving.live = serving.live, space
    serving.save()
    return Promotion.objects.create(
        corpus=serving.corpus,
        space=space,
        model_name=space.name if space else "",
        previous_name=previous.name if previous else "",
        note=note,
        **record,
    )


def _changed_meanwhile(serving: Serving) -> Refusal:
    now = f"“{serving.live.name}”" if serving.live else "none"
    return Refusal(f"The live model has changed meanwhile, to {now}, so it was left as it is. Look again first.")


def _check_serves(space: Space) -> None:
    """Find out now, and not from readers, about damaged files or a rule that would empty this model's lists."""
    from triangle_app.recommendations.recommender import recommender_for
    from triangle_app.spaces.stored import trained_matrix

    selectors.check_has_vectors(space)
    for part in parts_of(space):
        trained_matrix(part.space)
    serving = selectors.serving_of(space.corpus)
    # Each kind of model spreads its similarities differently, so one may never reach a minimum that suits another.
    if serving.rules.min_similarity and serving.live and serving.live.ready:
        share, now = (recommender_for(model).share_with_links() for model in (space, serving.live))
        if share < now / 2:
            raise Refusal(
                f"Under the minimum similarity of {serving.rules.min_similarity:g}, “{space.name}” has links for "
                f"{share:.0%} of stories, where the live model has them for {now:.0%}. Lower that rule first."
            )
