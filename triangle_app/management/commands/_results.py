"""The actions that results add to ``triangle study`` and ``triangle model``."""

from argparse import Namespace
from pathlib import Path

from evaluation.errors import Refusal
from triangle_app.management.base import TriangleCommand, run_task
from triangle_app.management.output import Output, Table
from triangle_app.options.arguments import comma_separated
from triangle_app.results import downloads
from triangle_app.results.models import Tuning
from triangle_app.results.services import current_results
from triangle_app.studies.analysis.formats import NONE, share
from triangle_app.studies.selectors import study_named


def add_study_actions(command: TriangleCommand) -> None:
    parsers = {
        "results": command.action("results", results, "Say what the answers show."),
        "questions": command.action("votes", votes, "List the questions, with their votes and each model's choice."),
        "quality": command.action("quality", quality, "List who answered, with their flags and exclusions."),
        "report": command.action("report", report, "Write the report, as one HTML page."),
        "chart": command.action("chart", chart, "Save a chart as SVG, PNG or PDF."),
        "arrays": command.action("arrays", arrays, "Save the choices as index arrays for triplet-embedding libraries."),
    }
    for parser in parsers.values():
        parser.add_argument("study")
    for name, file in (("report", "OUT.html"), ("chart", "OUT.svg"), ("arrays", "OUT.npz")):
        parsers[name].add_argument("out", type=Path, metavar=file)
    parsers["chart"].add_argument(
        "--chart", default="", help="agreement (the default), preferences, gaps, correlations, pairs, or threshold-N"
    )
    parsers["questions"].add_argument(
        "--only", choices=["contradicted", "reported_broken"], help="those that most contradict the leader, or reported"
    )


def add_model_actions(command: TriangleCommand) -> None:
    parser = command.action("tune", tune, "Learn a new model from a study's answers.")
    parser.add_argument("study")
    parser.add_argument("model", help="a name for the new model")
    parser.add_argument("--method", choices=Tuning.Method.values, default=Tuning.Method.BLEND, help="default: blend")
    parser.add_argument("--models", type=comma_separated, default=[], help="those to learn from (default: all)")


def results(args: Namespace) -> Output:
    from triangle_app.results.result import result_of

    result = result_of(study_named(args.study))
    parts: list[str | Table] = []
    for part in filter(None, result.summary()):
        if isinstance(part, str):
            parts.append(part)
        elif part[1:]:
            parts += ["", Table(part[0], part[1:])]
    return Output(result.to_dict(), *parts)


def votes(args: Namespace) -> Output:
    from triangle_app.results.questions import describe_questions
    from triangle_app.results.result import compute_result, load_analysis

    analysis = load_analysis(study := study_named(args.study))
    tallies = analysis.tallies()
    numbers = compute_result(analysis).to_dict()[args.only] if args.only else analysis.asked(tallies)
    if not (questions := describe_questions(study, numbers, tallies)):
        return Output({"questions": []}, "There are none.")
    rows = []
    for question in questions:
        anchor = question["anchor"]["id"] if question["anchor"] else ""
        remarks = [question["remark"], *(f"Reported: {report['note']}" for report in question["reports"])]
        for place, option in enumerate(question["options"]):
            first = [question["number"], anchor, " ".join(remarks)] if place == 0 else ["", "", ""]
            rows.append([*first[:2], option["id"], option["people"], ", ".join(option["models"]), first[2]])
    headers = ["Question", "Anchor", "Text", "People", analysis.models_heading, "Remarks"]
    return Output({"questions": questions}, Table(headers, rows))


def quality(args: Namespace) -> Output:
    people, rows = current_results(study_named(args.study))["people"], []
    for person in people:
        flags, excluded = " ".join(person["flags"].values()), person["excluded"] and (person["reason"] or "yes")
        who = person["name"], person["participant_id"] or NONE, person["group"] or NONE
        rows.append([*who, person["answers"], flags or NONE, excluded or NONE])
    table = Table(["Evaluator", "Platform id", "Group", "Answers", "Flags", "Excluded"], rows)
    return Output({"evaluators": people}, table if people else "Nobody has answered yet.")


def report(args: Namespace) -> Output:
    return _saved(args.out, downloads.report_page(study_named(args.study)).encode(), "the report")


def chart(args: Namespace) -> Output:
    content = downloads.chart_bytes(study_named(args.study), args.chart, args.out.suffix[1:].lower())
    return _saved(args.out, content, "the chart")


def arrays(args: Namespace) -> Output:
    content, count = downloads.index_arrays(study_named(args.study))
    if not count:
        raise Refusal(f"“{args.study}” has no counted answers yet. Wait for some.")
    return _saved(args.out, content, f"{count:,} triplets")


def _saved(path: Path, content: bytes, what: str) -> Output:
    path.write_bytes(content)
    return Output({"path": str(path), "bytes": len(content)}, f"Saved {what} as {path}.")


def tune(args: Namespace) -> Output:
    study = study_named(args.study)
    arguments = {"study_id": study.pk, "name": args.model, "method": args.method, "models": args.models}
    outcome = run_task("results.tune", f"Tune {args.model}", arguments)["tuning"]
    table = Table(["Model", "Influence"], [[name, share(part, 0)] for name, part in outcome["influence"].items()])
    return Output(outcome, f"Made the model {outcome['name']}. {outcome['text']}", table)
