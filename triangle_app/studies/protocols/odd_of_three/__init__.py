from __future__ import annotations

from itertools import permutations
from typing import TYPE_CHECKING

from triangle_app.studies.protocols.odd_one_out import OddOneOut
from triangle_app.studies.protocols.triplet import Triplet

if TYPE_CHECKING:
    import numpy as np

    from triangle_app.studies.judges import Measure


class OddOfThree(Triplet):
    name = "odd-of-three"
    label = "Odd one of three articles"
    summary = "Which of three different articles fits least? Compares models without giving any article the lead."
    template = OddOneOut.template
    columns = ("a", "b", "c")
    places = OddOneOut.places
    orders = tuple("".join(order) for order in permutations("012"))
    shows_anchor = False
    gives_triplets = False
    options = frozenset({"allow_unsure", "one_at_a_time"})
    phrases = {key: OddOneOut.phrases[key] for key in ("candidate", "choose", "keys")} | {
        "welcome": "You will see three articles. Choose the one that fits least with the other two.",
        "prompt": "Which article is the odd one out?",
    }

    def predict(self, texts: np.ndarray, measure: Measure) -> np.ndarray:
        """Column i is the distance between the two texts other than i."""
        from evaluation.statistics.predictions import odd_article_distances

        return odd_article_distances(measure, texts)
