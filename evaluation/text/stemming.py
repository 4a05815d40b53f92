"""Stems: Porter's for English, as in rouge-score, and Snowball's for other languages."""

from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any

import Stemmer

from evaluation.text.tokens import base_language

# How every suffix in Porter's rules ends. NLTK is slow, and need not be asked about the many words that end otherwise.
_PORTER_ENDINGS = (*"seyi", "ed", "ing", "al", "ul", "ll", "er", "or", "ion", "ism", "ant", "ent", "ic", "ou")


def has_stemmer(language: str) -> bool:
    """Whether words of this language (an ISO 639-1 code) can be stemmed."""
    return _snowball(language) is not None


def stem_words(words: Iterable[str], language: str = "en", *, short_words: bool = False) -> list[str]:
    """The stem of each folded word, or the word itself if the language has no stemmer.

    English words of up to three letters are left alone, as rouge-score leaves them, unless `short_words` is set.

    Examples
    --------
    >>> stem_words(["cats", "running", "was"])
    ['cat', 'run', 'was']
    >>> stem_words(["кошки", "кошка"], "ru")
    ['кошк', 'кошк']
    """
    if base_language(language) == "en":
        return [
            _porter_stem(word) if (short_words or len(word) > 3) and word.endswith(_PORTER_ENDINGS) else word
            for word in words
        ]
    words = list(words)
    stemmer = _snowball(language)
    if stemmer is None:
        return words
    return [stem or word for stem, word in zip(stemmer.stemWords(words), words, strict=True)]


def _snowball(language: str) -> Any:
    # A Snowball stemmer keeps state while it works, so threads must not share one.
    try:
        return Stemmer.Stemmer({"nb": "no", "nn": "no"}.get(base_language(language), base_language(language)), 0)
    except (KeyError, UnicodeError):
        return None


@lru_cache(maxsize=100_000)
def _porter_stem(word: str) -> str:
    return _porter().stem(word)


@cache
def _porter() -> Any:
    from nltk.stem.porter import PorterStemmer  # Late, because importing NLTK takes most of a second.

    return PorterStemmer()
