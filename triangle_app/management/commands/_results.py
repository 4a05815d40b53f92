"""The actions that results add to ``triangle study`` and ``triangle model``."""

from argparse import Namespace
from pathlib import Path

from evaluation.errors import Refusal
from triangle_app.management.base import TriangleCommand, run_task
from triangle_app.management.commands import _results_tables as tables
from triangle_app.management.output import Output
from triangle_app.options.arguments import comma_separated
from triangle_app.results import downloads
from triangle_app.results.models import Tuning
from triangle_app.results.selectors import broken_reports
from triangle_app.results.services import current_results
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
        "--chart", default="", help="agreement (the default), gaps, correlations, pairs, or threshold-N for model N"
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
    document = current_results(study_named(args.study))
    return Output(document, *tables.readable_results(document))


def votes(args: Namespace) -> Output:
    from triangle_app.results.document import build_document, read_study
    from triangle_app.results.questions import describe_questions

    study = study_named(args.study)
    document, tallies = build_document(read_study(study))
    numbers = document.get(args.only, []) if args.only else range(1, len(tallies) + 1)
    reports = broken_reports(study, document["reported_broken"])
    questions = [
        question | {"reports": reports.get(question["number"], [])}
        for question in describe_questions(study, numbers, tallies)
    ]
    return Output({"questions": questions}, tables.votes_table(questions) if questions else "There are none.")


def quality(args: Namespace) -> Output:
    people = current_results(study_named(args.study))["people"]
    return Output({"evaluators": people}, tables.people_table(people) if people else "Nobody has answered yet.")


def report(args: Namespace) -> Output:
    study = study_named(args.study)
    return _saved(args.out, downloads.report_page(study, current_results(study)).encode(), "the report")


def chart(args: Namespace) -> Output:
    document = current_results(study_named(args.study))
    return _saved(args.out, downloads.chart_bytes(document, args.chart, args.out.suffix[1:].lower()), "the chart")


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
    return Output(outcome, f"Made the model {outcome['name']}. {outcome['text']}", tables.influence_table(outcome))
