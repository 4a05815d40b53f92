"""What the rules need to know about each article, as arrays."""

from array import array
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from evaluation.recommending.keys import Keys
from evaluation.recommending.rules import Rules, label_key

DAY = 86_400
UNCATEGORISED = 0

# An article's key, a digest that its copies share, its date in Unix seconds, its category and its tags.
Entry = tuple[int, int, float | None, str, Sequence[str]]
# What a list needs to know of an article: its key, its digest and its category's code.
Candidate = tuple[int, int, int]


@dataclass(frozen=True, eq=False)
class Catalogue:
    """A change makes a new catalogue, so that a request in another thread keeps a consistent one."""

    keys: Keys = field(default_factory=Keys)
    present: np.ndarray = field(default_factory=lambda: np.empty(0, np.bool_))
    digests: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    published: np.ndarray = field(default_factory=lambda: np.empty(0, np.float64))  # NaN where there is no date.
    categories: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    # One pair for each use of a tag.
    tagged_rows: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    tags: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    codes: dict[str, int] = field(default_factory=lambda: {"": UNCATEGORISED})
    withdrawn_digests: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))

    def with_entries(self, entries: Iterable[Entry]) -> "Catalogue":
        keys, digests, published = array("q"), array("q"), array("d")
        categories, tagged_rows, tags = array("i"), array("i"), array("i")
        codes = dict(self.codes)
        for row, (key, digest, moment, category, labels) in enumerate(entries, len(self.keys)):
            keys.append(key)
            digests.append(digest)
            published.append(np.nan if moment is None else moment)
            categories.append(codes.setdefault(label_key(category), len(codes)))
            for label in labels:
                tagged_rows.append(row)
                tags.append(codes.setdefault(label_key(label), len(codes)))
        if not keys:
            return self
        return replace(
            self,
            keys=self.keys.extended(keys),
            present=np.append(self.present, np.ones(len(keys), dtype=bool)),
            digests=np.append(self.digests, digests),
            published=np.append(self.published, published),
            categories=np.append(self.categories, categories),
            tagged_rows=np.append(self.tagged_rows, tagged_rows),
            tags=np.append(self.tags, tags),
            codes=codes,
        )

    def without(self, keys: Sequence[int]) -> "Catalogue":
        present = self.present.copy()
        present[self.keys.present_rows(keys)] = False
        return replace(self, present=present)

    def released(self, now: float) -> np.ndarray:
        """Present, and out of embargo."""
        return self.present & ~(self.published > now)

    def showable(self, now: float, blocked: Sequence[int] = ()) -> np.ndarray:
        """Released, and with a text that is neither a withdrawn article's nor a blocked one's."""
        hidden = np.append(self.withdrawn_digests, self.digests[self.keys.present_rows(blocked)])
        return self.released(now) & ~np.isin(self.digests, hidden)

    def passing(self, rules: Rules, now: float) -> np.ndarray:
        """Under the rules about age, categories and tags."""
        passes = self.allowed(rules)
        if rules.max_age_days is not None:
            passes &= self.published >= now - rules.max_age_days * DAY
        # Feeds do not tell the two apart: an entry's first label is its category, and the others are tags.
        if blocked := rules.blocked_categories + rules.blocked_tags:
            passes &= ~(self.in_categories(blocked) | self.with_any_tag(blocked))
        return passes

    def allowed(self, rules: Rules) -> np.ndarray:
        passes = np.ones(len(self.keys), dtype=bool)
        if rules.allowed_categories:
            passes &= self.in_categories(rules.allowed_categories)
        if rules.allowed_tags:
            passes &= self.with_any_tag(rules.allowed_tags)
        return passes

    def unused(self, labels: Collection[str]) -> list[str]:
        """Those that no article has, as its category or as a tag."""
        used = np.zeros(len(self.codes), dtype=bool)
        used[self.categories[self.present]] = used[self.tags[self.present[self.tagged_rows]]] = True
        return [key for key in self._label_keys(labels) if key not in self.codes or not used[self.codes[key]]]

    def dates(self, entries: np.ndarray) -> np.ndarray:
        """With -inf for no date, which is older than any rule allows."""
        return np.fmax(self.published[entries], -np.inf)

    def describe(self, entries: np.ndarray) -> list[Candidate]:
        keys, digests, categories = self.keys.values[entries], self.digests[entries], self.categories[entries]
        return list(zip(keys.tolist(), digests.tolist(), categories.tolist(), strict=True))

    def in_categories(self, labels: Collection[str]) -> np.ndarray:
        return self._chosen_codes(labels)[self.categories]

    def with_any_tag(self, labels: Collection[str]) -> np.ndarray:
        found = np.zeros(len(self.keys), dtype=bool)
        found[self.tagged_rows[self._chosen_codes(labels)[self.tags]]] = True
        return found

    def _chosen_codes(self, labels: Collection[str]) -> np.ndarray:
        chosen = np.zeros(len(self.codes), dtype=bool)
        chosen[[self.codes[key] for key in self._label_keys(labels) if key in self.codes]] = True
        return chosen

    def _label_keys(self, labels: Collection[str]) -> list[str]:
        """“sport, tech” is two labels, unless an article has it as one."""
        keys: list[str] = []
        for key in map(label_key, labels):
            keys += [key] if key in self.codes else filter(None, map(label_key, key.split(",")))
        return keys
