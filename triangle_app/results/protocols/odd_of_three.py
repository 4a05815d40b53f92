"""Which of three different articles is the odd one? It is scored as a triplet is, with three options."""

import numpy as np

from triangle_app.results.choices import Choices
from triangle_app.results.protocols.base import Breakdown, Protocol
from triangle_app.results.protocols.triplet import Triplet, voted_options
from triangle_app.studies.models import Question, Study


class OddOfThree(Triplet):
    has_sides = False
    first_option = 0
    models_heading = "The odd one for"

    def triplets(self) -> Choices:
        return Protocol.triplets(self)

    @staticmethod
    def breakdown(study: Study, question: Question, tally: np.ndarray, distances: dict[str, np.ndarray]) -> Breakdown:
        options, remark = voted_options(question.text_ids, ["A", "B", "C"], tally, distances)
        return Breakdown(options=options, remark=remark)
