"""Judging models on people's choices: which answers and which models the verdict rests on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evaluation.statistics.analysis import analyse, identical_on_questions
from evaluation.statistics.answers import Answers, Judge
from evaluation.statistics.verdict import Results, Verdict
from triangle_app.studies.analysis.loading import StudyData
from triangle_app.studies.judges import judge_of
from triangle_app.studies.models import Study

# Models are compared on the answers that all can judge, so one that can judge less than this share is left out.
LEAST_COVERAGE = 0.9
# Without a pool, agreeing on fewer questions than this may be luck, which is no ground for merging two models.
QUESTIONS_TO_SHOW_IDENTITY = 100
DERIVED = "These choices are derived from ratings: of two candidates, a person is taken to choose the one rated higher."
WHOLE_SPACE = (
    "This study measured the whole space, not the few links that readers see, and the two can disagree. "
    "Run a head-to-head before choosing a recommender."
)


@dataclass(frozen=True, kw_only=True)
class Choices:
    """Counted answers, and per-question arrays that they index. Ratings imply several questions to a screen."""

    data: StudyData
    answers: Answers
    texts: np.ndarray  # (n_questions, 3) revision ids.
    number: np.ndarray  # The number of the study's question that each comes from.
    distances: dict[str, np.ndarray]  # (n_questions, options), NaN where the model cannot judge.
    options: int = 2
    derived: bool = False  # From ratings.

    @staticmethod
    def as_asked(data: StudyData, excluded: np.ndarray, options: int) -> "Choices":
        """From questions of three texts. With two options the first text is the anchor, and cannot be chosen."""
        questions, rows = data.questions, data.counted(excluded)
        answers = Answers(
            evaluator=rows.person,
            question=rows.question,
            choice=rows.choice - (3 - options),
            anchors=questions.anchor,
            contested=questions.contested,
            contested_share=data.study.contested_share,
        )
        texts, number = np.column_stack([questions.anchor, questions.a, questions.b]), np.arange(len(questions))
        return Choices(
            data=data, answers=answers, texts=texts, number=number, distances=data.distances, options=options
        )

    @cached_property
    def judges(self) -> dict[str, Judge]:
        """Every model. Where it cannot judge, it holds a placeholder that ``answers_for`` keeps out of every figure."""
        return {
            judge.name: Judge(
                judge.name,
                np.where(self._judged[judge.name][:, None], self.distances[judge.name], 0),
                added=judge.added_afterwards,
                tuned=judge.name in self.data.tuned,
                label=self.data.labels[judge.name],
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

    def misses_many(self, name: str) -> bool:
        return self.unjudged(name) > (1 - LEAST_COVERAGE) * len(self.answers)

    @cached_property
    def left_out(self) -> list[str]:
        """Models left out of comparisons for what they cannot judge. One outside the verdict may cost no answer."""
        return [
            name
            for name, judge in self.judges.items()
            if not judge.tuned
            and (self.unjudged(name) if judge.added and self.data.rule == "sequential" else self.misses_many(name))
        ]

    @cached_property
    def shared_answers(self) -> Answers:
        """Models are compared on the same answers."""
        return self.answers_for(*(judge.name for judge in self.compared if not judge.tuned))

    @cached_property
    def compared(self) -> list[Judge]:
        return [judge for name, judge in self.judges.items() if name not in self.left_out]

    @cached_property
    def results(self) -> Results | None:
        if not self.compared:
            return None
        return analyse(
            self.shared_answers,
            self.compared,
            rule=self.data.rule,
            awaits_people=self.data.awaits_people,
            stopping_p=self.data.stopping_p,
            identical=self._identical(),
        )

    def _identical(self) -> list[Sequence[str]]:
        if not len(self.answers):
            return []
        pool = self.data.study.pool
        groups, drawn_with = list(pool.get("identical", [])), set(pool.get("judges", []) if "identical" in pool else [])
        for first, *others in identical_on_questions([judge for judge in self.compared if not judge.tuned]):
            # The pool already says whether the models that drew it are identical.
            unknown = [name for name in others if not {first, name} <= drawn_with]
            if len(self.texts) < QUESTIONS_TO_SHOW_IDENTITY:
                unknown = [name for name in unknown if np.array_equal(self.distances[name], self.distances[first])]
            groups.append([first, *unknown])
        return groups

    @cached_property
    def verdict(self) -> Verdict:
        notes = [*[DERIVED] * self.derived, *self.data.caveats(len(self.answers))]
        notes += [
            f"{self.data.labels[name]} cannot judge {self.unjudged(name):,} of the answers, so it is not compared."
            for name in self.left_out
        ]
        if dropped := len(self.answers) - len(self.shared_answers):
            notes.append(f"The figures leave out {dropped:,} of the answers, which not every model can judge.")
        if self.results is None:
            return Verdict(outcome="no rival", headline="No model can be judged on these answers.").noting(*notes)
        verdict = self.results.verdict
        return verdict.noting(*notes, *[WHOLE_SPACE] * (self.whole_space and verdict.leader is not None))

    @property
    def whole_space(self) -> bool:
        """Whether it compares recommenders on articles at all distances, of which few would ever be links."""
        drawn = self.data.study.design in (Study.Design.CONTESTED, Study.Design.GRADED)
        return drawn and sum(judge_of(judge).has_links for judge in self.data.judges) > 1
