"""Everything that it takes to draw a study, checked before any work is done."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, Self

from evaluation.errors import Refusal
from triangle_app.studies.models import Study

DEFAULT_QUESTIONS = 16
LIMITS = {
    "questions": (1, 2_000),
    "evaluators": (1, 10_000),
    "repeats": (0, 100),
    "attention_checks": (0, 100),
    "candidates": (3, 8),
    "seed": (0, 2**63 - 1),
}
MAX_SCREENS = 2_000_000
MAX_JUDGES = 30


@dataclass(frozen=True, kw_only=True)
class Recipe:
    name: str
    corpus: str
    models: Sequence[str]  # Names of models or of text metrics.
    protocol: str = Study.Protocol.TRIPLET
    material: str = Study.Material.ARTICLES
    design: str = ""  # Empty: contested where that is possible, and otherwise graded.
    questions: int | None = None  # For each evaluator.
    evaluators: int = 10
    everyone_answers_all: bool | None = None  # None: as suits the design.
    rule: str = Study.Rule.FIXED
    close_when_decided: bool = False
    gap: float = 0.05  # The difference in agreement that the study is planned to find.
    repeats: int = 0
    attention_checks: int = 0
    candidates: int = 4  # On a rating screen, besides its two controls.
    allow_unsure: bool = False
    one_at_a_time: bool = False
    open_link: bool = False
    seed: int = 0
    draft: bool = False

    def __post_init__(self) -> None:
        for field, (low, high) in LIMITS.items():
            if (value := getattr(self, field)) is not None and not low <= value <= high:
                raise Refusal(f"“{field.replace('_', ' ')}” must be from {low:,} to {high:,}, not {value:,}.")
        choices = {"protocol": Study.Protocol.values, "material": Study.Material.values, "rule": Study.Rule.values}
        for field, allowed in (choices | {"design": ["", "contested", "graded", "uploaded"]}).items():
            if getattr(self, field) not in allowed:
                raise Refusal(f"“{getattr(self, field)}” is not a {field}; choose {', '.join(filter(None, allowed))}.")
        if self.evaluators * (self.questions or DEFAULT_QUESTIONS) > MAX_SCREENS:
            raise Refusal(f"A study can ask for at most {MAX_SCREENS:,} answers. Ask fewer people or fewer questions.")
        if not 0 < self.gap < 1:
            raise Refusal("The gap to find must be more than 0 and less than 100 points.")
        self._check_combinations()

    def _check_combinations(self) -> None:
        if self.protocol != Study.Protocol.TRIPLET:
            triplets_only = {
                "The contested design": self.design == Study.Design.CONTESTED,
                "A repeat or attention check": self.repeats or self.attention_checks,
                "Stopping early": self.rule == Study.Rule.SEQUENTIAL,
            }
            for feature, wanted in triplets_only.items():
                if wanted:
                    raise Refusal(f"{feature} is for triplet studies only. Leave it out, or choose that protocol.")
        if self.close_when_decided and self.rule != Study.Rule.SEQUENTIAL:
            raise Refusal("Only a sequential study can close itself when decided. Choose that rule too.")
        if self.one_at_a_time and self.protocol not in (Study.Protocol.ODD_ONE_OUT, Study.Protocol.ODD_OF_THREE):
            raise Refusal("Showing texts one at a time is for odd-one-out studies. Leave it out.")
        if self.allow_unsure and self.protocol == Study.Protocol.ODD_ONE_OUT:
            raise Refusal("The odd-one-out test counts on people guessing, so it cannot offer “can't tell”.")

    @property
    def each(self) -> int:
        return self.questions or DEFAULT_QUESTIONS

    def for_drawing(self, *, spaces: int, metrics: int) -> Self:
        """Settle the defaults for questions that are drawn from the corpus."""
        if not spaces:
            raise Refusal("Drawing questions takes at least one trained model. Add one, or upload your own questions.")
        if self.design == Study.Design.CONTESTED and metrics:
            raise Refusal("A text metric cannot rank a corpus, so it needs the graded design. Choose that.")
        is_triplet = self.protocol == Study.Protocol.TRIPLET
        design = self.design or (Study.Design.CONTESTED if is_triplet and not metrics else Study.Design.GRADED)
        everyone = self.everyone_answers_all
        if everyone is None:
            everyone = self.design == Study.Design.GRADED or not is_triplet
        return replace(self, design=design, questions=self.each, everyone_answers_all=everyone)

    def for_given(self, count: int) -> Self:
        """Settle the defaults for the owner's own questions: all of a few for everyone, or a share of many."""
        if self.questions and self.questions > count:
            raise Refusal(f"There are only {count:,} questions, so nobody can answer {self.questions:,}. Ask fewer.")
        share = max(DEFAULT_QUESTIONS, -(-count * 11 // (10 * self.evaluators)))
        each = self.questions or (count if count <= 50 or self.everyone_answers_all else min(count, share))
        each = min(each, LIMITS["questions"][1], MAX_SCREENS // self.evaluators)
        return replace(self, design=Study.Design.UPLOADED, questions=each, everyone_answers_all=each == count)

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"models": list(self.models)}


def recipe_of(study: Study) -> Recipe:
    known = {field.name for field in fields(Recipe)}
    stored: dict[str, Any] = study.recipe | {"corpus": study.corpus.name}
    return Recipe(**{key: value for key, value in stored.items() if key in known})
