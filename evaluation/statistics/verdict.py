"""Which model won, if any, and how to say so in plain words."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

from evaluation.statistics.agreement import MIN_QUESTIONS
from evaluation.statistics.results import Comparison, ModelResult, Verdict, VerdictRule

QUESTIONS_NEEDED = math.ceil(MIN_QUESTIONS)


def reach_verdict(
    models: Sequence[ModelResult], comparisons: Sequence[Comparison], reading: VerdictRule, questions: int
) -> Verdict:
    contenders = [model for model in models if model.in_verdict]
    verdict = _decide(contenders, comparisons, reading, questions)
    notes = tuple(_notes(models, verdict))
    return replace(verdict, notes=notes, text=" ".join([verdict.text, *notes]))


def _decide(
    contenders: Sequence[ModelResult], comparisons: Sequence[Comparison], reading: VerdictRule, questions: int
) -> Verdict:
    if not contenders:
        return Verdict(outcome="no rival", leader=None, text="No model here can be judged fairly on these answers.")
    if any(model.test.mean is None for model in contenders):
        text = "There are no answers yet." if not questions else _awaiting_weights()
        return Verdict(outcome="collecting" if reading == "open" else "too few answers", leader=None, text=text)
    leader = max(contenders, key=_agreement)
    if len(contenders) == 1:
        return Verdict(outcome="no rival", leader=leader.name, text=_alone(leader))
    standing = _standing(leader, contenders)
    if reading == "open":
        text = f"So far {standing}; the models will be compared once the study is complete or closed."
        return Verdict(outcome="collecting", leader=leader.name, text=text)

    rivals = {
        pair.b if pair.a == leader.name else pair.a: pair
        for pair in comparisons
        if pair.in_verdict and leader.name in (pair.a, pair.b)
    }
    unbeaten = {rival: pair for rival, pair in rivals.items() if not pair.decided}
    if not unbeaten:
        panel_only = any(pair.test.scope == "panel" for pair in rivals.values())
        text = _winner(leader, contenders, panel_only)
        return Verdict(outcome="winner", leader=leader.name, winner=leader.name, text=text, panel_only=panel_only)
    scarce = {rival: pair for rival, pair in unbeaten.items() if pair.test.scope == "too few"}
    if scarce:
        text = f"{standing}, but there are too few answers to name a winner: {_shortfall(leader, scarce, questions)}"
        return Verdict(outcome="too few answers", leader=leader.name, text=text, unbeaten=tuple(unbeaten))
    text = f"{standing}, but {_open_gaps(leader, unbeaten, reading)}"
    return Verdict(outcome="not yet distinguishable", leader=leader.name, text=text, unbeaten=tuple(unbeaten))


def _agreement(model: ModelResult) -> float:
    """Rounded, so that the order of a sum cannot break a tie."""
    return round(model.test.mean or 0.0, 12)


def _awaiting_weights() -> str:
    return (
        "There are too few answers to measure agreement: it takes at least one answer to a question on which the "
        "models differ, and one to a question on which they agree."
    )


def _alone(model: ModelResult) -> str:
    test = model.test
    figure = f"{model.name} agrees with people on {_agreement(model):.0%} of answers"
    if test.scope == "too few":
        finding = f"but about {QUESTIONS_NEEDED} answered questions are needed to test that against chance"
    else:
        figure += f" (95% interval {test.interval[0]:.0%} to {test.interval[1]:.0%})"
        finding = "which is better than chance" if test.better_than_chance else "which is not shown to beat chance"
        finding += ", for these evaluators only" if test.scope == "panel" else ""
    return f"{figure}, {finding}; it has no rival here, so there is no winner to name."


def _standing(leader: ModelResult, contenders: Sequence[ModelResult]) -> str:
    level = [model.name for model in contenders if model is not leader and _agreement(model) == _agreement(leader)]
    if level:
        return f"{leader.name} is level with {_listed(level)} at {_agreement(leader):.0%} agreement"
    return f"{leader.name} leads with {_agreement(leader):.0%} agreement"


def _winner(leader: ModelResult, contenders: Sequence[ModelResult], panel_only: bool) -> str:
    # Whole percentages could show a real gap as none.
    digits = 0 if len({f"{_agreement(model):.0%}" for model in contenders}) == len(contenders) else 1
    rivals = _listed(f"{_agreement(model):.{digits}%} for {model.name}" for model in contenders if model is not leader)
    scope = ", for these evaluators only" if panel_only else ""
    text = f"{leader.name} wins{scope}: it agrees with people on {_agreement(leader):.{digits}%} of answers"
    warning = "" if leader.test.better_than_chance else ", though it is not itself shown to be better than chance"
    return f"{text}, against {rivals}{warning}."


def _shortfall(leader: ModelResult, scarce: dict[str, Comparison], questions: int) -> str:
    rival, pair = min(scarce.items(), key=lambda entry: entry[1].separating_questions)
    found = pair.separating_questions
    need = f"about {QUESTIONS_NEEDED} answered questions on which {leader.name} and {rival} differ are needed"
    if found >= QUESTIONS_NEEDED:
        return f"{need}, and the {found} so far count for fewer because a few carry most of the weight. Ask new ones."
    advice = "Ask new questions with the contested design"
    if found:
        advice = f"About {math.ceil(questions * (QUESTIONS_NEEDED - found) / found):,} more questions like these "
        advice += "would allow a test, or fewer that are chosen to separate the two"
    return f"{need}, and so far there {'is' if found == 1 else 'are'} {found or 'none'}. {advice}."


def _open_gaps(leader: ModelResult, unbeaten: dict[str, Comparison], reading: VerdictRule) -> str:
    gaps, clear_alone = [], False
    for rival, pair in unbeaten.items():
        low, high = sorted(100 * end * (1 if pair.a == leader.name else -1) for end in pair.interval or ())
        gaps.append(f"{rival} (gap {100 * abs(pair.difference):.1f} points, 95% interval {low:+.1f} to {high:+.1f})")
        clear_alone |= low > 0
    why = ""
    if clear_alone:
        why = (
            " under the stopping rule" if reading == "sequential" else " once the number of comparisons is allowed for"
        )
    return f"it is not yet distinguishable from {_listed(gaps, 'or')}{why}."


def _notes(models: Sequence[ModelResult], verdict: Verdict) -> Iterable[str]:
    leading = max((_agreement(model) for model in models if model.name == verdict.leader), default=math.inf)
    for model in models:
        if model.same_as:
            yield f"{model.name} always chose as {model.same_as} did, so the two count as one."
        elif model.tuned:
            yield f"{model.name} was tuned on these answers, so only a new study can judge it."
        elif model.added and not model.in_verdict:
            ahead = " has a higher agreement, but" if _agreement(model) > leading else ""
            yield f"{model.name}{ahead} was added afterwards, so the stopping rule does not cover it."
        elif model.added and model.name == verdict.leader:
            yield f"{model.name} was added afterwards."


def _listed(items: Iterable[str], last: str = "and") -> str:
    *most, final = items
    return f"{', '.join(most)} {last} {final}" if most else final
