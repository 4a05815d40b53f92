"""The rules, as pages and commands state them."""

from triangle_app.recommendations.models import Serving

ALWAYS = "The article itself, its copies and articles dated in the future are always left out."
_LISTS = {
    "allowed_categories": "Only the categories",
    "blocked_categories": "Never the categories",
    "allowed_tags": "Only articles with one of the tags",
    "blocked_tags": "Never articles with the tags",
    "pinned_articles": "Pinned:",
    "blocked_articles": "Blocked:",
}
_SHOWN = 8


def rules_in_words(serving: Serving) -> list[str]:
    rules, sentences = serving.rules, []
    if rules.max_age_days is not None:
        sentences.append(f"Nothing older than {_days(rules.max_age_days)}.")
    if rules.recency_boost:
        boost, half_life = rules.recency_boost * 100, _days(rules.half_life_days)
        sentences.append(f"New articles count as {boost:g}% nearer, and half that after {half_life}.")
    if rules.category_cap:
        sentences.append(f"At most {rules.category_cap} from one category.")
    for name, opening in _LISTS.items():
        if entries := getattr(rules, name):
            more = f" and {len(entries) - _SHOWN:,} more" if len(entries) > _SHOWN else ""
            sentences.append(f"{opening} {', '.join(entries[:_SHOWN])}{more}.")
    if judge := serving.near_duplicate_model:
        sentences.append(f"No near-duplicates: nothing within {rules.near_duplicate_distance:.3g} under {judge.name}.")
    return [*sentences, ALWAYS]


def _days(count: float) -> str:
    return "1 day" if count == 1 else f"{count:g} days"
