from __future__ import annotations

from typing import TYPE_CHECKING, Any

from triangle_app.studies.protocols.base import Protocol, Sheet

if TYPE_CHECKING:
    import numpy as np

    from triangle_app.studies.eligible import EligibleArticles
    from triangle_app.studies.recipe import Recipe


class OddOneOut(Protocol):
    """The sensory triangle test."""

    name = "odd-one-out"
    label = "Odd one out"
    summary = "Two of three texts are the same: which differs? Shows whether readers can tell two texts apart at all."
    template = "studies/questionnaire/odd_one_out.html"
    columns = ("a", "b")
    places = ("first", "second", "third")
    orders = ("001", "010", "100", "110", "101", "011")
    needs_judges = False
    takes_texts = True
    options = frozenset({"one_at_a_time"})
    after_optional_stopping = "its p-values come out too small, since the exact test has no stopping rule"
    phrases = {
        "title": "Which text is different?",
        "welcome": "You will see three texts. Two are the same, and one differs, perhaps only slightly. "
        "Choose the one that differs. If you cannot tell, guess.",
        "prompt": "Two of these texts are the same. Which one is different?",
        "candidate": "Text {label}",
        "choose": "Text {label}",
        "keys": "You can also press 1, 2 or 3.",
    }

    def draw(self, eligible: EligibleArticles, recipe: Recipe, count: int, rng: np.random.Generator) -> Sheet:
        from evaluation.design.pairs import draw_pairs

        return Sheet(
            eligible.ids[draw_pairs(eligible.geometries, eligible.sections, count, rng, eligible.progress)].tolist()
        )

    def advice(self) -> tuple[str, int | None]:
        from evaluation.design.planning import odd_one_out_people

        half, third = odd_one_out_people(0.5), odd_one_out_people(0.3)
        return (
            f"A difference that half of readers notice takes {half} people to show; one that 30% notice, {third}.",
            half,
        )

    @property
    def export_columns(self) -> tuple[str, ...]:
        return (*super().export_columns, "order", "correct")

    def export(self, answer: Any, articles: list[str]) -> list[list[Any]]:
        order = answer.arrangement.translate(str.maketrans("01", "AB"))
        correct = None if answer.skip else int(answer.arrangement.count(str(answer.choice)) == 1)
        return [[*cells, order, correct] for cells in super().export(answer, articles)]
