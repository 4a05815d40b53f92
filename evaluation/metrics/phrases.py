"""When two keyphrases count as the same."""

from collections.abc import Iterable, Sequence
from itertools import chain

import regex

from evaluation.text.stemming import stem_words
from evaluation.text.tokens import TOKEN_PATTERN, fold

_TOKEN_WITH_SIGNS = regex.compile(rf"(?:{TOKEN_PATTERN})[+#]*", regex.V1)  # C, C++ and C# are three things.


def phrase_keys(phrases: Iterable[str], language: str = "en") -> dict[str, str]:
    """Each distinct phrase's stemmed tokens, with a space on either side of each, or "" if it has none.

    Thanks to the spaces, one key lies inside another only as a run of whole tokens.

    Examples
    --------
    >>> phrase_keys(["Solar-Panels", "C++", "?"])
    {'Solar-Panels': ' solar panel ', 'C++': ' c++ ', '?': ''}
    """
    tokens = {phrase: _TOKEN_WITH_SIGNS.findall(fold(phrase, language)) for phrase in dict.fromkeys(phrases)}
    words = list(set(chain.from_iterable(tokens.values())))
    stems = dict(zip(words, stem_words(words, language, short_words=True), strict=True))
    return {phrase: f" {' '.join(map(stems.__getitem__, found))} " if found else "" for phrase, found in tokens.items()}


def clean(phrases: Sequence[str], keys: dict[str, str]) -> dict[str, str]:
    """The first phrase with each key, in order, by key. Phrases without a word are dropped."""
    kept: dict[str, str] = {}
    for phrase in phrases:
        if keys[phrase]:
            kept.setdefault(keys[phrase], phrase.strip())
    return kept


def overlaps(key: str, others: Iterable[str]) -> bool:
    """Whether a key contains, or is contained in, one of the others."""
    return any(key in other or other in key for other in others)
