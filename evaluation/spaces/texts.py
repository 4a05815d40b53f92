"""A corpus as the models read it: streamed, and tokenised once for each way of preprocessing it."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, MutableMapping, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from evaluation.errors import Refusal
from evaluation.progress import Progress, quietly
from evaluation.spaces import languages
from evaluation.spaces.bags import Bags, count, join
from evaluation.spaces.lexicon import Lexicon
from evaluation.spaces.settings import Preprocessing
from evaluation.spaces.terms import Scanner, TermRules
from evaluation.text.tokens import take_characters

_CACHE_FORMAT = 2  # Raise it whenever the same text and settings would give other terms.
_CHARACTERS_PER_BATCH = 16_000_000
_LANGUAGE_SAMPLE = 150
_PHRASE_SAMPLE = 30_000
_MOST_TERMS = 500_000
_MOST_COMMON_TERMS = 50_000


class Counted(NamedTuple):
    """A corpus as bags of words. Terms are numbered from the most widely used down."""

    lexicon: Lexicon
    bags: Bags

    def common_terms(self) -> "Counted":
        """Without the terms that are too rare to learn from, or too widespread to tell articles apart."""
        articles, frequencies = self.lexicon.articles, self.lexicon.frequencies
        useful = frequencies >= (1 if articles < 200 else 2 if articles < 10_000 else 5)
        distinctive = useful & (frequencies <= articles / 2)
        # A small or repetitive corpus may have little else, and no article should lose all its words for that.
        for wanted in (distinctive, useful):
            if frequencies[wanted].sum() > frequencies.sum() / 2:
                return self.take(np.flatnonzero(wanted)[:_MOST_COMMON_TERMS])
        return self.take(np.arange(min(len(frequencies), _MOST_COMMON_TERMS)))

    def take(self, kept: np.ndarray) -> "Counted":
        columns = np.full(len(self.lexicon), -1)
        columns[kept] = np.arange(len(kept))
        return Counted(self.lexicon.take(kept), self.bags.renumber(columns))


class Texts:
    """The texts of a corpus, in a fixed order.

    Parameters
    ----------
    read : callable
        Starts a fresh pass over the texts. It may be called several times, and a pass may be left unfinished.
    count : int
        How many texts a pass gives.
    cache : mapping, optional
        Keeps word counts between processes, under short keys that are safe as file names. It must belong to exactly
        these texts.
    embedding_cache : Path, optional
        A folder that keeps embedded texts between trainings.
    """

    def __init__(
        self,
        read: Callable[[], Iterable[str]],
        count: int,
        cache: MutableMapping[str, dict[str, np.ndarray]] | None = None,
        embedding_cache: Path | None = None,
    ) -> None:
        self.read, self.count, self._cache, self.embedding_cache = read, count, cache, embedding_cache
        self._counted: dict[Preprocessing, Counted] = {}

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Texts":
        listed = [] if isinstance(texts, str) else list(texts)
        if isinstance(texts, str) or not all(isinstance(text, str) for text in listed):
            raise Refusal("Give the articles as a list of strings, one for each article.")
        return cls(lambda: listed, len(listed))

    def batches(self, step: str, progress: Progress, characters: int = _CHARACTERS_PER_BATCH) -> Iterator[list[str]]:
        stream, done = iter(self.read()), 0
        progress(step, 0, self.count)
        while batch := take_characters(stream, characters):
            yield batch
            done += len(batch)
            progress(step, done, self.count)
        if done != self.count:
            raise Refusal(f"The corpus changed from {self.count:,} to {done:,} articles while it was read. Try again.")

    def counted(self, preprocessing: Preprocessing, progress: Progress = quietly) -> Counted:
        if preprocessing not in self._counted:
            key = "counts-" + hashlib.sha256(repr((_CACHE_FORMAT, preprocessing)).encode()).hexdigest()[:20]
            if self._cache is not None and (saved := self._cache.get(key)) is not None:
                counted = Counted(Lexicon.from_arrays(saved), Bags(*(saved[f"bag_{name}"] for name in Bags._fields)))
            else:
                counted = self._count(self._scanner(preprocessing, progress), progress)
                if self._cache is not None:
                    bags = {f"bag_{name}": array for name, array in counted.bags._asdict().items()}
                    self._cache[key] = counted.lexicon.to_arrays() | bags
            self._counted[preprocessing] = counted
        return self._counted[preprocessing]

    def main_language(self, preprocessing: Preprocessing) -> str:
        if preprocessing.language != "auto":
            return preprocessing.language
        # Spread out, since a corpus is often sorted by source, but not at the price of reading a large one twice.
        reach = min(self.count, 20 * _LANGUAGE_SAMPLE)
        return languages.main_language(islice(self.read(), 0, reach, max(1, reach // _LANGUAGE_SAMPLE)))

    def _scanner(self, preprocessing: Preprocessing, progress: Progress) -> Scanner:
        language = self.main_language(preprocessing)
        if preprocessing.stem:
            from evaluation.text.stemming import has_stemmer

            if not has_stemmer(language):
                sentence = f"There is no stemmer for the language {languages.LANGUAGES[language]}. Turn stemming off."
                raise Refusal(sentence)
        stop_words = languages.stop_words(language) | languages.as_stop_words(preprocessing.stop_words, language)
        rules = TermRules(language=language, stem=preprocessing.stem, stop_words=stop_words)
        extra = preprocessing.stop_words if preprocessing.language == "auto" else None
        if preprocessing.phrases:
            stride, batches = -(-self.count // _PHRASE_SAMPLE), self.batches("Finding phrases", progress)
            rules = Scanner(rules, extra).learn_phrases(batch[::stride] for batch in batches)
        return Scanner(rules, extra)

    def _count(self, scanner: Scanner, progress: Progress) -> Counted:
        size = _CHARACTERS_PER_BATCH // (16 if scanner.rules.language in languages.SEGMENTED else 1)
        parts = [count(*scanner.scan(batch)) for batch in self.batches("Reading articles", progress, size)]
        frequencies = np.zeros(len(scanner.terms), np.int64)
        for part in parts:
            frequencies += np.bincount(part.terms, minlength=len(frequencies))
        kept = np.argsort(-frequencies, kind="stable")[: min(_MOST_TERMS, np.count_nonzero(frequencies))]
        columns = np.full(len(frequencies), -1)
        columns[kept] = np.arange(len(kept))
        for number, part in enumerate(parts):
            parts[number] = part.renumber(columns)
        bags = join(parts)
        if np.count_nonzero(~bags.empty) < 2:
            raise Refusal(
                "Fewer than two articles have any words left once stop words and numbers are removed. "
                "Add articles with text, or check the language and stop words."
            )
        terms = [scanner.terms.words[term] for term in kept.tolist()]
        labels, rules = scanner.labels(terms), scanner.rules
        lexicon = Lexicon(rules=rules, terms=terms, labels=labels, frequencies=frequencies[kept], articles=self.count)
        return Counted(lexicon, bags)
