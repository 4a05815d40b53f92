"""Three texts, two of them the same: can people tell a pair apart at all?"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from evaluation.design.planning import odd_one_out_people
from evaluation.statistics.agreement import corrected_test
from evaluation.statistics.discrimination import HALFWAY, discrimination_threshold
from evaluation.statistics.odd_one_out import CHANCE, TriangleTest, triangle_test
from evaluation.statistics.verdict import Verdict
from triangle_app.studies.analysis.base import BaseAnalysis, Breakdown, TextTally
from triangle_app.studies.analysis.findings import Agreement, Chart, Findings, RowChart
from triangle_app.studies.analysis.formats import number, p_equals, p_value, share
from triangle_app.studies.analysis.loading import AnswerRows, revision_column
from triangle_app.studies.models import Question, Study
from triangle_app.tables import Table

SHARES_TO_PLAN_FOR = (0.5, 0.4, 0.3, 0.2)

# Thousands of pairs share a few dozen tallies.
_test = lru_cache(maxsize=4096)(triangle_test)


@dataclass(frozen=True, kw_only=True)
class PairTest(TriangleTest):
    question: int  # From 1.
    texts: list[str]


@dataclass(frozen=True, kw_only=True)
class PeopleNeeded:
    discriminators: float
    people: int


@dataclass(frozen=True, kw_only=True)
class DiscriminationFindings(Findings):
    correct: Agreement
    pairs: list[PairTest]
    people_needed: list[PeopleNeeded]

    def charts(self) -> Iterator[Chart]:
        overall = self.correct.estimate("All pairs", [pair.correct / pair.people for pair in self.pairs])
        yield RowChart(
            name="pairs",
            title="Picking the odd text",
            axis="Share of answers that were right",
            chance=self.chance,
            estimates=[overall] if self.pairs else [],
        )
        yield from self.threshold_charts("Distance between the two texts", "Picked the odd text", HALFWAY)

    def details(self) -> Iterator[str | Table]:
        rows = []
        for pair in self.pairs:
            test = f"{pair.correct} of {pair.people}", p_value(pair.p), number(pair.chi2)
            noticing = share(pair.discriminators, 0), share(pair.discriminators_at_most, 0)
            rows.append([" / ".join(pair.texts), *test, *noticing, number(pair.d_prime).replace("inf", "∞")])
        yield Table(["Pair", "Right", "Exact p", "Chi²", "Notice", "At most", "d′"], rows)
        yield from self.threshold_lines()


class Analysis(BaseAnalysis):
    template = "results/analyses/discrimination.html"
    task = "People saw three texts, two of them the same, and picked the different one."
    detail = "arrangement"
    models_heading = "Distance"

    def findings(self) -> DiscriminationFindings:
        data, rows = self.data, self.data.counted(self.excluded)
        correct, tests = _correct(rows), _tests(self.tallies())
        models = []
        for judge in data.judges:
            threshold = discrimination_threshold(
                distances=data.distances[judge.name].ravel(),
                question=rows.question,
                evaluator=rows.person,
                correct=correct,
                rng=data.rng(),
            )
            models.append(replace(data.model_figures(judge), threshold=threshold))
        overall = corrected_test(correct.astype(float), np.ones(len(rows)), rows.question, rows.person, CHANCE)
        texts = np.column_stack([data.questions.anchor, data.questions.a])
        ids = revision_column("article_id", texts)
        return DiscriminationFindings(
            chance=CHANCE,
            models=models,
            verdict=self._verdict(list(tests.values())),
            correct=Agreement.of(overall),
            pairs=[
                PairTest(question=row + 1, texts=[ids[text] for text in texts[row]], **vars(test))
                for row, test in tests.items()
            ],
            people_needed=[PeopleNeeded(discriminators=d, people=odd_one_out_people(d)) for d in SHARES_TO_PLAN_FOR],
        )

    def methods(self) -> Iterator[str]:
        yield "Each pair, with one answer a person, is tested against guessing (1/3) by an exact binomial test."
        yield "The upper bound on the share who notice is Clopper and Pearson's, one-sided at 95%."
        yield "A model's threshold is the distance at which a curve fitted to the answers reaches 2/3 correct."

    def verdict(self, excluded: np.ndarray) -> Verdict:
        return self._verdict(list(_tests(self._tallies(excluded)).values()))

    def tallies(self) -> np.ndarray:
        return self._tallies(self.excluded)

    def _tallies(self, excluded: np.ndarray) -> np.ndarray:
        """For each pair, the right answers and all answers."""
        rows, size = self.data.counted(excluded), len(self.data.questions)
        return np.column_stack([np.bincount(asked.question, minlength=size) for asked in (rows[_correct(rows)], rows)])

    def _verdict(self, tests: list[TriangleTest]) -> Verdict:
        return self._outcome(tests).noting(*self.data.caveats(sum(test.people for test in tests)))

    def _outcome(self, tests: list[TriangleTest]) -> Verdict:
        if not tests:
            return Verdict(
                outcome="too few answers" if self.data.complete else "collecting", headline="There are no answers yet."
            )
        if not self.data.complete:
            # The exact test has no stopping rule, so it waits for the end even in a sequential study.
            right = sum(test.correct for test in tests) / sum(test.people for test in tests)
            return Verdict(
                outcome="collecting",
                headline=f"So far {right:.0%} of answers picked the odd text, where guessing gives 33%; "
                "read each pair's test once the study is complete or closed.",
            )
        if all(test.critical_count is None for test in tests):
            text = (
                "There are too few answers to test any pair: it takes at least 3 people each, and usually 16 or more."
            )
            return Verdict(outcome="too few answers", headline=text)
        apart = sum(test.different for test in tests)
        outcome = "told apart" if apart else "not told apart"
        if len(tests) == 1:
            return Verdict(outcome=outcome, headline=_sentence(tests[0]))
        notes = ["Each pair is tested by itself at 5%, so up to one in 20 that nobody can tell apart passes by luck."]
        if apart < len(tests):
            notes.append("A pair that was not told apart is not thereby shown to be alike: see its upper bound.")
        text = f"People told {f'{apart:,}' if apart else 'none'} of the {len(tests):,} pairs apart."
        return Verdict(outcome=outcome, headline=text).noting(*notes)

    @staticmethod
    def breakdown(study: Study, question: Question, tally: np.ndarray, distances: dict[str, np.ndarray]) -> Breakdown:
        correct, people = tally.tolist()
        other = TextTally(
            revision=question.a_id,
            role="Paired with",
            people=f"{correct:,} of {people:,} right" if people else "",
            share=correct / people if people else None,
            models=[f"{name}: {value:.3g}" for name, row in distances.items() if not np.isnan(value := row.item())],
        )
        so_far = "So far: " if study.state == Study.State.OPEN else ""
        remark = so_far + _sentence(_test(correct, people)) if people else ""
        return Breakdown(
            anchor=TextTally(revision=question.anchor_id, role="First text"), options=[other], remark=remark
        )


def _correct(rows: AnswerRows) -> np.ndarray:
    """The odd text is the one that was shown once."""
    return np.strings.count(rows.detail.astype("U3"), rows.choice.astype("U1")) == 1


def _tests(tallies: np.ndarray) -> dict[int, TriangleTest]:
    return {row: _test(correct, people) for row, (correct, people) in enumerate(tallies.tolist()) if people}


def _sentence(test: TriangleTest) -> str:
    tally = f"{test.correct:,} of {test.people:,} picked the odd one (p {p_equals(test.p)})"
    if test.different:
        return f"People can tell the two texts apart: {tally}, so about {test.discriminators:.0%} truly notice."
    return (
        f"People are not shown to tell the two texts apart: {tally}, "
        f"and at most {test.discriminators_at_most:.0%} of readers notice a difference."
    )
