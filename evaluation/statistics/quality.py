"""Signs that an evaluator's answers deserve a look.

Flags exclude nobody, and none uses agreement with a model: that would rig the comparison.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from evaluation.statistics.grouping import rows_by_group

NORMAL, REPEAT, ATTENTION = "normal", "repeat", "attention"
FASTEST_READING = 2.0  # seconds


@dataclass(frozen=True, kw_only=True)
class Quality:
    """One evaluator's record."""

    answers: int
    sided: int  # Answers whose side is known.
    left: int
    repeats: int
    consistent: int  # Repeats on which they chose the same article again.
    checks: int
    failed_checks: int
    timed: int
    median_seconds: float | None
    speed_limit: float  # A median below this is too fast, given how long the others take.

    @property
    def side_p(self) -> float:
        """The exact two-sided binomial test of left against right."""
        fewer = min(self.left, self.sided - self.left)
        return min(1.0, 2 * float(special.bdtr(fewer, self.sided, 0.5)))

    @property
    def flags(self) -> dict[str, str]:
        """Each flag that is raised, with its evidence in words."""
        flags = {}
        if self.sided >= 20 and self.side_p < 0.01:
            side, times = ("left", self.left) if 2 * self.left > self.sided else ("right", self.sided - self.left)
            flags["side bias"] = f"Took whatever stood on the {side} in {times} of {self.sided} answers."
        if self.repeats >= 8 and 2 * self.consistent <= self.repeats:
            flags["inconsistent"] = f"Gave the same answer to only {self.consistent} of {self.repeats} repeats."
        if self.failed_checks >= 2 and 5 * self.failed_checks > self.checks:
            flags["inattentive"] = f"Failed {self.failed_checks} of {self.checks} attention checks."
        if self.timed >= 10 and self.median_seconds is not None and self.median_seconds < self.speed_limit:
            flags["speeder"] = (
                f"Took a median of {self.median_seconds:.1f} seconds an answer; under {self.speed_limit:.1f} is fast."
            )
        return flags


def assess_evaluators(
    *,
    evaluator: np.ndarray,
    question: np.ndarray,
    choice: np.ndarray,
    kind: np.ndarray,
    chose_left: np.ndarray,
    seconds: np.ndarray,
) -> dict[Any, Quality]:
    """Each evaluator's record, from all their answers except skips. Every array has shape (n_answers,).

    Parameters
    ----------
    question : int ndarray
        A repeat has the same value as the question that it repeats.
    choice : int ndarray
        0 for candidate a and 1 for b. In an attention check, a is the anchor's own text.
    kind : str ndarray
        "normal", "repeat" or "attention".
    chose_left, seconds : float ndarray
        1 or 0, and the time taken. NaN where unknown, as in imported answers.
    """
    question, choice, kind = np.asarray(question), np.asarray(choice), np.asarray(kind, dtype=str)
    chose_left, seconds = np.asarray(chose_left, dtype=float), np.asarray(seconds, dtype=float)
    normal, repeat, check = (kind == name for name in (NORMAL, REPEAT, ATTENTION))
    people = rows_by_group(np.asarray(evaluator))
    times = {name: seconds[rows][~np.isnan(seconds[rows])] for name, rows in people.items()}
    medians = {name: float(np.median(taken)) for name, taken in times.items() if len(taken)}
    limit = max(FASTEST_READING, float(np.median(list(medians.values()) or [0])) / 4)

    records = {}
    for name, rows in people.items():
        originals, repeats, checks = rows[normal[rows]], rows[repeat[rows]], rows[check[rows]]
        _, first, again = np.intersect1d(question[originals], question[repeats], return_indices=True)
        # Repeats and checks are left out of the side count: anyone attentive splits them evenly, hiding a bias.
        sides = chose_left[originals][~np.isnan(chose_left[originals])]
        records[name] = Quality(
            answers=len(rows),
            sided=len(sides),
            left=int(sides.sum()),
            repeats=len(again),
            consistent=int((choice[originals[first]] == choice[repeats[again]]).sum()),
            checks=len(checks),
            failed_checks=int(np.count_nonzero(choice[checks])),
            timed=len(times[name]),
            median_seconds=medians.get(name),
            speed_limit=limit,
        )
    return records
