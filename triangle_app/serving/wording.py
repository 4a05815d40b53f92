"""The rules, as pages and commands state them."""

from collections.abc import Iterator
from typing import Any

from triangle_app.corpora.selectors import current_revisions, ids_among, showable_revisions
from triangle_app.names import first_few
from triangle_app.recommendations.models import Serving

ALWAYS = "Always left out: the story itself, a second copy of any text, and what is withdrawn or under embargo."
_LISTS = {
    "allowed_categories": "Only the categories",
    "blocked_categories": "Never the categories",
    "allowed_tags": "Only articles with one of the tags",
    "blocked_tags": "Never articles with the tags",
    "pinned_articles": "Pinned:",
    "blocked_articles": "Blocked:",
}


def rules_in_words(serving: Serving) -> list[str]:
    rules, sentences = serving.rules, []
    if rules.max_age_days is not None:
        sentences.append(f"Nothing older than {in_days(rules.max_age_days)}.")
    if rules.max_days_apart is not None:
        sentences.append(f"Nothing dated more than {in_days(rules.max_days_apart)} from the story.")
    if rules.min_similarity:
        sentences.append(f"No link with a similarity under {rules.min_similarity:g}.")
    if rules.recency_boost:
        boost, half_life = rules.recency_boost * 100, in_days(rules.half_life_days)
        sentences.append(
            f"Articles from today or the story's day count as {boost:g}% nearer, and half that {half_life} away."
        )
    if rules.category_cap:
        sentences.append(f"At most {rules.category_cap} from one category.")
    for name, opening in _LISTS.items():
        if entries := getattr(rules, name):
            sentences.append(f"{opening} {first_few(entries)}.")
    if rules.story_pins:
        sentences.append(f"Links are pinned under {first_few(list(rules.story_pins))}.")
    if judge := serving.near_duplicate_model:
        sentences.append(f"No near-duplicates: nothing within {rules.near_duplicate_distance:.3g} under {judge.name}.")
    return [*sentences, ALWAYS]


def idle_rules(serving: Serving) -> Iterator[str]:
    """Rules that are saved but do nothing at present, so that nobody believes otherwise."""
    rules, corpus = serving.rules, serving.corpus
    if labels := [*rules.allowed_categories, *rules.blocked_categories, *rules.allowed_tags, *rules.blocked_tags]:
        from triangle_app.recommendations.index_cache import catalogue_of

        if unused := catalogue_of(corpus).unused(labels):
            yield f"No article has the category or tag {first_few(unused)}."
    if pins := list(dict.fromkeys(id for ids in (rules.pinned_articles, *rules.story_pins.values()) for id in ids)):
        blocked = current_revisions(corpus, by_lookup=True).filter(article_id__in=rules.blocked_articles)
        showable = showable_revisions(corpus, by_lookup=True).exclude(digest__in=blocked.values("digest"))
        shown = ids_among(showable, pins)
        if hidden := [id for id in pins if id not in shown]:
            yield f"Pinned but not shown, because the text is withdrawn, blocked or under embargo: {first_few(hidden)}."


def freshness_in_words(freshness: dict[str, Any]) -> str:
    if (share := freshness["unknown_words"]) is None:
        return ""
    shares = f"{share:.1%} of the words in the newest articles, against {freshness['unknown_words_at_training']:.1%}"
    verdict = "The news has moved on, so retrain it." if freshness["stale"] else "That is no cause to retrain it."
    return f"It does not know {shares} when it was new. {verdict}"


def schedule_in_words(serving: Serving) -> str:
    when = f"every {in_days(serving.retrain_days).removeprefix('1 ')}" if serving.retrain_days else "only when you ask"
    return f"The live model of “{serving.corpus.name}” is retrained {when}."


def in_days(count: float) -> str:
    return "1 day" if count == 1 else f"{count:g} days"
