"""How large a study must be, in people and minutes."""

import math
from dataclasses import dataclass, field
from functools import lru_cache
from statistics import fmean
from typing import TYPE_CHECKING

from django.db.models.functions import Length

from evaluation.errors import Refusal
from triangle_app.corpora.models import Corpus
from triangle_app.corpora.selectors import current_revisions
from triangle_app.spaces.models import Space
from triangle_app.studies.models import Study
from triangle_app.studies.protocols import PROTOCOLS
from triangle_app.studies.recipe import Recipe

if TYPE_CHECKING:
    from evaluation.design.triplets import Disagreement

# Assumptions about readers: they skim the opening of each text, and then decide.
CHARACTERS_SKIMMED = 1200
CHARACTERS_PER_SECOND = 60
SECONDS_TO_DECIDE = 5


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
    skimmed = fmean([min(length, CHARACTERS_SKIMMED) for length in lengths] or [0])
    return SECONDS_TO_DECIDE + PROTOCOLS[recipe.protocol].texts_on_screen(recipe) * skimmed / CHARACTERS_PER_SECOND


def advise(corpus: Corpus, spaces: list[Space], recipe: Recipe) -> Advice:
    from evaluation.design import planning

    seconds = seconds_per_question(corpus, recipe)
    minutes = math.ceil((recipe.each + recipe.repeats + recipe.attention_checks) * seconds / 60)
    time = f"As set, each evaluator needs about {minutes} minutes."
    if recipe.protocol == Study.Protocol.ODD_ONE_OUT:
        half, third = planning.odd_one_out_people(0.5), planning.odd_one_out_people(0.3)
        people = f"A difference that half of readers notice takes {half} people to show; one that 30% notice, {third}."
        return Advice(text=f"{people} {time}", minutes=minutes, evaluators=half)
    if recipe.protocol != Study.Protocol.TRIPLET or len(spaces) < 2:
        return Advice(text=time, minutes=minutes)

    found = _disagreement(corpus, corpus.version, tuple((space, space.created_at) for space in spaces))
    design = recipe.design or Study.Design.CONTESTED
    pool = (found.disagreement, found.contested_share)
    try:
        as_set = planning.plan_study(*pool, gap=recipe.gap, evaluators=recipe.evaluators, design=design)
    except Refusal as refusal:
        return Advice(text=f"{refusal} {time}", minutes=minutes)
    # With the people named if their share is bearable, and otherwise with as many more as it takes.
    bearable = max(recipe.each, math.floor(45 * 60 / seconds))
    plan = as_set if as_set.each and as_set.each <= bearable else None
    plan = plan or planning.plan_people(*pool, gap=recipe.gap, each=bearable, design=design)
    power = as_set.contrast.power(recipe.evaluators * recipe.each)
    differ = f"These models differ on {found.contested_share:.0%} of questions."
    chance = f"As set, the chance of finding it is about {power:.0%}, and each evaluator needs about {minutes} minutes."
    gap = f"{100 * recipe.gap:g}-point gap"
    remedy = "Try the contested design." if design == Study.Design.GRADED else "Look for a larger gap."
    if plan is None or plan.answers is None or plan.each is None:
        return Advice(
            text=f"{differ} No practical number of people finds a {gap}. {remedy} {chance}",
            minutes=minutes,
            power=power,
        )
    need = (
        f"To find a {gap} you need about {plan.answers:,} answers: {plan.evaluators:,} people for "
        f"{math.ceil(plan.each * seconds / 60)} minutes each ({plan.each:,} questions)."
    )
    panel = " With fewer than five people, the verdict holds for them only." if plan.panel else ""
    return Advice(
        text=f"{differ} {need}{panel} {chance}",
        minutes=minutes,
        answers=plan.answers,
        evaluators=plan.evaluators,
        questions=plan.each,
        power=power,
        curve=plan.power_curve(),
    )


@lru_cache(maxsize=64)
def _disagreement(corpus: Corpus, version: int, spaces: tuple[tuple[Space, object], ...]) -> "Disagreement":
    """Cached, because the form asks again whenever one of its numbers changes."""
    import numpy as np

    from evaluation.design.triplets import disagreement
    from triangle_app.studies.eligible import eligible_articles

    eligible = eligible_articles(corpus, [space for space, _ in spaces])
    return disagreement(eligible.geometries, eligible.sections, np.random.default_rng(0))
