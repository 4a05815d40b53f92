"""How many answers a study needs. The correlations are assumptions about readers, so every figure is an estimate."""

import bisect
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from evaluation.errors import Refusal
from evaluation.statistics.comparison import MIXTURE, SEQUENTIAL_ALPHA
from evaluation.statistics.odd_one_out import CHANCE, critical_count

CONTESTED_QUOTA = 0.8  # The least share of a contested study's questions on which the models differ.
SAME_QUESTION_CORRELATION = 0.33
SAME_PERSON_CORRELATION = 0.03
SAFETY = 1.1  # The corrected test never takes a design effect below 1, which costs a little power.
MIN_SEPARATING_QUESTIONS = 10
MIN_READERS = 5
MOST_ANSWERS = 10**8
# What a race gains, in standard errors, by checking its rule after every answer. Checked against simulated races.
LOOKING_OFTEN = 0.3


@dataclass(frozen=True, kw_only=True)
class Contrast:
    """One pair of models, and how a study would compare them."""

    gap: float  # The difference in agreement that is worth finding.
    differing: float  # Share of all graded triplets on which the pair differs.
    differing_asked: float  # The same share among the questions asked.
    evaluators: int
    answers_per_question: float = 1
    pairs: int = 1  # The comparisons that the test corrects for.
    sequential: bool = False
    raced: bool = False  # Head to head and sequential: it is enough that the rule is met once.
    questions: float = math.inf  # If there are only so many, further answers go to the same questions.

    def __post_init__(self) -> None:
        if self.evaluators < 1:
            raise Refusal("A study needs at least one evaluator.")
        if not self.gap > 0:
            raise Refusal("The gap to find must be more than 0 points.")
        if self.gap > self.differing:
            raise Refusal(
                f"These models differ on {self.differing:.1%} of questions, so they cannot be {100 * self.gap:g} "
                "points apart. They are too close to matter, unless you look for a smaller gap."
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
        if self.power(MOST_ANSWERS) < power:
            return math.inf
        return bisect.bisect_left(range(MOST_ANSWERS), power, key=self.power)

    def power(self, answers: float) -> float:
        """The chance that this many answers find the gap."""
        per_question = max(self.answers_per_question, answers / self.questions)
        separating = answers / per_question * self.differing_asked
        if round(separating, 9) < MIN_SEPARATING_QUESTIONS:
            return 0.0
        # Answers to collect for each independent answer on which the pair differs.
        cost = SAFETY * (1 + SAME_QUESTION_CORRELATION * (per_question - 1)) / self.differing_asked
        load, df = (0, 30) if self.panel else (SAME_PERSON_CORRELATION / self.evaluators, self.evaluators - 1)
        effect, alpha = self.gap / self.differing, SEQUENTIAL_ALPHA if self.sequential else 0.05
        corrections = 1 if self.raced else self.pairs
        margin = effect * math.sqrt(answers / (cost + answers * load)) - special.stdtrit(
            df, 1 - alpha / 2 / corrections
        )
        if self.sequential:
            # The e-value must be large as well. It counts one answer to each question, and is large from this lead on.
            spread = separating + MIXTURE
            lead = math.sqrt(2 * spread * math.log(self.pairs / 0.05 * math.sqrt(spread / MIXTURE)))
            margin = min(margin, (effect * separating - lead) / math.sqrt(separating * (1 + separating * load)))
        return float(special.stdtr(df, margin + LOOKING_OFTEN * self.raced))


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
    sequential: bool = False,
    everyone_answers_all: bool | None = None,
    questions: float = math.inf,
) -> Plan:
    """Plan for a given number of people, from the figures of a `Disagreement` or a `Draw`.

    `gap` is a share: 0.05 for five points. Unless told otherwise, everyone answers the same questions in the "graded"
    design only. For "head-to-head", `disagreement` is 1 minus the overlap, and a gap of 0.3 means 65 to 35.
    `questions` is how many there are to ask, head to head for each pair.
    """
    shares = np.asarray(disagreement, dtype=float)
    if len(shares) < 2:
        raise Refusal("A plan is about telling models apart, so choose at least two.")
    distinct = [model for model in range(len(shares)) if shares[model, :model].all()]
    pairs = [(a, b) for a in distinct for b in distinct if a < b]
    if not pairs:
        raise Refusal("These models make the same choice on every question, so no study can tell them apart.")
    boost = max(CONTESTED_QUOTA, contested_share) / contested_share if design == "contested" else 1
    raced = design == "head-to-head" and sequential
    comparisons = len(distinct) - 1 if raced else len(pairs)
    if design == "head-to-head":
        # Every question separates one pair. A race spreads them over the leader's pairs, and a fixed size over all.
        shares, boost = np.ones_like(shares), 1 / comparisons
    everyone = design == "graded" if everyone_answers_all is None else everyone_answers_all
    # A pair that differs on less than the gap cannot be that far apart. If none can, the widest says so.
    possible = [pair for pair in pairs if shares[pair] >= gap] or [max(pairs, key=lambda pair: shares[pair])]
    contrasts = {
        pair: Contrast(
            gap=gap,
            differing=float(shares[pair]),
            differing_asked=float(shares[pair] * boost),
            evaluators=evaluators,
            answers_per_question=evaluators if everyone else 1,
            pairs=comparisons,
            sequential=sequential,
            raced=raced,
            questions=questions / boost if design == "head-to-head" else questions,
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
    disagreement: np.ndarray, contested_share: float, *, each: float = math.inf, most: int = 10_000, **study: Any
) -> Plan | None:
    """The plan with the fewest people, five or more, who answer at most `each` questions. None if `most` won't do.

    The other arguments are those of `plan_study`.
    """

    def plan_for(evaluators: int) -> Plan | None:
        plan = plan_study(disagreement, contested_share, evaluators=evaluators, **study)
        return plan if plan.each is not None and plan.each <= each else None

    crowds = range(MIN_READERS, most + 1)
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
