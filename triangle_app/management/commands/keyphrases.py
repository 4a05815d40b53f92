from argparse import Namespace
from dataclasses import asdict

from triangle_app.management.base import TriangleCommand
from triangle_app.management.commands._scoring import add_scoring_arguments, score_file
from triangle_app.management.output import Output
from triangle_app.options.arguments import add_options, given_options
from triangle_app.scoring.options import KeyphraseOptions


class Command(TriangleCommand):
    help = (
        "Score ranked keyphrase lists with Semantic R-Precision and ten baselines. "
        "Rows have predictions and references; a system column adds a comparison."
    )
    needs_database = False

    def declare(self) -> None:
        parser = self.only_action(self.score)
        add_options(parser, KeyphraseOptions)
        parser.add_argument("-k", type=int, help="short for --k")
        parser.add_argument("--no-bertscore", action="store_true", help="BERTScore takes most of the time")
        add_scoring_arguments(parser, keyphrases=True)

    def score(self, args: Namespace) -> Output:
        options = KeyphraseOptions(**given_options(args, KeyphraseOptions))
        return score_file(args, True, asdict(options) | {"bertscore": not args.no_bertscore})
