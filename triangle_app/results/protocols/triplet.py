"""Which of two candidates is more like the anchor?"""

import numpy as np
from django.template.defaultfilters import pluralize

from evaluation.statistics.answers import Answers
from evaluation.statistics.predictions import credits
from triangle_app.results.choices import Choices
from triangle_app.results.findings import choice_findings
from triangle_app.results.protocols.base import Breakdown, Document, Option, Protocol
from triangle_app.studies.models import Question, Study


class Triplet(Protocol):
    has_sides = True
    first_option = 1  # Among the question's texts: the anchor cannot be chosen.

    def choices(self, excluded: np.ndarray) -> Choices:
        study, questions, rows = self.data.study, self.data.questions, self.data.counted(excluded)
        answers = Answers(
            evaluator=rows.person,
            question=rows.question,
            choice=rows.choice - self.first_option,
            anchors=questions.anchor,
            contested=questions.contested,
            contested_share=study.contested_share,
        )
        return Choices(
            data=self.data,
            answers=answers,
            texts=np.column_stack([questions.anchor, questions.a, questions.b]),
            number=np.arange(len(questions)),
            distances=self.data.distances,
            options=3 - self.first_option,
        )

    def triplets(self) -> Choices:
        return self.choices(self.excluded)

    def findings(self) -> tuple[Document, np.ndarray]:
        choices = self.choices(self.excluded)
        return choice_findings(choices), choices.answers.votes(len(choices.texts), choices.options)

    def verdict(self, excluded: np.ndarray) -> Document:
        return self.choices(excluded).verdict

    @staticmethod
    def breakdown(study: Study, question: Question, tally: np.ndarray, distances: dict[str, np.ndarray]) -> Breakdown:
        anchor, *candidates = question.text_ids
        options, remark = voted_options(candidates, ["A", "B"], tally, distances)
        if question.is_check:
            options = [Option(revision=option.revision, role=option.role) for option in options]
            remark = "An attention check: A is the anchor's own text. Its answers are not counted."
        return Breakdown(anchor=Option(revision=anchor, role="Anchor"), options=options, remark=remark)


def voted_options(
    revisions: list[int], roles: list[str], votes: np.ndarray, distances: dict[str, np.ndarray]
) -> tuple[list[Option], str]:
    """Each option with its votes and the models that pick it, and a remark on the models that pick none."""
    picks = {name: credits(row[None])[0] for name, row in distances.items() if not np.isnan(row).any()}
    options = [
        Option(
            revision=revision,
            role=role,
            people=f"{votes[index]:,} vote{pluralize(votes[index])}" if votes.any() else "",
            share=votes[index] / votes.sum() if votes.any() else None,
            models=[name for name, credit in picks.items() if credit[index] == 1],
        )
        for index, (revision, role) in enumerate(zip(revisions, roles, strict=True))
    ]
    remarks = [f"{name} sees a tie." for name, credit in picks.items() if credit.max() < 1]
    remarks += [f"{name} cannot judge this question." for name in distances if name not in picks]
    return options, " ".join(remarks)
