from __future__ import annotations

from itertools import permutations
from typing import TYPE_CHECKING, Any

from evaluation.progress import Progress
from triangle_app.studies.models import Study
from triangle_app.studies.protocols.base import Protocol, Sheet
from triangle_app.studies.protocols.triplet import Triplet

if TYPE_CHECKING:
    import numpy as np

    from triangle_app.studies.eligible import EligibleArticles
    from triangle_app.studies.protocols.base import Measure
    from triangle_app.studies.recipe import Recipe


class OddOneOut(Protocol):
    """The sensory triangle test."""

    name = Study.Protocol.ODD_ONE_OUT.value
    summary = "Two of three texts are the same: which differs? Shows whether readers can tell two texts apart at all."
    template = "studies/questionnaire/odd_one_out.html"
    columns = ("a", "b")
    places = ("first", "second", "third")
    orders = ("001", "010", "100", "110", "101", "011")

    def draw(
        self, eligible: EligibleArticles, recipe: Recipe, count: int, rng: np.random.Generator, progress: Progress
    ) -> Sheet:
        from evaluation.design.pairs import draw_pairs

        return Sheet(eligible.ids[draw_pairs(eligible.geometries, eligible.sections, count, rng, progress)].tolist())

    @property
    def export_columns(self) -> tuple[str, ...]:
        return (*super().export_columns, "order", "correct")

    def export(self, answer: Any, articles: list[str]) -> list[list[Any]]:
        order = answer.arrangement.translate(str.maketrans("01", "AB"))
        correct = None if answer.skip else int(answer.arrangement.count(str(answer.choice)) == 1)
        return [[*cells, order, correct] for cells in super().export(answer, articles)]


class OddOfThree(Triplet):
    name = Study.Protocol.ODD_OF_THREE.value
    summary = "Which of three different articles fits least? Compares models without giving any article the lead."
    template = OddOneOut.template
    columns = ("a", "b", "c")
    places = OddOneOut.places
    orders = tuple("".join(order) for order in permutations("012"))
    shows_anchor = False

    def predict(self, texts: np.ndarray, measure: Measure) -> np.ndarray:
        """Column i is the distance between the two texts other than i."""
        from evaluation.statistics.predictions import odd_article_distances

        return odd_article_distances(measure, texts)
