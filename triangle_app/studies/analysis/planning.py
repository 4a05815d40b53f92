"""How far along a study is, and what it would take to settle it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from evaluation.design.planning import MIN_READERS, plan_people, plan_study
from evaluation.errors import Refusal
from evaluation.statistics.verdict import Comparison, Verdict
from triangle_app.studies.analysis.choices import Choices
from triangle_app.studies.analysis.loading import StudyData
from triangle_app.studies.judges import judge_of
from triangle_app.studies.models import Study
from triangle_app.studies.planner import MOST_PEOPLE
from triangle_app.studies.protocols import protocol_of

USUAL_GAP = 0.05
SMALLEST_GAP_TO_CHASE = 0.005
QUESTIONS_EACH = 40
CLOSE_SHARE = 0.6  # Two models whose links split more evenly than this serve readers about equally well.
KEEP_COLLECTING = (
    "Keep collecting. The stopping rule may be read after every answer, and names a winner when it is safe."
)


@dataclass(frozen=True, kw_only=True)
class PlanProgress:
    gap: float
    answers: int | None  # None if no number is enough from these people.
    power: float
    text: str


def _gap(study: Study) -> float:
    return study.recipe.get("gap") or USUAL_GAP


def plan_progress(data: StudyData, counted: int, disagreement: ArrayLike | None) -> PlanProgress | None:
    """``disagreement`` is as the planner takes it, or None if the study was not drawn from a pool."""
    study, gap = data.study, _gap(data.study)
    if disagreement is None:
        return None
    people = int(np.count_nonzero(~data.excluded_by_owner))
    try:
        plan = plan_study(
            np.asarray(disagreement),
            study.pool.get("contested_share", 1),
            gap=gap,
            evaluators=people,
            design=study.design,
            sequential=study.is_sequential,
            everyone_answers_all=study.recipe.get("everyone_answers_all"),
        )
    except Refusal:
        return None  # There is one model, or they are too alike to be that far apart.
    power = plan.contrast.power(counted)
    who = "this one person" if people == 1 else f"these {people:,} people"
    finding = f"By estimate, finding {protocol_of(study).gap_in_words(gap)}, with {who}, takes"
    if plan.answers is None:
        text = f"{finding} more answers than they could ever give: it needs more people."
    elif counted >= plan.answers:
        text = f"{finding} about {plan.answers:,} answers, and the study has that many."
    else:
        text = f"{finding} about {plan.answers:,} answers; the study has {counted / plan.answers:.0%} of those."
    return PlanProgress(gap=gap, answers=plan.answers, power=power, text=text)


def next_step(choices: Choices) -> str:
    """What would settle an undecided verdict."""
    study, verdict = choices.data.study, choices.verdict
    if not verdict.unbeaten or choices.results is None:
        return ""
    if study.state == Study.State.OPEN and not choices.data.complete:
        return KEEP_COLLECTING
    leader = verdict.leader or ""
    pairs = {frozenset([pair.a, pair.b]): pair for pair in choices.results.comparisons}
    rival = min(verdict.unbeaten, key=lambda name: abs(pairs[frozenset([leader, name])].difference))
    pair, differing = pairs[frozenset([leader, rival])], _differing(choices, leader, rival)
    seen = pair.interval is not None and SMALLEST_GAP_TO_CHASE <= abs(pair.difference) <= differing
    # A gap that few answers show is likely to be overstated, so never plan for more than was planned for.
    gap = min(abs(pair.difference), _gap(study)) if seen else _gap(study)
    # Only trained models can search a corpus for the triplets on which they differ.
    trained = {judge.name for judge in choices.data.judges if judge_of(judge).has_vectors}
    contested = {leader, rival} <= trained and choices.options == 2
    leader, rival = choices.data.labels[leader], choices.data.labels[rival]
    second = f"a {'contested' if contested else 'new'} study of {leader} and {rival}"
    if not differing:
        return f"To settle it, run {second}, with questions on which they differ."
    if not seen and pair.interval and (widest := max(map(abs, pair.interval))) < gap:
        return (
            f"Any gap between {leader} and {rival} is probably under {100 * widest:.1f} points, "
            f"less than the {100 * gap:g} that this study set out to find."
        )
    if gap > differing:
        return f"{leader} and {rival} differ on only {differing:.1%} of questions, so any gap between them is small."
    # Each question goes to one person. With a contested share of 1, no question is favoured.
    if (size := _size_needed(differing, differing if contested else 1, gap=gap)) is None:
        return f"Separating {leader} and {rival} would take over {MOST_PEOPLE} people: they are too close to matter."
    return f"To settle it, run {second}: if they are {100 * gap:.2g} points apart, that takes {size}."


def next_round(data: StudyData, verdict: Verdict, pairs: Sequence[Comparison]) -> str:
    """The same for a head-to-head study."""
    if not verdict.unbeaten:
        return ""
    if not data.complete:
        return KEEP_COLLECTING
    among = {verdict.leader, *verdict.unbeaten}
    pair = min(
        (pair for pair in pairs if verdict.leader in (pair.a, pair.b) and among >= {pair.a, pair.b}),
        key=lambda pair: abs(pair.difference) if pair.interval else 0,
    )
    if pair.interval is None:
        return "To settle it, add places for more people, or copy the study."
    gap = max(abs(pair.difference), SMALLEST_GAP_TO_CHASE)
    if size := _size_needed(1, 1, gap=gap, design=Study.Design.HEAD_TO_HEAD, sequential=True):
        return (
            f"If {pair.a} and {pair.b} are as far apart as they now look, a study of the two takes {size} to show it."
        )
    widest = (1 + max(map(abs, pair.interval))) / 2
    choose = (
        "are too close to matter: choose by cost" if widest < CLOSE_SHARE else "look close, but the answers are few"
    )
    return f"People prefer neither of {pair.a} and {pair.b} more than about {widest:.0%} of the time. They {choose}."


def _size_needed(differing: float, contested_share: float, **study: Any) -> str | None:
    shares = np.array([[0, differing], [differing, 0]])
    usual = plan_study(shares, contested_share, evaluators=2 * MIN_READERS, **study)
    plan = usual if usual.each and usual.each <= QUESTIONS_EACH else None
    plan = plan or plan_people(shares, contested_share, each=QUESTIONS_EACH, most=MOST_PEOPLE, **study)
    return f"about {plan.answers:,} answers, or {plan.each:,} each from {plan.evaluators:,} people" if plan else None


def _differing(choices: Choices, first: str, second: str) -> float:
    """The share of questions on which two models differ: in the pool if they were in it, or else among the answers."""
    drawn_with = choices.data.study.pool.get("judges", [])
    if (pool := choices.data.study.pool.get("disagreement")) and {first, second} <= set(drawn_with):
        return pool[drawn_with.index(first)][drawn_with.index(second)]
    answers = choices.shared_answers
    differs = (choices.judges[first].credits != choices.judges[second].credits).any(axis=1)
    return float(np.average(differs[answers.question], weights=answers.weights))
