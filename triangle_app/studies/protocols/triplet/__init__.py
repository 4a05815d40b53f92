from __future__ import annotations

from typing import TYPE_CHECKING

from evaluation.progress import Progress
from triangle_app.studies.models import Study
from triangle_app.studies.protocols.base import Protocol, Sheet

if TYPE_CHECKING:
    import numpy as np

    from triangle_app.studies.eligible import EligibleArticles
    from triangle_app.studies.recipe import Recipe


class Triplet(Protocol):
    name = "triplet"
    label = "Triplet"
    summary = "Which of two articles is closer to a third? The quickest way to choose between models."
    template = "studies/questionnaire/triplet.html"
    columns = ("anchor", "a", "b")
    places: tuple[str, ...] = ("left", "right")
    orders: tuple[str, ...] = ("12", "21")
    shows_anchor = True
    gives_triplets = True
    options = frozenset({"allow_unsure", "design", "rule", "gap", "repeats", "attention_checks"})

    def draw(
        self, eligible: EligibleArticles, recipe: Recipe, count: int, rng: np.random.Generator, progress: Progress
    ) -> Sheet:
        from evaluation.design.triplets import draw_contested, draw_graded

        draw = draw_contested if recipe.design == Study.Design.CONTESTED else draw_graded
        drawn = draw(eligible.geometries, eligible.sections, count, rng, progress=progress)
        pool = {
            "judges": eligible.names,
            "contested_share": drawn.contested_share,
            "disagreement": drawn.disagreement.tolist(),
            "identical": [[eligible.names[model] for model in group] for group in drawn.identical],
        }
        return Sheet(eligible.ids[drawn.triplets].tolist(), set(drawn.contested.nonzero()[0].tolist()), pool=pool)

    def replacement(
        self, eligible: EligibleArticles, recipe: Recipe, sheet: Sheet, number: int, rng: np.random.Generator
    ) -> tuple[list[int], bool]:
        from evaluation.design.triplets import draw_replacement

        stratum = number in sheet.contested if recipe.design == Study.Design.CONTESTED else None
        existing = eligible.rows_of([texts for other, texts in enumerate(sheet.texts) if other not in sheet.checks])
        rows, contested = draw_replacement(eligible.geometries, eligible.sections, existing, rng, contested=stratum)
        return eligible.ids[rows].tolist(), contested
