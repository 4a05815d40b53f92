"""Every pair's figures in a head-to-head study, and its verdict."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evaluation.errors import Refusal
from evaluation.statistics.agreement import ALPHA
from evaluation.statistics.comparison import SEQUENTIAL_ALPHA, e_values, gap_between, holm
from evaluation.statistics.race import Defeat, Duels, Pair, Race, ordered, run_race
from evaluation.statistics.verdict import QUESTIONS_NEEDED, Comparison, Verdict, VerdictRule, listed


@dataclass(frozen=True, kw_only=True)
class DuelVerdict(Verdict):
    ruled_out: tuple[str, ...] = ()
    beat_baseline: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class DuelResults:
    # In the order of `Duels.rows`. A difference is the share that prefers a's link less the share for b's.
    comparisons: tuple[Comparison, ...]  # Empty while a fixed study is open.
    race: Race
    verdict: DuelVerdict


def analyse_duels(
    duels: Duels,
    names: Sequence[str],
    *,
    rule: VerdictRule = "sequential",
    baseline: str = "",
    seed: int = 0,
    awaits_people: bool = False,
    stopping_p: float = SEQUENTIAL_ALPHA,
) -> DuelResults:
    """Under the sequential rule the race decides. Under the fixed rule, Holm's correction over all pairs does.

    `awaits_people` and `stopping_p` are as for `analyse`.

    Examples
    --------
    >>> from evaluation.statistics.answers import Answers
    >>> answers = Answers(evaluator=np.arange(90) % 10, question=np.arange(90), choice=np.sign(np.arange(90) % 9))
    >>> results = analyse_duels(Duels(answers, np.tile([0, 1], (90, 1)), 2), ["old", "new"], baseline="old")
    >>> results.verdict.headline
    'new beats what you run now: where their links differ, people prefer its link 89% of the time (79–94%).'
    """
    if len(set(names)) != duels.models or duels.models < 2 or (baseline and baseline not in names):
        raise Refusal("A head-to-head needs two or more models, each with its own name, and the baseline among them.")
    race, answers = run_race(duels, seed, awaits_people=awaits_people, stopping_p=stopping_p), duels.answers
    gaps = [
        gap_between(
            np.where(duels.chosen[rows] == a, 1, -1), np.ones(len(rows)), answers.cluster[rows], answers.people[1][rows]
        )
        for (a, _), rows in duels.rows.items()
    ]
    evidence, pairs = e_values(race.lead, race.questions), {}
    beaten = {ordered(defeat.winner, defeat.loser) for defeat in race.defeats}
    for (a, b), gap, p in zip(duels.rows, gaps, holm([gap.p_unadjusted for gap in gaps]), strict=True):
        pairs[a, b] = Comparison(
            a=names[a],
            b=names[b],
            p=p,
            e_value=float(evidence[a, b]) if rule == "sequential" else None,
            decided=(a, b) in beaten if rule == "sequential" else rule == "complete" and p < ALPHA,
            in_verdict=True,
            **vars(gap),
        )
    if rule != "sequential":
        race = replace(race, defeats=tuple(_defeats_at_the_end(pairs, len(answers))))
    verdict = _Wording(names, pairs, race, rule, names.index(baseline) if baseline else None).verdict()
    return DuelResults(comparisons=() if rule == "open" else tuple(pairs.values()), race=race, verdict=verdict)


def _defeats_at_the_end(pairs: dict[Pair, Comparison], answers: int) -> Iterator[Defeat]:
    for (a, b), pair in pairs.items():
        if pair.decided:
            winner, loser = (a, b) if pair.difference > 0 else (b, a)
            yield Defeat(winner=winner, loser=loser, answers=answers, panel_only=pair.scope == "panel")


@dataclass(frozen=True)
class _Wording:
    names: Sequence[str]
    pairs: dict[Pair, Comparison]
    race: Race
    rule: VerdictRule
    baseline: int | None

    def verdict(self) -> DuelVerdict:
        race, names = self.race, self.names
        if not race.questions.any():
            outcome = "collecting" if self.rule == "open" else "too few answers"
            return DuelVerdict(outcome=outcome, headline="No answer has preferred one link to another yet.")
        leader = names[race.leader]
        if self.rule == "open":
            headline = f"So far {leader} leads; the models will be compared once the study is complete or closed."
            return DuelVerdict(outcome="collecting", leader=leader, headline=headline)
        unbeaten = self._unbeaten()
        scarce = any(self._pair(race.leader, rival).scope == "too few" for rival in unbeaten)
        return DuelVerdict(
            outcome="too few answers" if scarce else "not yet distinguishable" if unbeaten else "winner",
            leader=leader,
            winner=None if unbeaten else leader,
            headline=" ".join(self._sentences(unbeaten)),
            notes=tuple(self._notes()),
            unbeaten=tuple(names[rival] for rival in unbeaten),
            panel_only=not unbeaten and any(defeat.panel_only for defeat in race.defeats),
            ruled_out=tuple(dict.fromkeys(names[defeat.loser] for defeat in race.defeats)),
            beat_baseline=tuple(names[defeat.winner] for defeat in race.defeats if defeat.loser == self.baseline),
        )

    def _unbeaten(self) -> list[int]:
        """In a race, anyone may rule a rival out. Read once at the end, the leader must beat each itself."""
        out = {d.loser for d in self.race.defeats if self.rule == "sequential" or d.winner == self.race.leader}
        return [model for model in range(len(self.names)) if model != self.race.leader and model not in out]

    def _sentences(self, unbeaten: list[int]) -> Iterator[str]:
        """The answer about the baseline comes first, since that is what was asked."""
        leader, name = self.race.leader, self.names[self.race.leader]
        over_baseline = [defeat for defeat in self.race.defeats if defeat.loser == self.baseline]
        if defeat := max(over_baseline, key=lambda defeat: defeat.winner == leader, default=None):
            preference = self._preference(defeat.winner, defeat.loser, defeat.panel_only)
            yield f"{self.names[defeat.winner]} beats what you run now: where their links differ, {preference}."
            if not unbeaten and defeat.winner == leader:
                yield from ["It wins: every other model is ruled out too."] * (len(self.names) > 2)
                return
        elif self.baseline is not None:
            yield "Nothing has beaten what you run now so far." if unbeaten else "Nothing beats what you run now."
        rivals = unbeaten or [defeat.loser for defeat in self.race.defeats if defeat.winner == leader]
        closest = min(
            rivals, key=lambda rival: (self._pair(leader, rival).scope != "too few", self._share(leader, rival))
        )
        where = f"where its links differ from {self.names[closest]}'s"
        if not unbeaten:
            panel_only = any(defeat.panel_only for defeat in self.race.defeats)
            yield f"{name} wins: {where}, {self._preference(leader, closest, panel_only)}."
        elif (pair := self._pair(leader, closest)).scope == "too few":
            yield (
                f"{name} leads, but there are too few answers to name a winner: about {QUESTIONS_NEEDED} are needed "
                f"on its links against {self.names[closest]}'s, and it has {pair.separating_questions or 'none'}."
            )
        else:
            rest = listed((self.names[rival] for rival in unbeaten), "or")
            preference = self._preference(leader, closest, pair.scope == "panel")
            why = " under the stopping rule" if self.rule == "sequential" and pair.p_unadjusted < ALPHA else ""
            yield f"{name} leads, but is not yet distinguishable from {rest}{why}: {where}, {preference}."

    def _notes(self) -> Iterator[str]:
        sequential = self.rule == "sequential"
        for defeat in self.race.defeats:
            winner, loser = self.names[defeat.winner], self.names[defeat.loser]
            when = f" after {defeat.answers:,} answers" if sequential else ""
            who = ". Fewer than about five people decided that, so it holds for them only" if defeat.panel_only else ""
            yield f"{loser} was ruled out by {winner}{when}{who}."
            pair = self._pair(defeat.winner, defeat.loser)
            if sequential and pair.p_unadjusted >= ALPHA:
                yield f"With the answers that came later, {winner}'s lead over {loser} is no longer clear."

    def _pair(self, first: int, second: int) -> Comparison:
        return self.pairs[ordered(first, second)]

    def _share(self, model: int, rival: int) -> float:
        """Of the answers that prefer the model's link."""
        return (1 + self._pair(model, rival).difference * (1 if model < rival else -1)) / 2

    def _preference(self, model: int, rival: int, panel_only: bool) -> str:
        ends = sorted(50 + 50 * (end if model < rival else -end) for end in self._pair(model, rival).interval or ())
        who, interval = (
            "these evaluators" if panel_only else "people",
            " ({:.0f}–{:.0f}%)".format(*ends) if ends else "",
        )
        return f"{who} prefer its link {self._share(model, rival):.0%} of the time{interval}"
