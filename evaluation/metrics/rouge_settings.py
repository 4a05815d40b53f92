"""ROUGE's variants and options."""

import math
import re
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

from evaluation.errors import Refusal
from evaluation.metrics.checks import check_language

DEFAULT_TYPES = ("rouge1", "rouge2", "rougeL", "rougeLsum")
TOKENIZERS = ("unicode", "rouge-score")
SENTENCE_RULES = ("auto", "newline")
MOST_TOKENS = 100_000  # In one text. ROUGE-W and ROUGE-S take time in proportion to the product of the two lengths.
MOST_TYPES = 32
HEAVIEST_WEIGHT = 50  # Keeps MOST_TOKENS ** weight within a float.


class Variant(NamedTuple):
    """A family (N, L, Lsum, W, S or SU) and its number: n, or the most tokens that a pair may skip."""

    family: str
    number: int


def parse_type(name: str) -> Variant:
    """Read a name such as ``rouge2``, ``rougeLsum`` or ``rougeSU4``."""
    parts = re.fullmatch(r"rouge(?:([1-9][0-9]{0,8})|(Lsum|L|W)|(SU|S)([0-9]{0,9}))", str(name))
    if parts is None:
        raise Refusal(
            f"“{name}” is not a ROUGE type: use rouge1, rouge2 and so on, rougeL, rougeLsum, rougeW, "
            "or rougeS and rougeSU with an optional skip limit, as in rougeSU4."
        )
    return Variant(parts[2] or parts[3] or "N", int(parts[1] or parts[4] or MOST_TOKENS))


def type_label(name: str) -> str:
    """``rougeSU4`` as it is printed: ``ROUGE-SU4``."""
    return "ROUGE-" + name.removeprefix("rouge")


@dataclass(frozen=True, kw_only=True)
class RougeSettings:
    """With ``tokenizer="rouge-score"`` and ``sentences="newline"``, scores equal that package's on any text."""

    types: tuple[str, ...] = DEFAULT_TYPES
    tokenizer: str = "unicode"
    language: str = "en"
    stem: bool = False
    sentences: str = "auto"
    beta: float = 1.0  # Above 1, F favours recall.
    weight: float = 1.2  # How much ROUGE-W rewards unbroken runs.

    def __post_init__(self) -> None:
        names = self.types.replace(",", " ").split() if isinstance(self.types, str) else self.types
        object.__setattr__(self, "types", tuple(dict.fromkeys(names)))
        if not 1 <= len(self.types) <= MOST_TYPES:
            raise Refusal(f"Name between 1 and {MOST_TYPES} ROUGE types, such as rouge1,rougeL.")
        for name in self.types:
            parse_type(name)
        check_language(self.language)
        if self.tokenizer not in TOKENIZERS:
            raise Refusal(f"“{self.tokenizer}” is not a tokenizer: use {' or '.join(TOKENIZERS)}.")
        if self.sentences not in SENTENCE_RULES:
            raise Refusal(f"“{self.sentences}” is not a way to find sentences: use {' or '.join(SENTENCE_RULES)}.")
        if not (isinstance(self.beta, Real) and self.beta > 0 and math.isfinite(self.beta * self.beta)):
            raise Refusal(f"Beta must be a finite number above 0, not {self.beta}.")
        if not (isinstance(self.weight, Real) and 1 <= self.weight <= HEAVIEST_WEIGHT):
            raise Refusal(f"The weight must be between 1 and {HEAVIEST_WEIGHT}, not {self.weight}.")
