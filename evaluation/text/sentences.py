"""Sentence boundaries by rule, with no data to download."""

import unicodedata

import regex

_ALWAYS_ENDS = "。！？।॥؟۔"  # Marks of scripts that need no space before the next sentence.
_ENDS = ".!?…" + _ALWAYS_ENDS
_CLOSERS = r"""["'”’»)\]」』]*+"""
_WORD_START = r"(?<![\p{L}\p{N}\p{M}'’])"
_BOUNDARY = regex.compile(
    rf"""[{_ENDS}] (?<![{_ENDS}].)
    (?: (?: (?<=[{_ALWAYS_ENDS}]) | [.!?…]*+ [{_ALWAYS_ENDS}] ) [{_ENDS}]*+ {_CLOSERS}
      | (?: [{_ENDS}]++
          | (?<! {_WORD_START} (?: [\p{{Lu}}\p{{Ll}}] | (?i:mrs?|ms|dr|prof|st|jr|sr|vs) ) \. )
            (?<= {_WORD_START} (?P<accented> [\p{{Lu}}\p{{Ll}}]\p{{M}}+ ) \. )?+
        ) {_CLOSERS} (?=\s)
    )""",
    regex.VERBOSE,
)
_SENTENCE_TAG = regex.compile(r"</?[ts]>|<[nq]>")


def without_sentence_tags(text: str) -> str:
    """Turn the tags that summarisers put round sentences into line breaks. Every other character keeps its place.

    Examples
    --------
    >>> without_sentence_tags("<t> rain </t>")
    '\\n   rain \\n   '
    """
    return _SENTENCE_TAG.sub(lambda tag: "\n".ljust(len(tag[0])), text) if "<" in text else text


def split_sentences(text: str) -> list[str]:
    """Split a text at its line breaks if it has any, and otherwise at its punctuation.

    A full stop after an initial or a common title does not end a sentence. The next word's case is ignored,
    because many systems write in lower case.

    Examples
    --------
    >>> split_sentences('Dr. Lee left the U.S. today. "Why?" she asked')
    ['Dr. Lee left the U.S. today.', ' "Why?"', ' she asked']
    """
    text = text.strip()
    if "\n" in text:
        return text.split("\n")
    sentences, start = [], 0
    for boundary in _BOUNDARY.finditer(text):
        if boundary.lastindex and len(unicodedata.normalize("NFC", boundary["accented"])) == 1:
            continue  # An initial whose accent is a character of its own.
        sentences.append(text[start : (start := boundary.end())])
    return [*sentences, text[start:]] if start < len(text) else sentences
