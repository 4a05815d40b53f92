"""Naming models, blending them and deleting them."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from django.db import IntegrityError
from django.db.models import PROTECT, Model

from evaluation.errors import Refusal
from triangle_app.database import delete_rows, interactive_transaction
from triangle_app.names import clean_name
from triangle_app.spaces.models import BLEND, BlendPart, Space
from triangle_app.spaces.selectors import parts_of

MAX_MODELS_AT_ONCE = 30


def free_names(names: Sequence[str]) -> list[str]:
    cleaned = [clean_name(name, "model") for name in names]
    if not 1 <= len(cleaned) <= MAX_MODELS_AT_ONCE or len(set(cleaned)) < len(cleaned):
        raise Refusal(f"Ask for 1 to {MAX_MODELS_AT_ONCE} models at a time, and for each only once.")
    if taken := Space.objects.filter(name__in=cleaned).values_list("name", flat=True).first():
        raise Refusal(f"There is already a model named “{taken}”. Choose another name, or delete that model.")
    return cleaned


@contextmanager
def publishing(names: Sequence[str]) -> Iterator[None]:
    """The transaction that creates models. Their names, or their corpus, may have gone since they were asked for."""
    try:
        with interactive_transaction():
            yield
    except IntegrityError:
        free_names(names)
        raise Refusal("What this model rests on was deleted while it was being made. Start again.") from None


def create_blend(name: str, parts: Sequence[tuple[Space, float, Any]], *, tuned_on: str = "") -> Space:
    """A model that sums weighted distances. Each part is a model, its weight, and a weight per topic or None."""
    (name,) = free_names([name])
    if len({space.corpus_id for space, _, _ in parts}) != 1:
        raise Refusal("A blend needs at least one model, and all from the same corpus. Choose others.")
    terms = [term for part in parts for term in _blend_terms(*part) if term.weight]
    if not terms:
        raise Refusal("Every weight is zero, so all articles would be equally far apart. Give a model some weight.")
    earlier = sorted({study for space, weight, _ in parts if weight for study in space.learned_from})
    with publishing([name]):
        blend = Space.objects.create(
            name=name,
            corpus=parts[0][0].corpus,
            kind=BLEND,
            distance=BLEND,
            ready=True,
            tuned_on=tuned_on or next(iter(earlier), ""),
            record={"learned_from": earlier},
        )
        for term in terms:
            term.blend = blend
        BlendPart.objects.bulk_create(terms)
    return blend


def _blend_terms(space: Space, weight: float, topic_weights: Any) -> list[BlendPart]:
    by_topic = None if topic_weights is None else [float(value) for value in topic_weights]
    if not all(math.isfinite(value) and value >= 0 for value in [weight, *(by_topic or [])]):
        raise Refusal(f"The weights of “{space.name}” must be numbers of zero or more.")
    if by_topic is None:
        return [
            BlendPart(space=part.space, weight=float(weight) * part.weight, topic_weights=part.topic_weights)
            for part in parts_of(space)
        ]
    if len(by_topic) != space.record.get("dimensions"):
        raise Refusal(f"“{space.name}” does not have {len(by_topic)} topics. Give one weight for each of its topics.")
    return [BlendPart(space=space, weight=float(weight), topic_weights=by_topic)]


def dependants(space: Space) -> list[str]:
    """What rests on a model, in words. Higher packages declare theirs by a protected foreign key."""
    relations = [
        relation
        for relation in Space._meta.get_fields(include_hidden=True)
        if getattr(relation, "on_delete", None) is PROTECT
    ]
    found = {
        _describe(row)
        for relation in relations
        for row in relation.related_model._base_manager.filter(**{relation.remote_field.name: space})  # type: ignore[union-attr]
    }
    return sorted(found)


def _describe(row: Model) -> str:
    if isinstance(row, BlendPart):
        return f"the blend “{row.blend.name}”"
    if row._meta.model_name == "studyjudge":
        return f"the study “{row.study.name}”"  # type: ignore[attr-defined]
    return "its corpus's recommendations (see Serving)"


def delete_space(space: Space) -> None:
    from triangle_app.spaces.stored import delete_folder
    from triangle_app.spaces.texts import forget_counts

    with interactive_transaction():
        if users := dependants(space):
            raise Refusal(f"“{space.name}” is used by {' and '.join(users)}. Remove that first, or keep the model.")
        # No real name has a slash, so this frees the name at once.
        Space.objects.filter(pk=space.pk).update(ready=False, name=f"deleted/{space.pk}")
    for hidden in Space.objects.filter(ready=False, name__startswith="deleted/"):
        delete_rows(hidden.placements.all())
        with interactive_transaction():
            hidden.delete()
        if hidden.folder:
            delete_folder(hidden.folder)
    if not Space.objects.filter(corpus=space.corpus_id).exists():
        forget_counts(space.corpus_id)
