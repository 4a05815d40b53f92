"""What an analysis returns."""

from dataclasses import dataclass
from typing import Literal

from evaluation.statistics.agreement import CorrectedTest, PaperFigures
from evaluation.statistics.comparison import Gap

# "open": a fixed study still collecting. "complete": a fixed study that is complete or closed, or imported answers.
# "sequential": a sequential study in any state, or a fixed one that was reopened.
VerdictRule = Literal["open", "complete", "sequential"]
Outcome = Literal["winner", "too few answers", "not yet distinguishable", "collecting", "no rival"]


@dataclass(frozen=True, kw_only=True)
class ModelResult:
    name: str
    paper: PaperFigures
    test: CorrectedTest  # Its mean is the agreement, which is None until both strata of a contested study are answered.
    same_as: str | None  # The earlier model that it is merged with, because they never differ.
    added: bool
    tuned: bool
    in_verdict: bool


@dataclass(frozen=True, kw_only=True)
class Comparison(Gap):
    """Model `a` against model `b`, in the order listed."""

    a: str
    b: str
    p: float  # After Holm's correction.
    e_value: float
    lead: float  # a's wins less b's, on the first answer to each question.
    decided: bool  # Whether the study's rule separates them.
    in_verdict: bool


@dataclass(frozen=True, kw_only=True)
class Verdict:
    outcome: Outcome
    leader: str | None
    winner: str | None = None
    text: str
    unbeaten: tuple[str, ...] = ()
    panel_only: bool = False  # The winner is the winner for these evaluators only.
    notes: tuple[str, ...] = ()  # Caveats about merged, added and tuned models. `text` ends with them.


@dataclass(frozen=True, kw_only=True)
class Results:
    answers: int
    evaluators: int
    questions: int
    reading: VerdictRule
    chance: float
    e_value_needed: float  # What the stopping rule asks of each pair.
    models: tuple[ModelResult, ...]
    comparisons: tuple[Comparison, ...]  # Empty while a fixed study is open.
    verdict: Verdict
