from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from triangle_app.studies.models import Study
from triangle_app.studies.protocols.base import Protocol, Response, Sheet

if TYPE_CHECKING:
    import numpy as np

    from triangle_app.studies.eligible import EligibleArticles
    from triangle_app.studies.recipe import Recipe


class Rating(Protocol):
    """After MUSHRA (ITU-R BS.1534). An arrangement's index is the place of the hidden reference."""

    name = "rating"
    label = "Rating"
    summary = "Rate several articles from 0 to 100 against a reference. Slower, but tells how similar, not only which."
    template = "studies/questionnaire/rating.html"
    columns = ()
    places = tuple("ABCDEFGHIJ")
    shows_anchor = True
    has_gaps = True
    own_phrases = ("rating", "lowest", "highest", "save")
    gives_triplets = True
    options = frozenset({"allow_unsure", "candidates"})
    phrases = {
        "title": "How similar are these articles?",
        "welcome": "You will see a reference article and several others. Rate each from 0 (unrelated) to 100 "
        "(identical). One of them is the reference itself: give that one 100.",
        "prompt": "Rate how similar each article is to the reference.",
        "anchor": "The reference",
    }

    def draw(self, eligible: EligibleArticles, recipe: Recipe, count: int, rng: np.random.Generator) -> Sheet:
        import numpy as np

        from evaluation.design.screens import draw_screens

        drawn = draw_screens(
            eligible.geometries, eligible.sections, count, rng, candidates=recipe.candidates, progress=eligible.progress
        )
        return Sheet(eligible.ids[np.column_stack([drawn.references, drawn.candidates, drawn.low_anchors])].tolist())

    def count_arrangements(self, texts: int) -> int:
        return texts

    def arrange(self, index: int, texts: int, rng: np.random.Generator) -> str:
        order = (rng.permutation(texts - 1) + 1).tolist()
        order.insert(index, 0)
        return "".join(map(str, order))

    def index_of(self, arrangement: str) -> int:
        return arrangement.index("0")

    def texts_on_screen(self, recipe: Recipe) -> int:
        return recipe.candidates + 3

    def read(self, posted: Sequence[str], arrangement: str) -> Response | None:
        try:
            by_text = dict(zip(arrangement, map(float, posted), strict=True))
        except ValueError:
            return None
        if not all(0 <= rating <= 100 for rating in by_text.values()):
            return None
        return Response(ratings=[by_text[text] for text in sorted(by_text)])

    def screened_out(self, study: Study) -> dict[int, str]:
        from triangle_app.studies.analysis.loading import load_study

        analysis = self.analysis(load_study(study, self.analysis.detail))
        return {analysis.data.evaluators[person].pk: reason for person, reason in analysis.screened.items()}

    @property
    def export_columns(self) -> tuple[str, ...]:
        return ("a", "b", "rating", "role", "side")

    def export(self, answer: Any, articles: list[str]) -> list[list[Any]]:
        if answer.skip:
            return [[articles[0], None, None, answer.skip, None]]
        # Imported ratings have no arrangement, and no controls.
        roles = {0: "hidden reference", len(articles) - 1: "low anchor"} if answer.arrangement else {}
        places = dict(zip(map(int, answer.arrangement), self.places, strict=False))
        return [
            [articles[0], articles[text], rating, roles.get(text, "candidate"), places.get(text)]
            for text, rating in enumerate(answer.ratings)
            if rating is not None
        ]
