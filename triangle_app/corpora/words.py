"""The words by which a text is found. Both databases get the same ones, so both find the same articles."""

import re
import unicodedata

LONGEST_WORD = 40
# Thai, Lao, Burmese, Khmer, Japanese and Chinese put no spaces between words, and Korean joins particles to them.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff"
UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_ARABIC_ARTICLE = re.compile(r"(?<!\S)(?:[وفبك]?ال|لل)(?=\S\S)")
# Below this, marks are accents and vowel points that people leave out. From Devanagari on they spell the word.
_FIRST_SPELLING_MARK = "\u0900"
_ZERO_WIDTH_SPACE = "\u200b"


class _Folding(dict[int, str]):
    """A table for `str.translate` that works out each character when it is first met."""

    def __missing__(self, code: int) -> str:
        parts = unicodedata.normalize("NFKD", chr(code)).casefold()
        self[code] = unicodedata.normalize("NFC", "".join(map(_folded_part, parts)))
        return self[code]


def _folded_part(character: str) -> str:
    category = unicodedata.category(character)
    if category[0] == "M":
        return character if character >= _FIRST_SPELLING_MARK else ""
    if category == "Cf" and character != _ZERO_WIDTH_SPACE:
        return ""
    if category == "Nd":
        return str(unicodedata.digit(character))
    return character if category[0] in "LN" else " "


# Unicode does not take these apart, though people type them as plain letters. U+02BC is an apostrophe.
_PLAIN = {"ø": "o", "ł": "l", "đ": "d", "æ": "ae", "œ": "oe", "\u0131": "i", "\u02bc": " ", "\u0640": "", "ى": "ي"}
_FOLDING = _Folding({ord(form): plain for letter, plain in _PLAIN.items() for form in (letter, letter.upper()[0])})


def fold(text: str) -> str:
    """Without case and accents, and with a space for every character that is no part of a word.

    >>> fold("The President’s\\xa0Economía")
    'the president s economia'
    """
    return text.translate(_FOLDING)


def split_words(text: str) -> list[str]:
    """In a script without spaces, each character starts a word of two.

    >>> split_words("Café 天气好")
    ['cafe', '天气', '气好', '好']
    """
    if not (folded := fold(text)).isascii():
        folded = _ARABIC_ARTICLE.sub("", UNSPACED_RUN.sub(_pairs, folded))
    return [word[:LONGEST_WORD] for word in folded.split()]


def _pairs(match: re.Match[str]) -> str:
    run = match[0]
    return f" {' '.join(run[start : start + 2] for start in range(len(run)))} "
