"""Studies whose answers were given elsewhere."""

import gc
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
from django.db import IntegrityError, connection
from django.utils import timezone

from evaluation.errors import Refusal
from evaluation.progress import Progress, quietly
from triangle_app.accounts.models import User
from triangle_app.corpora.selectors import revision_column
from triangle_app.database import insert_rows, unchecked
from triangle_app.files.options import shortened
from triangle_app.files.records import Batch
from triangle_app.files.values import MISSING
from triangle_app.studies.answer_files import SKIPS, ChoiceTable, read_choices
from triangle_app.studies.assignments import save_evaluators
from triangle_app.studies.building import building, free_name, write_questions
from triangle_app.studies.drawing import apply_recipe
from triangle_app.studies.judging import judges_named, record_predictions
from triangle_app.studies.models import Answer, Evaluator, Study
from triangle_app.studies.protocols.base import Sheet
from triangle_app.studies.protocols.rating import Rating
from triangle_app.studies.recipe import Recipe
from triangle_app.studies.uploads import ArticleIndex, ImportedRating, study_corpus

PROVENANCE = "These answers were imported from a file."
MAX_EVALUATORS = 100_000
MAX_RATED_CELLS = 20_000_000
# These rows are so narrow that SQLite writes this many in about 200 ms.
ROWS_PER_BATCH = 100_000


class _Import:
    """What the two kinds of import share."""

    def __init__(self, recipe: Recipe, provenance: str, owner: User | None) -> None:
        if not recipe.models:
            raise Refusal("Name at least one model to score on these answers.")
        corpus = study_corpus(recipe.corpus)
        self.study = Study(corpus=corpus, provenance=provenance, owner=owner)
        apply_recipe(self.study, replace(recipe, name=free_name(recipe.name)), Study.Design.IMPORTED)
        self.study.planned_answers = 0
        self.judges = judges_named(recipe.models, corpus)
        self.articles = ArticleIndex(corpus)
        self.sheet = Sheet([])
        self.evaluators: list[Evaluator] = []
        self.notes: list[str] = []
        self._indexes: dict[str, int] = {}
        self._merged = False

    def evaluator(self, name: str, row: int, *, exact: bool = False) -> int:
        """Their index. Names that differ only in letter case are one person's, unless ``exact``."""
        if name in ("NA", "NaN", "#N/A", "NULL") or not 1 <= len(name) <= 200:
            raise Refusal(f"Row {row} needs an evaluator's name of 1 to 200 characters. Fill it in.")
        index = self._indexes.setdefault(name if exact else name.casefold(), len(self.evaluators))
        if index == MAX_EVALUATORS:
            raise Refusal(f"A study holds at most {MAX_EVALUATORS:,} evaluators. Check the evaluator column.")
        if index == len(self.evaluators):
            self.evaluators.append(Evaluator(study=self.study, name=name))
        self._merged |= name != self.evaluators[index].name
        return index

    def exclude(self, index: int, reason: str) -> None:
        if reason.lower() not in MISSING:
            self.evaluators[index].excluded_at, self.evaluators[index].exclusion_reason = timezone.now(), reason[:500]

    def store(self, evaluators: Any, questions: Any, columns: dict[str, Any], progress: Progress) -> Study:
        """Each answer has an evaluator's index, a question's number, and a value in each of these arrays."""
        if self._merged:
            self.notes.append("Names that differ only in letter case count as one evaluator.")
        self.study.provenance = " ".join([self.study.provenance, *self.notes])
        record_predictions(self.study, self.judges, self.sheet, progress)
        now = connection.ops.adapt_datetimefield_value(timezone.now())
        with building(self.study, self.judges, Study.State.CLOSED):
            people = np.array([evaluator.pk for evaluator in save_evaluators(self.evaluators)])
            with unchecked():
                keys = np.array(write_questions(self.study, self.sheet))
            texts = set(chain.from_iterable(self.sheet.texts))
            if len(revision_column("pk", texts)) < len(texts):  # From here on, the questions keep them.
                raise IntegrityError
            columns = {"evaluator": people[evaluators], "question": keys[questions], **columns}
            for start in range(0, len(questions), ROWS_PER_BATCH):
                progress("Saving the answers", start, len(questions))
                values = [column[start : start + ROWS_PER_BATCH].tolist() for column in columns.values()]
                rows = zip(*values, strict=True)
                with unchecked():
                    insert_rows(Answer, list(columns), rows, ROWS_PER_BATCH, study=self.study.pk, created_at=now)
        return self.study


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Over a million rows, the garbage collector spends 0.7 s searching for cycles that are not there."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@_collector_paused()
def import_choices(
    recipe: Recipe, file: Iterable[Batch], *, provenance: str, owner: User | None, progress: Progress
) -> Study:
    """The study's provenance ends with what was assumed."""
    work = _Import(recipe, provenance, owner)
    choices = read_choices(file, work.articles)
    work.notes += choices.notes
    people = _evaluators(work, choices)
    numbers, texts = _questions(work, choices, _judges(work, choices))
    if choices.where("rule", Study.Rule.SEQUENTIAL).any() or (work.sheet.pairs and not choices.used("rule")):
        work.study.rule = Study.Rule.SEQUENTIAL
    contested, agreed = (
        np.nansum(choices["weight"][choices.where("stratum", kind)]) for kind in ("contested", "agreed")
    )
    if contested + agreed > 0:
        work.study.pool["contested_share"] = float(contested / (contested + agreed))

    is_repeat = np.ones(len(numbers), bool)
    is_repeat[np.unique(numbers * len(work.evaluators) + people, return_index=True)[1]] = False
    choice = np.where(choices["skip"], np.nan, np.where(choices["chosen"] == texts[numbers, 1], 1, 2))
    position = np.where((choices["position"] >= 0) & (choices["position"] < 2**31), choices["position"], np.nan)
    flags = {"is_repeat": is_repeat, "is_late": choices.where("kind", "late")}
    values = {"choice": choice, "place": choices["place"], "position": position, "seconds": choices["seconds"]}
    # A column that holds only its default is left out, since binding it takes time.
    columns = {key: flag for key, flag in flags.items() if flag.any()}
    for key, column in values.items():
        if not (unknown := np.isnan(column)).all():
            columns[key] = np.nan_to_num(column).astype(float if key == "seconds" else int).astype(object)
            columns[key][unknown] = None
    if choices["skip"].any():
        columns["skip"] = np.array(SKIPS, object)[choices["skip"]]
    return work.store(people, numbers, columns, progress)


def _evaluators(work: _Import, choices: ChoiceTable) -> np.ndarray:
    """Each answer's index into ``work.evaluators``."""
    if not choices.used("evaluator"):
        work.notes.append("The file names no evaluators, so the answers count as one person's.")
        return np.full(len(choices["row"]), work.evaluator("everybody", 0))
    # Triangle's own export tells its people apart exactly.
    exact, index = bool(choices.used("kind") and choices.used("rule")), np.zeros(len(choices.labels), np.int64)
    for row in np.sort(np.unique(choices["evaluator"], return_index=True)[1]):
        code = choices["evaluator"][row]
        index[code] = work.evaluator(choices.labels[code], choices["row"][row], exact=exact)
    people = index[choices["evaluator"]]

    def given(column: str) -> Iterable[tuple[int, str]]:
        rows = np.flatnonzero(choices[column])
        last = dict(zip(people[rows].tolist(), choices[column][rows].tolist(), strict=True))
        return [(person, choices.labels[code]) for person, code in last.items()]

    for person, group in given("group"):
        work.evaluators[person].group = group[:200]
    for person, reason in given("exclusion"):
        work.exclude(person, reason)
    return people


def _judges(work: _Import, choices: ChoiceTable) -> np.ndarray:
    """Shape (n, 2): whose links each answer's a and b are, or -1. Where there are any, the study is head to head."""
    named = {name for name in choices.used("model_a") + choices.used("model_b") if name.lower() not in MISSING}
    if not named:
        return np.full((len(choices["row"]), 2), -1, np.int8)
    if missing := sorted(named - {judge.name for judge in work.judges}):
        raise Refusal(
            f"These answers compare the links of “{shortened(missing[0])}”, which is not among the models chosen. "
            "Choose it too, or remove the columns model_a and model_b to score other models on them as plain triplets."
        )
    work.notes += [
        f"“{judge.name}” is in no question, and was left out." for judge in work.judges if judge.name not in named
    ]
    work.judges = [judge for judge in work.judges if judge.name in named]
    names = [judge.name for judge in work.judges]
    work.study.pool = {"judges": names, "identical": [], "overlap": None}
    work.study.baseline = next((name for name in choices.used("baseline") if name in named), "")
    index = np.array([names.index(label) if label in named else -1 for label in choices.labels], np.int8)
    judges = index[np.column_stack([choices["model_a"], choices["model_b"]])]
    is_check = (choices["anchor"] == choices["a"]) | (choices["anchor"] == choices["b"])
    for row in choices["row"][~is_check & ((judges < 0).any(axis=1) | (judges[:, 0] == judges[:, 1]))]:
        raise Refusal(f"Row {row} needs two different models as model_a and model_b. Mend or remove that row.")
    return np.where(is_check[:, None], -1, judges)


def _questions(work: _Import, choices: ChoiceTable, judges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fill the sheet, in order of first appearance. Returns each answer's question, and each question's texts."""
    anchor, a, b = choices["anchor"], choices["a"], choices["b"]
    ordered = np.where((a < b)[:, None], judges, judges[:, ::-1]) + 1
    key = np.zeros(len(anchor), np.int64)
    for column in (anchor, np.minimum(a, b), np.maximum(a, b), *ordered.T):
        if (int(key.max()) + 1) * (size := int(column.max()) + 1) >= 2**63:
            key = np.unique(key, return_inverse=True)[1]
        key = key * size + column
    _, first, inverse = np.unique(key, return_index=True, return_inverse=True)
    rows = np.sort(first)
    texts, pairs = np.column_stack([anchor[rows], a[rows], b[rows]]), judges[rows]
    # Candidate a is the anchor's copy in an attention check, and the first model's link head to head.
    swap = (texts[:, 2] == texts[:, 0]) | (pairs[:, 0] > pairs[:, 1])
    texts[swap], pairs[swap] = texts[swap][:, [0, 2, 1]], pairs[swap, ::-1]
    work.sheet = Sheet(
        texts.tolist(),
        contested=set(np.flatnonzero(choices.where("stratum", "contested")[rows]).tolist()),
        checks=set(np.flatnonzero(texts[:, 1] == texts[:, 0]).tolist()),
        pairs={number: tuple(pairs[number].tolist()) for number in np.flatnonzero(pairs[:, 0] >= 0).tolist()},
    )
    return np.searchsorted(rows, first)[inverse], texts


def import_ratings(
    recipe: Recipe,
    rows: Iterable[ImportedRating],
    *,
    scale: Sequence[float] | None = None,
    min_difference: float = 0,
    provenance: str = "",
    note: str = "",
    owner: User | None = None,
    progress: Progress = quietly,
) -> Study:
    """Each article becomes the reference of one screen, whose candidates are the articles that it was rated with.

    Two ratings imply a choice only if they differ by ``min_difference`` on the raters' scale.
    """
    work = _Import(replace(recipe, protocol=Rating.name), provenance, owner)
    work.notes += filter(None, [note])
    screens: dict[int, dict[int, int]] = {}  # For each reference, the index of each of its texts.
    given: dict[tuple[int, int], dict[int, float]] = {}
    for row in rows:
        a, b = (work.articles.revision(article, row.number) for article in (row.a, row.b))
        if a == b:
            raise Refusal(f"Row {row.number} rates an article against itself. Remove that row.")
        if scale and not scale[0] <= row.rating <= scale[1]:
            raise Refusal(f"Row {row.number} has the rating {row.rating:g}, outside the scale. Mend it or the scale.")
        work.exclude(evaluator := work.evaluator(row.evaluator, row.number), row.exclusion)
        for reference, candidate in ((a, b), (b, a)):
            screen = screens.setdefault(reference, {reference: 0})
            index = screen.setdefault(candidate, len(screen))
            given.setdefault((evaluator, reference), {}).setdefault(index, row.rating)
    if sum(len(screens[reference]) for _, reference in given) > MAX_RATED_CELLS:
        raise Refusal("These ratings pair too many articles with too many raters for one study. Split the file.")
    if not given:
        raise Refusal("There are no ratings to import. Check that it is the right file.")
    low, high = scale or _scale_of([rating for ratings in given.values() for rating in ratings.values()])
    work.study.pool = {"scale": [low, high], "min_difference": min_difference}
    work.study.provenance = provenance or (
        f"These are {sum(map(len, given.values())) // 2:,} ratings of pairs, imported from a file "
        f"and rescaled from {low:g}–{high:g} to 0–100. "
        "Choices between two articles are derived from them; nobody was asked a triplet."
    )
    work.sheet.texts = [list(screen) for screen in screens.values()]
    numbers = {reference: number for number, reference in enumerate(screens)}
    answers = []
    for (evaluator, reference), ratings in given.items():
        rescaled = {index: 100 * (rating - low) / (high - low) for index, rating in ratings.items()}
        listed = [rescaled.get(index) for index in range(len(screens[reference]))]
        answers.append((evaluator, numbers[reference], json.dumps(listed)))
    people, questions, lists = map(list, zip(*answers, strict=True))
    return work.store(people, questions, {"ratings": np.array(lists, object)}, progress)


def _scale_of(ratings: list[float]) -> tuple[float, float]:
    low, high = min(ratings), max(ratings)
    if low == high:
        raise Refusal(f"Every rating is {low:g}, which says nothing about similarity. Check the rating column.")
    return (0, 100) if low >= 0 and 10 < high <= 100 else (low, high)
