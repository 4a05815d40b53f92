"""How well people agree with each other, and the limit that this sets on any model."""

import math
from dataclasses import dataclass

import numpy as np

from evaluation.statistics.answers import Answers

ROUGH_BELOW = 30


@dataclass(frozen=True, kw_only=True)
class PeopleAgreement:
    pairwise: float  # The chance that two people give the same answer.
    beyond_chance: float  # 0 for guessing and 1 for unanimity. It can be negative.
    ceiling: float  # The best possible model scores at most about this. A sample's agreement can pass it.
    questions: int  # Those with two or more answers.
    rough: bool


def agreement_between_people(answers: Answers, options: int = 2) -> PeopleAgreement | None:
    """None if no question has two answers, or the answers cannot be weighted yet.

    Agreement with the sample's own majority would be a simpler ceiling, but with two or three answers a question it
    is far too high, since every answer helps to make the majority that it is scored against.
    """
    answers = answers.counted
    if not len(answers) or answers.weights is None:
        return None
    votes = answers.votes(answers.question.max() + 1, options)
    people = votes.sum(axis=1)
    shared = people >= 2
    if not shared.any():
        return None
    agreeing = (votes * (votes - 1)).sum(axis=1)[shared] / (people * (people - 1))[shared]
    weights = np.bincount(answers.question, answers.weights)[shared] / people[shared]
    pairwise = float(np.average(agreeing, weights=weights))
    beyond_chance = (options * pairwise - 1) / (options - 1)
    return PeopleAgreement(
        pairwise=pairwise,
        beyond_chance=beyond_chance,
        ceiling=(1 + (options - 1) * math.sqrt(max(0, beyond_chance))) / options,
        questions=int(shared.sum()),
        rough=bool(shared.sum() < ROUGH_BELOW),
    )
