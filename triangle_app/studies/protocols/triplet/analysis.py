"""Which of two candidates is more like the anchor?"""

import numpy as np

from triangle_app.studies.analysis.base import Breakdown, TextTally
from triangle_app.studies.analysis.choice_analysis import ChoiceAnalysis, voted_options
from triangle_app.studies.analysis.choices import Choices
from triangle_app.studies.analysis.planning import PlanProgress, plan_progress
from triangle_app.studies.models import Question, Study


class Analysis(ChoiceAnalysis):
    task = "Each answer says which of two texts is closer to a third, the anchor."
    has_sides = True

    def choices(self, excluded: np.ndarray) -> Choices:
        return Choices.as_asked(self.data, excluded, options=2)

    def triplets(self) -> Choices:
        return self.counted

    def plan(self) -> PlanProgress | None:
        return plan_progress(self.data, len(self.counted.answers), self.data.study.pool.get("disagreement"))

    @staticmethod
    def breakdown(study: Study, question: Question, tally: np.ndarray, distances: dict[str, np.ndarray]) -> Breakdown:
        anchor, *candidates = question.text_ids
        options, remark = voted_options(candidates, ["A", "B"], tally, distances)
        if question.is_check:
            options = [TextTally(revision=option.revision, role=option.role) for option in options]
            remark = "An attention check: A is the anchor's own text. Its answers are not counted."
        return Breakdown(anchor=TextTally(revision=anchor, role="Anchor"), options=options, remark=remark)
