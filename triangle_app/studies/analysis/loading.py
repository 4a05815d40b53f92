"""A study's questions, judges and answers, read once into arrays."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from django.db.models import Case, QuerySet, TextField, Value, When
from django.db.models.functions import Cast, Left
from django.utils.text import Truncator

from evaluation.recommending.keys import Keys
from evaluation.statistics.agreement import MIN_READERS
from evaluation.statistics.comparison import INTERIM_ALPHA, SEQUENTIAL_ALPHA
from evaluation.statistics.verdict import VerdictRule
from triangle_app.corpora import selectors
from triangle_app.corpora.models import Revision
from triangle_app.database import among, column_batches, last_key
from triangle_app.studies.analysis.findings import Agreement, ModelFigures
from triangle_app.studies.judges import judge_of
from triangle_app.studies.models import Answer, Evaluator, Study, StudyJudge
from triangle_app.studies.protocols import protocol_of
from triangle_app.studies.selectors import is_complete

SKIP_CODES = {kind: code for code, kind in enumerate(Answer.Skip.values, start=1)}


@dataclass(frozen=True, kw_only=True)
class Questions:
    """One entry per question number."""

    pk: np.ndarray
    anchor: np.ndarray  # Revision ids, as are a and b. Without a third text, b is -1.
    a: np.ndarray
    b: np.ndarray
    contested: np.ndarray
    is_check: np.ndarray
    judges: np.ndarray  # (n, 2): whose links a and b are, or -1.

    def __len__(self) -> int:
        return len(self.pk)


@dataclass(frozen=True, kw_only=True)
class AnswerRows:
    """One entry per answer, in order of arrival."""

    person: np.ndarray  # Indexes the study's evaluators.
    question: np.ndarray  # The question's number.
    choice: np.ndarray  # -1 where there is none, as for place.
    place: np.ndarray
    is_repeat: np.ndarray
    is_late: np.ndarray
    skip: np.ndarray  # 0, or one of SKIP_CODES.
    seconds: np.ndarray  # NaN where unknown.
    detail: np.ndarray  # As text, the one further column that a protocol asked for.

    def __len__(self) -> int:
        return len(self.person)

    def __getitem__(self, rows: np.ndarray) -> "AnswerRows":
        return AnswerRows(**{name: column[rows] for name, column in vars(self).items()})


@dataclass(frozen=True, kw_only=True)
class StudyData:
    study: Study
    complete: bool
    awaits_people: bool
    questions: Questions
    answers: AnswerRows
    evaluators: list[Evaluator]
    judges: list[StudyJudge]
    # The judges that were tuned on these answers, each with its held-out agreement if it was measured here.
    tuned: Mapping[str, Agreement] = field(default_factory=dict)

    @property
    def withheld(self) -> bool:
        """A fixed-size study is read once, at its end. Until then it shows no comparison and no winner."""
        return self.rule == "open"

    @property
    def rule(self) -> VerdictRule:
        return "sequential" if self.study.is_sequential else "complete" if self.complete else "open"

    @property
    def stopping_p(self) -> float:
        return SEQUENTIAL_ALPHA if self.study.rule == Study.Rule.SEQUENTIAL else INTERIM_ALPHA

    @cached_property
    def distances(self) -> dict[str, np.ndarray]:
        return {judge.name: judge.distances for judge in self.judges}

    @cached_property
    def excluded_by_owner(self) -> np.ndarray:
        return np.array([evaluator.excluded_at is not None for evaluator in self.evaluators], dtype=bool)

    @cached_property
    def first_responses(self) -> AnswerRows:
        """Each person's first answer to each ordinary question, if it came in time. Exclusions are not yet applied."""
        answers = self.answers
        rows = np.flatnonzero(~answers.is_repeat & ~answers.is_late & ~self.questions.is_check[answers.question])
        showing = answers.person[rows] * len(self.questions) + answers.question[rows]
        return answers[np.sort(rows[np.unique(showing, return_index=True)[1]])]

    @cached_property
    def first_answers(self) -> AnswerRows:
        """The same without skips."""
        return self.first_responses[self.first_responses.skip == 0]

    def counted(self, excluded: np.ndarray) -> AnswerRows:
        return self.first_answers[~excluded[self.first_answers.person]]

    @cached_property
    def names(self) -> list[str]:
        return [evaluator.name for evaluator in self.evaluators]

    @cached_property
    def labels(self) -> dict[str, str]:
        return {judge.name: judge_of(judge).label for judge in self.judges}

    def model_figures(self, judge: StudyJudge) -> ModelFigures:
        """A model's entry in the results, before it is scored."""
        return ModelFigures(
            name=judge.name,
            label=self.labels[judge.name],
            space=judge.space_id,
            added_afterwards=judge.added_afterwards,
            tuned_here=judge.name in self.tuned,
            **vars(self.tuned.get(judge.name, Agreement())),
        )

    def caveats(self, counted: int) -> Iterator[str]:
        """What a verdict on this many answers must say about which answers count, and which rule decides."""
        if not counted and len(self.first_answers):
            yield "Some have been given, but none counts: see who is excluded under “Who answered”."
        people = np.bincount(self.counted(self.excluded_by_owner).person)
        if self.awaits_people and self.rule == "sequential" and 0 < people.sum() ** 2 < MIN_READERS * people @ people:
            yield "Few people have answered so far, and their tastes cannot decide for those who are still to come."
        if late := np.count_nonzero(self.answers.is_late):
            yield f"Answers that came after the verdict was final ({late:,}) are kept, and not counted."
        if counted and self.study.rule == Study.Rule.FIXED and self.rule == "sequential":
            why = "was ended well short of its planned answers" if self.study.cut_short else "went on past its verdict"
            yield f"This fixed-size study {why}, so {protocol_of(self.study).after_optional_stopping}."

    def stopping_figures(self, e_value_needed: float | None) -> dict[str, Any]:
        """For the findings. They apply only under the sequential rule."""
        return {"stopping_p": self.stopping_p, "e_value_needed": e_value_needed} if self.rule == "sequential" else {}

    def rng(self) -> np.random.Generator:
        """The same answers always give the same intervals."""
        return np.random.default_rng(abs(self.study.seed))


def revision_column(column: str, revisions: np.ndarray) -> dict[int, Any]:
    """``selectors.revision_column`` for an array of any shape."""
    return selectors.revision_column(column, np.unique(revisions).tolist())


@dataclass(frozen=True, kw_only=True)
class TextLabel:
    id: str
    headline: str
    title: str  # The headline, or else the opening.
    category: str


def describe_texts(revisions: Iterable[int]) -> dict[int, TextLabel]:
    rows = Revision.objects.values_list("pk", "article_id", "title", "category", Left("text", 200))
    return {
        pk: TextLabel(id=article, headline=title, title=title or _opening(text), category=category)
        for pk, article, title, category, text in among(rows, "pk", revisions)
    }


def _opening(text: str) -> str:
    """Lines are kept apart, since each may be a keyphrase."""
    return Truncator(" · ".join(filter(str.strip, text.splitlines()))).chars(90)


def awaits_people(study: Study) -> bool:
    """Whether an unfinished study is meant for more people than a panel, or has yet to hear from one of its panel."""
    people = study.evaluators.filter(excluded_at=None, dropped_out_at=None)
    return people.count() >= MIN_READERS or people.filter(answers=None).exists()


def load_study(study: Study, detail: str = "") -> StudyData:
    """Read everything that results rest on. ``detail`` names a further column of the answers to read."""
    # In this order: a study found complete has all its answers read, and every answer read has its evaluator.
    study = Study.objects.select_related("corpus").get(pk=study.pk)
    complete = is_complete(study)
    awaited = not complete and awaits_people(study)
    skip = Case(*(When(skip=kind, then=Value(code)) for kind, code in SKIP_CODES.items()), default=Value(0))
    columns = ["evaluator_id", "question_id", "choice", "place", "is_repeat", "is_late", skip]
    table, details = _fetch(study.answers.all(), [*columns, Cast("seconds", TextField())], detail)
    if not complete and is_complete(study):
        # The last answer came meanwhile. With it counted but the study taken for open, no verdict would ever show.
        return load_study(study, detail)
    evaluators = list(study.evaluators.all())
    questions = _load_questions(study)

    person = Keys([evaluator.pk for evaluator in evaluators]).rows_of(table[0])
    choice, place, is_repeat, is_late, skipped = np.nan_to_num(table[2:7], nan=-1).astype(np.int8)
    answers = AnswerRows(
        person=person,
        question=Keys(questions.pk).rows_of(table[1]),
        choice=choice,
        place=place,
        is_repeat=is_repeat == 1,
        is_late=is_late == 1,
        skip=skipped,
        seconds=table[7],
        detail=details,
    )
    return StudyData(
        study=study,
        complete=complete,
        awaits_people=awaited,
        questions=questions,
        answers=answers[person >= 0],  # Somebody's data may have been erased meanwhile.
        evaluators=evaluators,
        judges=list(study.judges.select_related("space")),
    )


def _load_questions(study: Study) -> Questions:
    columns = ["pk", "anchor_id", "a_id", "b_id", "contested", "is_check", "judge_a", "judge_b", "number"]
    table = np.nan_to_num(_fetch(study.questions.all(), columns)[0], nan=-1).astype(np.int64)
    table = table[:-1, np.argsort(table[-1])]
    pk, anchor, a, b, contested, is_check = table[:6]
    return Questions(
        pk=pk, anchor=anchor, a=a, b=b, contested=contested == 1, is_check=is_check == 1, judges=table[6:].T
    )


def _fetch(rows: QuerySet[Any], numbers: list[Any], detail: str = "") -> tuple[np.ndarray, np.ndarray]:
    """Numeric columns as the rows of one array, with NULL as NaN, and the column ``detail`` as text."""
    fields = [*numbers, *([Cast(detail, TextField())] if detail else [])]
    blocks, details = [np.empty((len(numbers), 0))], []
    for columns in column_batches(rows, fields, last_key(rows)):
        details += columns.pop() if detail else []
        blocks.append(np.array(columns, dtype=np.float64))
    table = np.hstack(blocks)
    return table, np.array(details, dtype=object) if detail else np.zeros(table.shape[1], dtype=np.int8)
