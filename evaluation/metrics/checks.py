"""What every text metric asks of its input."""

import re
from collections.abc import Iterable, Sized
from typing import Any

from evaluation.errors import Refusal
from evaluation.options import option


class ItemRefusal(Refusal):
    """Something is wrong with one item. Callers that read a file can name its row instead."""

    def __init__(self, item: int, problem: str) -> None:
        super().__init__(f"Item {item + 1} {problem}")
        self.item, self.problem = item, problem


def language_option() -> Any:
    return option("en", "Language", "A code such as en, fr, ru or zh.")


def check_language(language: str) -> None:
    if not isinstance(language, str) or not re.fullmatch(r"[A-Za-z]{2,3}([-_]\w+)*", language):
        raise Refusal(f"“{language}” is not a language code: use one such as en, fr or pt-BR.")


def as_items(items: object, name: str) -> list:
    """`items` as a list. A lone text is refused, since it would be read letter by letter."""
    if isinstance(items, str | bytes | dict) or not isinstance(items, Iterable):
        raise Refusal(f"The {name} must be a list with one entry per item, not {type(items).__name__}.")
    return list(items)


def check_paired(outputs: Sized, references: Sized, name: str) -> None:
    if len(outputs) != len(references):
        raise Refusal(f"There are {len(outputs)} {name} but {len(references)} sets of references: give one per item.")
    if not len(outputs):
        raise Refusal(f"There are no {name} to score: give at least one.")


def as_texts(texts: object, name: str, item: int) -> list[str]:
    """One item's list of texts. `item` counts from 0."""
    found = as_items(texts, f"{name} of item {item + 1}") if not isinstance(texts, list) else texts
    for text in found:
        if not isinstance(text, str):
            raise ItemRefusal(item, f"has {type(text).__name__} among its {name}: each must be a text.")
    return found


def as_references(references: object, item: int) -> list[str]:
    found = [] if references is None else as_texts(references, "references", item)
    if not found:
        raise ItemRefusal(item, "has no references: give it at least one, or leave it out.")
    return found
