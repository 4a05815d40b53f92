"""Simulated evaluators, for checking error rates and power. Their answers must never be shown as people's."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from evaluation.design.assignment import seat_evaluators
from evaluation.design.triplets import choose_contested
from evaluation.statistics.answers import Answers, Judge
from evaluation.statistics.grouping import rows_by_group
from evaluation.statistics.race import Duels, run_race


@dataclass(frozen=True, kw_only=True)
class Readers:
    """People who lean one way when an expected leaning, the question, their taste and noise add up to more than 0.

    The three variances sum to 1. They are assumptions, not measurements of real readers.
    """

    question_variance: float = 0.5
    taste_variance: float = 0.05

    def agree(
        self, chances: np.ndarray, question: np.ndarray, tastes: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Whether each answer goes the way that has `chances` (per question), given standard normal `tastes`."""
        leaning = special.ndtri(chances) + math.sqrt(self.question_variance) * rng.normal(size=len(chances))
        noise = math.sqrt(1 - self.question_variance - self.taste_variance) * rng.normal(size=len(question))
        return leaning[question] + math.sqrt(self.taste_variance) * tastes + noise > 0


@dataclass(frozen=True, kw_only=True)
class World:
    """Models with known agreement. On a contested question one of them, picked at random, differs from the rest."""

    models: int = 2
    contested_share: float = 0.2
    gap: float = 0.0  # How much more the first model agrees with people than each of the others.
    uncontested_agreement: float = 0.75
    readers: Readers = Readers()

    @property
    def true_agreement(self) -> float:
        """The first model's."""
        contested = 0.5 + self._lift
        return (1 - self.contested_share) * self.uncontested_agreement + self.contested_share * contested

    @property
    def _lift(self) -> float:
        return self.gap * self.models / (4 * self.contested_share)

    def study(
        self, *, questions: int, evaluators: int, answers: int, contested_design: bool, rng: np.random.Generator
    ) -> tuple[Answers, list[Judge]]:
        """Draw, deal and answer a study. The models are named "0", "1" and so on."""
        contested = rng.random(questions) < self.contested_share
        share = None
        if contested_design:
            pool = rng.random(20_000) < self.contested_share
            contested = pool[rng.permutation(choose_contested(np.arange(len(pool)), pool, questions, rng))]
            share = float(pool.mean())
        question, person = seat_evaluators(questions, evaluators, answers, rng)

        odd_model = rng.integers(self.models, size=questions)
        chances = np.where(contested, 0.5 + np.where(odd_model == 0, 1, -1) * self._lift, self.uncontested_agreement)
        tastes = np.where(
            contested[question],
            model_tastes(evaluators, self.models, rng)[person, odd_model[question]],
            rng.normal(size=evaluators)[person],
        )
        # Candidate a is the choice of the odd model, or of all of them.
        chose_a = self.readers.agree(chances, question, tastes, rng)
        picks_b = [contested & (odd_model != model) for model in range(self.models)]
        return (
            Answers(
                evaluator=person,
                question=question,
                choice=np.where(chose_a, 0, 1),
                contested=contested,
                contested_share=share,
            ),
            [Judge(str(model), np.column_stack([b, ~b])) for model, b in enumerate(picks_b)],
        )


def simulate_race(
    anchors: np.ndarray,
    sides: np.ndarray,
    chances: np.ndarray,
    person: np.ndarray,
    rng: np.random.Generator,
) -> Duels:
    """Answer a head-to-head study, asking each pair's questions in order, and choosing pairs as the race does.

    Parameters
    ----------
    anchors, sides, chances : ndarray with a row for each question of the stock
        Its anchor, its two models (the lower number first), and the chance that the first one's link is preferred.
    person : int ndarray of shape (n_answers,)
        Who gives each answer. Each person's question is chosen before the others of that round have answered.
    """
    models, people = int(sides.max()) + 1, int(person.max()) + 1
    stocks: dict[Any, Iterator[int]] = {
        divmod(pair, models): iter(rows) for pair, rows in rows_by_group(sides @ [models, 1]).items()
    }
    likings = rng.normal(size=(people, models)) / math.sqrt(2)
    question, choice = np.zeros((2, len(person)), dtype=int)

    def first(count: int) -> Duels:
        asked = question[:count]
        answers = Answers(
            evaluator=person[:count], question=np.arange(count), choice=choice[:count], anchors=anchors[asked]
        )
        return Duels(answers, sides[asked], models)

    seed, step = int(rng.integers(2**31)), people if models > 2 else len(person)
    for start in range(0, len(person), step):
        race, turn = run_race(first(start), seed, awaits_people=True), slice(start, start + step)
        question[turn] = [next(stocks[race.next_pair(rng)]) for _ in person[turn]]
        tastes = likings[person[turn, None], sides[question[turn]]] @ [1, -1]
        choice[turn] = ~Readers().agree(chances[question[turn]], np.arange(len(tastes)), tastes, rng)
    return first(len(person))


def model_tastes(evaluators: int, models: int, rng: np.random.Generator) -> np.ndarray:
    """Each person's liking for each model: standard normal, and summing to 0 over the models."""
    likings = rng.normal(size=(evaluators, models))
    return (likings - likings.mean(axis=1, keepdims=True)) / math.sqrt(1 - 1 / models or 1)


def choose_by_margin(distances: np.ndarray, threshold: float, rng: np.random.Generator) -> np.ndarray:
    """Choices (0 or 1) by people who pick the nearer of two candidates 75% of the time at a margin of `threshold`."""
    chance_of_b = special.expit(math.log(3) / threshold * (distances[:, 0] - distances[:, 1]))
    return (rng.random(len(distances)) < chance_of_b).astype(int)


def spot_odd_text(distances: np.ndarray, threshold: float, rng: np.random.Generator, spread: float = 0.4) -> np.ndarray:
    """Right or wrong, for people who guess unless the distance passes a log-normal limit with median `threshold`."""
    noticed = distances > threshold * np.exp(spread * rng.normal(size=len(distances)))
    return noticed | (rng.integers(3, size=len(distances)) == 0)
