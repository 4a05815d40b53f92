"""Text that any database and any export can hold."""

import re
import unicodedata
from typing import Any

_HALF_CHARACTER = re.compile("[\ud800-\udfff]")


def clean_text(text: str) -> str:
    r"""Drop NULs and halves of emoji, unify line ends and accents, and trim.

    >>> clean_text(" cafe\u0301\x00\r\nbar \ud83d")
    'café\nbar'
    """
    if "\x00" in text:
        text = text.replace("\x00", "")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if not text.isascii():
        try:
            text.encode()  # Many times quicker than searching.
        except UnicodeEncodeError:
            text = _HALF_CHARACTER.sub("", text)
        text = unicodedata.normalize("NFC", text.replace("\ufeff", ""))
    return text.strip()


def clean_value(value: Any) -> Any:
    """Clean every string in a value from JSON. Null, and the NaN that pandas writes for it, become ""."""
    if isinstance(value, str):
        return clean_text(value)
    if isinstance(value, list):
        return [clean_value(item) for item in value]
    if isinstance(value, dict):
        return {clean_text(key): clean_value(item) for key, item in value.items()}
    return "" if value is None or value != value else value
