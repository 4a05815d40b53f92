"""ROUGE's variants and options."""

import math
import re
from dataclasses import dataclass
from typing import NamedTuple

from evaluation.errors import OptionRefusal, Refusal
from evaluation.metrics.checks import check_language, language_option
from evaluation.options import Options, option

DEFAULT_TYPES = ("rouge1", "rouge2", "rougeL", "rougeLsum")
TOKENIZERS = {"unicode": "In any script", "rouge-score": "Only a to z and digits, as in rouge-score"}
SENTENCE_RULES = {"auto": "Line breaks, or else punctuation", "newline": "Line breaks only, as in rouge-score"}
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
class RougeSettings(Options):
    """With ``tokenizer="rouge-score"`` and ``sentences="newline"``, scores equal that package's on any text."""

    types: tuple[str, ...] = option(
        DEFAULT_TYPES, "ROUGE types", "Also rouge3, rougeW, rougeS, rougeSU4 and the like.", limits=(1, MOST_TYPES)
    )
    tokenizer: str = option("unicode", "Words", choices=TOKENIZERS)
    language: str = language_option()
    stem: bool = option(False, "Compare stems, so that “cats” matches “cat”")
    sentences: str = option("auto", "Sentences, for ROUGE-Lsum", choices=SENTENCE_RULES)
    beta: float = option(1.0, "Beta", "Above 1, F favours recall.")
    weight: float = option(1.2, "ROUGE-W's weight", "How much it rewards unbroken runs.", limits=(1, HEAVIEST_WEIGHT))

    def __post_init__(self) -> None:
        names = self.types if isinstance(self.types, str) else ",".join(map(str, self.types))
        object.__setattr__(self, "types", tuple(dict.fromkeys(names.replace(",", " ").split())))
        super().__post_init__()
        for name in self.types:
            parse_type(name)
        check_language(self.language)
        if not (self.beta > 0 and math.isfinite(self.beta * self.beta)):
            raise OptionRefusal(f"Beta must be a finite number above 0, not {self.beta}.", "beta")
