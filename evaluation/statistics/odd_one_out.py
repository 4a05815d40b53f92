"""The sensory triangle test (ISO 4120): three texts, two of them the same. Can people pick the odd one?"""

import bisect
import math
from dataclasses import dataclass

from scipy import special

from evaluation.errors import Refusal

CHANCE = 1 / 3


@dataclass(frozen=True, kw_only=True)
class TriangleTest:
    """One pair of texts, with one answer from each person."""

    correct: int
    people: int
    p: float  # Exact and one-sided. This decides.
    different: bool  # False does not show that the texts are alike: `discriminators_at_most` can.
    critical_count: int | None  # None if even all correct would not be significant.
    chi2: float
    p_chi2: float  # Two-sided and approximate.
    discriminators: float  # The share of people who truly notice.
    discriminators_at_most: float  # Its exact one-sided upper confidence bound, at 1 - alpha.
    d_prime: float  # The difference in units of perceptual noise. Infinite if everyone was right.


def triangle_test(correct: int, people: int, alpha: float = 0.05) -> TriangleTest:
    """Test `correct` right answers from `people` against guessing.

    Examples
    --------
    >>> result = triangle_test(10, 15)
    >>> result.different, round(result.p, 4), round(result.discriminators, 2)
    (True, 0.0085, 0.5)
    """
    if not 0 <= correct <= people or people < 1:
        raise Refusal(f"{correct} right answers out of {people} cannot be tested. The test needs at least one answer.")
    p = _chance_of_at_least(correct, people)
    chi2 = (correct - people * CHANCE) ** 2 / (people * CHANCE * (1 - CHANCE))
    # Clopper and Pearson's bound, since panels are too small for the normal approximation.
    most_correct = 1.0 if correct == people else float(special.betaincinv(correct + 1, people - correct, 1 - alpha))
    return TriangleTest(
        correct=correct,
        people=people,
        p=p,
        different=p <= alpha,
        critical_count=critical_count(people, alpha),
        chi2=chi2,
        p_chi2=float(special.chdtrc(1, chi2)),
        discriminators=discriminators(correct / people),
        discriminators_at_most=discriminators(most_correct),
        d_prime=d_prime(correct / people),
    )


def critical_count(people: int, alpha: float = 0.05) -> int | None:
    """The fewest right answers that are significant."""
    count = bisect.bisect_left(range(people + 1), True, key=lambda right: _chance_of_at_least(right, people) <= alpha)
    return count if count <= people else None


def discriminators(share_correct: float) -> float:
    return max(0.0, (3 * share_correct - 1) / 2)


def d_prime(share_correct: float) -> float:
    """Thurstone's d′ for the triangle test, whose share of right answers is the tail of a noncentral F."""
    from scipy.optimize import brentq

    def excess(d: float) -> float:
        return 1 - special.ncfdtr(1, 1, 2 * d * d / 3, 3) - share_correct

    if share_correct >= 1:
        return math.inf
    return 0.0 if share_correct <= CHANCE or excess(1e-6) >= 0 else float(brentq(excess, 1e-6, 20))


def _chance_of_at_least(correct: int, people: int) -> float:
    return float(special.betainc(correct, people - correct + 1, CHANCE)) if correct else 1.0
