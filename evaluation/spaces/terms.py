"""From text to terms: the words, stems and phrases that a model counts."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, chain, pairwise

import numpy as np
import regex

from evaluation.spaces import languages
from evaluation.text.token_ids import encode
from evaluation.text.tokens import SOLO_LETTER, Vocabulary, token_spans

DROPPED = -1
PHRASE_END = -2  # The second word of a phrase, whose term stands at the first.

_LONGEST_WORD = 40
_MOST_PHRASES = 20_000
_UNSPACED_RUN = regex.compile(rf"(?:{SOLO_LETTER}\p{{M}}*)+", regex.V1)

Spans = list[tuple[int, int, str]]


@dataclass(frozen=True, kw_only=True)
class TermRules:
    """Preprocessing with nothing left to look up, so that a saved model always reads as it did in training."""

    language: str
    stem: bool
    stop_words: frozenset[str]
    phrases: frozenset[str] = frozenset()
    # The stop words of the corpus's other languages. An article in none of these is read in the main `language`.
    others: Mapping[str, frozenset[str]] = field(default_factory=dict)
    # Version 1 takes the pieces of a URL for words, and finds Chinese words only if that is the main language.
    version: int = 2

    def language_for(self, text: str) -> str:
        return found if self.others and (found := languages.language_of(text)) in self.others else self.language


class _LanguageReader:
    """Finds the words of one language, and their terms. Each distinct word is examined only once."""

    def __init__(self, language: str, rules: TermRules, terms: Vocabulary) -> None:
        self._language, self._rules, self._terms = language, rules, terms
        self._stop_words = rules.others.get(language, rules.stop_words)
        self._words = Vocabulary()
        self._spellings: list[str] = []
        self._term_of_word = np.empty(0, np.int32)
        self._is_unspaced = np.empty(0, bool)
        self._word_counts = np.empty(0, np.int64)

    def scan(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        texts = [self._readable(text) for text in texts]
        if self._language in languages.SEGMENTED:
            pieces = [languages.segment(text, self._language) for text in texts]
            words, offsets = self._words.add(list(chain.from_iterable(pieces))), np.cumsum([0, *map(len, pieces)])
            return self._to_terms(words), offsets
        words, offsets, _ = encode(texts, self._language, self._words)
        self._examine()
        # The fast tokeniser cuts Chinese and its like into letters, so the few texts that hold any are read again.
        if self._is_unspaced.any() and len(letters := np.flatnonzero(self._is_unspaced.take(words))):
            parts = np.split(words, offsets[1:-1])
            for row in np.unique(np.searchsorted(offsets, letters, side="right") - 1):
                parts[row] = self._words.add([word for _, _, word in self._word_spans(texts[row])])
            words, offsets = _joined(parts)
        return self._to_terms(words), offsets

    def spans(self, text: str) -> tuple[Spans, np.ndarray]:
        """Each word with its start and end, and each word's term."""
        found = self._word_spans(self._readable(text))
        return found, self._to_terms(self._words.add([word for _, _, word in found]))

    def spellings(self) -> Iterable[tuple[int, int, str]]:
        """Each word's count, term and spelling."""
        return zip(self._word_counts.tolist(), self._term_of_word.tolist(), self._spellings, strict=True)

    def _readable(self, text: str) -> str:
        return languages.without_addresses(text) if self._rules.version > 1 else text

    def _word_spans(self, text: str) -> Spans:
        if self._language in languages.SEGMENTED:
            return _segment_spans(text, self._language)
        runs = _UNSPACED_RUN.finditer(text) if self._rules.version > 1 else ()
        cuts, found = [0, *(cut for run in runs for cut in run.span()), len(text)], []
        for number, (first, last) in enumerate(pairwise(cuts)):
            if number % 2:
                pieces = _segment_spans(text[first:last], "zh")  # ICU picks its dictionary by script.
                spans = [(start, end, languages.fold_piece(piece, "zh")) for start, end, piece in pieces]
            else:
                spans = token_spans(text[first:last], self._language)
            found += [(first + start, first + end, word) for start, end, word in spans]
        return found

    def _to_terms(self, words: np.ndarray) -> np.ndarray:
        self._examine()
        if self._rules.stem:
            earlier, self._word_counts = self._word_counts, np.bincount(words, minlength=len(self._spellings))
            self._word_counts[: len(earlier)] += earlier
        return self._term_of_word.take(words)

    def _examine(self) -> None:
        words, language = self._words.words[len(self._spellings) :], self._language
        if language in languages.SEGMENTED:
            words = [languages.fold_piece(piece, language) for piece in words]
        words = languages.respell(words, language)
        keep = [
            1 < len(word) <= _LONGEST_WORD and word not in self._stop_words and not word.isdigit() for word in words
        ]
        kept = [word for word, wanted in zip(words, keep, strict=True) if wanted]
        if self._rules.stem:
            from evaluation.text.stemming import stem_words

            kept = stem_words(kept, language)
        terms = np.full(len(words), DROPPED, np.int32)
        terms[np.array(keep, bool)] = self._terms.add(kept)
        unspaced = [not word.isascii() and bool(_UNSPACED_RUN.match(word)) for word in words]
        self._term_of_word = np.concatenate([self._term_of_word, terms])
        self._is_unspaced = np.concatenate([self._is_unspaced, np.array(unspaced, bool)])
        self._spellings += words


class Scanner:
    """Numbers the terms of texts, batch after batch, reading each text in its own language.

    Given `extra_stop_words`, it adds every language that it meets to its `rules`, with those and the language's own.
    """

    def __init__(self, rules: TermRules, extra_stop_words: Sequence[str] | None = None) -> None:
        self.rules, self._extra_stop_words = rules, extra_stop_words
        self.terms = Vocabulary()
        self._readers: dict[str, _LanguageReader] = {}

    def scan(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """A term number, `DROPPED` or `PHRASE_END` for every word, and the offsets at which the texts start."""
        rows_of: dict[_LanguageReader, list[int]] = {}
        for row, text in enumerate(texts):
            rows_of.setdefault(self._reader_for(text), []).append(row)
        parts = [np.empty(0, np.int32)] * len(texts)
        for reader, rows in rows_of.items():
            terms, offsets = reader.scan([texts[row] for row in rows])
            for row, (start, stop) in zip(rows, pairwise(offsets.tolist()), strict=True):
                parts[row] = terms[start:stop]
        terms, offsets = _joined(parts)
        self._join_phrases(terms, offsets)
        return terms, offsets

    def spans(self, text: str) -> Spans:
        """Each term of a text, with its start and end there."""
        found, terms = self._reader_for(text).spans(text)
        self._join_phrases(terms, np.array([0, len(found)]))
        spans: Spans = []
        for (start, end, _), term in zip(found, terms.tolist(), strict=True):
            if term == PHRASE_END:
                spans[-1] = (spans[-1][0], end, spans[-1][2])
            elif term != DROPPED:
                spans.append((start, end, self.terms.words[term]))
        return spans

    def labels(self, terms: Iterable[str]) -> list[str]:
        """Terms as people should see them: a stem is shown as the commonest word that has it."""
        if not self.rules.stem:
            return list(terms)
        words = sorted((word for one in self._readers.values() for word in one.spellings()), key=lambda word: word[0])
        commonest = {self.terms.words[term]: spelling for _, term, spelling in words if term != DROPPED}
        return [" ".join(commonest[part] for part in term.split(" ")) for term in terms]

    def _reader_for(self, text: str) -> _LanguageReader:
        if self._extra_stop_words is None:
            language = self.rules.language_for(text)
        else:
            language = languages.language_of(text) or self.rules.language
            if language != self.rules.language and language not in self.rules.others:
                stop_words = languages.stop_words(language) | languages.as_stop_words(self._extra_stop_words, language)
                self.rules = replace(self.rules, others={**self.rules.others, language: stop_words})
        if language not in self._readers:
            self._readers[language] = _LanguageReader(language, self.rules, self.terms)
        return self._readers[language]

    def _join_phrases(self, terms: np.ndarray, offsets: np.ndarray) -> None:
        if not self.rules.phrases:
            return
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


def _joined(parts: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    return np.concatenate([np.empty(0, np.int32), *parts]), np.cumsum([0, *map(len, parts)])


def _segment_spans(text: str, language: str) -> Spans:
    pieces = languages.segment(text, language)
    return [(end - len(piece), end, piece) for piece, end in zip(pieces, accumulate(map(len, pieces)), strict=True)]


def _neighbours(terms: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where one term directly follows another in the same text, and each such pair as one number."""
    opens_text = np.zeros(len(terms) + 1, bool)
    opens_text[offsets] = True
    starts = np.flatnonzero((terms[:-1] >= 0) & (terms[1:] >= 0) & ~opens_text[1:-1])
    return starts, terms[starts].astype(np.int64) << 32 | terms[starts + 1]
