"""Single values, however a file spelled them."""

import json
import re
from typing import Any

_ITEM_KEYS = ("name", "title", "label", "term", "webTitle", "value", "text", "url")
_QUOTED_ITEM = re.compile(r"""'([^']*)'|"([^"]*)\"""")


def as_id(value: Any) -> str:
    """An id as text. A column with a gap in it comes out of pandas with 12 as 12.0.

    >>> as_id(12), as_id(12.0), as_id("007"), as_id("1.10")
    ('12', '12', '007', '1.10')
    """
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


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
