"""``triangle model compare``."""

from argparse import Namespace
from dataclasses import asdict

from triangle_app.lists.options import ComparisonOptions
from triangle_app.management.base import TriangleCommand, run_task
from triangle_app.management.commands._scoring import printed_sections
from triangle_app.management.output import Output
from triangle_app.options.arguments import add_options, comma_separated, given_options
from triangle_app.scoring.tables import Section


def add_comparison_action(command: TriangleCommand) -> None:
    parser = command.action("compare", compare, "Score models on imported lists, by recall and nDCG.")
    parser.add_argument("models", type=comma_separated, metavar="M1,M2")
    add_options(parser, ComparisonOptions, without=["models"])


def compare(args: Namespace) -> Output:
    options = ComparisonOptions(**given_options(args, ComparisonOptions))
    result = run_task("lists.compare", f"Score models on {options.against}", asdict(options))
    sections = printed_sections(Section(**section) for section in result["sections"])
    return Output(result["comparison"] | {"text": result["message"]}, *sections, result["message"])
