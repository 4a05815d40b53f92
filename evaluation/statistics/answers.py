"""The two inputs of every analysis: people's answers, and the models that predict them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evaluation.errors import Refusal
from evaluation.statistics.predictions import credits


@dataclass(frozen=True, kw_only=True)
class Answers:
    """Answers to normal questions in order of arrival, without skips, repeats, checks or excluded evaluators.

    Parameters
    ----------
    evaluator : ndarray of shape (n_answers,)
        Ids or names.
    question : int ndarray of shape (n_answers,)
        Indexes the per-question arrays here and in `Judge`.
    choice : int ndarray of shape (n_answers,)
        0 for candidate a, 1 for b (2 for the third of three articles).
    anchors : ndarray of shape (n_questions,), optional
        Ids of the questions' anchors. Without it, every question has its own.
    contested, contested_share : bool ndarray of shape (n_questions,) and float, optional
        The strata of a contested study. Leave the share out for any other study: its answers need no weights.
    """

    evaluator: np.ndarray
    question: np.ndarray
    choice: np.ndarray
    anchors: np.ndarray | None = None
    contested: np.ndarray | None = None
    contested_share: float | None = None
    given_weights: np.ndarray | None = None  # Per answer, in place of those that the strata imply.

    def __post_init__(self) -> None:
        if np.asarray(self.choice).dtype == bool:
            raise TypeError("choice is 0 for a and 1 for b. True and False are too easy to read backwards.")
        for name, dtype in (("evaluator", None), ("question", np.int64), ("choice", np.int64)):
            object.__setattr__(self, name, np.asarray(getattr(self, name), dtype=dtype))
        if not len(self.evaluator) == len(self.question) == len(self.choice):
            raise Refusal("Every answer needs an evaluator, a question and a choice: the arrays differ in length.")
        if len(self) and min(self.question.min(), self.choice.min()) < 0:
            raise Refusal("Questions and choices are numbered from 0. Leave skipped questions out.")

    def __len__(self) -> int:
        return len(self.choice)

    def where(self, rows: np.ndarray, *, keep_weights: bool = False) -> "Answers":
        """Some of the answers, by mask or ascending index.

        Keep the weights when choosing by question (a category, say), since the pool's contested share need not hold
        within it. When choosing by evaluator, let them be worked out afresh.
        """
        weights = self.weights if keep_weights else self.given_weights
        return replace(
            self,
            evaluator=self.evaluator[rows],
            question=self.question[rows],
            choice=self.choice[rows],
            given_weights=None if weights is None else weights[rows],
        )

    @property
    def counted(self) -> "Answers":
        """Each evaluator's first answer to each question. Every analysis starts from this."""
        return self._without_second_answers or self

    @cached_property
    def people(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct evaluators, and each answer's index among them."""
        names, person = np.unique(self.evaluator, return_inverse=True)
        return names, person

    @cached_property
    def cluster(self) -> np.ndarray:
        """For each answer, a small number for its anchor: questions that share one are not independent."""
        return self.question if self.anchors is None else np.unique(self.anchors, return_inverse=True)[1][self.question]

    @cached_property
    def weights(self) -> np.ndarray | None:
        """What makes the answers stand for the whole corpus. None until both strata have an answer."""
        if self.given_weights is not None:
            return self.given_weights
        if self.contested is None or self.contested_share is None or not 0 < self.contested_share < 1:
            return np.ones(len(self))
        contested = np.asarray(self.contested, dtype=bool)[self.question]
        by_stratum = stratum_weights(self.contested_share, int(contested.sum()), len(self))
        return np.where(contested, by_stratum[True], by_stratum[False]) if by_stratum else None

    def votes(self, questions: int, options: int = 2) -> np.ndarray:
        """How many answers chose each option of each question: (questions, options)."""
        return np.bincount(self.question * options + self.choice, minlength=questions * options).reshape(-1, options)

    @cached_property
    def _without_second_answers(self) -> "Answers | None":
        names, person = self.people
        keys = self.question * len(names) + person
        if np.diff(np.sort(keys)).all():
            return None
        return self.where(np.sort(np.unique(keys, return_index=True)[1]))


@dataclass(frozen=True)
class Judge:
    """A model's distances, of shape (n_questions, n_options). It predicts the option with the smallest."""

    name: str
    distances: np.ndarray
    added: bool = False  # It joined after the study was launched.
    tuned: bool = False  # It was fitted to these very answers, so they flatter it.
    label: str = ""  # What sentences call it, if not by its name.

    def __post_init__(self) -> None:
        distances = np.asarray(self.distances, dtype=float)
        object.__setattr__(self, "distances", distances if distances.ndim == 2 else distances.reshape(-1, 2))
        if np.isnan(distances).any():
            raise Refusal(f"“{self.name}” has no distance for some questions. Leave out the model or those questions.")

    @cached_property
    def credits(self) -> np.ndarray:
        return credits(self.distances)

    @property
    def chance(self) -> float:
        return 1 / self.distances.shape[1]

    def scores(self, answers: Answers) -> np.ndarray:
        """For each answer: 1 if the model predicted it, 0 if not, and a share for a tie."""
        return self.credits[answers.question, answers.choice]


def stratum_weights(share: float, contested: int, answers: int) -> dict[bool, float]:
    """The weight of a contested answer and of any other. Empty until there are some of both."""
    asked = contested / (answers or 1)
    return {True: share / asked, False: (1 - share) / (1 - asked)} if 0 < asked < 1 else {}
