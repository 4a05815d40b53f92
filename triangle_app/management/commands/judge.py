import shlex
from argparse import Namespace
from dataclasses import fields

from triangle_app.files.options import ReadOptions, add_read_arguments
from triangle_app.management.base import TriangleCommand, run_task
from triangle_app.management.output import Output
from triangle_app.options.arguments import comma_separated
from triangle_app.scoring.judgements import PAIR_COLUMNS, output_columns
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
        add("--keyphrases", action="store_true", help="the outputs are ranked keyphrase lists")
        add(
            "--metrics", type=comma_separated, default=[], help="such as rouge1,rouge2-recall (default: the usual ones)"
        )
        add(
            "--anchor", choices=("article", "reference"), default="article", help="what people compare the outputs with"
        )
        add("--rating", default="", metavar="COLUMN", help="where people have already rated each output")
        add(
            "--every-pair",
            action="store_true",
            help="use an output in several questions; intervals come out too narrow",
        )
        add("--evaluators", type=int, default=10)
        add("--questions", type=int, help="for each evaluator (default: 16)")
        add("--draft", action="store_true", help="do not launch the study yet")
        add("--language", default="en")
        add("--stem", action="store_true", help="ROUGE compares stems")
        add("--embedding", default="", metavar="NAME", help="for keyphrases: a Hugging Face name or a folder")
        add("--seed", type=int, default=0)
        columns = [*output_columns(False), *output_columns(True), *PAIR_COLUMNS]
        add_read_arguments(parser, {column.name: column for column in columns}.values())

    def create(self, args: Namespace) -> Output:
        from triangle_app.scoring.trials import Trial

        arguments = {
            "upload": command_file(args.file),
            "trial": {field.name: getattr(args, field.name) for field in fields(Trial)},
            "options": ReadOptions.from_arguments(vars(args)).to_json(),
        }
        result = run_task("scoring.judge_metrics", f"Create the study {args.name}", arguments)
        action = "results" if result["answers"] else "launch" if args.draft else "links"
        return Output(result, result["message"], f"Next: triangle study {action} {shlex.quote(result['study'])}")
