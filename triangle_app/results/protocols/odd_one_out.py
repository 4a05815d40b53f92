"""Three texts, two of them the same: can people tell a pair apart at all?"""

from dataclasses import asdict
from functools import lru_cache

import numpy as np

from evaluation.design.planning import odd_one_out_people
from evaluation.statistics.agreement import corrected_test
from evaluation.statistics.discrimination import discrimination_threshold
from evaluation.statistics.odd_one_out import CHANCE, TriangleTest, triangle_test
from triangle_app.results.choices import describe_judge, describe_test, verdict_document
from triangle_app.results.findings import describe_threshold
from triangle_app.results.formats import p_equals
from triangle_app.results.loading import AnswerRows, revision_column
from triangle_app.results.protocols.base import Breakdown, Document, Option, Protocol
from triangle_app.studies.models import Question, Study

SHARES_TO_PLAN_FOR = (0.5, 0.4, 0.3, 0.2)

# Thousands of pairs share a few dozen tallies.
_test = lru_cache(maxsize=4096)(triangle_test)


class OddOneOut(Protocol):
    detail = "arrangement"
    models_heading = "Distance"

    def findings(self) -> tuple[Document, np.ndarray]:
        data, rows = self.data, self.data.counted(self.excluded)
        correct = _correct(rows)
        tallies = self._tallies(rows, correct)
        tests = _tests(tallies)
        models = []
        for judge in data.judges:
            threshold = discrimination_threshold(
                distances=data.distances[judge.name].ravel(),
                question=rows.question,
                evaluator=rows.person,
                correct=correct,
                rng=data.rng(),
            )
            models.append(describe_judge(data, judge) | {"threshold": describe_threshold(threshold)})
        overall = corrected_test(correct.astype(float), np.ones(len(rows)), rows.question, rows.person, CHANCE)
        ids = revision_column("article_id", np.append(data.questions.anchor, data.questions.a))
        pairs = [
            {"question": number + 1, "texts": [ids[data.questions.anchor[number]], ids[data.questions.a[number]]]}
            | asdict(test)
            for number, test in tests.items()
        ]
        document = {
            "chance": CHANCE,
            "models": models,
            "comparisons": [],
            "verdict": self._verdict(list(tests.values())),
            "correct": describe_test(overall),
            "pairs": pairs,
            "people_needed": [
                {"discriminators": share, "people": odd_one_out_people(share)} for share in SHARES_TO_PLAN_FOR
            ],
        }
        return document, tallies

    def verdict(self, excluded: np.ndarray) -> Document:
        rows = self.data.counted(excluded)
        return self._verdict(list(_tests(self._tallies(rows, _correct(rows))).values()))

    def _tallies(self, rows: AnswerRows, correct: np.ndarray) -> np.ndarray:
        """For each pair, the right answers and all answers."""
        size = len(self.data.questions)
        return np.column_stack(
            [np.bincount(asked, minlength=size) for asked in (rows.question[correct], rows.question)]
        )

    def _verdict(self, tests: list[TriangleTest]) -> Document:
        if not tests:
            return verdict_document("collecting", "There are no answers yet.")
        if not self.data.complete:
            # The exact test has no stopping rule, so it waits for the end even in a sequential study.
            share = sum(test.correct for test in tests) / sum(test.people for test in tests)
            return verdict_document(
                "collecting",
                f"So far {share:.0%} of answers picked the odd text, where guessing gives 33%; "
                "read each pair's test once the study is complete or closed.",
            )
        if all(test.critical_count is None for test in tests):
            text = (
                "There are too few answers to test any pair: it takes at least 3 people each, and usually 16 or more."
            )
            return verdict_document("too few answers", text)
        apart = sum(test.different for test in tests)
        outcome = "told apart" if apart else "not told apart"
        if len(tests) == 1:
            return verdict_document(outcome, _sentence(tests[0]))
        notes = ["Each pair is tested by itself at 5%, so up to one in 20 that nobody can tell apart passes by luck."]
        if apart < len(tests):
            notes.append("A pair that was not told apart is not thereby shown to be alike: see its upper bound.")
        text = f"People told {f'{apart:,}' if apart else 'none'} of the {len(tests):,} pairs apart."
        return verdict_document(outcome, text, notes=notes)

    @staticmethod
    def breakdown(study: Study, question: Question, tally: np.ndarray, distances: dict[str, np.ndarray]) -> Breakdown:
        correct, people = tally.tolist()
        other = Option(
            revision=question.a_id,
            role="Paired with",
            people=f"{correct:,} of {people:,} right" if people else "",
            share=correct / people if people else None,
            models=[f"{name}: {value:.3g}" for name, row in distances.items() if not np.isnan(value := row.item())],
        )
        so_far = "So far: " if study.state == Study.State.OPEN else ""
        remark = so_far + _sentence(_test(correct, people)) if people else ""
        return Breakdown(anchor=Option(revision=question.anchor_id, role="First text"), options=[other], remark=remark)


def _correct(rows: AnswerRows) -> np.ndarray:
    """The odd text is the one that was shown once."""
    return np.strings.count(rows.detail.astype("U3"), rows.choice.astype("U1")) == 1


def _tests(tallies: np.ndarray) -> dict[int, TriangleTest]:
    return {number: _test(correct, people) for number, (correct, people) in enumerate(tallies.tolist()) if people}


def _sentence(test: TriangleTest) -> str:
    tally = f"{test.correct:,} of {test.people:,} picked the odd one (p {p_equals(test.p)})"
    if test.different:
        return f"People can tell the two texts apart: {tally}, so about {test.discriminators:.0%} truly notice."
    return (
        f"People are not shown to tell the two texts apart: {tally}, "
        f"and at most {test.discriminators_at_most:.0%} of readers notice a difference."
    )
