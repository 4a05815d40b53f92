"""Setting a corpus's rules."""

from typing import Any

from evaluation.errors import Refusal
from evaluation.recommending.rules import Rules, label_key
from triangle_app.corpora.models import Corpus
from triangle_app.corpora.selectors import current_revisions, is_storable, known_articles
from triangle_app.database import interactive_transaction
from triangle_app.recommendations import selectors
from triangle_app.recommendations.models import Serving
from triangle_app.spaces.models import Space


def change_rules(corpus: Corpus, changes: dict[str, Any], *, near_duplicate_model: Space | None = None) -> Serving:
    """Set the named rules and keep the others."""
    with interactive_transaction():
        serving = lock_serving(corpus)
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


def lock_serving(corpus: Corpus) -> Serving:
    Serving.objects.get_or_create(corpus=corpus)
    return Serving.objects.select_for_update().get(corpus=corpus)
