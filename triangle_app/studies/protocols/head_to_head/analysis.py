"""Whose links do people prefer, where two models' links differ?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evaluation.statistics.agreement import PeopleAgreement, agreement_between_people, paper_figures
from evaluation.statistics.analysis import agreement_test
from evaluation.statistics.answers import Answers
from evaluation.statistics.head_to_head import DuelResults, DuelVerdict, analyse_duels
from evaluation.statistics.race import Duels
from evaluation.statistics.verdict import Comparison
from triangle_app.studies.analysis.base import BaseAnalysis, Breakdown, TextTally
from triangle_app.studies.analysis.choice_analysis import COUNTING, MAX_CONTRADICTED, voted_options
from triangle_app.studies.analysis.choices import Choices
from triangle_app.studies.analysis.findings import Chart, Estimate, Findings, ModelFigures, RowChart
from triangle_app.studies.analysis.formats import p_value, share, share_range
from triangle_app.studies.analysis.loading import SKIP_CODES, TextLabel, describe_texts
from triangle_app.studies.analysis.planning import PlanProgress, next_round, plan_progress
from triangle_app.studies.judges import judge_of
from triangle_app.studies.judging import triplet_distances
from triangle_app.studies.models import Answer, Question, Study, StudyJudge
from triangle_app.studies.protocols.head_to_head.allocation import contenders
from triangle_app.studies.protocols.triplet.analysis import Analysis as TripletAnalysis
from triangle_app.tables import Table

LOST_LINKS = 5  # Listed for each model.


@dataclass(frozen=True, kw_only=True)
class Contender(ModelFigures):
    """Its agreement is the share of its own questions on which its link was chosen."""

    baseline: bool
    ruled_out_by: str | None


@dataclass(frozen=True, kw_only=True)
class LinkPair(Comparison):
    """Its ``difference`` is the share that prefers a's link less the share that prefers b's."""

    a_preferred: float | None
    a_preferred_interval: Sequence[float] | None
    answers: int  # Those that preferred a link.
    neither: float | None  # The share of "neither is related", among those and these.
    overlap: float | None  # The share of links that both show. Unknown for imported answers.


@dataclass(frozen=True, kw_only=True)
class LostLink:
    """An article that a model linked to, with its record under all stories, and one question that it lost."""

    model: str
    link: TextLabel
    lost: int
    won: int
    neither: int
    question: int  # From 1.
    anchor: TextLabel
    rival: str
    preferred: TextLabel


@dataclass(frozen=True, kw_only=True)
class LinkFindings(Findings):
    models: Sequence[Contender]
    comparisons: Sequence[LinkPair]
    verdict: DuelVerdict
    baseline: str | None
    top: int | None
    coverage: float | None
    neither: float | None
    lost_links: list[LostLink]
    between_people: PeopleAgreement | None
    # Every triplet study's results have these keys. Here a model's share depends on whom it met, so they stay empty.
    groups: tuple[()] = ()
    categories: tuple[()] = ()
    systems: tuple[()] = ()

    def charts(self) -> Iterator[Chart]:
        yield self.agreement_chart("How often each model's link was chosen", "Share of its own questions")
        yield RowChart(
            name="preferences",
            title="Whose links people prefer",
            axis="Share that prefers the first model's link",
            chance=self.chance,
            chance_label="level",
            estimates=sorted(map(_estimate, filter(lambda pair: pair.interval, self.comparisons)), key=_clearest),
        )

    def details(self) -> Iterator[str | Table]:
        rows = []
        for pair in self.comparisons:
            preferred = share(pair.a_preferred), share_range(pair.a_preferred_interval)
            counts = pair.answers, share(pair.neither, 0), share(pair.overlap, 0)
            rows.append([pair.a, pair.b, *preferred, *counts, p_value(pair.p)])
        yield Table(
            ["Model", "Against", "Preferred", "95% interval", "Answers", "Neither", "Overlap", "p (Holm)"], rows
        )
        yield f"Neither link was related in {share(self.neither, 0)} of answers."
        yield from self.agreement_table("Own link chosen")
        yield "A model's figures depend on whom it met, so they rank nobody."
        rows = []
        for entry in self.lost_links:
            rows.append([entry.model, entry.link.title, entry.lost, entry.won, entry.anchor.title, entry.rival])
        yield Table(["Model", "Link that lost worst", "Lost", "Won", "For example under", "To"], rows)


def _estimate(pair: LinkPair) -> Estimate:
    """With the model that is ahead first."""
    if pair.difference >= 0:
        return Estimate(label=f"{pair.a} over {pair.b}", value=pair.a_preferred, interval=pair.a_preferred_interval)
    interval = pair.a_preferred_interval and sorted(1 - end for end in pair.a_preferred_interval)
    return Estimate(label=f"{pair.b} over {pair.a}", value=1 - (pair.a_preferred or 0), interval=interval)


def _clearest(estimate: Estimate) -> float:
    return -estimate.interval[0] if estimate.interval else 0


class Analysis(BaseAnalysis):
    """Here a model's number is its place among the contenders: the judges that have questions."""

    template = "results/analyses/head_to_head.html"
    task = "Each answer says which of two links is more closely related to a story, or that neither is."
    has_sides = True
    models_heading = "Shown by"

    @cached_property
    def judges(self) -> list[int]:
        return contenders(self.data.study)

    @cached_property
    def names(self) -> list[str]:
        return [self.data.study.pool["judges"][judge] for judge in self.judges]

    @cached_property
    def same_as(self) -> dict[str, str]:
        return {name: first for first, *others in self.data.study.pool.get("identical") or [] for name in others}

    @cached_property
    def duels(self) -> Duels:
        return self._duels(self.excluded)

    @cached_property
    def results(self) -> DuelResults:
        return self._results(self.duels)

    def _duels(self, excluded: np.ndarray) -> Duels:
        questions, rows = self.data.questions, self.data.counted(excluded)
        answers = Answers(
            evaluator=rows.person, question=rows.question, choice=rows.choice - 1, anchors=questions.anchor
        )
        return Duels(answers, np.searchsorted(self.judges, questions.judges), len(self.judges))

    def _results(self, duels: Duels) -> DuelResults:
        data, study = self.data, self.data.study
        results = analyse_duels(
            duels,
            self.names,
            rule=data.rule,
            baseline=study.baseline,
            seed=study.seed,
            awaits_people=data.awaits_people,
            stopping_p=data.stopping_p,
        )
        notes = [
            f"{name} shows the same links as {first}, so the two count as one." for name, first in self.same_as.items()
        ]
        notes += [f"No question shows the links of {name}, so only a new round can judge it." for name in self.unasked]
        return replace(results, verdict=results.verdict.noting(*notes, *data.caveats(len(duels.answers))))

    @cached_property
    def unasked(self) -> list[str]:
        return [judge.name for judge in self.data.judges if judge.name not in [*self.names, *self.same_as]]

    def verdict(self, excluded: np.ndarray) -> DuelVerdict:
        return self._results(self._duels(excluded)).verdict

    @cached_property
    def _votes(self) -> np.ndarray:
        """For each question: for a, for b, and for neither."""
        rows, size = self.data.first_responses, len(self.data.questions)
        neither = rows.question[(rows.skip == SKIP_CODES[Answer.Skip.NEITHER]) & ~self.excluded[rows.person]]
        return np.column_stack([self.duels.answers.votes(size), np.bincount(neither, minlength=size)])

    def tallies(self) -> np.ndarray:
        return self._votes

    @staticmethod
    def asked(tallies: np.ndarray) -> Sequence[int]:
        """Most of the stock is never needed."""
        return (np.flatnonzero(tallies.any(axis=1)) + 1).tolist()

    def findings(self) -> LinkFindings:
        study, results = self.data.study, self.results
        pairs = [self._pair(a, b, pair) for (a, b), pair in zip(self.duels.rows, results.comparisons, strict=False)]
        return LinkFindings(
            chance=0.5,
            models=[self._model(judge) for judge in self.data.judges],
            comparisons=pairs,
            verdict=results.verdict,
            next_step=next_round(self.data, results.verdict, pairs),
            **self.data.stopping_figures(results.race.e_value_needed),
            contradicted=self._contradicted(),
            baseline=study.baseline or None,
            top=None if study.design == Study.Design.IMPORTED else study.recipe["top"],
            coverage=study.pool.get("coverage"),
            neither=_neither(self._votes),
            lost_links=self._lost_links(),
            between_people=agreement_between_people(self.duels.answers),
        )

    def _pair(self, a: int, b: int, pair: Comparison) -> LinkPair:
        votes = self._votes[(np.sort(self.duels.sides, axis=1) == (a, b)).all(axis=1)]
        overlap = self.data.study.pool.get("overlap")
        return LinkPair(
            **vars(pair),
            a_preferred=(1 + pair.difference) / 2 if pair.separating_questions else None,
            a_preferred_interval=[(1 + end) / 2 for end in pair.interval] if pair.interval else None,
            answers=len(self.duels.rows[a, b]),
            neither=_neither(votes),
            overlap=overlap[self.judges[a]][self.judges[b]] if overlap else None,
        )

    def _model(self, judge: StudyJudge) -> Contender:
        figures, name = self.data.model_figures(judge), self.same_as.get(judge.name, judge.name)
        ruled_out_by = None
        if name in self.names:
            model, duels = self.names.index(name), self.duels
            own = (duels.sides[duels.answers.question] == model).any(axis=1)
            answers, scores = duels.answers.where(own), (duels.chosen[own] == model).astype(float)
            figures = figures.scored(agreement_test(answers, scores), paper_figures(answers, scores), self.data.names)
            figures = replace(figures, same_as=self.same_as.get(judge.name), in_verdict=name == judge.name)
            ruled_out_by = next((self.names[d.winner] for d in self.results.race.defeats if d.loser == model), None)
        return Contender(**vars(figures), baseline=judge.name == self.data.study.baseline, ruled_out_by=ruled_out_by)

    def _contradicted(self) -> list[int]:
        is_leader, votes = self.duels.sides == self.results.race.leader, self._votes
        against = (is_leader * (votes[:, [1, 0]] - votes[:, :2])).sum(axis=1)
        return (np.argsort(-against, kind="stable")[: min(MAX_CONTRADICTED, (against > 0).sum())] + 1).tolist()

    def _lost_links(self) -> list[LostLink]:
        """By losses less wins under all stories, then by "neither", then by how quickly somebody rejected it."""
        questions, sides, votes = self.data.questions, self.duels.sides, self._votes
        rows, quickest = self.data.counted(self.excluded), np.full(sides.shape, np.inf)
        np.fmin.at(quickest, (rows.question, 2 - rows.choice), rows.seconds)
        links, found = np.column_stack([questions.a, questions.b]), []
        for model in range(len(self.names)):
            question, side = np.nonzero((sides == model) & votes.any(axis=1, keepdims=True))
            link = np.unique(links[question, side], return_inverse=True)[1]
            won, lost, neither = (np.bincount(link, votes[question, column])[link] for column in (side, 1 - side, 2))
            order = np.lexsort((quickest[question, side], -neither, won - lost))
            order = order[(lost > won)[order] & (votes[question, 1 - side] > votes[question, side])[order]]
            for row in order[np.sort(np.unique(link[order], return_index=True)[1])][:LOST_LINKS]:
                found.append((int(question[row]), side[row], int(lost[row]), int(won[row]), int(neither[row])))
        shown = [question for question, *_ in found]
        texts = describe_texts({*questions.anchor[shown].tolist(), *links[shown].ravel().tolist()})
        return [
            LostLink(
                model=self.names[sides[question, side]],
                link=texts[links[question, side]],
                lost=lost,
                won=won,
                neither=neither,
                question=question + 1,
                anchor=texts[questions.anchor[question]],
                rival=self.names[sides[question, 1 - side]],
                preferred=texts[links[question, 1 - side]],
            )
            for question, side, lost, won, neither in found
        ]

    def triplets(self) -> Choices:
        """The answered questions. What is stored is whose link each candidate is, so distances are measured now."""
        asked = Choices.as_asked(self.data, self.excluded, options=2)
        number, question = np.unique(asked.answers.question, return_inverse=True)
        texts = asked.texts[number]
        distances = {judge.name: np.full((len(number), 2), np.nan) for judge in self.data.judges}
        if len(number) and (models := [judge for judge in self.data.judges if judge_of(judge).has_vectors]):
            measured = triplet_distances(self.data.study, models, texts.tolist())
            distances |= {judge.name: own for judge, own in zip(models, measured, strict=True)}
        answers = replace(asked.answers, question=question, anchors=texts[:, 0], contested=None)
        return replace(asked, answers=answers, texts=texts, number=number, distances=distances)

    def plan(self) -> PlanProgress | None:
        overlap = self.data.study.pool.get("overlap")
        return plan_progress(self.data, len(self.duels.answers), 1 - np.array(overlap) if overlap else None)

    def methods(self) -> Iterator[str]:
        yield "A pair's figure is the share of answers that prefer the first model's link; “neither” is counted apart."
        yield COUNTING
        if self.data.rule == "sequential":
            yield (
                "The answers were read in order of arrival. A model was ruled out as soon as one that remained led it "
                f"with an e-value of at least {self.results.race.e_value_needed:,.0f} and a corrected p below "
                f"{self.data.stopping_p:g}, and the last one remaining wins. "
                "Shares are not adjusted for having stopped on a strong lead."
            )
        else:
            yield "A winner must beat every rival with a p below 0.05 after Holm's correction, read once, at the end."

    @staticmethod
    def breakdown(study: Study, question: Question, tally: np.ndarray, distances: dict[str, np.ndarray]) -> Breakdown:
        if question.is_check:
            return TripletAnalysis.breakdown(study, question, tally[:2], {})
        anchor, *links = question.text_ids
        options, _ = voted_options(links, ["A", "B"], tally, {})
        shown_by = [study.pool["judges"][judge] for judge in (question.judge_a, question.judge_b)]
        return Breakdown(
            anchor=TextTally(revision=anchor, role="Story"),
            options=[replace(option, models=[name]) for option, name in zip(options, shown_by, strict=True)],
            remark=f"{tally[2]:,} said that neither is related." if tally[2] else "",
        )


def _neither(votes: np.ndarray) -> float | None:
    return float(votes[:, 2].sum() / votes.sum()) if votes.any() else None
