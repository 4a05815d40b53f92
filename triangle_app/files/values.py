"""Single values, however a file spelled them, as text that any database and any export can hold."""

import json
import math
import re
import unicodedata
from typing import Any

# How R, pandas and others write an empty cell.
MISSING = {"", "na", "nan", "n/a", "#n/a", "<na>", "null", "none"}
_ITEM_KEYS = ("name", "title", "label", "term", "webTitle", "value", "text", "url")
_QUOTED_ITEM = re.compile(r"""'([^']*)'|"([^"]*)\"""")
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


def paragraphs(text: str) -> list[str]:
    """Split at blank lines where a text has them, since single breaks are then only line wrapping."""
    parts = re.split(r"\n\s*\n", text.strip())
    return [part for part in (parts if len(parts) > 1 else text.splitlines()) if part.strip()]


def as_id(value: Any) -> str:
    """An id as text. A column with a gap in it comes out of pandas with 12 as 12.0.

    >>> as_id(12), as_id(12.0), as_id("007"), as_id("1.10")
    ('12', '12', '007', '1.10')
    """
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def without_decimals(cell: str) -> str:
    """The same for a cell that pandas wrote. Try the cell itself first, since an id may really be 12.0."""
    return re.sub(r"^(\d+)\.0+$", r"\1", cell)


def as_number(value: Any) -> float:
    """A rating, a rank or the like, in which a comma is a decimal one. NaN for an empty cell, else a ValueError.

    >>> as_number("3,5"), as_number("NA")
    (3.5, nan)
    """
    if (cell := str(value)).lower() in MISSING:
        return math.nan
    if not math.isfinite(number := float(cell.replace(",", "."))):
        raise ValueError(cell)
    return number


def as_text(value: Any, separator: str = ", ") -> str:
    """The text of a value that JSON may have given as a list of paragraphs, or of objects with names."""
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return separator.join(filter(None, (as_text(item, separator) for item in value)))
    if isinstance(value, dict):
        return next((as_text(value[key], separator) for key in _ITEM_KEYS if key in value), "")
    return "" if value is None else as_id(value)


def as_list(value: Any) -> list[str]:
    """Distinct labels from a list, or from a cell that spells one.

    >>> as_list("a; b, c"), as_list("['a', 'b']"), as_list([{"name": "a"}, "a"])
    (['a', 'b, c'], ['a', 'b'], ['a'])
    """
    if isinstance(value, str) and value.startswith("[") and value.endswith("]"):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            value = [single or double for single, double in _QUOTED_ITEM.findall(value)] or value[1:-1]
    if not isinstance(value, list):
        text = as_text(value)
        value = text.split(next((mark for mark in ";|\n、，" if mark in text), ","))
    return list(dict.fromkeys(filter(None, (as_text(item).strip() for item in value if item is not None))))
