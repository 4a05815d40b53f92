from collections.abc import Iterable
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from evaluation.errors import Refusal
from triangle_app.corpora.models import Corpus
from triangle_app.corpora.selectors import current_revisions, ids_among
from triangle_app.names import UnknownName
from triangle_app.recommendations.models import Promotion, Serving
from triangle_app.spaces.models import Space
from triangle_app.spaces.selectors import ready_spaces

# Here, so that forms and schemas can state them without loading numpy.
MOST_RECOMMENDATIONS = 10_000
MOST_EXPLAINED = 50
MOST_READ = 500
LONGEST_TEXT = 1_000_000


class NothingLive(Refusal):
    """No model of the corpus has been promoted."""


def serving_of(corpus: Corpus | int) -> Serving:
    """Unsaved, with no live model and no rules, if nobody has set anything yet."""
    pk = corpus if isinstance(corpus, int) else corpus.pk
    found = Serving.objects.select_related("live", "near_duplicate_model").filter(pk=pk).first() or Serving(pk=pk)
    if isinstance(corpus, Corpus):
        found.corpus = corpus
    return found


def live_model(corpus: Corpus) -> Space:
    if live := ready_spaces().filter(pk__in=Serving.objects.filter(corpus=corpus).values("live")).first():
        return live
    raise NothingLive(f"The corpus “{corpus.name}” has no live model. Promote one, or ask a model by its name.")


def standing_promotions(corpus: Corpus) -> QuerySet[Promotion]:
    """The switches that rollbacks would undo, the latest first."""
    return corpus.promotions.filter(is_rollback=False, undone=False)


def rollback_target(corpus: Corpus) -> Space | None:
    earlier = standing_promotions(corpus)[1:2].first()
    return ready_spaces().filter(pk=earlier.space_id).first() if earlier and earlier.space_id else None


def check_has_vectors(space: Space) -> None:
    if space.is_lists:
        raise Refusal(
            f"“{space.name}” is another recommender's lists. Triangle compares models with them, but cannot serve "
            "them or measure with them. Choose another model."
        )


def no_such_article(corpus: Corpus, article_id: str, *, withdrawn: bool = False) -> UnknownName:
    if withdrawn:
        return UnknownName(f"The article “{article_id}” was withdrawn from “{corpus.name}”. Restore it to use it.")
    return UnknownName(f"The corpus “{corpus.name}” has no article with the id “{article_id[:200]}”. Check the id.")


def describe_rules(serving: Serving, *, sees_embargoed: bool = True) -> dict[str, Any]:
    rules, judge = serving.rules, serving.near_duplicate_model
    embargoed = current_revisions(serving.corpus, by_lookup=True).filter(published__gt=timezone.now())
    hidden = set() if sees_embargoed else ids_among(embargoed, rules.article_ids)

    def seen(ids: Iterable[str]) -> list[str]:
        return [id for id in ids if id not in hidden]

    return rules.to_json() | {
        "pinned_articles": seen(rules.pinned_articles),
        "blocked_articles": seen(rules.blocked_articles),
        "story_pins": {story: seen(rules.story_pins[story]) for story in seen(rules.story_pins)},
        "near_duplicate_model": judge.name if judge else None,
    }


def describe_promotion(promotion: Promotion) -> dict[str, Any]:
    return {
        "model": promotion.model_name or None,
        "previous": promotion.previous_name or None,
        "rollback": promotion.is_rollback,
        "who": promotion.who,
        "when": promotion.created_at,
        "study": promotion.study_name or None,
        "evidence": promotion.evidence,
        "note": promotion.note,
    }
