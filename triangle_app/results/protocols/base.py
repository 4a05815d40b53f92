"""What results ask of a protocol."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from evaluation.errors import Refusal
from triangle_app.results.choices import Choices
from triangle_app.results.loading import StudyData, load_study
from triangle_app.studies.models import Question, Study

Document = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Option:
    """One text of a question, with what people and models made of it."""

    revision: int
    role: str
    people: str = ""
    share: float | None = None  # The length of the bar beside ``people``.
    models: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Breakdown:
    """One question as its pages show it."""

    anchor: Option | None = None
    options: list[Option]
    remark: str = ""


class Protocol(ABC):
    """The analysis of one study. Wherever it appears, ``excluded`` is a mask over the study's evaluators."""

    detail = ""  # A further column of the answers that the protocol needs.
    has_sides = False
    models_heading = "Chosen by"

    def __init__(self, study: Study) -> None:
        self.data: StudyData = load_study(study, self.detail)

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

    def triplets(self) -> Choices:
        """The counted answers as choices between two candidates, to learn from or to export."""
        protocol = self.data.study.get_protocol_display().lower()
        raise Refusal(f"The answers of an “{protocol}” study are not triplets. Use a triplet or a rating study.")

    @abstractmethod
    def findings(self) -> tuple[Document, np.ndarray]:
        """This protocol's part of the results, with "models", "comparisons" and "verdict"; and a tally per question."""

    @abstractmethod
    def verdict(self, excluded: np.ndarray) -> Document:
        """The verdict alone, had these people been the ones excluded."""

    @staticmethod
    @abstractmethod
    def breakdown(study: Study, question: Question, tally: np.ndarray, distances: dict[str, np.ndarray]) -> Breakdown:
        """Show a question from its row of the tallies and its row of each model's distances."""
