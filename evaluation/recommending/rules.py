"""What an editor may ask of recommendations."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from evaluation.errors import OptionRefusal, Refusal
from evaluation.options import Options, option

MOST_BOOST = 0.95
MOST_PINNED = 100
MOST_STORY_PINS = 5000
DAYS = (0.001, 365_000)
_LISTED = (0, 5000)


@dataclass(frozen=True, kw_only=True)
class Rules(Options):
    """Business rules. Categories and tags match in any letter case; articles are named by their ids.

    Examples
    --------
    >>> Rules(max_age_days=30, blocked_tags=("obituary",)).changes()
    {'max_age_days': 30, 'blocked_tags': ('obituary',)}
    """

    max_age_days: float | None = option(
        None, "Maximum age in days", "Counted from today. Also leaves out articles with no date.", limits=DAYS
    )
    max_days_apart: float | None = option(
        None, "Maximum days from the story", "Before or after the date of the story that is being read.", limits=DAYS
    )
    min_similarity: float | None = option(
        None,
        "Minimum similarity",
        "From 0, unrelated, to 1, identical. A list is left short rather than filled with weaker links.",
        limits=(0, 1),
    )
    recency_boost: float = option(
        0.0,
        "Recency boost",
        "An article from today, or from the story's own day, is ranked as if it were this much nearer.",
        limits=(0, MOST_BOOST),
    )
    half_life_days: float = option(7.0, "Days until the boost halves", limits=DAYS)
    allowed_categories: tuple[str, ...] = option((), "Only these categories", limits=_LISTED)
    blocked_categories: tuple[str, ...] = option((), "Never these categories", limits=_LISTED)
    allowed_tags: tuple[str, ...] = option((), "Only articles with one of these tags", limits=_LISTED)
    blocked_tags: tuple[str, ...] = option((), "Never articles with these tags", limits=_LISTED)
    category_cap: int | None = option(None, "At most this many from one category", limits=(1, 10**9))
    pinned_articles: tuple[str, ...] = option(
        (),
        "Pinned article ids",
        "They come first in every list, whatever their age or category.",
        limits=(0, MOST_PINNED),
    )
    blocked_articles: tuple[str, ...] = option((), "Blocked article ids", limits=_LISTED)
    near_duplicate_distance: float | None = option(
        None,
        "Near-duplicate distance",
        "Leaves out what is this close to the story, or to a link higher up the list. "
        "An odd-one-out study finds the distance at which readers start to notice a difference.",
        limits=(0, 1e30),
    )
    # For a story's id, the links that come first under that story only.
    story_pins: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        if sum(map(len, self.story_pins.values())) > MOST_STORY_PINS:
            raise Refusal(f"At most {MOST_STORY_PINS:,} links can be pinned under stories. Unpin some.")
        if both := [story for story, links in self.story_pins.items() if story in links]:
            raise Refusal(f"“{both[0]}” cannot be pinned under itself. Choose another article.")
        for name, kept, how in (
            ("blocked_categories", self.allowed_categories, "allowed"),
            ("blocked_tags", self.allowed_tags, "allowed"),
            ("blocked_articles", self.pinned_articles, "pinned"),
        ):
            key = label_key if how == "allowed" else str
            if twice := set(map(key, kept)) & set(map(key, getattr(self, name))):
                raise OptionRefusal(f"“{min(twice)}” is both {how} and blocked. Take it off one of the lists.", name)

    @property
    def article_ids(self) -> list[str]:
        """Every article that a rule names."""
        under_stories = [id for story, links in self.story_pins.items() for id in (story, *links)]
        return [*self.pinned_articles, *self.blocked_articles, *under_stories]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def changes(self) -> dict[str, Any]:
        """The rules that are set."""
        return {name: value for name, value in vars(self).items() if value != getattr(NO_RULES, name)}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        frozen: dict[str, Any] = {
            name: tuple(dict.fromkeys(value)) if isinstance(value, list) else value for name, value in values.items()
        }
        return cls(**frozen)


def label_key(label: str) -> str:
    return label.strip().casefold()


NO_RULES = Rules()
