"""What serving would lose with a model."""

from collections.abc import Iterator

from triangle_app.recommendations.selectors import rollback_target, serving_of
from triangle_app.spaces.models import Space
from triangle_app.spaces.usage import Use, register


@register
def _serving(space: Space) -> Iterator[Use]:
    serving = serving_of(space.corpus_id)
    if space.pk in (serving.live_id, serving.near_duplicate_model_id):
        yield Use("its corpus's recommendations (see Serving)")
    if space == rollback_target(space.corpus):
        yield Use("Roll back would return to this model, and could not once it is deleted.", blocks=False)
