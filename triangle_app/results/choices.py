"""Judging models on people's choices: which answers and which models the verdict rests on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from evaluation.statistics.agreement import SCOPE_MEANINGS, CorrectedTest
from evaluation.statistics.analysis import analyse, identical_on_questions
from evaluation.statistics.answers import Answers, Judge
from evaluation.statistics.results import Results, VerdictRule
from triangle_app.results.loading import StudyData
from triangle_app.studies import models

# A model that can judge less than this share of the answers stands aside, or everybody's evidence would shrink.
LEAST_COVERAGE = 0.9
# Without a pool, agreeing on fewer questions than this may be luck, which is no ground for merging two models.
QUESTIONS_TO_SHOW_IDENTITY = 100


@dataclass(frozen=True, kw_only=True)
class Choices:
    """Counted answers, and per-question arrays that they index. Ratings imply several questions to a screen."""

    data: StudyData
    answers: Answers
    texts: np.ndarray  # (n_questions, 3) revision ids.
    number: np.ndarray  # The number of the study's question that each comes from.
    distances: dict[str, np.ndarray]  # (n_questions, options), NaN where the model cannot judge.
    options: int = 2
    remarks: tuple[str, ...] = ()

    @property
    def reading(self) -> VerdictRule:
        return "sequential" if self.data.study.is_sequential else "complete" if self.data.complete else "open"

    @cached_property
    def judges(self) -> dict[str, Judge]:
        """Every model. Where it cannot judge, it holds a placeholder that ``answers_for`` keeps out of every figure."""
        return {
            judge.name: Judge(
                judge.name,
                np.where(self._judged[judge.name][:, None], self.distances[judge.name], 0),
                added=judge.added_afterwards,
                tuned=self.data.tuned_here(judge),
            )
            for judge in self.data.judges
        }

    @cached_property
    def _judged(self) -> dict[str, np.ndarray]:
        return {name: ~np.isnan(distances).any(axis=1) for name, distances in self.distances.items()}

    def unjudged(self, name: str) -> int:
        return int(np.count_nonzero(~self._judged[name][self.answers.question]))

    def answers_for(self, *names: str) -> Answers:
        """The answers that all of these models can judge."""
        if not any(map(self.unjudged, names)):
            return self.answers
        judged = np.all([self._judged[name] for name in names], axis=0)
        return self.answers.where(judged[self.answers.question], keep_weights=True)

    def is_patchy(self, name: str) -> bool:
        return self.unjudged(name) > (1 - LEAST_COVERAGE) * len(self.answers)

    @cached_property
    def aside(self) -> list[str]:
        """Models with gaps that are too large to share, or that would shrink a verdict in which they have no part."""
        return [
            name
            for name, judge in self.judges.items()
            if not judge.tuned
            and (self.unjudged(name) if judge.added and self.reading == "sequential" else self.is_patchy(name))
        ]

    @cached_property
    def shared_answers(self) -> Answers:
        """Models are compared on the same answers."""
        return self.answers_for(*(judge.name for judge in self._compared if not judge.tuned))

    @cached_property
    def _compared(self) -> list[Judge]:
        return [judge for name, judge in self.judges.items() if name not in self.aside]

    @cached_property
    def results(self) -> Results | None:
        if not self._compared:
            return None
        return analyse(self.shared_answers, self._compared, reading=self.reading, identical=self._identical())

    def _identical(self) -> list[Sequence[str]]:
        if not len(self.answers):
            return []
        on_pool = self.data.study.pool.get("identical")
        groups = list(on_pool or [])
        for first, *others in identical_on_questions([judge for judge in self._compared if not judge.tuned]):
            # The pool has spoken for the models that it was drawn with.
            unknown = [name for name in others if on_pool is None or self.judges[name].added]
            if len(self.texts) < QUESTIONS_TO_SHOW_IDENTITY:
                unknown = [name for name in unknown if np.array_equal(self.distances[name], self.distances[first])]
            groups.append([first, *unknown])
        return groups

    @cached_property
    def verdict(self) -> dict[str, Any]:
        notes = [*self.remarks]
        if not len(self.answers) and len(self.data.first_answers):
            notes.append("Some have been given, but none counts: see who is excluded under “Who answered”.")
        notes += [
            f"{name} cannot judge {self.unjudged(name):,} of the answers, so it is not compared with the others."
            for name in self.aside
        ]
        if left_out := len(self.answers) - len(self.shared_answers):
            notes.append(f"The figures leave out {left_out:,} of the answers, which not every model can judge.")
        if self.results is None:
            return verdict_document("no rival", "No model can be judged on these answers.", notes=notes)
        verdict = self.results.verdict
        headline = verdict.text.removesuffix(" ".join(["", *verdict.notes]))
        return verdict_document(
            verdict.outcome,
            headline,
            notes=[*verdict.notes, *notes],
            leader=verdict.leader,
            winner=verdict.winner,
            unbeaten=list(verdict.unbeaten),
            panel_only=verdict.panel_only,
        )


def verdict_document(outcome: str, headline: str, *, notes: Sequence[str] = (), **more: Any) -> dict[str, Any]:
    return {
        "leader": None,
        "winner": None,
        "text": " ".join([headline, *notes]),
        "outcome": outcome,
        "headline": headline,
        "notes": list(notes),
        "unbeaten": [],
        "panel_only": False,
    } | more


def describe_test(test: CorrectedTest) -> dict[str, Any]:
    return {
        "agreement": test.mean,
        "interval": list(test.interval),
        "p": test.p,
        "scope": test.scope,
        "scope_meaning": SCOPE_MEANINGS[test.scope],
        "better_than_chance": test.better_than_chance,
        "design_effect": test.design_effect,
        "chi2_corrected": test.chi2,
        "df": test.df,
    }


def describe_judge(data: StudyData, judge: models.StudyJudge) -> dict[str, Any]:
    """A model's entry in the results, before any figure is filled in."""
    figures = dict.fromkeys(["agreement", "variance", "interval", "chi2", "p_pooled", "p"])
    return {
        "name": judge.name,
        **figures,
        "per_evaluator": {},
        "space": judge.space_id,
        "added_afterwards": judge.added_afterwards,
        "tuned_here": data.tuned_here(judge),
        "same_as": None,
        "in_verdict": False,
        "threshold": None,
    }
