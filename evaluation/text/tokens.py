"""The one tokeniser: what counts as a word, in any script."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
import regex

# Scripts written without spaces, where each letter is a token: Thai, Lao, Myanmar, Khmer, Chinese, Japanese, Korean.
_UNSPACED = (
    r"[\u0E00-\u0EFF\u1000-\u109F\u1780-\u17FF\u1100-\u11FF\u3005-\u31FF"
    r"\u3400-\u9FFF\uAC00-\uD7FF\uF900-\uFAFF\U00020000-\U0003FFFF]"
)
SOLO_LETTER = rf"[[\p{{L}}\p{{N}}]&&{_UNSPACED}]"
_RUN_LETTER = rf"[[\p{{L}}\p{{N}}]--{_UNSPACED}]"
TOKEN_PATTERN = rf"{_RUN_LETTER}[{_RUN_LETTER}\p{{M}}]*|{SOLO_LETTER}\p{{M}}*"

_TOKEN = regex.compile(TOKEN_PATTERN, regex.V1)
_ASCII_TOKEN = re.compile(r"[a-z0-9]+")
_INVISIBLE = regex.compile(r"[[\p{Cf}--\u200B]\uFE00-\uFE0F\U000E0100-\U000E01EF]+", regex.V1)
_BETWEEN_ASCII_SEPARATORS = re.compile(r"[^\x00-/:-@\[-`{-\x7f]+")
_GRAPHEME = regex.compile(r"\X")


def base_language(language: str) -> str:
    """The language without its region: ``pt-BR`` gives ``pt``."""
    return language.replace("_", "-").partition("-")[0].lower()


def fold(text: str, language: str = "en") -> str:
    """Remove the differences that readers do not see as different words: case, width, ligatures, soft hyphens."""
    dotless = language != "en" and base_language(language) in ("tr", "az")
    if text.isascii() and not dotless:
        return text.lower()
    text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))
    if dotless:
        text = text.replace("I", "ı")
    return unicodedata.normalize("NFC", text.casefold().replace("i\u0307", "i"))


def tokenize(text: str, language: str = "en") -> list[str]:
    """Split a text into folded words. On ASCII English the result is the same as rouge-score's.

    Examples
    --------
    >>> tokenize("Don't re-use ＧＰＵ２台")
    ['don', 't', 're', 'use', 'gpu2', '台']
    """
    folded = fold(text, language)
    return (_ASCII_TOKEN if folded.isascii() else _TOKEN).findall(folded)


def token_spans(text: str, language: str = "en") -> list[tuple[int, int, str]]:
    """The tokens of `tokenize`, each with its start and end in the original text.

    Tokens that come from one character, as 1 and 2 do from ``½``, share its span.

    Examples
    --------
    >>> token_spans("Die Straße!")
    [(0, 3, 'die'), (4, 10, 'strasse')]
    """
    spans: list[tuple[int, int, str]] = []
    for piece in _BETWEEN_ASCII_SEPARATORS.finditer(text):
        folded = fold(piece[0], language)
        if piece[0].isascii():
            spans.append((*piece.span(), folded))
            continue
        origins = _origins(piece[0], folded, language)
        spans.extend(
            (piece.start() + origins[token.start()][0], piece.start() + origins[token.end() - 1][1], token[0])
            for token in _TOKEN.finditer(folded)
        )
    return spans


def _origins(piece: str, folded: str, language: str) -> list[tuple[int, int]]:
    """For each character of `folded`, the part of `piece` that it came from."""
    parts = [(grapheme.span(), fold(grapheme[0], language)) for grapheme in _GRAPHEME.finditer(piece)]
    if "".join(part for _, part in parts) != folded:  # Neighbours merged when folded, as loose Korean letters do.
        return [(0, len(piece))] * len(folded)
    return [span for span, part in parts for _ in part]


class Vocabulary:
    """Words numbered in the order in which they were first met."""

    def __init__(self, words: Iterable[str] = ()) -> None:
        self.words: list[str] = list(dict.fromkeys(words))
        self.index: dict[str, int] = {word: number for number, word in enumerate(self.words)}

    def __len__(self) -> int:
        return len(self.words)

    def add(self, words: list[str]) -> np.ndarray:
        """The int32 ids of these words, giving the next free id to each new one."""
        index = self.index
        ids = [index.setdefault(word, len(index)) for word in words]
        self.words.extend(list(islice(reversed(index), len(index) - len(self.words)))[::-1])
        return np.array(ids, np.int32)


def take_characters(texts: Iterator[str], wanted: int) -> list[str]:
    """The next texts, up to and including the one that brings their length to `wanted`."""
    taken = []
    for text in texts:
        taken.append(text)
        wanted -= len(text)
        if wanted <= 0:
            break
    return taken
