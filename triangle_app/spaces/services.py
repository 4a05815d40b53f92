"""Naming models, blending them and deleting them."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Protocol

from django.db import IntegrityError
from django.db.models import ProtectedError

from evaluation.errors import OptionRefusal, Refusal
from triangle_app.corpora.models import Corpus
from triangle_app.database import delete_rows, interactive_transaction
from triangle_app.jobs.commit import committing
from triangle_app.names import clean_name
from triangle_app.spaces.models import BLEND, BlendPart, Space
from triangle_app.spaces.selectors import parts_of
from triangle_app.spaces.usage import uses_of

MAX_MODELS_AT_ONCE = 30


class Named(Protocol):
    """A study, as far as a model needs to know it."""

    @property
    def pk(self) -> int: ...

    @property
    def name(self) -> str: ...


def free_names(names: Sequence[str]) -> list[str]:
    cleaned = [clean_name(name, "model") for name in names]
    if not 1 <= len(cleaned) <= MAX_MODELS_AT_ONCE or len(set(cleaned)) < len(cleaned):
        raise Refusal(f"Ask for 1 to {MAX_MODELS_AT_ONCE} models at a time, and for each only once.")
    if taken := Space.objects.filter(name__in=cleaned).values_list("name", flat=True).first():
        raise Refusal(f"There is already a model named “{taken}”. Choose another name, or delete that model.")
    return cleaned


def hold(*spaces: Space) -> None:
    """Lock models against deletion until the transaction ends. Call it before making anything rest on them."""
    rows = Space.objects.select_for_update(no_key=True).filter(pk__in=[space.pk for space in spaces], ready=True)
    held = set(rows.order_by("pk").values_list("pk", flat=True))
    for space in spaces:
        if space.pk not in held:
            raise Refusal(f"The model “{space.name}” has been deleted. Choose another.")


@contextmanager
def publishing(corpus: Corpus, names: Sequence[str]) -> Iterator[None]:
    """The transaction that creates models. Their names, or their corpus, may have gone since they were asked for."""
    try:
        with committing():
            if not Corpus.objects.select_for_update(no_key=True).filter(pk=corpus.pk, version__gt=0).first():
                raise Refusal(f"The corpus “{corpus.name}” was deleted meanwhile, so no model was made.")
            yield
    except IntegrityError:
        free_names(names)
        raise


def create_blend(name: str, parts: Sequence[tuple[Space, float, Any]], *, tuned_on: Named | None = None) -> Space:
    """A model that sums weighted distances. Each part is a model, its weight, and a weight per topic or None."""
    (name,) = free_names([name])
    if len({space.corpus_id for space, _, _ in parts}) != 1:
        raise Refusal("A blend needs at least one model, and all from the same corpus. Choose others.")
    terms = [term for part in parts for term in _blend_terms(*part) if term.weight]
    if not terms:
        raise Refusal("Every weight is zero, so all articles would be equally far apart. Give a model some weight.")
    weighted, corpus = [space for space, weight, _ in parts if weight], parts[0][0].corpus
    earlier = sorted(
        {study for space in weighted for study in (space.tuned_on, *space.record.get("learned_from", []))} - {""}
    )
    study_ids = {pk for space in weighted for pk in space.learned_from} | ({tuned_on.pk} if tuned_on else set())
    with publishing(corpus, [name]):
        hold(*(term.space for term in terms))
        blend = Space.objects.create(
            name=name,
            corpus=corpus,
            kind=BLEND,
            distance=BLEND,
            ready=True,
            tuned_on=tuned_on.name if tuned_on else next(iter(earlier), ""),
            record={"learned_from": earlier, "learned_from_ids": sorted(study_ids)},
        )
        for term in terms:
            term.blend = blend
        BlendPart.objects.bulk_create(terms)
    return blend


def _blend_terms(space: Space, weight: float, topic_weights: Any) -> list[BlendPart]:
    if space.is_lists:
        raise Refusal(f"“{space.name}” is imported lists, which have no distances to blend. Leave it out.")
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


def delete_space(space: Space, *, force: bool = False) -> None:
    """`force` accepts the losses that do not block a deletion, such as that of a rollback."""
    from triangle_app.spaces.texts import clear_caches

    with interactive_transaction():
        hold(space)
        if users := uses_of(space, blocking=True):
            raise Refusal(f"“{space.name}” is used by {' and '.join(users)}. Remove that first, or keep the model.")
        if not force and (losses := uses_of(space, blocking=False)):
            sentences = " ".join(loss.rstrip(".") + "." for loss in losses)
            raise OptionRefusal(f"“{space.name}” was not deleted. {sentences}", "force", True, "Delete it anyway")
        # No real name has a slash, so this frees the name at once.
        Space.objects.filter(pk=space.pk).update(ready=False, name=f"deleted/{space.pk}")
        space.parts.all().delete()
    purge_deleted()
    if not Space.objects.filter(corpus=space.corpus_id).exists():
        clear_caches(space.corpus_id)


def purge_deleted() -> None:
    """Remove the rows and files of deleted models, also where an earlier deletion was cut short."""
    from triangle_app.spaces.stored import delete_folder

    for hidden in Space.objects.filter(ready=False, name__startswith="deleted/"):
        delete_rows(hidden.placements.all())
        # Release 0.1 could hide a model that was being promoted. It goes once nothing points at it.
        with suppress(ProtectedError):
            with interactive_transaction():
                Space.objects.filter(pk=hidden.pk).delete()
            if hidden.folder:
                delete_folder(hidden.folder)
