"""Setting a corpus's rules."""

from typing import Any

from evaluation.errors import OptionRefusal, Refusal
from evaluation.recommending.rules import Rules
from triangle_app.corpora.models import Corpus
from triangle_app.corpora.selectors import current_revisions, is_storable, known_articles
from triangle_app.database import interactive_transaction
from triangle_app.recommendations import selectors
from triangle_app.recommendations.models import Serving
from triangle_app.spaces.models import Space
from triangle_app.spaces.services import hold


def lock_serving(corpus: Corpus) -> Serving:
    Serving.objects.get_or_create(corpus=corpus)
    return Serving.objects.select_for_update().get(corpus=corpus)


def change_rules(
    corpus: Corpus, changes: dict[str, Any], *, near_duplicate_model: Space | None = None, edition: int | None = None
) -> Serving:
    """Set the named rules and keep the others. With an `edition`, refuse if the rules have changed since that one."""
    # The checks read the whole corpus, so they come before the transaction.
    checked_rules(selectors.serving_of(corpus), changes, near_duplicate_model)
    with interactive_transaction():
        serving = lock_serving(corpus)
        if edition not in (None, serving.edition):
            raise Refusal("Somebody else saved the rules at the same moment, so yours were not saved. Save them again.")
        return _save(serving, *_merged(serving, changes, near_duplicate_model))


def set_story_pin(corpus: Corpus, story: str, article: str, *, pinned: bool) -> None:
    """Pin or unpin one link under a story, whatever else is pinned there by now."""
    _check_articles(corpus, [story, article], "story_pins")
    with interactive_transaction():
        serving = lock_serving(corpus)
        links = serving.rules.story_pins.get(story, [])
        links = [*links, article] if pinned else [id for id in links if id != article]
        _save(serving, *_merged(serving, {"story_pins": {story: links}}, None))


def checked_rules(serving: Serving, changes: dict[str, Any], judge: Space | None) -> tuple[Rules, Space | None]:
    """What the rules would become, with the model that would judge near-duplicates."""
    rules, judge = _merged(serving, changes, judge)
    for name, value in changes.items():
        if isinstance(value, list) and not all(map(is_storable, value)):
            raise OptionRefusal("A list in the rules holds a NUL or half a character. Remove it.", name)
    for name in ("pinned_articles", "blocked_articles"):
        _check_articles(serving.corpus, changes.get(name, []), name)
    under_stories = [id for story, links in changes.get("story_pins", {}).items() if links for id in (story, *links)]
    _check_articles(serving.corpus, under_stories, "story_pins")
    if narrowed := [name for name in ("allowed_categories", "allowed_tags") if changes.get(name)]:
        _check_some_allowed(serving.corpus, rules, narrowed[-1])
    return rules, judge


def _merged(serving: Serving, changes: dict[str, Any], judge: Space | None) -> tuple[Rules, Space | None]:
    pins = {**serving.rules.story_pins, **changes.get("story_pins", {})}
    kept = {story: list(dict.fromkeys(links)) for story, links in pins.items() if links}
    rules = Rules.from_json(serving.stored_rules | changes | {"story_pins": kept})
    if rules.near_duplicate_distance is None:
        return rules, None
    judge = judge or serving.near_duplicate_model or serving.live
    if judge is None or judge.corpus_id != serving.pk:
        sentence = f"Say which model of “{serving.corpus.name}” measures the near-duplicate distance."
        raise OptionRefusal(sentence, "near_duplicate_model")
    selectors.check_has_vectors(judge)
    return rules, judge


def _save(serving: Serving, rules: Rules, judge: Space | None) -> Serving:
    if judge:
        hold(judge)
    serving.stored_rules, serving.near_duplicate_model = rules.changes(), judge
    serving.edition += 1
    serving.save()
    return serving


def _check_articles(corpus: Corpus, ids: list[str], option: str) -> None:
    known = known_articles(corpus.pk, corpus.version, ids)
    if unknown := [id for id in ids if id not in known]:
        raise OptionRefusal(str(selectors.no_such_article(corpus, unknown[0])), option)


def _check_some_allowed(corpus: Corpus, rules: Rules, option: str) -> None:
    """A label that no article has yet is fine beside others, but alone it would empty every list."""
    from triangle_app.recommendations.index_cache import catalogue_of

    catalogue = catalogue_of(corpus)
    if (catalogue.present & catalogue.allowed(rules)).any():
        return
    if not rules.allowed_tags:
        named = current_revisions(corpus).exclude(category="").order_by("category").values_list("category", flat=True)
        cause = "is in any of the allowed categories"
        advice = f"“{corpus.name}” has {', '.join(named.distinct()[:12]) or 'no categories'}."
    else:
        cause = f"{'in the allowed categories ' if rules.allowed_categories else ''}has any of the allowed tags"
        advice = "Check the spelling."
    raise OptionRefusal(f"No article {cause}, so nothing would be recommended. {advice}", option)
