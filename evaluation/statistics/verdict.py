"""What an analysis returns: each model's figures, each pair's, and the verdict in plain words."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self

from evaluation.statistics.agreement import MIN_QUESTIONS, CorrectedTest, PaperFigures
from evaluation.statistics.comparison import Gap

QUESTIONS_NEEDED = math.ceil(MIN_QUESTIONS)
MOST_NAMED = 2  # Rivals in a headline. Of more, it names the closest.

# "open": a fixed study still collecting. "complete": a fixed study that is complete or closed, or imported answers.
# "sequential": a sequential study in any state, or a fixed one that was reopened or cut short.
VerdictRule = Literal["open", "complete", "sequential"]


@dataclass(frozen=True, kw_only=True)
class ModelResult:
    name: str
    label: str
    paper: PaperFigures
    test: CorrectedTest  # Its mean is the agreement, which is None until both strata of a contested study are answered.
    same_as: str | None  # The earlier model that it is merged with, because they never differ.
    added: bool
    tuned: bool
    in_verdict: bool


@dataclass(frozen=True, kw_only=True)
class Comparison(Gap):
    """Model `a` against model `b`, in the order listed."""

    a: str
    b: str
    p: float  # After Holm's correction.
    e_value: float | None  # None unless the stopping rule decides this pair.
    decided: bool  # Whether the study's rule separates them.
    in_verdict: bool


@dataclass(frozen=True, kw_only=True)
class Verdict:
    # "winner", "too few answers", "not yet distinguishable", "collecting" or "no rival", where models are compared.
    outcome: str
    leader: str | None = None
    winner: str | None = None
    headline: str
    unbeaten: tuple[str, ...] = ()
    panel_only: bool = False  # The winner is the winner for these evaluators only.
    notes: tuple[str, ...] = ()  # Caveats, such as about merged, added and tuned models.
    text: str = field(init=False)  # The headline and the notes.

    def __post_init__(self) -> None:
        object.__setattr__(self, "text", " ".join([self.headline, *self.notes]))

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))


@dataclass(frozen=True, kw_only=True)
class Results:
    answers: int
    evaluators: int
    questions: int
    rule: VerdictRule
    chance: float
    e_value_needed: float  # What the stopping rule asks of each pair.
    models: tuple[ModelResult, ...]
    comparisons: tuple[Comparison, ...]  # Empty while a fixed study is open.
    verdict: Verdict


def reach_verdict(
    models: Sequence[ModelResult], comparisons: Sequence[Comparison], rule: VerdictRule, questions: int
) -> Verdict:
    contenders = [model for model in models if model.in_verdict]
    verdict = _decide(contenders, comparisons, rule, questions)
    return verdict.noting(*_notes(models, verdict))


def _decide(
    contenders: Sequence[ModelResult], comparisons: Sequence[Comparison], rule: VerdictRule, questions: int
) -> Verdict:
    if not contenders:
        return Verdict(outcome="no rival", headline="No model here can be judged fairly on these answers.")
    if any(model.test.mean is None for model in contenders):
        text = "There are no answers yet." if not questions else _awaiting_weights()
        return Verdict(outcome="collecting" if rule == "open" else "too few answers", headline=text)
    leader = max(contenders, key=_agreement)
    if len(contenders) == 1:
        return Verdict(outcome="no rival", leader=leader.name, headline=_alone(leader))
    standing = _standing(leader, contenders)
    if rule == "open":
        text = f"So far {standing}; the models will be compared once the study is complete or closed."
        return Verdict(outcome="collecting", leader=leader.name, headline=text)

    rivals = {
        pair.b if pair.a == leader.name else pair.a: pair
        for pair in comparisons
        if pair.in_verdict and leader.name in (pair.a, pair.b)
    }
    unbeaten = {rival: pair for rival, pair in rivals.items() if not pair.decided}
    if not unbeaten:
        panel_only = any(pair.scope == "panel" for pair in rivals.values())
        text = _winner(leader, contenders, panel_only)
        return Verdict(outcome="winner", leader=leader.name, winner=leader.name, headline=text, panel_only=panel_only)
    labelled = {model.label: unbeaten[model.name] for model in contenders if model.name in unbeaten}
    if scarce := {rival: pair for rival, pair in labelled.items() if pair.scope == "too few"}:
        text = f"{standing}, but there are too few answers to name a winner: {_shortfall(leader, scarce, questions)}"
        return Verdict(outcome="too few answers", leader=leader.name, headline=text, unbeaten=tuple(unbeaten))
    text, *notes = _open_gaps(leader, labelled, rule)
    verdict = Verdict(
        outcome="not yet distinguishable",
        leader=leader.name,
        headline=f"{standing}, but {text}",
        unbeaten=tuple(unbeaten),
    )
    return verdict.noting(*notes)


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
    figure = f"{model.label} agrees with people on {_agreement(model):.0%} of answers"
    if test.scope == "too few":
        finding = f"but about {QUESTIONS_NEEDED} answered questions are needed to test that against chance"
    else:
        figure += f" (95% interval {test.interval[0]:.0%} to {test.interval[1]:.0%})"
        finding = "which is better than chance" if test.better_than_chance else "which is not shown to beat chance"
        finding += ", for these evaluators only" if test.scope == "panel" else ""
    return f"{figure}, {finding}; it has no rival here, so there is no winner to name."


def _standing(leader: ModelResult, contenders: Sequence[ModelResult]) -> str:
    level = [model.label for model in contenders if model is not leader and _agreement(model) == _agreement(leader)]
    if level:
        others = listed(level) if len(level) <= MOST_NAMED else f"{len(level)} others"
        return f"{leader.label} is level with {others} at {_agreement(leader):.0%} agreement"
    return f"{leader.label} leads with {_agreement(leader):.0%} agreement"


def _winner(leader: ModelResult, contenders: Sequence[ModelResult], panel_only: bool) -> str:
    # Whole percentages could show a real gap as none.
    digits = 0 if len({f"{_agreement(model):.0%}" for model in contenders}) == len(contenders) else 1
    others = sorted((model for model in contenders if model is not leader), key=_agreement, reverse=True)
    figures = [f"{_agreement(model):.{digits}%} for {model.label}" for model in others]
    rivals = listed(figures) if len(others) <= MOST_NAMED else f"{figures[0]}, the best of {len(others)} others"
    scope = ", for these evaluators only" if panel_only else ""
    text = f"{leader.label} wins{scope}: it agrees with people on {_agreement(leader):.{digits}%} of answers"
    warning = "" if leader.test.better_than_chance else ", though it is not itself shown to be better than chance"
    return f"{text}, against {rivals}{warning}."


def _shortfall(leader: ModelResult, scarce: dict[str, Comparison], questions: int) -> str:
    rival, pair = min(scarce.items(), key=lambda entry: entry[1].separating_questions)
    found = pair.separating_questions
    need = f"about {QUESTIONS_NEEDED} answered questions on which {leader.label} and {rival} differ are needed"
    if found >= QUESTIONS_NEEDED:
        return f"{need}, and the {found} so far count for fewer because a few carry most of the weight. Ask new ones."
    advice = "Ask new questions with the contested design"
    if found:
        advice = f"About {math.ceil(questions * (QUESTIONS_NEEDED - found) / found):,} more questions like these "
        advice += "would allow a test, or fewer that are chosen to separate the two"
    return f"{need}, and so far there {'is' if found == 1 else 'are'} {found or 'none'}. {advice}."


def _open_gaps(leader: ModelResult, unbeaten: dict[str, Comparison], rule: VerdictRule) -> list[str]:
    """The end of the headline, and a note with the rivals that it has no room for."""
    gaps, clear_alone = [], False
    for rival, pair in sorted(unbeaten.items(), key=lambda entry: abs(entry[1].difference)):
        low, high = sorted(100 * end * (1 if pair.a == leader.name else -1) for end in pair.interval or ())
        gaps.append(f"{rival} (gap {100 * abs(pair.difference):.1f} points, 95% interval {low:+.1f} to {high:+.1f})")
        clear_alone |= low > 0
    why = ""
    if clear_alone:
        why = " under the stopping rule" if rule == "sequential" else " once the number of comparisons is allowed for"
    if len(gaps) <= MOST_NAMED:
        return [f"it is not yet distinguishable from {listed(gaps, 'or')}{why}."]
    return [
        f"it is not yet distinguishable from {gaps[0]} or {len(gaps) - 1} others{why}.",
        f"The others are {listed(gaps[1:])}.",
    ]


def _notes(models: Sequence[ModelResult], verdict: Verdict) -> Iterable[str]:
    leading = max((_agreement(model) for model in models if model.name == verdict.leader), default=math.inf)
    labels = {model.name: model.label for model in models}
    for model in models:
        if model.same_as:
            yield f"{model.label} always chose as {labels[model.same_as]} did, so the two count as one."
        elif model.tuned:
            yield f"{model.label} was tuned on these answers, so only a new study can judge it."
        elif model.added and not model.in_verdict:
            ahead = " has a higher agreement, but" if _agreement(model) > leading else ""
            yield f"{model.label}{ahead} was added afterwards, so the stopping rule does not cover it."
        elif model.added and model.name == verdict.leader:
            yield f"{model.label} was added afterwards."


def listed(items: Iterable[str], last: str = "and") -> str:
    *most, final = items
    return f"{', '.join(most)} {last} {final}" if most else final
