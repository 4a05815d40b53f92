"""Studies whose answers were given elsewhere."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from django.db import connection
from django.utils import timezone

from evaluation.errors import Refusal
from evaluation.progress import Progress, quietly
from triangle_app.accounts.models import User
from triangle_app.corpora.models import Corpus
from triangle_app.database import insert_rows
from triangle_app.files.options import shortened
from triangle_app.studies.articles import ArticleIndex
from triangle_app.studies.assignments import save_evaluators
from triangle_app.studies.building import building, free_name, write_questions
from triangle_app.studies.judging import judges_named, record_predictions
from triangle_app.studies.models import Answer, Evaluator, Study
from triangle_app.studies.protocols import Rating
from triangle_app.studies.protocols.base import Sheet
from triangle_app.studies.recipe import Recipe

MAX_ANSWERS = 5_000_000
MAX_EVALUATORS = 100_000
MAX_RATED_CELLS = 20_000_000
SKIPS = {"": "unsure", "skip": "unsure", "unsure": "unsure", "can't tell": "unsure", "broken": "broken", "tie": "tie"}
SIDES = {"left": 0, "right": 1}


@dataclass(slots=True)
class ImportedAnswer:
    number: int  # Its row in the file.
    evaluator: str
    anchor: str
    a: str
    b: str
    choice: str  # The id of a or b, "a", "b", or one of SKIPS.
    side: str = ""
    position: int | None = None
    seconds: float | None = None
    group: str = ""
    # These three let Triangle's own export come back with the same verdict.
    stratum: str = ""
    weight: float | None = None
    exclusion: str = ""


@dataclass(slots=True)
class ImportedRating:
    number: int
    evaluator: str
    a: str
    b: str
    rating: float
    exclusion: str = ""


class _Import:
    """What the two kinds of import share."""

    def __init__(self, name: str, corpus: Corpus, judge_names: Sequence[str], **details: Any) -> None:
        if not judge_names:
            raise Refusal("Name at least one model to score on these answers.")
        settings = details.pop("metric_settings", None) or {}
        self.study = Study(
            name=free_name(name), corpus=corpus, corpus_version=corpus.version, design=Study.Design.IMPORTED, **details
        )
        recipe = Recipe(
            name=name,
            corpus=corpus.name,
            models=judge_names,
            protocol=self.study.protocol,
            material=self.study.material,
        )
        self.study.recipe = recipe.to_json() | {"metric_settings": settings}
        self.judges = judges_named(judge_names, corpus)
        self.articles = ArticleIndex(corpus)
        self.sheet = Sheet([])
        self.evaluators: dict[str, Evaluator] = {}

    def evaluator(self, row: ImportedAnswer | ImportedRating) -> Evaluator:
        evaluator = self._named(row.evaluator, row.number)
        if row.exclusion:
            evaluator.excluded_at, evaluator.exclusion_reason = timezone.now(), row.exclusion[:500]
        return evaluator

    def _named(self, name: str, row: int) -> Evaluator:
        if (known := self.evaluators.get(name)) is not None:
            return known
        if not 1 <= len(name) <= 200:
            raise Refusal(f"Row {row} needs an evaluator's name of 1 to 200 characters. Fill it in.")
        if len(self.evaluators) == MAX_EVALUATORS:
            raise Refusal(f"A study holds at most {MAX_EVALUATORS:,} evaluators. Check the evaluator column.")
        return self.evaluators.setdefault(name, Evaluator(study=self.study, name=name))

    def store(self, fields: list[str], answers: Sequence[tuple[Any, ...]], progress: Progress) -> Study:
        """Each answer is an evaluator, a question's number, and then the values of ``fields``."""
        if not answers:
            raise Refusal("There are no answers to import. Check that it is the right file.")
        record_predictions(self.study, self.judges, self.sheet.texts, progress)
        now = connection.ops.adapt_datetimefield_value(timezone.now())
        with building(self.study, self.judges, Study.State.CLOSED):
            questions, study = write_questions(self.study, self.sheet), self.study.pk
            save_evaluators(list(self.evaluators.values()))

            def rows() -> Iterable[tuple[Any, ...]]:
                for done, (evaluator, number, *values) in enumerate(answers):
                    if not done % 10_000:
                        progress("Saving the answers", done, len(answers))
                    yield study, now, evaluator.id, questions[number], *values

            insert_rows(Answer, ["study", "created_at", "evaluator", "question", *fields], rows())
        return self.study


def import_answers(
    name: str,
    corpus: Corpus,
    judge_names: Sequence[str],
    rows: Iterable[ImportedAnswer],
    *,
    material: str = Study.Material.ARTICLES,
    provenance: str = "These answers were imported from a file.",
    metric_settings: dict[str, Any] | None = None,
    owner: User | None = None,
    progress: Progress = quietly,
) -> Study:
    work = _Import(
        name,
        corpus,
        judge_names,
        material=material,
        provenance=provenance,
        metric_settings=metric_settings,
        owner=owner,
    )
    numbers: dict[tuple[int, int, int], int] = {}
    answered: set[tuple[str, int]] = set()
    weights = {"contested": 0.0, "agreed": 0.0}
    answers: list[tuple[Any, ...]] = []
    for row in rows:
        if len(answers) == MAX_ANSWERS:
            raise Refusal(f"A study holds at most {MAX_ANSWERS:,} answers. Split the file.")
        anchor, a, b = (work.articles.revision(article, row.number) for article in (row.anchor, row.a, row.b))
        if a == b:
            raise Refusal(f"Row {row.number} has the same article as a and as b. Mend or remove that row.")
        number = numbers.setdefault((anchor, a, b) if a < b else (anchor, b, a), len(numbers))
        if number == len(work.sheet.texts):
            _add_question(work.sheet, anchor, a, b, row.stratum)
        evaluator = work.evaluator(row)
        if row.group:
            evaluator.group = row.group[:200]
        if row.weight and row.stratum in weights:
            weights[row.stratum] += row.weight
        chosen, skip = _chosen(row, a, b)
        choice = chosen and work.sheet.texts[number].index(chosen, 1)
        is_repeat = (row.evaluator, number) in answered
        answered.add((row.evaluator, number))
        place = SIDES.get(row.side.lower()) if chosen else None
        answers.append((evaluator, number, choice, place, skip, is_repeat, row.position, row.seconds))
    if answers and not any(choice for _, _, choice, *_ in answers):
        raise Refusal("No row chooses an article, so there is nothing to score. Check the choice column.")
    if total := sum(weights.values()):
        work.study.pool = {"contested_share": weights["contested"] / total}
    return work.store(["choice", "place", "skip", "is_repeat", "position", "seconds"], answers, progress)


def _add_question(sheet: Sheet, anchor: int, a: int, b: int, stratum: str) -> None:
    if anchor in (a, b):
        sheet.checks.add(len(sheet.texts))
    if stratum == "contested":
        sheet.contested.add(len(sheet.texts))
    sheet.texts.append([anchor, b, a] if b == anchor else [anchor, a, b])


def _chosen(row: ImportedAnswer, a: int, b: int) -> tuple[int | None, str]:
    """The revision chosen, or why there is none. An article's id goes before any word that it happens to spell."""
    if row.choice == row.a or row.choice == row.b:
        return (a if row.choice == row.a else b), ""
    word = row.choice.lower().replace("’", "'")
    if word in ("a", "b"):
        return (a if word == "a" else b), ""
    if word in SKIPS:
        return None, SKIPS[word]
    raise Refusal(
        f"Row {row.number} has the choice “{shortened(row.choice)}”, which is neither of its two articles "
        f"(“{shortened(row.a)}”, “{shortened(row.b)}”) nor “tie”. Mend or remove that row."
    )


def import_ratings(
    name: str,
    corpus: Corpus,
    judge_names: Sequence[str],
    rows: Iterable[ImportedRating],
    *,
    scale: Sequence[float] | None = None,
    owner: User | None = None,
    progress: Progress = quietly,
) -> Study:
    """Each article becomes the reference of one screen, whose candidates are the articles that it was rated with."""
    work = _Import(name, corpus, judge_names, protocol=Rating.name, owner=owner)
    screens: dict[int, dict[int, int]] = {}  # For each reference, the index of each of its texts.
    given: dict[tuple[str, int], dict[int, float]] = {}
    for row in rows:
        a, b = (work.articles.revision(article, row.number) for article in (row.a, row.b))
        if a == b:
            raise Refusal(f"Row {row.number} rates an article against itself. Remove that row.")
        if scale and not scale[0] <= row.rating <= scale[1]:
            raise Refusal(f"Row {row.number} has the rating {row.rating:g}, outside the scale. Mend it or the scale.")
        work.evaluator(row)
        for reference, candidate in ((a, b), (b, a)):
            screen = screens.setdefault(reference, {reference: 0})
            index = screen.setdefault(candidate, len(screen))
            given.setdefault((row.evaluator, reference), {}).setdefault(index, row.rating)
    if sum(len(screens[reference]) for _, reference in given) > MAX_RATED_CELLS:
        raise Refusal("These ratings pair too many articles with too many raters for one study. Split the file.")
    low, high = scale or _scale_of([rating for ratings in given.values() for rating in ratings.values()])
    work.study.provenance = (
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
        answers.append((work.evaluators[evaluator], numbers[reference], json.dumps(listed)))
    return work.store(["ratings"], answers, progress)


def _scale_of(ratings: list[float]) -> tuple[float, float]:
    low, high = min(ratings, default=0), max(ratings, default=100)
    if low == high:
        raise Refusal(f"Every rating is {low:g}, which says nothing about similarity. Check the rating column.")
    return (0, 100) if low >= 0 and 10 < high <= 100 else (low, high)
