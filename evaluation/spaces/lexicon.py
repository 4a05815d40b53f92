"""The terms that a model knows, and the rules by which it finds them in a text."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evaluation.spaces.bags import Bags, count
from evaluation.spaces.terms import Scanner, TermRules

Arrays = Mapping[str, np.ndarray]


@dataclass(frozen=True, kw_only=True, eq=False)
class Lexicon:
    """A term's position in `terms` is its column in the model's arrays."""

    rules: TermRules
    terms: list[str]
    labels: list[str]  # The terms as they are shown.
    frequencies: np.ndarray  # How many of the training articles hold each term.
    articles: int

    def __len__(self) -> int:
        return len(self.terms)

    @cached_property
    def columns(self) -> dict[str, int]:
        return {term: column for column, term in enumerate(self.terms)}

    @cached_property
    def rarity(self) -> np.ndarray:
        """Inverse document frequency, smoothed so that it is finite and above zero."""
        return np.log((self.articles + 1) / (self.frequencies + 0.5)).astype(np.float32)

    def weights(self, bags: Bags) -> np.ndarray:
        """Each entry's TF-IDF weight: (1 + ln count) * rarity."""
        return (1 + np.log(bags.counts, dtype=np.float32)) * self.rarity[bags.terms]

    def sequences(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """The column of each word of these texts (negative if it has none), and the offsets at which they start."""
        scanner = Scanner(self.rules)
        terms, offsets = scanner.scan(texts)
        # Negative term numbers pick from the end.
        columns = np.array([self.columns.get(term, -1) for term in scanner.terms.words] + [-1, -1], np.int32)
        return columns[terms], offsets

    def bags(self, texts: Sequence[str]) -> Bags:
        return count(*self.sequences(texts))

    def unknown_share(self, texts: Sequence[str], left_out: int = 0) -> float:
        """Of the words that are not stop words, those without a column, had `left_out` articles fewer used each."""
        scanner = Scanner(self.rules)
        terms = scanner.scan(texts)[0]
        columns = np.array([self.columns.get(term, -1) for term in scanner.terms.words], int)[terms[terms >= 0]]
        unknown = (columns < 0) | (self.frequencies[columns] - left_out < self.frequencies.min())
        return float(unknown.mean()) if len(unknown) else 0.0

    def spans(self, text: str) -> list[tuple[int, int, int]]:
        """The start, end and column of each known term in a text."""
        found = Scanner(self.rules).spans(text)
        return [(start, end, self.columns[term]) for start, end, term in found if term in self.columns]

    def take(self, columns: np.ndarray) -> "Lexicon":
        terms, labels = ([words[column] for column in columns.tolist()] for words in (self.terms, self.labels))
        return replace(self, terms=terms, labels=labels, frequencies=self.frequencies[columns])

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {
            "language": _pack([self.rules.language]),
            "stem": np.array([self.rules.stem]),
            "stop_words": _pack(sorted(self.rules.stop_words)),
            "phrases": _pack(sorted(self.rules.phrases)),
            "other_languages": _pack(" ".join([code, *sorted(words)]) for code, words in self.rules.others.items()),
            "rules_version": np.array([self.rules.version]),
            "terms": _pack(self.terms),
            "labels": _pack(self.labels if self.rules.stem else []),
            "frequencies": self.frequencies,
            "articles": np.array([self.articles]),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Lexicon":
        others = map(str.split, _unpack(arrays.get("other_languages", _pack([]))))
        rules = TermRules(
            language=_unpack(arrays["language"])[0],
            stem=bool(arrays["stem"][0]),
            stop_words=frozenset(_unpack(arrays["stop_words"])),
            phrases=frozenset(_unpack(arrays["phrases"])),
            others={code: frozenset(words) for code, *words in others},
            version=int(arrays["rules_version"][0]) if "rules_version" in arrays else 1,
        )
        terms, articles = _unpack(arrays["terms"]), int(arrays["articles"][0])
        labels = _unpack(arrays["labels"]) or terms
        return cls(rules=rules, terms=terms, labels=labels, frequencies=arrays["frequencies"], articles=articles)


def _pack(words: Iterable[str]) -> np.ndarray:
    return np.frombuffer("\n".join(words).encode(), np.uint8)


def _unpack(packed: np.ndarray) -> list[str]:
    return packed.tobytes().decode().split("\n") if packed.size else []
