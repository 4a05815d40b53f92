"""What rests on a model. The packages that use models register their uses here, beside their own tables."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from triangle_app.spaces.models import Space


class Use(NamedTuple):
    """One that `blocks` deletion is a phrase, such as "the study “taste”". Any other is a sentence on what is lost."""

    text: str
    blocks: bool = True


Finder = Callable[[Space], Iterable[Use]]

_finders: list[Finder] = []
# Called with a model and its successor, inside the transaction that publishes the successor.
after_retraining: list[Callable[[Space, Space], None]] = []


def register(finder: Finder) -> Finder:
    _finders.append(finder)
    return finder


def uses_of(space: Space, *, blocking: bool) -> list[str]:
    return sorted({use.text for finder in _finders for use in finder(space) if use.blocks == blocking})


@register
def _blends(space: Space) -> Iterable[Use]:
    return (Use(f"the blend “{name}”") for name in space.blended_in.values_list("blend__name", flat=True))
