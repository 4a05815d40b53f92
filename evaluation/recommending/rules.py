"""What an editor may ask of recommendations."""

import math
from dataclasses import asdict, dataclass, fields
from typing import Any, Self

from evaluation.errors import Refusal

MOST_BOOST = 0.95
MOST_LISTED = 5000
MOST_PINNED = 100
MOST_DAYS = 365_000


@dataclass(frozen=True, kw_only=True)
class Rules:
    """Business rules. Categories and tags match in any letter case; articles are named by their ids.

    Examples
    --------
    >>> Rules(max_age_days=30, blocked_tags=("obituary",)).changes()
    {'max_age_days': 30, 'blocked_tags': ('obituary',)}
    """

    # Articles without a date cannot show that they are young enough, so this leaves them out too.
    max_age_days: float | None = None
    # An article is ranked at distance * (1 - recency_boost * 0.5 ** (age / half_life_days)).
    recency_boost: float = 0.0
    half_life_days: float = 7.0
    allowed_categories: tuple[str, ...] = ()
    blocked_categories: tuple[str, ...] = ()
    allowed_tags: tuple[str, ...] = ()
    blocked_tags: tuple[str, ...] = ()
    category_cap: int | None = None
    blocked_articles: tuple[str, ...] = ()
    pinned_articles: tuple[str, ...] = ()
    # Leaves out what is this close to the reader's article, or to one higher up the list.
    near_duplicate_distance: float | None = None

    def __post_init__(self) -> None:
        for days, name in ((self.max_age_days, "maximum age"), (self.half_life_days, "half-life")):
            if days is not None and not 0 < days <= MOST_DAYS:
                raise Refusal(f"The {name} must be more than 0 and at most {MOST_DAYS:,} days, not {days:g}.")
        if not 0 <= self.recency_boost <= MOST_BOOST:
            raise Refusal(f"The recency boost must be from 0 to {MOST_BOOST}, not {self.recency_boost:g}.")
        if self.category_cap is not None and self.category_cap < 1:
            raise Refusal("The cap per category must be 1 or more. To leave a category out, block it.")
        if self.near_duplicate_distance is not None and not 0 <= self.near_duplicate_distance < math.inf:
            raise Refusal("The near-duplicate distance must be a number, 0 or more.")
        if len(self.pinned_articles) > MOST_PINNED:
            raise Refusal(f"At most {MOST_PINNED} articles can be pinned. Remove some.")
        for value in vars(self).values():
            if isinstance(value, tuple) and len(value) > MOST_LISTED:
                raise Refusal(f"A list in the rules can hold at most {MOST_LISTED:,} entries. Remove some.")
        self._refuse_contradictions()

    def _refuse_contradictions(self) -> None:
        for kept, blocked, how in (
            (map(label_key, self.allowed_categories), map(label_key, self.blocked_categories), "allowed"),
            (map(label_key, self.allowed_tags), map(label_key, self.blocked_tags), "allowed"),
            (self.pinned_articles, self.blocked_articles, "pinned"),
        ):
            if both := set(kept) & set(blocked):
                raise Refusal(f"“{min(both)}” is both {how} and blocked. Take it off one of the two lists.")

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def changes(self) -> dict[str, Any]:
        """The rules that are set."""
        return {field.name: value for field in fields(self) if (value := getattr(self, field.name)) != field.default}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        frozen: dict[str, Any] = {
            name: tuple(dict.fromkeys(value)) if isinstance(value, list) else value for name, value in values.items()
        }
        return cls(**frozen)


def label_key(label: str) -> str:
    return label.strip().casefold()


NO_RULES = Rules()
