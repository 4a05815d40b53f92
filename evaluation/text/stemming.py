"""Stems: Porter's for English, as in rouge-score, and Snowball's for other languages."""

import builtins
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib.machinery import SourceFileLoader
from importlib.metadata import distribution
from types import ModuleType
from typing import Any

import Stemmer

from evaluation.text.tokens import base_language

# How every suffix in Porter's rules ends. NLTK is slow, and need not be asked about the many words that end otherwise.
_PORTER_ENDINGS = (
    "s",
    "e",
    "y",
    "i",
    "ed",
    "ing",
    "al",
    "ul",
    "ll",
    "er",
    "or",
    "ion",
    "ism",
    "ant",
    "ent",
    "ic",
    "ou",
)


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
    """NLTK's stemmer, loaded without the rest of NLTK, which imports scipy.stats and would double a command's time.

    All that the module takes from its package is an abstract base class, and helpers for a demonstration.
    """

    class Package:
        def __getattr__(self, name: str) -> type:
            return object

    def import_all_but_nltk(name: str, *details: Any) -> Any:
        return Package() if name.partition(".")[0] == "nltk" else __import__(name, *details)

    loader = SourceFileLoader("porter", str(distribution("nltk").locate_file("nltk/stem/porter.py")))
    module = ModuleType("porter")
    vars(module)["__builtins__"] = vars(builtins) | {"__import__": import_all_but_nltk}
    loader.exec_module(module)
    return module.PorterStemmer()
