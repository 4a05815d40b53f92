"""Switching the live model and setting its rules."""

from typing import Any

from evaluation.errors import Refusal
from evaluation.recommending.rules import Rules, label_key
from triangle_app.corpora.models import Corpus
from triangle_app.corpora.selectors import current_revisions, is_storable, known_articles
from triangle_app.database import interactive_transaction
from triangle_app.recommendations import selectors
from triangle_app.recommendations.models import Promotion, Serving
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
        serving = _locked(space.corpus)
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
        serving, standing = _locked(corpus), selectors.standing_promotions(corpus)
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
        serving = _locked(corpus)
        if serving.live is None:
            raise Refusal(f"“{corpus.name}” has no live model, so nothing changed.")
        return _switch(serving, None, who=who, note=note)


def announcement(promotion: Promotion) -> str:
    if promotion.model_name:
        return f"“{promotion.model_name}” is now the live model of “{promotion.corpus.name}”."
    return f"“{promotion.corpus.name}” now has no live model."


def change_rules(corpus: Corpus, changes: dict[str, Any], *, near_duplicate_model: Space | None = None) -> Serving:
    """Set the named rules and keep the others."""
    with interactive_transaction():
        serving = _locked(corpus)
        rules, judge = changed_rules(serving, changes, near_duplicate_model)
        serving.stored_rules, serving.near_duplicate_model = rules.changes(), judge
        serving.edition += 1
        serving.save()
    return serving


def changed_rules(serving: Serving, changes: dict[str, Any], judge: Space | None) -> tuple[Rules, Space | None]:
    """What the rules would become, with the model that would judge near-duplicates."""
    rules, corpus = Rules.from_json(serving.stored_rules | changes), serving.corpus
    if not all(is_storable(entry) for value in changes.values() if isinstance(value, list) for entry in value):
        raise Refusal("A list in the rules holds a NUL or half a character. Remove it.")
    named = rules.pinned_articles + rules.blocked_articles
    known = known_articles(corpus.pk, corpus.version, named)
    if unknown := [id for id in named if id not in known]:
        raise Refusal(str(selectors.no_such_article(corpus, unknown[0])))
    if changes.get("allowed_categories"):
        # One that no article has yet is fine beside others, but alone it would empty every list.
        present = sorted(set(current_revisions(corpus).exclude(category="").values_list("category", flat=True)))
        if set(map(label_key, present)).isdisjoint(map(label_key, rules.allowed_categories)):
            raise Refusal(
                "No article is in any of the allowed categories, so nothing would be recommended. "
                f"“{corpus.name}” has {', '.join(present[:12]) or 'no categories'}."
            )
    if rules.near_duplicate_distance is None:
        return rules, None
    judge = judge or serving.near_duplicate_model or serving.live
    if judge is None or judge.corpus_id != corpus.pk:
        raise Refusal(f"Say which model of “{corpus.name}” measures the near-duplicate distance.")
    return rules, judge


def _locked(corpus: Corpus) -> Serving:
    Serving.objects.get_or_create(corpus=corpus)
    return Serving.objects.select_for_update().get(corpus=corpus)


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
