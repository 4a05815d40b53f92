"""Agreement: a model's with people, as published and by the corrected test that decides, and people's own."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy import special

from evaluation.statistics.answers import Answers

ALPHA = 0.05
MIN_QUESTIONS = 7.5  # Effective counts, so that 8 questions and 5 people pass even with slightly uneven loads.
MIN_READERS = 4.5
ROUGH_BELOW = 30  # Questions that two people answered.

Scope = Literal["too few", "panel", "readers"]
SCOPE_MEANINGS = {
    "too few": "too few questions to test",
    "panel": "holds for these evaluators only",
    "readers": "extends to readers like these",
}


@dataclass(frozen=True, kw_only=True)
class PaperFigures:
    """As in the paper: on the questions asked, answers treated as independent. These never decide."""

    per_evaluator: dict[Any, float]
    mean: float | None  # Over evaluators, not answers.
    variance: float | None
    chi2: float
    p: float
    perfect_by_chance: float  # That guessing matches the model on every question. It is not a p-value.
    log10_perfect_by_chance: float  # The same, for studies so long that it rounds to 0.


@dataclass(frozen=True, kw_only=True)
class CorrectedTest:
    """A mean score and its uncertainty, allowing for answers that share a question or a person."""

    mean: float | None  # None without answers.
    interval: tuple[float, float] = (0.0, 1.0)
    p: float = 1.0
    scope: Scope = "too few"
    better_than_chance: bool = False
    design_effect: float | None = None
    chi2: float | None = None
    df: float | None = None
    effective_questions: float = 0.0
    effective_evaluators: float = 0.0


def pooled_chi2(scores: np.ndarray, chance: float = 0.5) -> tuple[float, float]:
    """Pearson's chi-squared against chance and its p, as if every answer were independent."""
    if not len(scores):
        return 0.0, 1.0
    chi2 = float(len(scores) * (scores.mean() - chance) ** 2 / (chance * (1 - chance)))
    return chi2, float(special.chdtrc(1, chi2))


def paper_figures(answers: Answers, scores: np.ndarray, chance: float = 0.5) -> PaperFigures:
    names, person = answers.people
    each = np.bincount(person, scores) / np.bincount(person)
    chi2, p = pooled_chi2(scores, chance)
    questions = int(np.count_nonzero(np.bincount(answers.question)))
    return PaperFigures(
        per_evaluator=dict(zip(names.tolist(), each.tolist(), strict=True)),
        mean=float(each.mean()) if len(each) else None,
        variance=float(each.var(ddof=1)) if len(each) > 1 else None,
        chi2=chi2,
        p=p,
        perfect_by_chance=chance**questions,
        log10_perfect_by_chance=questions * math.log10(chance),
    )


def effective_count(shares: np.ndarray) -> float:
    """How many equal groups are worth as much as groups with these shares of the weight (Kish)."""
    return float(1 / np.square(shares).sum())


def corrected_test(
    scores: np.ndarray, weights: np.ndarray, question: np.ndarray, person: np.ndarray, chance: float = 0.5
) -> CorrectedTest:
    """Chi-squared divided by a two-way design effect (Rao and Scott, 1981), with the matching Wilson interval.

    Parameters
    ----------
    scores, weights : ndarray of shape (n_answers,)
        Scores lie between 0 and 1.
    question, person : int ndarray of shape (n_answers,)
        Small non-negative numbers that group the answers.
    """
    if not len(scores):
        return CorrectedTest(mean=None)
    shares = weights / weights.sum()
    mean = float((weights * scores).sum() / weights.sum())
    questions, people = (effective_count(np.bincount(group, shares)) for group in (question, person))
    if questions < MIN_QUESTIONS:
        return CorrectedTest(mean=mean, effective_questions=questions, effective_evaluators=people)
    readers = people >= MIN_READERS

    rows, design_effect = effective_count(shares), 1.0
    if scores.min() < scores.max():
        residuals = shares * (scores - mean)
        independent = _variance(residuals, rows)
        for group, count in [(question, questions), (person, people)][: 2 if readers else 1]:
            # Floored, so that luck can never make clustered answers look better than independent ones.
            design_effect += max(0.0, _variance(np.bincount(group, residuals), count) / independent - 1)

    # However many people answer it, a question is worth at most one unanimous vote.
    unanimity = (mean - chance) / (1 - chance if mean > chance else chance)
    size = min(rows / design_effect, questions / unanimity**2 if unanimity else math.inf)
    chi2 = size * (mean - chance) ** 2 / (chance * (1 - chance))
    df = (min(questions, people) if readers else questions) - 1
    p = float(special.fdtrc(1, df, chi2))
    c = float(special.stdtrit(df, 1 - ALPHA / 2)) ** 2 / size
    half = math.sqrt(c * mean * (1 - mean) + c**2 / 4)
    return CorrectedTest(
        mean=mean,
        interval=(max(0.0, (mean + c / 2 - half) / (1 + c)), min(1.0, (mean + c / 2 + half) / (1 + c))),
        p=p,
        scope="readers" if readers else "panel",
        better_than_chance=p < ALPHA and mean > chance,
        design_effect=design_effect,
        chi2=chi2,
        df=df,
        effective_questions=questions,
        effective_evaluators=people,
    )


def _variance(group_residuals: np.ndarray, groups: float) -> float:
    return float(groups / (groups - 1) * np.square(group_residuals).sum())


@dataclass(frozen=True, kw_only=True)
class PeopleAgreement:
    pairwise: float  # The chance that two people give the same answer.
    beyond_chance: float  # 0 for guessing and 1 for unanimity. It can be negative.
    ceiling: float  # The best possible model scores at most about this. A sample's agreement can pass it.
    questions: int  # Those with two or more answers.
    rough: bool


def agreement_between_people(answers: Answers, options: int = 2) -> PeopleAgreement | None:
    """None if no question has two answers, or the answers cannot be weighted yet.

    Agreement with the sample's own majority would be a simpler ceiling, but with two or three answers a question it
    is far too high, since every answer helps to make the majority that it is scored against.
    """
    answers = answers.counted
    if not len(answers) or answers.weights is None:
        return None
    votes = answers.votes(answers.question.max() + 1, options)
    people = votes.sum(axis=1)
    shared = people >= 2
    if not shared.any():
        return None
    agreeing = (votes * (votes - 1)).sum(axis=1)[shared] / (people * (people - 1))[shared]
    weights = np.bincount(answers.question, answers.weights)[shared] / people[shared]
    pairwise = float(np.average(agreeing, weights=weights))
    beyond_chance = (options * pairwise - 1) / (options - 1)
    return PeopleAgreement(
        pairwise=pairwise,
        beyond_chance=beyond_chance,
        ceiling=(1 + (options - 1) * math.sqrt(max(0, beyond_chance))) / options,
        questions=int(shared.sum()),
        rough=bool(shared.sum() < ROUGH_BELOW),
    )
