"""Error rates, coverage and power of the verdict, on simulated studies whose truth is known.

Every study goes through the product's own sampling, dealing and analysis. The data folder is not read.
"""

import math
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from benchmarks.common import parser, print_table
from evaluation.design.planning import Contrast
from evaluation.simulation import Readers, World
from evaluation.statistics.analysis import analyse
from evaluation.statistics.answers import Answers, Judge
from evaluation.statistics.comparison import INTERIM_ALPHA, e_value, e_values, gap_between
from evaluation.statistics.race import running_tests
from evaluation.statistics.verdict import Results

GAP = 0.06
ENOUGH = 0.9  # Of its planned answers, for a fixed study that is closed to keep the fixed rule.
LOOKS = range(20, 1001, 20)
Study = tuple[Answers, list[Judge]]


@dataclass(frozen=True)
class Row:
    situation: str
    naive: float | None
    measured: float
    least: float = 0
    most: float = math.inf
    form: str = "{:.1%}"

    @property
    def holds(self) -> bool:
        return self.least <= self.measured <= self.most

    def cells(self) -> list[str]:
        least, most = self.form.format(self.least), self.form.format(self.most)
        limit = (
            f"at least {least}" if math.isinf(self.most) else f"{least} to {most}" if self.least else f"at most {most}"
        )
        limit = "none" if self.most == 1 else limit
        naive = "" if self.naive is None else self.form.format(self.naive)
        return [self.situation, naive, self.form.format(self.measured), limit, "yes" if self.holds else "NO"]


def answers_for_power(power_at: Callable[[int], float], guess: int, power: float = 0.8) -> float:
    """Walk from `guess` in steps of a fifth until the power is bracketed, and interpolate. Infinite past 20 steps."""
    size, reached = guess, power_at(guess)
    for _ in range(20):
        next_size = round(size * (1.2 if reached < power else 1 / 1.2))
        next_reached = power_at(next_size)
        if (reached < power) != (next_reached < power):
            return size + (next_size - size) * (power - reached) / (next_reached - reached)
        size, reached = next_size, next_reached
    return math.inf


class Simulator:
    def __init__(self, quick: bool) -> None:
        self.rng = np.random.default_rng(0)
        self.many, self.some = (40, 20) if quick else (4000, 1000)

    def graded(self, world: World, questions: int, people: int, per_question: int | None = None) -> Study:
        answers = questions * (per_question or people)
        return world.study(
            questions=questions, evaluators=people, answers=answers, contested_design=False, rng=self.rng
        )

    def contested(self, world: World, answers: int, people: int, questions: int | None = None) -> Study:
        return world.study(
            questions=questions or answers, evaluators=people, answers=answers, contested_design=True, rng=self.rng
        )

    def run(self, studies: int, design: Callable[..., Study], *sizes: object) -> list[Results]:
        return [analyse(*design(*sizes)) for _ in range(studies)]

    def power(self, design: Callable[..., Study], *sizes: object) -> float:
        return float(np.mean([result.verdict.winner == "0" for result in self.run(self.some, design, *sizes)]))

    def false_positives(self) -> Iterator[Row]:
        for questions, people in ((16, 10), (100, 30)):
            results = self.run(self.many, self.graded, World(uncontested_agreement=0.5), questions, people)
            rates = np.mean([(r.models[0].paper.p < 0.05, r.models[0].test.p < 0.05) for r in results], axis=0)
            yield Row(f"Chance-level model called significant, {questions} × {people}", *rates, most=0.065)
        for name, least, design, *sizes in (
            ("16 × 10", 0, self.graded, World(), 16, 10),
            ("16 × 10, all contested", 0.02, self.graded, World(contested_share=1), 16, 10),
            ("100 × 30", 0.02, self.graded, World(), 100, 30),
            ("contested, 200 answers from 10", 0.02, self.contested, World(), 200, 10),
            ("contested, 1,000 answers from 5", 0.02, self.contested, World(), 1000, 5),
            ("contested with second opinions, 160 from 10", 0.02, self.contested, World(), 160, 10, 145),
        ):
            results = self.run(self.many, design, *sizes)
            rates = np.mean([(r.comparisons[0].p_pooled < 0.05, r.verdict.winner is not None) for r in results], axis=0)
            yield Row(f"Equal models called different, {name}", *rates, least=least, most=0.065)
        results = self.run(self.many, self.graded, World(models=3, contested_share=0.3), 100, 30)
        rate = np.mean([any(pair.decided for pair in result.comparisons) for result in results])
        yield Row("Three equal models, any pair significant, 100 × 30", None, float(rate), most=0.065)

    def coverage(self) -> Iterator[Row]:
        world = World(gap=GAP)
        for name, design, *sizes in (
            ("100 × 30", self.graded, 100, 30),
            ("contested, 200 from 10", self.contested, 200, 10),
        ):
            results = self.run(self.many, design, world, *sizes)
            for what, truth, intervals in (
                ("agreement", world.true_agreement, [result.models[0].test.interval for result in results]),
                ("gap", GAP, [pair.interval for result in results for pair in result.comparisons if pair.interval]),
            ):
                rate = np.mean([low <= truth <= high for low, high in intervals])
                yield Row(f"Interval covers the true {what}, {name}", None, float(rate), least=0.92)

    def planned_power(self) -> Iterator[Row]:
        world = World(gap=GAP)
        for asked, people, per_question in ((0.8, 10, 1), (0.8, 30, 1), (0.2, 10, 10)):
            plan = Contrast(
                gap=GAP, differing=0.2, differing_asked=asked, evaluators=people, answers_per_question=per_question
            )
            answers = int(plan.answers_needed())
            if per_question == 1:
                name, power = "contested", self.power(self.contested, world, answers, people)
            else:
                name, power = "graded", self.power(self.graded, world, math.ceil(answers / people), people)
            yield Row(f"Power at the planned size, {name}, {answers:,} answers from {people}", None, power, least=0.77)

    def saving(self) -> Iterator[Row]:
        world = World(gap=GAP)
        graded = answers_for_power(lambda size: self.power(self.graded, world, size // 10, 30, 10), 2000)
        contested = answers_for_power(lambda size: self.power(self.contested, world, size, 30), 130)
        situation = f"Saving for 80% power from 30 people: {graded:,.0f} graded answers, {contested:,.0f} contested"
        yield Row(situation, None, graded / contested, least=10, form="{:.1f}×")

    def peeking(self) -> Iterator[Row]:
        for people in (10, 30):
            rates = np.mean([_watch(*self.contested(World(), 1000, people)) for _ in range(self.many)], axis=0)
            yield Row(f"Equal models, a winner at any of 50 looks, 1,000 answers from {people}", *rates, most=0.065)
        tasteless = World(readers=Readers(taste_variance=0))
        rate = np.mean([bool(_strong_looks(*self.contested(tasteless, 1000, 10))) for _ in range(self.many)])
        yield Row("The same on the e-value alone, 10 people without tastes", None, float(rate), most=0.05)

    def closing(self) -> Iterator[Row]:
        for answers, people in ((160, 10), (1000, 30)):
            rates = np.mean([_close(*self.contested(World(), answers, people)) for _ in range(self.many)], axis=0)
            situation = f"Equal models, a fixed study of {answers:,} from {people}, closed"
            yield Row(f"{situation} when it looks best", *rates[:2], most=0.065)
            # No limit: over the last tenth of the answers, this owner reads the fixed rule again and again.
            yield Row(f"{situation} by somebody who computes the hidden test", *rates[2:], most=1)


def _close(answers: Answers, judges: list[Judge]) -> list[bool]:
    """Whether each of two owners gets a winner, if closing always gave the fixed rule, and as it is.

    The first sees the models' figures, and has the foresight to close when the lead is at its most standard errors.
    The second recomputes the verdict after every answer, and closes at the first that would name a winner.
    """
    differences = judges[0].scores(answers) - judges[1].scores(answers)
    rows = np.flatnonzero(differences)
    leads, seen = differences[rows].cumsum(), np.arange(1, len(rows) + 1)
    p = running_tests(differences[rows] > 0, answers.question[rows], answers.evaluator[rows])[1]

    def wins(moments: np.ndarray, guarded: bool) -> bool:
        for count in moments + 1:
            rule = "sequential" if guarded and count < ENOUGH * len(answers) else "complete"
            if analyse(answers.where(np.arange(count)), judges, rule=rule, stopping_p=INTERIM_ALPHA).verdict.winner:
                return True
        return False

    best = rows[[np.argmax(leads**2 / seen * (seen >= 20))]]
    promising = (p < 0.05) & (
        (rows + 1 >= ENOUGH * len(answers)) | ((p < INTERIM_ALPHA) & (e_values(leads, seen) >= 20))
    )
    return [wins(best, False), wins(best, True), wins(rows[p < 0.05], False), wins(rows[promising], True)]


def _strong_looks(answers: Answers, judges: list[Judge]) -> list[int]:
    differences = judges[0].scores(answers) - judges[1].scores(answers)
    return [seen for seen in LOOKS if e_value(differences[:seen]) >= 20]


def _watch(answers: Answers, judges: list[Judge]) -> tuple[bool, bool]:
    """Whether watching p ever names a winner, and whether the stopping rule does."""
    differences = judges[0].scores(answers) - judges[1].scores(answers)
    columns = differences, np.ones(len(answers)), answers.question, answers.evaluator
    naive = any(gap_between(*(column[:seen] for column in columns)).p_unadjusted < 0.05 for seen in LOOKS)
    # The rule cannot fire while the e-value is under 20, so the other looks need no full analysis.
    looks = (answers.where(np.arange(seen)) for seen in _strong_looks(answers, judges))
    return naive, any(analyse(look, judges, rule="sequential").verdict.winner for look in looks)


def main() -> None:
    args = parser(__doc__).parse_args()
    simulator = Simulator(args.quick)
    parts = (
        simulator.false_positives,
        simulator.coverage,
        simulator.planned_power,
        simulator.saving,
        simulator.peeking,
        simulator.closing,
    )
    rows = [row for part in parts for row in part()]
    print_table(
        ["Situation (questions × people)", "Naive", "Triangle", "Limit", "Holds"], (row.cells() for row in rows)
    )
    if not args.quick and not all(row.holds for row in rows):
        sys.exit("Some rates are outside their limits.")


if __name__ == "__main__":
    main()
