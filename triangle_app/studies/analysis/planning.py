"""How far along a study is, and what it would take to settle it."""

from dataclasses import dataclass

import numpy as np

from evaluation.design.planning import MIN_READERS, Plan, plan_people, plan_study
from evaluation.errors import Refusal
from triangle_app.studies.analysis.choices import Choices
from triangle_app.studies.analysis.loading import StudyData
from triangle_app.studies.judges import judge_of
from triangle_app.studies.models import Study

USUAL_GAP = 0.05
SMALLEST_GAP_TO_CHASE = 0.005
QUESTIONS_EACH = 40


@dataclass(frozen=True, kw_only=True)
class PlanProgress:
    gap: float
    answers: int | None  # None if no number is enough from these people.
    power: float
    text: str


def _gap(study: Study) -> float:
    return study.recipe.get("gap") or USUAL_GAP


def plan_progress(data: StudyData, counted: int) -> PlanProgress | None:
    study, gap = data.study, _gap(data.study)
    if "disagreement" not in study.pool:
        return None
    people = int(np.count_nonzero(~data.excluded_by_owner))
    try:
        plan = plan_study(
            study.pool["disagreement"], study.pool["contested_share"], gap=gap, evaluators=people, design=study.design
        )
    except Refusal:
        return None  # There is one model, or they are too alike to be that far apart.
    power = plan.contrast.power(counted)
    finding = f"By estimate, finding a {100 * gap:g}-point gap between the closest models"
    finding += f", with these {people:,} people, takes"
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
        return "Keep collecting. The stopping rule may be read after every answer, and names a winner when it is safe."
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
    if (plan := _second_study(gap, differing, contested)) is None:
        return ""
    return (
        f"To settle it, run {second}: if they are {100 * gap:.2g} points apart, "
        f"that takes about {plan.answers:,} answers, or {plan.each:,} each from {plan.evaluators:,} people."
    )


def _second_study(gap: float, differing: float, contested: bool) -> Plan | None:
    """Each question goes to one person. With a contested share of 1, no question is favoured."""
    disagreement, share = np.array([[0, differing], [differing, 0]]), differing if contested else 1
    usual = plan_study(disagreement, share, gap=gap, evaluators=2 * MIN_READERS)
    if usual.each and usual.each <= QUESTIONS_EACH:
        return usual
    return plan_people(disagreement, share, gap=gap, each=QUESTIONS_EACH)


def _differing(choices: Choices, first: str, second: str) -> float:
    """The share of questions on which two models differ: in the pool if they were in it, or else among the answers."""
    drawn_with = choices.data.study.pool.get("judges", [])
    if (pool := choices.data.study.pool.get("disagreement")) and {first, second} <= set(drawn_with):
        return pool[drawn_with.index(first)][drawn_with.index(second)]
    answers = choices.shared_answers
    differs = (choices.judges[first].credits != choices.judges[second].credits).any(axis=1)
    return float(np.average(differs[answers.question], weights=answers.weights))
