"""Switching a corpus's live model."""

from typing import Any

from evaluation.errors import Refusal
from triangle_app.corpora.models import Corpus
from triangle_app.corpora.selectors import is_storable
from triangle_app.database import interactive_transaction
from triangle_app.recommendations import selectors
from triangle_app.recommendations.models import Promotion, Serving
from triangle_app.recommendations.services import lock_serving
from triangle_app.spaces.models import Space
from triangle_app.spaces.selectors import parts_of
from triangle_app.studies.models import Study

LONGEST_NOTE = 2000


def promote(space: Space, *, who: str, study: Study | None = None, note: str = "") -> Promotion:
    """Make a model its corpus's live one."""
    if not space.corpus.listed:
        raise Refusal(f"“{space.name}” is a model of one study's texts. Promote a model of a corpus.")
    _check_opens(space)
    evidence = {"study_name": study.name, "evidence": evidence_for(space, study)} if study else {}
    with interactive_transaction():
        serving = lock_serving(space.corpus)
        if serving.live_id == space.pk:
            raise Refusal(f"“{space.name}” is already the live model of “{space.corpus.name}”, so nothing changed.")
        return _switch(serving, space, who=who, note=note, **evidence)


def evidence_for(space: Space, study: Study) -> str:
    from triangle_app.results.services import current_results

    if not study.judges.filter(space=space).exists():
        raise Refusal(f"The study “{study.name}” did not judge “{space.name}”. Add the model to it, or name no study.")
    return current_results(study)["verdict"]["text"]


def roll_back(corpus: Corpus, *, who: str, note: str = "", undoing: int | None = None) -> Promotion:
    """Undo the latest switch that still stands. Naming it in `undoing` makes a double click harmless."""
    with interactive_transaction():
        serving, standing = lock_serving(corpus), selectors.standing_promotions(corpus)
        if not standing:
            raise Refusal(f"“{corpus.name}” has no promotion to undo. Promote a model first.")
        if undoing not in (None, standing[0].pk):
            raise Refusal("The live model has changed since this page was loaded. Reload it and look again.")
        earlier = standing[1].space if len(standing) > 1 else None
        if standing[0].previous_name and not (earlier and earlier.ready):
            raise Refusal(f"The earlier model, “{standing[0].previous_name}”, has been deleted. Promote another.")
        Promotion.objects.filter(pk=standing[0].pk).update(undone=True)
        return _switch(serving, earlier, who=who, note=note, is_rollback=True)


def stop_serving(corpus: Corpus, *, who: str, note: str = "") -> Promotion:
    with interactive_transaction():
        serving = lock_serving(corpus)
        if serving.live is None:
            raise Refusal(f"“{corpus.name}” has no live model, so nothing changed.")
        return _switch(serving, None, who=who, note=note)


def announcement(promotion: Promotion) -> str:
    if promotion.model_name:
        return f"“{promotion.model_name}” is now the live model of “{promotion.corpus.name}”."
    return f"“{promotion.corpus.name}” now has no live model."


def _switch(serving: Serving, space: Space | None, *, note: str, **record: Any) -> Promotion:
    if len(note) > LONGEST_NOTE or not is_storable(note):
        raise Refusal(f"A note is plain text of at most {LONGEST_NOTE:,} characters. Shorten it.")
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


def _check_opens(space: Space) -> None:
    """Find out about damaged files now, and not from readers."""
    from triangle_app.spaces.stored import trained_matrix

    for part in parts_of(space):
        trained_matrix(part.space)
