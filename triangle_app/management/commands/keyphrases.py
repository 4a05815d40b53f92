from argparse import Namespace

from triangle_app.management.base import TriangleCommand
from triangle_app.management.commands._scoring import add_scoring_arguments, score_file
from triangle_app.management.output import Output


class Command(TriangleCommand):
    help = (
        "Score ranked keyphrase lists with Semantic R-Precision and ten baselines. "
        "Rows have predictions and references; a system column adds a comparison."
    )
    needs_database = False

    def declare(self) -> None:
        add = (parser := self.only_action(self.score)).add_argument
        add(
            "--embedding", default="", metavar="NAME", help="a Hugging Face name, a folder, or “none” (default: MiniLM)"
        )
        add("--k", "-k", type=int, default=3, help="how many references an inexact prediction is compared with")
        add("--no-bertscore", action="store_true", help="leave out BERTScore, which takes most of the time")
        add_scoring_arguments(parser, keyphrases=True)

    def score(self, args: Namespace) -> Output:
        return score_file(args, True, {"embedding": args.embedding, "k": args.k, "bertscore": not args.no_bertscore})
