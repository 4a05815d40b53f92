"""How large a study must be, in people and minutes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import TYPE_CHECKING, Any

from django.core.cache import cache
from django.db.models.functions import Length

from evaluation.errors import Refusal
from evaluation.progress import quietly
from triangle_app.corpora.models import Corpus
from triangle_app.corpora.selectors import current_revisions
from triangle_app.files.options import Upload
from triangle_app.studies.judges import judge_of
from triangle_app.studies.judging import judges_named, predictions
from triangle_app.studies.models import Study, StudyJudge
from triangle_app.studies.protocols.base import PlanningInput
from triangle_app.studies.recipe import GRADED, MAX_QUESTIONS, Recipe
from triangle_app.studies.screens import LEAD_CHARACTERS
from triangle_app.studies.uploads import GivenQuestions, read_questions

if TYPE_CHECKING:
    from evaluation.design.planning import Plan

# Assumptions about readers: they skim the opening of each text, or a headline and lead, and then decide.
CHARACTERS_READ = {"whole": 1200, "lead": LEAD_CHARACTERS + 40}
CHARACTERS_PER_SECOND = 60
SECONDS_TO_DECIDE = 5
# A difference that takes more than this to find is too small to matter.
MOST_PEOPLE = 100
MOST_MINUTES = 45
FEW_QUESTIONS = 200


@dataclass(frozen=True, kw_only=True)
class Advice:
    text: str
    minutes: int  # For one evaluator, in the study as it is set.
    answers: int | None = None  # Needed.
    evaluators: int | None = None
    questions: int | None = None
    power: float | None = None  # Of the study as it is set.
    curve: list[tuple[int, float]] = field(default_factory=list)


def seconds_per_question(corpus: Corpus, recipe: Recipe) -> float:
    lengths = current_revisions(corpus).annotate(length=Length("text")).values_list("length", flat=True)[:200]
    most = CHARACTERS_READ[recipe.show or recipe.kind.defaults["show"]]
    read = fmean([min(length, most) for length in lengths] or [0])
    return SECONDS_TO_DECIDE + recipe.kind.texts_on_screen(recipe) * read / CHARACTERS_PER_SECOND


def questions_in(minutes: float, corpus: Corpus, recipe: Recipe) -> int:
    return min(max(1, math.floor(60 * minutes / seconds_per_question(corpus, recipe))), MAX_QUESTIONS)


def advise(corpus: Corpus, recipe: Recipe, upload: Upload | None = None) -> Advice:
    """Plan for the study that this recipe would make. ``upload`` holds the owner's own questions."""
    judges, given = judges_named(recipe.judge_names, corpus), read_questions(upload, recipe.kind) if upload else None
    recipe = recipe.for_given(len(given)) if given else recipe.for_drawing([judge_of(judge) for judge in judges])
    seconds = seconds_per_question(corpus, recipe)
    minutes = math.ceil((recipe.each + recipe.repeats + recipe.attention_checks) * seconds / 60)
    time = f"As set, each evaluator needs about {_minutes(minutes)}."
    if recipe.gap is None or len(judges) < 2:
        text, people = recipe.kind.advice()
        return Advice(text=f"{text} {time}".strip(), minutes=minutes, evaluators=people)

    from evaluation.design import planning

    shares, contested_share, differ, count = _disagreement(corpus, recipe, judges, given)
    study: dict[str, Any] = {"gap": recipe.gap, "design": recipe.design, "questions": count}
    study |= {"sequential": recipe.rule == Study.Rule.SEQUENTIAL, "everyone_answers_all": recipe.everyone_answers_all}
    try:
        as_set = planning.plan_study(shares, contested_share, evaluators=recipe.evaluators, **study)
    except Refusal as refusal:
        return Advice(text=f"{refusal} {time}", minutes=minutes)
    # With the people named if their share is bearable, and otherwise with as many more as it takes.
    bearable = min(max(recipe.each, math.floor(MOST_MINUTES * 60 / seconds)), count)
    most = max(MOST_PEOPLE, recipe.evaluators)
    plan = as_set if as_set.each and as_set.each <= bearable else None
    plan = plan or planning.plan_people(shares, contested_share, each=bearable, most=most, **study)
    power = as_set.contrast.power(recipe.evaluators * recipe.each)
    chance = (
        f"As set, the chance of finding it is {_chance(power)}, and each evaluator needs about {_minutes(minutes)}."
    )
    gap = recipe.kind.gap_in_words(recipe.gap)
    if plan is None:
        remedy = _remedy(recipe, bool(given), count)
        out_of_reach = f"Not even {most:,} people would have an 80% chance of finding {gap}. {remedy}"
        return Advice(text=f"{differ} {out_of_reach} {chance}", minutes=minutes, power=power)
    return Advice(
        text=f"{differ} To find {gap} you need {_needs(plan, seconds)} {chance}",
        minutes=minutes,
        answers=plan.answers,
        evaluators=plan.evaluators,
        questions=plan.each,
        power=power,
        curve=plan.power_curve(),
    )


def _minutes(minutes: int) -> str:
    return "a minute" if minutes == 1 else f"{minutes:,} minutes"


def _chance(power: float) -> str:
    return "under 5%" if power < 0.05 else "over 95%" if power > 0.95 else f"about {power:.0%}"


def _needs(plan: "Plan", seconds: float) -> str:
    assert plan.each is not None
    people = "one person" if plan.evaluators == 1 else f"{plan.evaluators:,} people"
    time = _minutes(math.ceil(plan.each * seconds / 60))
    panel = " With fewer than five people, the verdict holds for them only." if plan.panel else ""
    return f"about {plan.answers:,} answers: {people} for {time} each ({plan.each:,} questions).{panel}"


def _remedy(recipe: Recipe, given: bool, count: float) -> str:
    if given:
        return "On these questions the models are too close to tell apart. Add questions on which they differ."
    if count < FEW_QUESTIONS:
        return (
            f"Two of them differ for only about {count:,} articles, and each article counts once. Add articles or "
            "lists; if there are plenty already, those two are too close to matter."
        )
    return "The other designs need far fewer answers." if recipe.design == GRADED else recipe.kind.when_too_close


def _disagreement(
    corpus: Corpus, recipe: Recipe, judges: Sequence[StudyJudge], given: GivenQuestions | None
) -> PlanningInput:
    import numpy as np

    from evaluation.statistics.predictions import is_contested, predict
    from triangle_app.studies.creation import given_sheet
    from triangle_app.studies.eligible import EligibleArticles

    study = Study(corpus=corpus, recipe=recipe.to_json())
    if given:
        sheet = given_sheet(corpus, given)
        choices = predict(*np.moveaxis(np.array(predictions(study, judges, sheet, quietly)), -1, 0))
        share = float(is_contested(choices).mean())
        shares = np.array([(choices != own).mean(axis=1) for own in choices])
        return PlanningInput(shares, share, f"These models differ on {share:.0%} of your questions.", len(sheet.texts))
    # The form asks again whenever one of its numbers changes.
    models = [(judge.name, judge.space and judge.space.created_at) for judge in judges]
    about = (corpus.created_at, corpus.version, models, recipe.kind.design, recipe.top, recipe.language)
    found: Any = cache.get_or_set(
        f"disagreement/{hash(str(about))}",
        lambda: recipe.kind.disagreement(EligibleArticles(study, judges), recipe, np.random.default_rng(0)),
    )
    return found
