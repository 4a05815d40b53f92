"""Recommendations as the pages show them."""

from typing import Any

from evaluation.errors import Refusal
from evaluation.recommending.rules import Rules
from triangle_app.corpora.models import Revision
from triangle_app.corpora.search import article_id_for
from triangle_app.corpora.selectors import known_articles
from triangle_app.recommendations.recommender import Recommender, recommender_for, trial_recommender
from triangle_app.spaces.models import Space


def preview_rules(space: Space, rules: Rules, likeness: Space | None, article: str) -> dict[str, Any]:
    trial = trial_recommender(space, rules, likeness)
    story = _story(trial, article)
    found = _links(trial, article=story.article_id)
    kept = {item["id"] for item in found}
    unruled = _links(recommender_for(space, use_rules=False), article=story.article_id)
    displaced = [item for item in unruled if item["id"] not in kept]
    return {"story": story, "found": found, "displaced": displaced, "qualifying": trial.ranker.candidates}


def try_model(model: Space, article: str, text: str, read: list[str]) -> dict[str, Any]:
    recommender = recommender_for(model)
    story = _story(recommender, article) if article or not (text or read) else None
    id = story.article_id if story else None
    found = _links(recommender, article=id, text=text or None, read=read or None, explain=True)
    return {"story": story, "found": found, "story_pins": recommender.ranker.rules.story_pins.get(id or "", [])}


def _links(recommender: Recommender, **asked: Any) -> list[dict[str, Any]]:
    found = recommender.recommend(**asked, sees_embargoed=True)["recommendations"]
    keys = known_articles(recommender.space.corpus_id, recommender.version, [item["id"] for item in found])
    return [item | {"revision": keys[item["id"]]} for item in found]


def _story(recommender: Recommender, typed: str) -> Revision:
    """By default, the one that arrived last."""
    if typed:
        return Revision.objects.get(pk=recommender.key_of(article_id_for(recommender.space.corpus, typed)))
    if not len(keys := recommender.ranker.stories()):
        raise Refusal(f"“{recommender.space.name}” can place none of the corpus's articles. Add some, or train again.")
    return Revision.objects.get(pk=keys.max())
