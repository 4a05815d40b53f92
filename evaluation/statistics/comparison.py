"""Two models on the same answers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evaluation.statistics.agreement import CorrectedTest, corrected_test, pooled_chi2

MIXTURE = 20  # The e-value's prior, in questions: it is most sensitive to leads that show within a few hundred.
# The e-value only protects a claim about the people who answered. This stricter p covers other readers.
SEQUENTIAL_ALPHA = 0.01


@dataclass(frozen=True, kw_only=True)
class Gap:
    """How much more the first model agrees with people than the second."""

    difference: float
    interval: tuple[float, float] | None  # None if too few questions separate them. Not adjusted for other pairs.
    test: CorrectedTest  # On the answers where they differ. Its p is before Holm's correction.
    separating_questions: int  # Answered questions on which they differ, those with one anchor counting once.
    pooled_chi2: float  # As in the paper, answers treated as independent.
    pooled_p: float


def gap_between(differences: np.ndarray, weights: np.ndarray, question: np.ndarray, person: np.ndarray) -> Gap:
    """Test the first model's scores minus the second's. Answers on which they score alike say nothing either way."""
    kept = np.flatnonzero(differences)
    wins, kept_weights, kept_questions = (1 + differences[kept]) / 2, weights[kept], question[kept]
    test = corrected_test(wins, kept_weights, kept_questions, person[kept])
    share = float(kept_weights.sum() / weights.sum()) if len(kept) else 0.0
    low, high = (share * (2 * end - 1) for end in test.interval)
    chi2, p = pooled_chi2(wins)
    return Gap(
        difference=0.0 if test.mean is None else share * (2 * test.mean - 1),
        interval=None if test.scope == "too few" else (low, high),
        test=test,
        separating_questions=int(np.count_nonzero(np.bincount(kept_questions))),
        pooled_chi2=chi2,
        pooled_p=p,
    )


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's (1979) correction for testing several pairs.

    Examples
    --------
    >>> holm([0.01, 0.04, 0.03])
    [0.03, 0.06, 0.06]
    """
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1).tolist()


def first_answers(question: np.ndarray) -> np.ndarray:
    """The row of the first answer to each question."""
    first = np.full(question.max(initial=-1) + 1, len(question))
    np.minimum.at(first, question, np.arange(len(question)))
    return first[first < len(question)]


def e_value(differences: np.ndarray) -> float:
    """Evidence that two models differ, which may be read after every answer (Robbins's normal mixture).

    Give it one answer per question: further answers to a question are not new evidence about the corpus.
    """
    return float(e_values(differences.sum(), np.square(differences).sum()))


def e_values(sums: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """The same from sums of differences and of their squares."""
    spread = squares + MIXTURE
    return np.sqrt(MIXTURE / spread) * np.exp(np.minimum(700, sums**2 / (2 * spread)))
