"""From text to terms: the words, stems and phrases that a model counts."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, chain

import numpy as np

from evaluation.spaces import languages
from evaluation.text.token_ids import encode
from evaluation.text.tokens import Vocabulary, token_spans

DROPPED = -1
PHRASE_END = -2  # The second word of a phrase, whose term stands at the first.

_LONGEST_WORD = 40
_MOST_PHRASES = 20_000


@dataclass(frozen=True, kw_only=True)
class TermRules:
    """Preprocessing with nothing left to look up, so that a saved model always reads as it did in training."""

    language: str
    stem: bool
    stop_words: frozenset[str]
    phrases: frozenset[str] = frozenset()


class Scanner:
    """Numbers the terms of texts, batch after batch. Each distinct word is examined only once."""

    def __init__(self, rules: TermRules) -> None:
        self.rules = rules
        self.terms = Vocabulary()
        self._words = Vocabulary()
        self._spellings: list[str] = []
        self._term_of_word = np.empty(0, np.int32)
        self._word_counts = np.empty(0, np.int64)

    def scan(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """A term number, `DROPPED` or `PHRASE_END` for every word, and the offsets at which the texts start."""
        if self.rules.language in languages.SEGMENTED:
            pieces = [languages.segment(text, self.rules.language) for text in texts]
            words, offsets = self._words.add(list(chain.from_iterable(pieces))), np.cumsum([0, *map(len, pieces)])
        else:
            words, offsets, _ = encode(texts, self.rules.language, self._words)
        return self._to_terms(words, offsets), offsets

    def spans(self, text: str) -> list[tuple[int, int, str]]:
        """Each term of a text, with its start and end there."""
        if self.rules.language in languages.SEGMENTED:
            pieces = languages.segment(text, self.rules.language)
            found = [(end - len(p), end, p) for p, end in zip(pieces, accumulate(map(len, pieces)), strict=True)]
        else:
            found = token_spans(text, self.rules.language)
        terms = self._to_terms(self._words.add([word for _, _, word in found]), np.array([0, len(found)])).tolist()
        spans: list[tuple[int, int, str]] = []
        for (start, end, _), term in zip(found, terms, strict=True):
            if term == PHRASE_END:
                spans[-1] = (spans[-1][0], end, spans[-1][2])
            elif term != DROPPED:
                spans.append((start, end, self.terms.words[term]))
        return spans

    def labels(self, terms: Iterable[str]) -> list[str]:
        """Terms as people should see them: a stem is shown as the commonest word that has it."""
        if not self.rules.stem:
            return list(terms)
        commonest = {
            self.terms.words[self._term_of_word[word]]: self._spellings[word]
            for word in np.argsort(self._word_counts, kind="stable").tolist()
            if self._term_of_word[word] != DROPPED
        }
        return [" ".join(commonest[part] for part in term.split(" ")) for term in terms]

    def _to_terms(self, words: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        self._examine(self._words.words[len(self._spellings) :])
        if self.rules.stem:
            earlier, self._word_counts = self._word_counts, np.bincount(words, minlength=len(self._spellings))
            self._word_counts[: len(earlier)] += earlier
        terms = self._term_of_word.take(words)
        if self.rules.phrases:
            self._join_phrases(terms, offsets)
        return terms

    def _examine(self, words: list[str]) -> None:
        language, stop_words = self.rules.language, self.rules.stop_words
        if language in languages.SEGMENTED:
            words = [languages.fold_piece(piece, language) for piece in words]
        words = languages.respell(words, language)
        keep = [1 < len(word) <= _LONGEST_WORD and word not in stop_words and not word.isdigit() for word in words]
        kept = [word for word, wanted in zip(words, keep, strict=True) if wanted]
        if self.rules.stem:
            from evaluation.text.stemming import stem_words

            kept = stem_words(kept, language)
        terms = np.full(len(words), DROPPED, np.int32)
        terms[np.array(keep, bool)] = self.terms.add(kept)
        self._term_of_word = np.concatenate([self._term_of_word, terms])
        self._spellings += words

    def _join_phrases(self, terms: np.ndarray, offsets: np.ndarray) -> None:
        starts, keys = _neighbours(terms, offsets)
        pairs, pair_at = np.unique(keys, return_inverse=True)
        names = self._pair_names(pairs)
        listed = np.array([name in self.rules.phrases for name in names], bool)
        starts, pair_at = starts[listed[pair_at]], pair_at[listed[pair_at]]
        # Where phrases overlap, as in "new york times", the leftmost takes the word that they share.
        first_in_chain = np.maximum.accumulate(np.where(np.diff(starts, prepend=-2) > 1, starts, 0))
        taken = (starts - first_in_chain) % 2 == 0
        terms[starts[taken]] = self.terms.add([names[pair] for pair in pair_at[taken].tolist()])
        terms[starts[taken] + 1] = PHRASE_END

    def _pair_names(self, keys: np.ndarray) -> list[str]:
        words = self.terms.words
        return [f"{words[key >> 32]} {words[key & 0xFFFFFFFF]}" for key in keys.tolist()]

    def learn_phrases(self, batches: Iterable[Sequence[str]]) -> TermRules:
        """These rules, with the pairs of terms that go together far more than by chance (NPMI; Bouma 2009)."""
        keys, counts = [], Counter[int]()
        for texts in batches:
            terms, offsets = self.scan(texts)
            keys.append(_neighbours(terms, offsets)[1])
            counts.update(dict(zip(*np.unique(terms[terms >= 0], return_counts=True), strict=True)))
        pairs, together = np.unique(np.concatenate(keys), return_counts=True)
        pairs, together = pairs[together >= 5], together[together >= 5]
        alone = np.array([counts[term] for term in range(len(self.terms))], float)
        total = alone.sum() + 1
        npmi = np.log(together * total / (alone[pairs >> 32] * alone[pairs & 0xFFFFFFFF])) / -np.log(together / total)
        best = pairs[npmi > 0.5][np.argsort(-together[npmi > 0.5], kind="stable")[:_MOST_PHRASES]]
        return replace(self.rules, phrases=frozenset(self._pair_names(best)))


def _neighbours(terms: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where one term directly follows another in the same text, and each such pair as one number."""
    opens_text = np.zeros(len(terms) + 1, bool)
    opens_text[offsets] = True
    starts = np.flatnonzero((terms[:-1] >= 0) & (terms[1:] >= 0) & ~opens_text[1:-1])
    return starts, terms[starts].astype(np.int64) << 32 | terms[starts + 1]
