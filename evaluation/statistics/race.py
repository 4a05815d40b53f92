"""The race of a head-to-head study: which models are ruled out, which leads, and which pair to ask about next.

It is a function of the answers in their order of arrival, so leaving somebody's answers out replays it.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Protocol

import numpy as np
from scipy import special

from evaluation.errors import Refusal
from evaluation.statistics.agreement import ALPHA, MIN_QUESTIONS, MIN_READERS
from evaluation.statistics.answers import Answers
from evaluation.statistics.comparison import MIXTURE, SEQUENTIAL_ALPHA, e_values, first_answers
from evaluation.statistics.grouping import rows_by_group, running_totals

Pair = tuple[int, int]  # Two models' numbers, the lower first.


class Chance(Protocol):
    """NumPy's generator, or the standard library's."""

    def random(self) -> float: ...


@dataclass(frozen=True)
class Duels:
    """Choices between a link that only one model shows and a link that only another shows.

    Parameters
    ----------
    answers : Answers
        Without those that chose neither link.
    sides : int ndarray of shape (n_questions, 2)
        The numbers of the models whose links are candidates a and b.
    models : int
        How many compete.
    """

    answers: Answers
    sides: np.ndarray
    models: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "answers", self.answers.counted)
        object.__setattr__(self, "sides", np.asarray(self.sides, dtype=np.int64).reshape(-1, 2))
        asked = self.sides[self.answers.question]
        if ((asked < 0) | (asked >= self.models)).any() or (asked[:, 0] == asked[:, 1]).any():
            raise Refusal(f"Every answered question needs two different models, numbered below {self.models}.")

    @cached_property
    def chosen(self) -> np.ndarray:
        """For each answer, the model whose link was chosen."""
        return self.sides[self.answers.question, self.answers.choice]

    @cached_property
    def rows(self) -> dict[Pair, np.ndarray]:
        """The answers of every pair, also of those that have none."""
        low, high = np.sort(self.sides[self.answers.question], axis=1).T
        found = rows_by_group(low * self.models + high)
        return {(a, b): found.get(a * self.models + b, low[:0]) for a, b in combinations(range(self.models), 2)}


@dataclass(frozen=True, kw_only=True)
class Defeat:
    winner: int
    loser: int
    answers: int  # How many the whole study had when the rule was met.
    panel_only: bool  # Fewer than about five people answered, so it holds for them only.


@dataclass(frozen=True, kw_only=True)
class Race:
    lead: np.ndarray  # (n_models, n_models): wins less losses, on the first answer to each anchor of a pair.
    questions: np.ndarray  # How many answers those are.
    defeats: tuple[Defeat, ...]  # In order of time.
    seed: int = 0

    @property
    def e_value_needed(self) -> float:
        return e_value_needed(len(self.lead))

    @cached_property
    def remaining(self) -> list[int]:
        losers = {defeat.loser for defeat in self.defeats}
        models = range(len(self.lead))
        # Under the fixed rule, models can beat each other in a circle.
        return [model for model in models if model not in losers] or list(models)

    @cached_property
    def leader(self) -> int:
        """The remaining model that does best against its hardest remaining rival."""
        among = np.ix_(self.remaining, self.remaining)
        strength = self.lead[among] / (self.questions[among] + MIXTURE)
        np.fill_diagonal(strength, np.inf)
        tie_break = np.random.default_rng(abs(self.seed)).permutation(len(self.lead))[self.remaining]
        return self.remaining[np.lexsort((tie_break, strength.min(axis=1)))[-1]]

    def next_pair(self, rng: Chance, baseline: int | None = None, exhausted: Collection[Pair] = ()) -> Pair | None:
        """The leader and a remaining rival, which is the baseline at least half of the time.

        Where those pairs have run out of questions, it is the pair whose models lasted longest.
        """
        last_rival = [defeat.loser for defeat in self.defeats[-1:]]
        rivals = [model for model in self.remaining if model != self.leader] or last_rival
        rivals = [rival for rival in rivals if ordered(self.leader, rival) not in exhausted]
        if baseline in rivals and len(rivals) > 1:
            rivals = [baseline] if rng.random() < 0.5 else [rival for rival in rivals if rival != baseline]
        if rivals:
            return ordered(self.leader, rivals[int(rng.random() * len(rivals))])
        ranking = [*self.remaining, *(defeat.loser for defeat in reversed(self.defeats))]
        pairs = (ordered(better, model) for place, model in enumerate(ranking) for better in ranking[:place])
        return next((pair for pair in pairs if pair not in exhausted), None)


def ordered(first: int, second: int) -> Pair:
    return min(first, second), max(first, second)


def e_value_needed(models: int) -> float:
    """The best model meets each of the others, and any one of them could rule it out by luck."""
    return max(1, models - 1) / ALPHA


def run_race(duels: Duels, seed: int = 0, *, awaits_people: bool = False, stopping_p: float = SEQUENTIAL_ALPHA) -> Race:
    """Replay the answers. A remaining model rules out another at the first answer that meets the stopping rule.

    People often answer one after another, and the tastes of the first few must not decide for the rest. So the rule
    counts only once about five people have answered for the pair, and lapses if the share falls back to a half. Where
    fewer than five are all there will be, it must hold on all their answers.

    Examples
    --------
    >>> answers = Answers(evaluator=np.arange(40) % 8, question=np.arange(40), choice=np.ones(40, dtype=int))
    >>> run_race(Duels(answers, sides=np.tile([0, 1], (40, 1)), models=2)).defeats
    (Defeat(winner=1, loser=0, answers=16, panel_only=False),)
    """
    lead, questions = np.zeros((2, duels.models, duels.models))
    anchor, person, needed = duels.answers.cluster, duels.answers.people[1], e_value_needed(duels.models)
    is_panel = not awaits_people and len(person) ** 2 < MIN_READERS * np.square(np.bincount(person)).sum()
    met = []
    for (a, b), rows in duels.rows.items():
        won = duels.chosen[rows] == a
        first = first_answers(anchor[rows])
        steps = np.zeros(len(rows))
        steps[first] = np.where(won[first], 1, -1)
        lead[a, b], lead[b, a] = steps.sum(), -steps.sum()
        questions[a, b] = questions[b, a] = len(first)
        leads = steps.cumsum()
        if not (evident := e_values(leads, np.abs(steps).cumsum()) >= needed).any():
            continue
        share, p, readers = running_tests(won, anchor[rows], person[rows])
        for winner, loser, sign in ((a, b, 1), (b, a, -1)):
            ahead_since = np.logical_and.accumulate((sign * (share - 0.5) > 0)[::-1])[::-1]
            holds = evident & (p < stopping_p) & (sign * leads > 0) & ahead_since
            panel_only = bool(is_panel and holds[-1] and not (holds & readers).any())
            if (holds := holds & (readers | panel_only)).any():
                met.append(
                    Defeat(winner=winner, loser=loser, answers=int(rows[holds.argmax()]) + 1, panel_only=panel_only)
                )

    defeats: dict[int, Defeat] = {}
    for defeat in sorted(met, key=lambda defeat: defeat.answers):
        if defeat.winner not in defeats:
            defeats.setdefault(defeat.loser, defeat)
    return Race(lead=lead, questions=questions, defeats=tuple(defeats.values()), seed=seed)


def running_tests(
    won: np.ndarray, question: np.ndarray, person: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """After each answer: the share won, its `corrected_test` p, and whether the scope is "readers".

    Testing every prefix afresh would take quadratic time. For unweighted wins and losses, the test needs only sums of
    squares over each grouping, and one answer changes one term of each.
    """
    x, n = won.astype(float), np.arange(1.0, len(won) + 1)
    share = x.cumsum() / n

    def grouped(group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The effective number of groups, and how far they inflate the variance."""
        size, wins = running_totals(group, np.column_stack([np.ones(len(x)), x])).T  # Of its group, with this answer.
        sizes, products = (2 * size - 1).cumsum(), (wins + x * (size - 1)).cumsum()
        squares = (x * (2 * wins - 1)).cumsum() - 2 * share * products + share**2 * sizes
        count = n**2 / sizes
        inflation = count / (count - 1) * squares / (n**2 / (n - 1) * share * (1 - share))
        return count, np.where((share > 0) & (share < 1), np.maximum(0, inflation - 1), 0)

    with np.errstate(divide="ignore", invalid="ignore"):
        (questions, by_question), (people, by_person) = grouped(question), grouped(person)
        readers = people >= MIN_READERS
        chi2 = np.minimum(n / (1 + by_question + np.where(readers, by_person, 0)) * (2 * share - 1) ** 2, questions)
        p = special.fdtrc(1, np.where(readers, np.minimum(questions, people), questions) - 1, chi2)
    return share, np.where(questions < MIN_QUESTIONS, 1.0, p), readers
