"""Everything that is known about a study's answers, computed once and serialised once."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import orjson

from evaluation.statistics.verdict import Verdict
from triangle_app.names import count_of
from triangle_app.results.decisions import SelfClosing, self_closing
from triangle_app.results.leakage import tuned_judges
from triangle_app.results.selectors import describe_tunings, require_launched
from triangle_app.studies.analysis.base import BaseAnalysis, PersonFigures
from triangle_app.studies.analysis.findings import Chart, Findings
from triangle_app.studies.analysis.loading import SKIP_CODES, load_study
from triangle_app.studies.analysis.planning import PlanProgress
from triangle_app.studies.models import Answer, Study
from triangle_app.studies.protocols import protocol_of
from triangle_app.studies.selectors import awaited_assignments
from triangle_app.tables import Table

SOURCES: dict[str, str] = {
    Study.Design.HEAD_TO_HEAD: (
        "Each question set a link that only one model would show against a link that only another would, "
        "and every link on which two models differ had the same chance of being asked about."
    ),
    Study.Design.CONTESTED: (
        "Questions were drawn from the whole corpus, mostly from those on which the models differ, "
        "and answers are weighted so that the figures describe all questions."
    ),
    Study.Design.GRADED: "Questions were drawn to cover the corpus, with texts at a range of distances.",
    Study.Design.UPLOADED: "The study's owner supplied the questions, and the figures describe ones like them.",
    Study.Design.IMPORTED: "The answers were collected elsewhere, and describe questions like those asked there.",
}


@dataclass(frozen=True, kw_only=True)
class StudyProgress:
    recorded: int
    awaited: int
    expected: int
    evaluators: int
    questions: int
    plan: PlanProgress | None


@dataclass(frozen=True, kw_only=True)
class StudyResult:
    """Its JSON has a key for each field, and for each field of ``findings``."""

    findings: Findings
    study: str
    # These four count only what was counted.
    answers: int
    evaluators: int
    questions: int
    anchors: int
    verdict_without_exclusions: Verdict | None
    protocol: str
    material: str
    design: str
    rule: str
    state: str
    complete: bool
    withheld: bool
    provenance: str
    methods: str
    template: str
    skipped: dict[str, int]
    reported_broken: list[int]
    excluded_answers: int
    late_answers: int
    progress: StudyProgress
    people: list[PersonFigures]
    tunings: list[dict[str, Any]]  # As they were stored.
    decision: SelfClosing | None

    def to_json(self) -> bytes:
        """What JSON cannot hold, such as an infinite d′, becomes null."""
        fields = dict(vars(self))
        return orjson.dumps(vars(fields.pop("findings")) | fields, option=orjson.OPT_SERIALIZE_NUMPY)

    def to_dict(self) -> dict[str, Any]:
        return orjson.loads(self.to_json())

    def charts(self) -> list[Chart]:
        return [chart for chart in self.findings.charts() if chart.estimates]

    def summary(self) -> Iterator[str | Table]:
        """For the terminal. Empty sentences and tables are not printed."""
        yield self.findings.opening
        yield self.findings.verdict.text
        yield self.findings.next_step
        yield self.decision.text if self.decision else ""
        if everybody := self.verdict_without_exclusions:
            yield f"With the {count_of(self.excluded_answers, 'excluded answer')}: {everybody.headline}"
        yield self.provenance
        yield (
            f"Answers counted: {self.answers:,}. Evaluators: {self.evaluators:,}. Questions: {self.questions:,}. "
            f"Not counted: {sum(self.skipped.values()):,}. Unanswered: {self.progress.awaited:,}."
        )
        yield self.progress.plan.text if self.progress.plan else ""
        if self.answers:
            yield from self.findings.details()
        yield from (tuning["text"] for tuning in self.tunings)


def load_analysis(study: Study) -> BaseAnalysis:
    require_launched(study)
    analysis = protocol_of(study).analysis
    data = load_study(study, analysis.detail)
    return analysis(replace(data, tuned=tuned_judges(data)))


def compute_result(analysis: BaseAnalysis) -> StudyResult:
    data, study = analysis.data, analysis.data.study
    counted, people = data.counted(analysis.excluded), list(analysis.people())
    counting = {person.id for person in people if not person.excluded}
    findings, decision = self_closing(study, analysis.findings(), counting, len(counted))
    excluded_answers = len(data.first_answers) - len(counted)
    awaited = 0 if study.design == Study.Design.IMPORTED else awaited_assignments(study).count()
    in_time = data.answers[~data.answers.is_late]
    broken = data.answers.skip == SKIP_CODES[Answer.Skip.BROKEN]
    return StudyResult(
        findings=findings,
        study=study.name,
        answers=len(counted),
        evaluators=int(np.count_nonzero(np.bincount(counted.person))),
        questions=int(np.count_nonzero(np.bincount(counted.question))),
        anchors=len(np.unique(data.questions.anchor[counted.question])),
        verdict_without_exclusions=analysis.verdict(np.zeros_like(analysis.excluded)) if excluded_answers else None,
        protocol=study.protocol,
        material=study.material,
        design=study.design,
        rule=Study.Rule.SEQUENTIAL if study.is_sequential else Study.Rule.FIXED,
        state=study.state,
        complete=data.complete,
        withheld=data.withheld,
        provenance=study.provenance,
        methods=" ".join([analysis.task, SOURCES[study.design], *analysis.methods()]),
        template=analysis.template,
        skipped={kind: int(np.count_nonzero(in_time.skip == code)) for kind, code in SKIP_CODES.items()},
        reported_broken=(np.unique(data.answers.question[broken]) + 1).tolist(),
        excluded_answers=excluded_answers,
        late_answers=int(np.count_nonzero(data.answers.is_late)),
        progress=StudyProgress(
            recorded=len(data.answers),
            awaited=awaited,
            expected=len(data.answers) + awaited,
            evaluators=len(data.evaluators),
            questions=int(np.count_nonzero(~data.questions.is_check)),
            plan=analysis.plan(),
        ),
        people=people,
        tunings=describe_tunings(study, counting),
        decision=decision,
    )


def result_of(study: Study) -> StudyResult:
    """The results of every answer committed so far."""
    return compute_result(load_analysis(study))
