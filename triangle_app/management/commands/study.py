from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from csp.constants import NONE

from evaluation.errors import Refusal
from triangle_app.management.base import TriangleCommand
from triangle_app.management.commands._study_design import Designing
from triangle_app.management.commands._study_running import Running
from triangle_app.management.output import Output
from triangle_app.management.signatures import Argument
from triangle_app.results import rendering
from triangle_app.results.services import current_results
from triangle_app.studies.models import Study
from triangle_app.tables import Table

_ONLY = Argument("those that most contradict the leader, or were reported", choices=["contradicted", "reported_broken"])
_CHARTS = "agreement (the default), preferences, gaps, correlations, pairs, or threshold-N"


class Command(Running, Designing, TriangleCommand):
    help = "Create studies, hand out their links and read their results."

    def results(self, study: Study) -> Output:
        """Say what the answers show."""
        from triangle_app.results.result import result_of

        result, parts = result_of(study), list[str | Table]()
        for part in filter(None, result.summary()):
            parts += [part] if isinstance(part, str) else ["", part] if part.rows else []
        return Output(result.to_dict(), *parts)

    def votes(self, study: Study, *, only: Annotated[str, _ONLY] = "") -> Output:
        """List the questions, with their votes and each model's choice."""
        from triangle_app.results.questions import describe_questions
        from triangle_app.results.result import compute_result, load_analysis

        analysis = load_analysis(study)
        tallies = analysis.tallies()
        numbers = compute_result(analysis).to_dict()[only] if only else analysis.asked(tallies)
        if not (questions := describe_questions(study, numbers, tallies)):
            return Output({"questions": []}, "There are none.")
        rows = []
        for question in questions:
            anchor = question.anchor.id if question.anchor else ""
            remarks = [question.remark, *(f"Reported: {report['note']}" for report in question.reports)]
            for place, option in enumerate(question.options):
                first = [question.number, anchor, " ".join(remarks)] if place == 0 else ["", "", ""]
                rows.append([*first[:2], option.id, option.people, ", ".join(option.models), first[2]])
        headers = ["Question", "Anchor", "Text", "People", analysis.models_heading, "Remarks"]
        return Output({"questions": list(map(asdict, questions))}, Table(headers, rows))

    def quality(self, study: Study) -> Output:
        """List who answered, with their flags and exclusions."""
        people, rows = current_results(study)["people"], []
        for person in people:
            flags, excluded = " ".join(person["flags"].values()), person["excluded"] and (person["reason"] or "yes")
            who = person["name"], person["participant_id"] or NONE, person["group"] or NONE
            rows.append([*who, person["answers"], flags or NONE, excluded or NONE])
        table = Table(["Evaluator", "Platform id", "Group", "Answers", "Flags", "Excluded"], rows)
        return Output({"evaluators": people}, table if people else "Nobody has answered yet.")

    def report(self, study: Study, out: Path) -> Output:
        """Write the report, as one HTML page."""
        return _saved(out, rendering.report_page(study).encode(), "the report")

    def chart(self, study: Study, out: Path, *, chart: Annotated[str, _CHARTS] = "") -> Output:
        """Save a chart as SVG, PNG or PDF."""
        content = rendering.chart_bytes(study, chart, out.suffix[1:].lower())
        return _saved(out, content, "the chart")

    def arrays(self, study: Study, out: Path) -> Output:
        """Save the choices as index arrays (.npz), for triplet-embedding libraries."""
        content, count = rendering.index_arrays(study)
        if not count:
            raise Refusal(f"“{study.name}” has no counted answers yet. Wait for some.")
        return _saved(out, content, f"{count:,} triplets")


def _saved(path: Path, content: bytes, what: str) -> Output:
    path.write_bytes(content)
    return Output({"path": str(path), "bytes": len(content)}, f"Saved {what} as {path}.")
