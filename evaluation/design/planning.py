"""How many answers a study needs. The correlations are assumptions about readers, so every figure is an estimate."""

import bisect
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from evaluation.errors import Refusal
from evaluation.statistics.odd_one_out import CHANCE, critical_count

CONTESTED_QUOTA = 0.8  # The least share of a contested study's questions on which the models differ.
SAME_QUESTION_CORRELATION = 0.33
SAME_PERSON_CORRELATION = 0.03
SAFETY = 1.1  # The corrected test never takes a design effect below 1, which costs a little power.
MIN_SEPARATING_QUESTIONS = 10
MIN_READERS = 5


@dataclass(frozen=True, kw_only=True)
class Contrast:
    """One pair of models, and how a study would compare them."""

    gap: float  # The difference in agreement that is worth finding.
    differing: float  # Share of all graded triplets on which the pair differs.
    differing_asked: float  # The same share among the questions asked.
    evaluators: int
    answers_per_question: float = 1
    pairs: int = 1  # Pairs of models in the study, for Holm's correction.

    def __post_init__(self) -> None:
        if self.evaluators < 1:
            raise Refusal("A study needs at least one evaluator.")
        if not self.gap > 0:
            raise Refusal("The gap to find must be more than 0 points.")
        if self.gap > self.differing:
            raise Refusal(
                f"These models differ on {self.differing:.1%} of questions, so they cannot be {100 * self.gap:g} "
                "points apart. Look for a smaller gap, or compare models that are less alike."
            )

    @property
    def panel(self) -> bool:
        """Whether the result would hold for these evaluators only."""
        return self.evaluators < MIN_READERS

    def answers_needed(self, power: float = 0.8) -> float:
        """A whole number, or infinity if this few people can never give enough.

        Examples
        --------
        >>> Contrast(gap=0.06, differing=0.2, differing_asked=0.8, evaluators=10).answers_needed()
        226
        """
        if not 0.05 < power < 1:
            raise Refusal(f"Power must be above 5% and below 100%, not {power:.0%}. The usual choice is 80%.")
        independent = ((self._critical_t + special.stdtrit(self._df, power)) * self.differing / self.gap) ** 2
        room = 1 - independent * self._person_load
        if room <= 0:
            return math.inf
        return math.ceil(max(independent * self._cost / room, self._fewest_answers))

    def power(self, answers: float) -> float:
        """The chance that this many answers find the gap."""
        if answers < self._fewest_answers:
            return 0.0
        independent = answers / (self._cost + answers * self._person_load)
        return float(special.stdtr(self._df, math.sqrt(independent) * self.gap / self.differing - self._critical_t))

    @property
    def _df(self) -> int:
        return 30 if self.panel else self.evaluators - 1

    @property
    def _critical_t(self) -> float:
        return special.stdtrit(self._df, 1 - 0.025 / self.pairs)

    @property
    def _person_load(self) -> float:
        return 0 if self.panel else SAME_PERSON_CORRELATION / self.evaluators

    @property
    def _cost(self) -> float:
        """Answers to collect for each independent answer on which the pair differs."""
        return SAFETY * (1 + SAME_QUESTION_CORRELATION * (self.answers_per_question - 1)) / self.differing_asked

    @property
    def _fewest_answers(self) -> float:
        return round(MIN_SEPARATING_QUESTIONS * self.answers_per_question / self.differing_asked, 9)


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What it takes to find a gap between the pair of models that is hardest to separate."""

    answers: int | None  # None if no number of answers from this few people is enough.
    evaluators: int
    each: int | None  # Questions per evaluator.
    panel: bool  # Fewer than five people: the verdict will hold for them only.
    hardest_pair: tuple[int, int]
    contrast: Contrast

    def power_curve(self, sizes: Sequence[int] | None = None) -> list[tuple[int, float]]:
        """(answers, power) at the given sizes, or at 40 sizes up to twice the plan."""
        if sizes is None:
            largest = 2 * (self.answers or 100 * self.evaluators)
            sizes = np.unique(np.linspace(largest / 40, largest, 40).round().astype(int)).tolist()
        return [(size, self.contrast.power(size)) for size in sizes]


def plan_study(
    disagreement: np.ndarray,
    contested_share: float,
    *,
    gap: float,
    evaluators: int,
    design: str = "contested",
    power: float = 0.8,
) -> Plan:
    """Plan for a given number of people, from the figures of a `Disagreement` or a `Draw`.

    `gap` is a share: 0.05 for five points. In the "graded" design everyone answers the same questions.
    """
    shares = np.asarray(disagreement, dtype=float)
    if len(shares) < 2:
        raise Refusal("A plan is about telling models apart, so choose at least two.")
    distinct = [model for model in range(len(shares)) if shares[model, :model].all()]
    pairs = [(a, b) for a in distinct for b in distinct if a < b]
    if not pairs:
        raise Refusal("These models make the same choice on every question, so no study can tell them apart.")
    boost = max(CONTESTED_QUOTA, contested_share) / contested_share if design == "contested" else 1
    # A pair that differs on less than the gap cannot be that far apart. If none can, the widest says so.
    possible = [pair for pair in pairs if shares[pair] >= gap] or [max(pairs, key=lambda pair: shares[pair])]
    contrasts = {
        pair: Contrast(
            gap=gap,
            differing=float(shares[pair]),
            differing_asked=float(shares[pair] * boost),
            evaluators=evaluators,
            answers_per_question=1 if design == "contested" else evaluators,
            pairs=len(pairs),
        )
        for pair in possible
    }
    hardest = max(possible, key=lambda pair: (contrasts[pair].answers_needed(power), shares[pair]))
    needed = contrasts[hardest].answers_needed(power)
    answers = int(needed) if math.isfinite(needed) else None
    return Plan(
        answers=answers,
        evaluators=evaluators,
        each=None if answers is None else math.ceil(answers / evaluators),
        panel=contrasts[hardest].panel,
        hardest_pair=hardest,
        contrast=contrasts[hardest],
    )


def plan_people(
    disagreement: np.ndarray,
    contested_share: float,
    *,
    gap: float,
    each: float = math.inf,
    design: str = "contested",
    power: float = 0.8,
) -> Plan | None:
    """The plan with the fewest people, five or more, who answer at most `each` questions. None if 10,000 won't do."""

    def plan_for(evaluators: int) -> Plan | None:
        plan = plan_study(disagreement, contested_share, gap=gap, evaluators=evaluators, design=design, power=power)
        return plan if plan.each is not None and plan.each <= each else None

    crowds = range(MIN_READERS, 10_001)
    fewest = bisect.bisect_left(crowds, True, key=lambda evaluators: plan_for(evaluators) is not None)
    return plan_for(crowds[fewest]) if fewest < len(crowds) else None


def odd_one_out_people(discriminators: float, *, alpha: float = 0.05, power: float = 0.8) -> int:
    """How many people must each try one pair, to detect that this share of readers can tell it apart.

    The same number serves to show that two texts are alike, with `power` as the confidence of that claim.

    Examples
    --------
    >>> odd_one_out_people(0.5), odd_one_out_people(0.3)
    (16, 40)
    """
    if not 0.02 <= discriminators <= 1:
        raise Refusal("The share of readers who notice must be between 2% and 100%.")
    if not (0.001 <= alpha < 0.5 and 0.5 <= power <= 0.999):
        raise Refusal("Choose a significance level from 0.1% to under 50%, and a power from 50% to 99.9%.")
    correct = CHANCE + (1 - CHANCE) * discriminators
    for people in itertools.count(1):
        critical = critical_count(people, alpha)
        if critical is not None and special.bdtrc(critical - 1, people, correct) >= power:
            break
    return people
