"""Which system people prefer, when each choice is between the outputs of two systems."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from evaluation.statistics.agreement import ALPHA, CorrectedTest, Scope, corrected_test
from evaluation.statistics.comparison import holm
from evaluation.statistics.grouping import rows_by_group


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
