"""Words and meaning together: the mean of a TF-IDF cosine and an embedding's.

Both halves count the headline and lead most. The weights are round numbers from the middle of a broad optimum, and the
same for every corpus; ``benchmarks/hybrid.py`` varies them.
"""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse

from evaluation.distances import Vectors
from evaluation.encoders.base import TextEncoder, unit_rows
from evaluation.progress import Progress, quietly
from evaluation.spaces.bags import Bags
from evaluation.spaces.embedding import LEAD, Embedding, opening
from evaluation.spaces.languages import Text, without_addresses
from evaluation.spaces.settings import Settings
from evaluation.spaces.texts import Texts
from evaluation.spaces.trained_model import Trained
from evaluation.text.stemming import has_stemmer

MEANING_SHARE = 0.5
LEAD_WORD_BONUS, HEADLINE_WORD_BONUS = 1, 2
HEADLINE_MEANING = 0.5  # Beside the lead's 1.
_HEADLINE = 120  # Characters.
_TOP = 1500  # The characters in which boilerplate is looked for.
_BOILERPLATE_HEADLINES = 5
_CENTRE_PRIOR = 20  # A handful of articles says little about what is usual, so their mean is shrunk towards zero.


class Hybrid(Embedding):
    """A vector is sparse: the embedding's dimensions, stored in every row, and then a column for each term."""

    libraries = (*Embedding.libraries, "scipy")

    @classmethod
    def train(cls, texts: Texts, settings: Settings, progress: Progress) -> Trained:
        stem = has_stemmer(texts.main_language(settings.preprocessing))
        settings = replace(settings, preprocessing=replace(settings.preprocessing, stem=stem))
        space = cls._load(texts, settings, progress)
        lexicon, bags = texts.counted(settings.preprocessing, progress)
        space.arrays = {**space.arrays, "boilerplate": _find_boilerplate(texts, progress)}
        meanings = space._embed_corpus(texts, progress)
        # What all of a corpus's articles share, such as sounding like news, says nothing about any two of them.
        centre = meanings.sum(axis=0, dtype=np.float64) / (np.count_nonzero(meanings.any(axis=1)) + _CENTRE_PRIOR)
        space.arrays = {**space.arrays, **lexicon.to_arrays(), "centre": centre.astype(np.float32)}
        blocks, empty, done = [], [], 0
        for batch in texts.batches("Joining words and meaning", progress):
            stop = done + len(batch)
            blocks.append(space._join(batch, bags.rows(done, stop), meanings[done:stop]))
            empty.append(_empty(batch, bags.rows(done, stop)))
            done = stop
        return Trained(space, sparse.vstack(blocks, format="csr"), np.concatenate(empty))

    def place(self, texts: Sequence[str], progress: Progress = quietly) -> tuple[Vectors, np.ndarray]:
        meanings, _ = super().place(texts, progress)
        bags = self.lexicon.bags(texts)
        return self._join(texts, bags, meanings), _empty(texts, bags)

    def _embed_articles(self, texts: Sequence[str], encoder: TextEncoder, progress: Progress) -> np.ndarray:
        passages = [" ".join(without_addresses(self._passage(self._story(text))).split()) for text in texts]
        found = self._embed([*passages, *map(_headline, texts)], encoder, progress)
        return unit_rows(found[: len(texts)] + HEADLINE_MEANING * found[len(texts) :])

    def _story(self, text: str) -> str:
        """The text without the standing notices that some publishers put before it, which would fill its lead."""
        first, *others = text[:_TOP].split("\n")
        return "\n".join([first, *(line for line in others if _key(line) not in self._boilerplate)]) + text[_TOP:]

    @cached_property
    def _boilerplate(self) -> set[int]:
        return set(self.arrays["boilerplate"].tolist())

    def _join(self, texts: Sequence[str], bags: Bags, meanings: np.ndarray) -> Vectors:
        words = self._words(texts, bags)
        meanings = unit_rows(meanings - self.arrays["centre"]) * meanings.any(axis=1, keepdims=True)
        meanings *= np.float32(MEANING_SHARE**0.5)
        # Built by hand to keep the zeros: ranking multiplies columns that are full as one dense block.
        count, width = meanings.shape
        columns, starts = np.tile(np.arange(width, dtype=np.int32), count), np.arange(count + 1, dtype=np.int32) * width
        block = sparse.csr_array((meanings.ravel(), columns, starts), shape=meanings.shape)
        return sparse.hstack([block, words * np.float32((1 - MEANING_SHARE) ** 0.5)], format="csr")

    def _words(self, texts: Sequence[str], bags: Bags) -> Vectors:
        """Unit-length rows of TF-IDF weights."""
        lexicon = self.lexicon
        rows = bags.matrix(lexicon.weights(bags), len(lexicon))
        # A headline is too short to show its language, so it is given its article's.
        spoken = [lexicon.rules.language_for(text) for text in texts]
        for bonus, cut in (
            (LEAD_WORD_BONUS, lambda text: opening(self._story(text), LEAD)),
            (HEADLINE_WORD_BONUS, _headline),
        ):
            part = lexicon.bags([Text.of(cut(text), language) for text, language in zip(texts, spoken, strict=True)])
            rows = rows + part.matrix(bonus * lexicon.weights(part), len(lexicon))
        rows.sort_indices()
        owners = np.repeat(np.arange(len(texts)), np.diff(rows.indptr))
        rows.data /= np.sqrt(np.bincount(owners, rows.data**2))[owners]
        return rows


def _find_boilerplate(texts: Texts, progress: Progress) -> np.ndarray:
    """The keys of the lines that stand near the top of articles with many different headlines."""
    found = []
    for batch in texts.batches("Finding boilerplate", progress):
        tops = ([_key(line) for line in text[:_TOP].split("\n") if line.strip()] for text in batch)
        found.append(np.array([line << 32 | keys[0] for keys in tops for line in keys[1:]], np.uint64))
    lines, headlines = np.unique(np.unique(np.concatenate(found)) >> 32, return_counts=True)
    return lines[headlines >= _BOILERPLATE_HEADLINES]


def _key(line: str) -> int:
    return zlib.crc32(line.strip().encode(errors="replace"))


def _empty(texts: Sequence[str], bags: Bags) -> np.ndarray:
    """An article whose words are all new to the model is still placed by its meaning."""
    return bags.empty & np.array([not any(map(str.isalpha, without_addresses(text[:LEAD]))) for text in texts], bool)


def _headline(text: str) -> str:
    """The first line, or for an article without a title its first words."""
    return opening(text[: 2 * _HEADLINE].strip().partition("\n")[0], _HEADLINE)
