import shlex
from argparse import Namespace

from triangle_app.files.options import ReadOptions, add_read_arguments
from triangle_app.management.base import TriangleCommand, run_task
from triangle_app.management.output import Output
from triangle_app.options.arguments import add_options, given_options
from triangle_app.scoring.judgements import PAIR_COLUMNS, output_columns
from triangle_app.scoring.options import Trial
from triangle_app.storage import command_file


class Command(TriangleCommand):
    help = (
        "Test text metrics against people. Creates a study from a file of systems' summaries or keyphrase lists. "
        "If the file holds choices or ratings, the metrics are scored on those; otherwise evaluators get links."
    )

    def declare(self) -> None:
        add = (parser := self.only_action(self.create)).add_argument
        add("name", metavar="STUDY")
        add("file", metavar="FILE", help="one output a row, with its system, or two outputs a row, as a and b")
        add_options(parser, Trial)
        columns = [*output_columns(False), *output_columns(True), *PAIR_COLUMNS]
        add_read_arguments(parser, {column.name: column for column in columns}.values())

    def create(self, args: Namespace) -> Output:
        arguments = {
            "upload": command_file(args.file),
            "trial": {"name": args.name, **given_options(args, Trial)},
            "options": ReadOptions.from_arguments(vars(args)).to_json(),
        }
        result = run_task("scoring.judge_metrics", f"Create the study {args.name}", arguments)
        action = "results" if result["answers"] else "launch" if args.draft else "links"
        return Output(result, result["message"], f"Next: triangle study {action} {shlex.quote(result['study'])}")
