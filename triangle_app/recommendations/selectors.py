from typing import Any

from evaluation.errors import Refusal
from triangle_app.corpora.models import Corpus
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
    return Serving.objects.select_related("live", "near_duplicate_model").filter(pk=pk).first() or Serving(pk=pk)


def live_model(corpus: Corpus) -> Space:
    if live := ready_spaces().filter(pk__in=Serving.objects.filter(corpus=corpus).values("live")).first():
        return live
    raise NothingLive(f"The corpus “{corpus.name}” has no live model. Promote one, or ask a model by its name.")


def standing_promotions(corpus: Corpus) -> list[Promotion]:
    """The switch that a rollback would undo, and the one that it would return to."""
    return list(corpus.promotions.filter(is_rollback=False, undone=False).select_related("space")[:2])


def no_such_article(corpus: Corpus, article_id: str, *, withdrawn: bool = False) -> UnknownName:
    if withdrawn:
        return UnknownName(f"The article “{article_id}” was withdrawn from “{corpus.name}”. Send it again to use it.")
    return UnknownName(f"The corpus “{corpus.name}” has no article with the id “{article_id[:200]}”. Check the id.")


def describe_rules(serving: Serving) -> dict[str, Any]:
    judge = serving.near_duplicate_model
    return serving.rules.to_json() | {"near_duplicate_model": judge.name if judge else None}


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
