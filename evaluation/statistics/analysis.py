"""Every figure of a study, and its verdict, from its answers and models."""

from collections.abc import Sequence
from itertools import combinations
from typing import get_args

import numpy as np

from evaluation.errors import Refusal
from evaluation.statistics.agreement import ALPHA, CorrectedTest, corrected_test, paper_figures
from evaluation.statistics.answers import Answers, Judge
from evaluation.statistics.comparison import SEQUENTIAL_ALPHA, e_value, first_answers, gap_between, holm
from evaluation.statistics.verdict import Comparison, ModelResult, Results, VerdictRule, reach_verdict


def analyse(
    answers: Answers,
    judges: Sequence[Judge],
    *,
    rule: VerdictRule = "complete",
    identical: Sequence[Sequence[str]] = (),
    awaits_people: bool = False,
    stopping_p: float = SEQUENTIAL_ALPHA,
) -> Results:
    """Score each model, compare each pair and say what the answers show.

    Parameters
    ----------
    rule : "open", "complete" or "sequential"
        A fixed study is compared once, when complete. A sequential one may be read at any time.
    identical : groups of names
        Models that never differed on the pool that the questions came from. Each group competes as its first member.
        Where the questions are all there is, as in an import, pass `identical_on_questions(judges)`.
    awaits_people : bool
        Whether more people are still to answer. The first few then cannot decide a sequential study for them.
    stopping_p : float
        The p that the sequential rule needs. Pass `INTERIM_ALPHA` for a fixed study that was cut short or reopened.

    Examples
    --------
    >>> answers = Answers(evaluator=np.arange(60) % 6, question=np.arange(60), choice=np.zeros(60, dtype=int))
    >>> right, wrong = Judge("right", np.tile([0.1, 0.9], (60, 1))), Judge("wrong", np.tile([0.9, 0.1], (60, 1)))
    >>> analyse(answers, [wrong, right]).verdict.winner
    'right'
    """
    if rule not in get_args(VerdictRule):
        raise Refusal(f"“{rule}” is not a way to read a study. Choose one of {', '.join(get_args(VerdictRule))}.")
    if len({judge.name for judge in judges}) < max(len(judges), 1):
        raise Refusal("An analysis needs at least one model, and each model needs its own name.")
    answers = answers.counted
    scores = {judge.name: judge.scores(answers) for judge in judges}
    same_as = _merges(judges, identical)
    models = tuple(
        ModelResult(
            name=judge.name,
            label=judge.label or judge.name,
            paper=paper_figures(answers, scores[judge.name], judge.chance),
            test=agreement_test(answers, scores[judge.name], judge.chance),
            same_as=same_as.get(judge.name),
            added=judge.added,
            tuned=judge.tuned,
            # A stopping rule is valid only for models that were named before any answer was seen.
            in_verdict=not (judge.name in same_as or judge.tuned or (judge.added and rule == "sequential")),
        )
        for judge in judges
    )
    contenders = sum(model.in_verdict for model in models)
    needed = max(1, contenders * (contenders - 1) // 2) / ALPHA
    comparisons = () if rule == "open" else _compare(answers, scores, models, rule, needed, awaits_people, stopping_p)
    questions = int(np.count_nonzero(np.bincount(answers.question)))
    return Results(
        answers=len(answers),
        evaluators=len(answers.people[0]),
        questions=questions,
        rule=rule,
        chance=judges[0].chance,
        e_value_needed=needed,
        models=models,
        comparisons=comparisons,
        verdict=reach_verdict(models, comparisons, rule, questions),
    )


def agreement_test(answers: Answers, scores: np.ndarray, chance: float = 0.5) -> CorrectedTest:
    """The corrected test of one score per answer. It has no mean while the answers cannot be weighted."""
    if answers.weights is None:
        return CorrectedTest(mean=None)
    return corrected_test(scores, answers.weights, answers.cluster, answers.people[1], chance)


def identical_on_questions(judges: Sequence[Judge]) -> list[list[str]]:
    """Groups of models that make the same prediction on every question."""
    groups: dict[bytes, list[str]] = {}
    for judge in judges:
        groups.setdefault(judge.credits.tobytes(), []).append(judge.name)
    return [group for group in groups.values() if len(group) > 1]


def most_contradicted(answers: Answers, judge: Judge, limit: int = 10) -> np.ndarray:
    """The questions on which most people went against the model: by net votes, then by how sure the model was."""
    votes = answers.counted.votes(*judge.distances.shape)
    against = (votes * np.where(judge.credits > 0, -1, 1)).sum(axis=1)
    questions = np.flatnonzero(against > 0)
    sureness = np.ptp(judge.distances[questions], axis=1)
    return questions[np.lexsort((-sureness, -against[questions]))][:limit]


def _merges(judges: Sequence[Judge], identical: Sequence[Sequence[str]]) -> dict[str, str]:
    same_as = {}
    for group in identical:
        members = sorted((judge for judge in judges if judge.name in group and not judge.tuned), key=lambda j: j.added)
        # A question replaced or uploaded after the pool was drawn may separate them after all.
        for first, *others in identical_on_questions(members):
            same_as.update(dict.fromkeys(others, first))
    return same_as


def _compare(
    answers: Answers,
    scores: dict[str, np.ndarray],
    models: Sequence[ModelResult],
    rule: VerdictRule,
    needed: float,
    awaits_people: bool,
    stopping_p: float,
) -> tuple[Comparison, ...]:
    if answers.weights is None:
        return ()
    pairs = list(combinations((model for model in models if not (model.same_as or model.tuned)), 2))
    first = first_answers(answers.cluster)
    gaps, evidence = [], []
    for a, b in pairs:
        differences = scores[a.name] - scores[b.name]
        gaps.append(gap_between(differences, answers.weights, answers.cluster, answers.people[1]))
        evidence.append((e_value(differences[first]), float(differences[first].sum())))

    # A model that is outside the verdict must not change it, so the contenders are corrected among themselves.
    contending = [index for index, (a, b) in enumerate(pairs) if a.in_verdict and b.in_verdict]
    adjusted = dict(enumerate(holm([gap.p_unadjusted for gap in gaps])))
    adjusted.update(zip(contending, holm([gaps[index].p_unadjusted for index in contending]), strict=True))

    comparisons = []
    for index, ((a, b), gap, (e, lead)) in enumerate(zip(pairs, gaps, evidence, strict=True)):
        p, in_verdict = adjusted[index], a.in_verdict and b.in_verdict
        if rule == "sequential":
            decided = in_verdict and lead * gap.difference > 0 and e >= needed and p < stopping_p
            decided &= gap.scope == "readers" or not awaits_people
        else:
            decided = p < ALPHA
        shown = e if rule == "sequential" and in_verdict else None
        comparisons.append(
            Comparison(a=a.name, b=b.name, p=p, e_value=shown, decided=decided, in_verdict=in_verdict, **vars(gap))
        )
    return tuple(comparisons)
