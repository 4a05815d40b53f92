"""What an import would replace, and the ways to settle that."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import zip_longest
from typing import Any

from triangle_app.corpora.storing import Draft
from triangle_app.files.articles import ArticleRecord
from triangle_app.files.options import shortened
from triangle_app.names import count_of

EXAMPLES = 5
_BEFORE_DIFFERENCE, _EXAMPLE_LENGTH = 30, 120


class OnConflict(StrEnum):
    """What to do where an import changes a known article."""

    ASK = "ask"
    REPLACE = "replace"
    KEEP_EDITS = "keep-edits"
    KEEP_BOTH = "keep-both"
    SKIP = "skip"


@dataclass
class Conflicts:
    # Stored articles that would change, those of them that would lose a hand edit, and how many by field.
    articles: int = 0
    hand_edited: int = 0
    fields: Counter[str] = field(default_factory=Counter)
    # Rows that give an earlier row's id another title or text.
    repeats: int = 0
    # Of both kinds: those with another text, which may be other articles altogether.
    other_texts: int = 0
    examples: list[dict[str, Any]] = field(default_factory=list)
    first: str = ""

    def add(self, known: Draft, update: ArticleRecord, changes: Mapping[str, Any], *, repeated: bool) -> None:
        at_stake = [name for name in changes if name in known.hand_edits]
        self.repeats += repeated
        self.articles += not repeated
        self.hand_edited += bool(at_stake)
        self.other_texts += "text" in changes
        self.fields.update([] if repeated else list(changes))
        name = (at_stake or list(changes))[0]
        if not self.first:
            where = f"{update.file}, row {update.row}," if update.row else update.file or "The import"
            other = "an earlier row does" if repeated else "the corpus has"
            self.first = f"{where} gives the id “{shortened(update.id)}” another {_word(name)} than {other}."
        if len(self.examples) < EXAMPLES or (at_stake and self.hand_edited <= EXAMPLES):
            now, then = _around_difference(getattr(known.record, name), changes[name])
            example = {"id": shortened(update.id), "field": _word(name)}
            self.examples.append(example | {"now": now, "then": then, "by_hand": bool(at_stake)})

    def __bool__(self) -> bool:
        return bool(self.first)

    def __str__(self) -> str:
        said = []
        if self.articles:
            fields = ", ".join(f"{_word(name)}: {count:,}" for name, count in self.fields.most_common())
            said.append(f"This would change {count_of(self.articles, 'stored article')} ({fields}).")
        if self.hand_edited:
            said.append(f"It would undo the hand edits of {count_of(self.hand_edited, 'article')}.")
        if self.repeats:
            said.append(
                f"An earlier row's id comes again with another title or text in {count_of(self.repeats, 'row')}."
            )
        return " ".join(said)


def _word(field_name: str) -> str:
    return {"published": "date", "url": "URL", "tags": "set of tags"}.get(field_name, field_name)


def _around_difference(now: Any, then: Any) -> list[str]:
    texts = [", ".join(value) if isinstance(value, list) else str(value or "") for value in (now, then)]
    differing = (place for place, (a, b) in enumerate(zip_longest(*texts)) if a != b)
    start = max(0, next(differing, 0) - _BEFORE_DIFFERENCE)
    return ["…" * bool(start) + shortened(text[start:], _EXAMPLE_LENGTH) for text in texts]
