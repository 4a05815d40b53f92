"""Two models on the same answers, and two systems whose outputs people chose between."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evaluation.statistics.agreement import ALPHA, SCOPE_MEANINGS, CorrectedTest, Scope, corrected_test, pooled_chi2
from evaluation.statistics.grouping import rows_by_group

MIXTURE = 20  # The e-value's prior, in questions: it is most sensitive to leads that show within a few hundred.
# The e-value only protects a claim about the people who answered. This stricter p covers other readers.
SEQUENTIAL_ALPHA = 0.01
# A fixed study has its final reading as well, which uses up nearly all of the 5%. Any other reading gets what is left,
# as in the Haybittle-Peto boundary.
INTERIM_ALPHA = 0.001


@dataclass(frozen=True, kw_only=True)
class Gap:
    """How much more the first model agrees with people than the second."""

    difference: float
    interval: tuple[float, float] | None  # None if too few questions separate them. Not adjusted for other pairs.
    # The corrected test of the answers where they differ.
    p_unadjusted: float
    scope: Scope
    scope_meaning: str
    design_effect: float | None
    chi2_corrected: float | None
    df: float | None
    separating_questions: int  # Answered questions on which they differ, those with one anchor counting once.
    chi2: float  # As in the paper, answers treated as independent.
    p_pooled: float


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
        p_unadjusted=test.p,
        scope=test.scope,
        scope_meaning=SCOPE_MEANINGS[test.scope],
        design_effect=test.design_effect,
        chi2_corrected=test.chi2,
        df=test.df,
        separating_questions=int(np.count_nonzero(np.bincount(kept_questions))),
        chi2=chi2,
        p_pooled=p,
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


@dataclass(frozen=True, kw_only=True)
class Preference:
    """Two systems head to head. `a` is the one chosen more often."""

    a: Any
    b: Any
    a_wins: int
    b_wins: int
    share: float  # a's, of the choices.
    interval: tuple[float, float]
    scope: Scope
    p: float  # After Holm's correction over all pairs of systems.
    p_unadjusted: float
    preferred: Any | None
    text: str


def system_preferences(
    *, chosen: np.ndarray, rejected: np.ndarray, item: np.ndarray, evaluator: np.ndarray
) -> list[Preference]:
    """Compare every two systems that met. Each array has one entry per choice, with ties left out.

    `chosen` and `rejected` name the systems, and `item` the source that both outputs were made from.
    """
    systems, numbers = np.unique(np.concatenate([chosen, rejected]), return_inverse=True)
    winner, loser = numbers.reshape(2, -1)
    question, person = (np.unique(ids, return_inverse=True)[1] for ids in (item, evaluator))
    meetings = []
    for rows in rows_by_group(np.minimum(winner, loser) * len(systems) + np.maximum(winner, loser)).values():
        a, b = sorted((winner[rows[0]], loser[rows[0]]), key=lambda system: (-(winner[rows] == system).sum(), system))
        if a != b:
            won = winner[rows] == a
            test = corrected_test(won.astype(float), np.ones(len(rows)), question[rows], person[rows])
            meetings.append((systems[[a, b]].tolist(), won, test))
    adjusted = holm([test.p for *_, test in meetings])
    return [_preference(a, b, won, test, p) for ((a, b), won, test), p in zip(meetings, adjusted, strict=True)]


def _preference(a: Any, b: Any, won: np.ndarray, test: CorrectedTest, p: float) -> Preference:
    wins, losses, (low, high) = int(won.sum()), int((~won).sum()), test.interval
    tally = f"{wins:,} choices to {losses:,}"
    figures = f"{tally}, or {test.mean:.0%} with a 95% interval of {low:.0%} to {high:.0%}"
    if test.scope == "too few":
        text = f"There are too few items to compare {a} with {b} ({tally}): about 8 are needed."
    elif p >= ALPHA:
        text = f"The answers show no clear preference between {a} and {b} ({figures})."
    else:
        text = f"{'These evaluators' if test.scope == 'panel' else 'People'} prefer {a} to {b} ({figures})."
    return Preference(
        a=a,
        b=b,
        a_wins=wins,
        b_wins=losses,
        share=wins / len(won),
        interval=test.interval,
        scope=test.scope,
        p=p,
        p_unadjusted=test.p,
        preferred=a if p < ALPHA else None,
        text=text,
    )
