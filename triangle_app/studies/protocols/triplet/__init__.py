from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Any

from evaluation.errors import Refusal
from triangle_app.studies.models import Study
from triangle_app.studies.protocols.base import PlanningInput, Protocol, Sheet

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
    options = frozenset({"allow_unsure", "design", "show", "rule", "gap", "repeats", "attention_checks"})

    def draw(self, eligible: EligibleArticles, recipe: Recipe, count: int, rng: np.random.Generator) -> Sheet:
        from evaluation.design.triplets import draw_contested, draw_graded

        names, source = [model.name for model in eligible.models], (eligible.geometries, eligible.sections, count, rng)
        if recipe.design == Study.Design.CONTESTED:
            names += [judge.name for judge in eligible.others]
            drawn = draw_contested(*source, progress=eligible.progress, others=eligible.other_distances)
        else:
            drawn = draw_graded(*source, progress=eligible.progress)
        pool = {
            "judges": names,
            "contested_share": drawn.contested_share,
            "disagreement": drawn.disagreement.tolist(),
            "identical": [[names[model] for model in group] for group in drawn.identical],
        }
        return Sheet(eligible.ids[drawn.triplets].tolist(), set(drawn.contested.nonzero()[0].tolist()), pool=pool)

    def disagreement(self, eligible: EligibleArticles, recipe: Recipe, rng: np.random.Generator) -> PlanningInput:
        from evaluation.design.triplets import disagreement

        found = disagreement(eligible.geometries, eligible.sections, rng, eligible.other_distances)
        share = found.contested_share
        return PlanningInput(found.disagreement, share, f"These models differ on {share:.0%} of questions.")

    def replacements(
        self, eligible: EligibleArticles, recipe: Recipe, sheet: Sheet, numbers: list[int], rng: np.random.Generator
    ) -> dict[int, list[int]]:
        from evaluation.design.triplets import draw_replacement

        found: dict[int, list[int]] = {}
        asked = [texts for number, texts in enumerate(sheet.texts) if number not in sheet.checks]
        for number in numbers:
            existing = eligible.rows_of([*asked, *found.values()])
            stratum = {"contested": number in sheet.contested, "others": eligible.other_distances}
            with suppress(Refusal):
                alike: dict[str, Any] = stratum if recipe.design == Study.Design.CONTESTED else {}
                rows, _ = draw_replacement(eligible.geometries, eligible.sections, existing, rng, **alike)
                found[number] = eligible.ids[rows].tolist()
        return found
