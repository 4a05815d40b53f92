"""Which of three different articles is the odd one? It is scored as a triplet is, with three options."""

import numpy as np

from triangle_app.studies.analysis.base import Breakdown
from triangle_app.studies.analysis.choice_analysis import ChoiceAnalysis, voted_options
from triangle_app.studies.analysis.choices import Choices
from triangle_app.studies.models import Question, Study


class Analysis(ChoiceAnalysis):
    task = "People saw three different articles and picked the one least like the other two."
    models_heading = "The odd one for"

    def choices(self, excluded: np.ndarray) -> Choices:
        return Choices.as_asked(self.data, excluded, options=3)

    @staticmethod
    def breakdown(study: Study, question: Question, tally: np.ndarray, distances: dict[str, np.ndarray]) -> Breakdown:
        options, remark = voted_options(question.text_ids, ["A", "B", "C"], tally, distances)
        return Breakdown(options=options, remark=remark)
