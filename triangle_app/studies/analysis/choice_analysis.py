"""The analysis that protocols share when every model predicts every choice."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evaluation.statistics.agreement import PeopleAgreement, agreement_between_people, paper_figures
from evaluation.statistics.analysis import agreement_test, most_contradicted
from evaluation.statistics.answers import Answers
from evaluation.statistics.comparison import Preference, system_preferences
from evaluation.statistics.grouping import rows_by_group
from evaluation.statistics.margins import margin_threshold
from evaluation.statistics.predictions import credits
from evaluation.statistics.verdict import Verdict
from triangle_app.names import count_of
from triangle_app.studies.analysis.base import BaseAnalysis, TextTally
from triangle_app.studies.analysis.choices import Choices
from triangle_app.studies.analysis.findings import Chart, Estimate, Findings, ModelFigures, RowChart
from triangle_app.studies.analysis.formats import p_value, points, points_range, share
from triangle_app.studies.analysis.loading import revision_column
from triangle_app.studies.analysis.planning import next_step
from triangle_app.studies.models import Study, StudyJudge
from triangle_app.tables import Table

MAX_SLICES = 20
MAX_CONTRADICTED = 200
COUNTING = (
    "Each person's first answer to a question counts; skips, repeats and attention checks do not. "
    "Answers that share an anchor or a person are not independent, so chi-squared is divided by a design effect "
    "(Rao and Scott), and intervals are the matching 95% Wilson intervals."
)


@dataclass(frozen=True, kw_only=True)
class SliceModel:
    name: str
    agreement: float | None
    interval: Sequence[float]
    scope: str


@dataclass(frozen=True, kw_only=True)
class Slice:
    """The answers of one group of evaluators, or about one category of anchors."""

    name: str
    answers: int
    evaluators: int
    models: list[SliceModel]


@dataclass(frozen=True, kw_only=True)
class ChoiceFindings(Findings):
    between_people: PeopleAgreement | None
    groups: list[Slice]
    categories: list[Slice]
    systems: list[Preference]
    whole_space: bool

    def charts(self) -> Iterator[Chart]:
        people = self.between_people
        ceiling = people.ceiling if people and not people.rough else None
        yield self.agreement_chart("Agreement with people", "Share of answers predicted", ceiling)
        yield self._gaps_chart()
        yield from self.threshold_charts("Margin between the two distances", "Agreed with the model", 3 / 4)

    def _gaps_chart(self) -> Chart:
        leader, estimates = self.verdict.leader, []
        for pair in self.comparisons:
            if leader in (pair.a, pair.b):
                scale, rival = (100, pair.b) if pair.a == leader else (-100, pair.a)
                interval = pair.interval and sorted(scale * end for end in pair.interval)
                estimates.append(
                    Estimate(label=f"over {self.labels[rival]}", value=scale * pair.difference, interval=interval)
                )
        ends = [abs(end) for estimate in estimates for end in estimate.interval or [estimate.value or 0]]
        reach = next(step for step in (2, 4, 10, 20, 40, 60, 100) if step >= min(100, max(ends, default=0)))
        return RowChart(
            name="gaps",
            title=f"The lead of {self.labels.get(leader)}",
            axis="The leader's lead, in points",
            chance=0,
            chance_label="no gap",
            limits=(-reach, reach),
            percent=False,
            estimates=estimates,
        )

    def details(self) -> Iterator[str | Table]:
        yield from self.agreement_table("Agreement")
        rows = []
        for pair in self.comparisons:
            names, gap = (
                (self.labels[pair.a], self.labels[pair.b]),
                (points(pair.difference), points_range(pair.interval)),
            )
            rows.append([*names, *gap, p_value(pair.p), pair.scope, "yes" if pair.decided else "no"])
        yield Table(["Model", "Against", "Gap (points)", "95% interval", "p (Holm)", "Scope", "Told apart"], rows)
        if people := self.between_people:
            yield (
                f"Two people agree {share(people.pairwise, 0)} of the time, so a model can reach at most about "
                f"{share(people.ceiling, 0)}{' (rough)' if people.rough else ''}."
            )
        yield from (system.text for system in self.systems[:10])
        yield from self.threshold_lines()


class ChoiceAnalysis(BaseAnalysis):
    template = "results/analyses/choices.html"

    @abstractmethod
    def choices(self, excluded: np.ndarray) -> Choices: ...

    @cached_property
    def counted(self) -> Choices:
        return self.choices(self.excluded)

    def verdict(self, excluded: np.ndarray) -> Verdict:
        return self.choices(excluded).verdict

    def tallies(self) -> np.ndarray:
        return self.counted.answers.votes(len(self.counted.texts), self.counted.options)

    def findings(self) -> ChoiceFindings:
        choices, results = self.counted, self.counted.results
        return ChoiceFindings(
            chance=1 / choices.options,
            models=[self._model(judge) for judge in self.data.judges],
            comparisons=results.comparisons if results else (),
            verdict=choices.verdict,
            next_step=next_step(choices),
            **self.data.stopping_figures(results.e_value_needed if results else None),
            between_people=agreement_between_people(choices.answers, choices.options),
            groups=self._by_group(),
            categories=self._by_category(),
            systems=self._systems(),
            whole_space=choices.whole_space,
            contradicted=self._contradicted(),
        )

    def methods(self) -> Iterator[str]:
        yield "A model's agreement is the share of answers that its distances predict, a tie earning part credit."
        yield COUNTING
        if len(self.data.judges) < 2 or not (results := self.counted.results):
            return
        yield "Each pair of models is compared on the answers where the two differ, with Holm's correction."
        if results.rule == "sequential":
            yield (
                "Since the results could be read at any time, a winner must beat every rival with an e-value of at "
                f"least {results.e_value_needed:,.0f} and a corrected p below {self.data.stopping_p:g}."
            )
        else:
            yield "A winner must beat every rival with a corrected p below 0.05, read once, at the end."

    def _model(self, stored: StudyJudge) -> ModelFigures:
        choices, judge = self.counted, self.counted.judges[stored.name]
        model = replace(self.data.model_figures(stored), unjudged=choices.unjudged(judge.name))
        if judge.tuned:
            return model  # It has seen these answers, so only its held-out agreement is ever reported.
        compared = {result.name: result for result in choices.results.models} if choices.results else {}
        if result := compared.get(judge.name):
            answers, test, paper = choices.shared_answers, result.test, result.paper
            model = replace(model, same_as=result.same_as, in_verdict=result.in_verdict)
        else:
            answers = choices.answers_for(judge.name)
            scores = judge.scores(answers)
            test, paper = agreement_test(answers, scores, judge.chance), paper_figures(answers, scores, judge.chance)
        if choices.options == 2:
            model = replace(model, threshold=margin_threshold(answers, judge, self.data.rng()))
        return model.scored(test, paper, self.data.names)

    def _by_group(self) -> list[Slice]:
        answers = self.counted.shared_answers
        parts = _largest([evaluator.group for evaluator in self.data.evaluators], answers.evaluator)
        return self._slices((name or "No group", answers.where(rows)) for name, rows in parts)

    def _by_category(self) -> list[Slice]:
        answers = self.counted.shared_answers
        if answers.weights is None:
            return []
        anchors, anchor = np.unique(self.counted.texts[:, 0], return_inverse=True)
        category = revision_column("category", anchors)
        parts = _largest([category[revision] for revision in anchors.tolist()], anchor[answers.question])
        return self._slices((name or "No category", answers.where(rows, keep_weights=True)) for name, rows in parts)

    def _slices(self, parts: Iterable[tuple[str, Answers]]) -> list[Slice]:
        judges = [judge for judge in self.counted.compared if not judge.tuned]
        slices = []
        for name, answers in parts if judges else ():
            tests = {judge.name: agreement_test(answers, judge.scores(answers), judge.chance) for judge in judges}
            models = [
                SliceModel(name=model, agreement=test.mean, interval=test.interval, scope=test.scope)
                for model, test in tests.items()
            ]
            slices.append(Slice(name=name, answers=len(answers), evaluators=len(answers.people[0]), models=models))
        return slices

    def _systems(self) -> list[Preference]:
        """Which system's summaries or keyphrases people prefer. It is a comparison, so it waits as the verdict does."""
        data, choices, answers = self.data, self.counted, self.counted.answers
        if data.study.material == Study.Material.ARTICLES or data.withheld or choices.options != 2 or not len(answers):
            return []
        revisions, text = np.unique(choices.texts[:, 1:], return_inverse=True)
        category = revision_column("category", revisions)
        systems = np.array([category[revision] for revision in revisions.tolist()])[text.reshape(-1, 2)]
        preferences = system_preferences(
            chosen=systems[answers.question, answers.choice],
            rejected=systems[answers.question, 1 - answers.choice],
            item=answers.cluster,
            evaluator=answers.evaluator,
        )
        return sorted(preferences, key=lambda found: found.p)

    def _contradicted(self) -> list[int]:
        choices = self.counted
        if not (leader := choices.verdict.leader):
            return []
        questions = most_contradicted(choices.shared_answers, choices.judges[leader], MAX_CONTRADICTED)
        return list(dict.fromkeys((choices.number[questions] + 1).tolist()))


def _largest(labels: list[str], index: np.ndarray) -> list[tuple[str, np.ndarray]]:
    """The commonest labels, each with its rows of ``index``, which points into ``labels``. None if all are alike."""
    names = sorted(set(labels))
    code = {name: number for number, name in enumerate(names)}
    parts = rows_by_group(np.array([code[label] for label in labels], dtype=np.int32)[index]) if len(names) > 1 else {}
    ranked = sorted(parts.items(), key=lambda part: -len(part[1]))[:MAX_SLICES]
    return [(names[number], rows) for number, rows in ranked] if len(ranked) > 1 else []


def voted_options(
    revisions: list[int], roles: list[str], votes: np.ndarray, distances: dict[str, np.ndarray]
) -> tuple[list[TextTally], str]:
    """Each option with its votes and the models that pick it, and a remark on the models that pick none."""
    picks = {name: credits(row[None])[0] for name, row in distances.items() if not np.isnan(row).any()}
    options = [
        TextTally(
            revision=revision,
            role=role,
            people=count_of(votes[index], "vote") if votes.any() else "",
            share=votes[index] / votes.sum() if votes.any() else None,
            models=[name for name, credit in picks.items() if credit[index] == 1],
        )
        for index, (revision, role) in enumerate(zip(revisions, roles, strict=True))
    ]
    remarks = [f"{name} sees a tie." for name, credit in picks.items() if credit.max() < 1]
    remarks += [f"{name} cannot judge this question." for name in distances if name not in picks]
    return options, " ".join(remarks)
