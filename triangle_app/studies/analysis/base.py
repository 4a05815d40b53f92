"""What results ask of a protocol's analysis."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from evaluation.errors import Refusal
from evaluation.statistics.quality import ATTENTION, NORMAL, REPEAT, Quality, assess_evaluators
from evaluation.statistics.verdict import Verdict
from triangle_app.studies.analysis.choices import Choices
from triangle_app.studies.analysis.findings import Findings
from triangle_app.studies.analysis.loading import SKIP_CODES, StudyData
from triangle_app.studies.analysis.planning import PlanProgress
from triangle_app.studies.models import Answer, Question, Study
from triangle_app.studies.protocols import protocol_of


@dataclass(frozen=True, kw_only=True)
class TextTally:
    """One text of a question, with what people and models made of it."""

    revision: int
    role: str
    people: str = ""
    share: float | None = None  # The length of the bar beside ``people``.
    models: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Breakdown:
    """One question as its pages show it."""

    anchor: TextTally | None = None
    options: list[TextTally]
    remark: str = ""


@dataclass(frozen=True, kw_only=True)
class PersonFigures:
    id: int
    name: str
    group: str
    participant_id: str
    answers: int
    skipped: int
    neither: int
    excluded: bool
    excluded_at: str | None
    reason: str | None
    screened: str | None  # Why the protocol would exclude them.
    flags: dict[str, str]
    record: Quality | None


class BaseAnalysis(ABC):
    """The analysis of one study. Wherever it appears, ``excluded`` is a mask over the study's evaluators."""

    template: str  # The sections of the dashboard and the report.
    task: str  # What people did, for the report's methods.
    detail = ""  # A further column of the answers that the protocol needs.
    has_sides = False
    models_heading = "Chosen by"

    def __init__(self, data: StudyData) -> None:
        self.data = data

    @abstractmethod
    def findings(self) -> Findings: ...

    @abstractmethod
    def verdict(self, excluded: np.ndarray) -> Verdict:
        """The verdict alone, had these people been the ones excluded."""

    @abstractmethod
    def methods(self) -> Iterator[str]:
        """How the answers were analysed, in sentences that fit this study."""

    @abstractmethod
    def tallies(self) -> np.ndarray:
        """A row for each question, for ``breakdown`` to read."""

    @staticmethod
    @abstractmethod
    def breakdown(study: Study, question: Question, tally: np.ndarray, distances: dict[str, np.ndarray]) -> Breakdown:
        """Show a question from its row of the tallies and its row of each model's distances."""

    @staticmethod
    def asked(tallies: np.ndarray) -> Sequence[int]:
        """The questions that are worth listing, counting from 1."""
        return range(1, len(tallies) + 1)

    def triplets(self) -> Choices:
        """The counted answers as choices between two candidates, to learn from or to export."""
        protocol = protocol_of(self.data.study).label.lower()
        raise Refusal(f"The answers of an “{protocol}” study are not triplets. Use a triplet or a rating study.")

    def plan(self) -> PlanProgress | None:
        """How the answers so far compare with what the planner would ask for."""
        return None

    @cached_property
    def screened(self) -> dict[int, str]:
        """The people whom the protocol excludes by itself, each with the reason."""
        return {}

    @cached_property
    def excluded(self) -> np.ndarray:
        excluded = self.data.excluded_by_owner.copy()
        for person in self.screened:
            excluded[person] |= not self.data.evaluators[person].kept_despite_screening
        return excluded

    def people(self) -> Iterator[PersonFigures]:
        """Everybody who answered or is excluded. Nothing here depends on agreement with a model."""
        data = self.data
        rows = data.answers[data.answers.skip == 0]
        records = assess_evaluators(
            evaluator=rows.person,
            question=rows.question,
            choice=rows.choice - 1,
            kind=np.select([data.questions.is_check[rows.question], rows.is_repeat], [ATTENTION, REPEAT], NORMAL),
            chose_left=np.where(self.has_sides & (rows.place >= 0), rows.place == 0, np.nan),
            seconds=rows.seconds,
        )
        answers = np.bincount(data.answers.person, minlength=len(data.evaluators)).tolist()
        said_neither = data.answers.skip == SKIP_CODES[Answer.Skip.NEITHER]
        neither = np.bincount(data.answers.person[said_neither], minlength=len(answers)).tolist()
        for person, evaluator in enumerate(data.evaluators):
            record, excluded, screened = records.get(person), bool(self.excluded[person]), self.screened.get(person)
            reason = evaluator.exclusion_reason if evaluator.excluded_at else screened
            if answers[person] or excluded:
                yield PersonFigures(
                    id=evaluator.pk,
                    name=evaluator.name,
                    group=evaluator.group,
                    participant_id=evaluator.participant_id,
                    answers=answers[person],
                    skipped=answers[person] - neither[person] - (record.answers if record else 0),
                    neither=neither[person],
                    excluded=excluded,
                    excluded_at=evaluator.excluded_at.isoformat() if evaluator.excluded_at else None,
                    reason=reason if excluded else None,
                    screened=screened,
                    flags=record.flags if record else {},
                    record=record,
                )
