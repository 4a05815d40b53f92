"""Which system people prefer, when each choice is between the outputs of two systems."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from evaluation.statistics.agreement import ALPHA, CorrectedTest, corrected_test
from evaluation.statistics.comparison import holm
from evaluation.statistics.grouping import rows_by_group


@dataclass(frozen=True, kw_only=True)
class Preference:
    """Two systems head to head. `a` is the one chosen more often."""

    a: Any
    b: Any
    a_wins: int
    b_wins: int
    test: CorrectedTest  # Its mean is a's share of the choices.
    p: float  # After Holm's correction over all pairs of systems.

    @property
    def preferred(self) -> Any | None:
        return self.a if self.p < ALPHA else None

    @property
    def text(self) -> str:
        tally = f"{self.a_wins:,} choices to {self.b_wins:,}"
        if self.test.scope == "too few":
            return f"There are too few items to compare {self.a} with {self.b} ({tally}): about 8 are needed."
        low, high = self.test.interval
        figures = f"{tally}, or {self.test.mean:.0%} with a 95% interval of {low:.0%} to {high:.0%}"
        if self.preferred is None:
            return f"The answers show no clear preference between {self.a} and {self.b} ({figures})."
        who = "These evaluators" if self.test.scope == "panel" else "People"
        return f"{who} prefer {self.a} to {self.b} ({figures})."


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
    return [
        Preference(a=a, b=b, a_wins=int(won.sum()), b_wins=int((~won).sum()), test=test, p=p)
        for ((a, b), won, test), p in zip(meetings, holm([test.p for *_, test in meetings]), strict=True)
    ]
