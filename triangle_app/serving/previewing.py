"""Recommendations as the pages show them."""

from typing import Any

from evaluation.errors import Refusal
from evaluation.recommending.keys import MISSING
from evaluation.recommending.rules import Rules
from triangle_app.recommendations import lookups
from triangle_app.recommendations.recommender import Recommender, recommender_for, trial_recommender
from triangle_app.spaces.models import Space


def preview_rules(space: Space, rules: Rules, likeness: Space | None, article: str) -> dict[str, Any]:
    trial = trial_recommender(space, rules, likeness)
    article = article or _newest_article(trial)
    found = trial.recommend(article=article)["recommendations"]
    unruled = recommender_for(space, use_rules=False).recommend(article=article)["recommendations"]
    kept = {item["id"] for item in found}
    return {
        "anchor": _card(trial, article),
        "found": found,
        "displaced": [item for item in unruled if item["id"] not in kept],
        "qualifying": trial.ranker.candidates,
    }


def try_model(model: Space, article: str, text: str, read: list[str]) -> dict[str, Any]:
    recommender = recommender_for(model)
    if not (article or text or read):
        article = _newest_article(recommender)
    answer = recommender.recommend(article=article or None, text=text or None, read=read or None, explain=True)
    return {"anchor": _card(recommender, article) if article else None, "found": answer["recommendations"]}


def _card(recommender: Recommender, article: str) -> dict[str, Any]:
    key = recommender.key_of(article)
    return lookups.cards([key])[key]


def _newest_article(recommender: Recommender) -> str:
    catalogue = recommender.ranker.catalogue
    keys = catalogue.keys.values[catalogue.present]
    keys = keys[recommender.ranker.measure.usable_rows(keys) != MISSING]
    if not len(keys):
        raise Refusal(f"“{recommender.space.name}” can place none of the corpus's articles. Add some, or train again.")
    newest = int(keys.max())
    return lookups.cards([newest])[newest]["id"]
