from argparse import Namespace
from dataclasses import asdict

from evaluation.metrics.rouge_settings import RougeSettings
from triangle_app.management.base import TriangleCommand
from triangle_app.management.commands._scoring import add_scoring_arguments, score_file
from triangle_app.management.output import Output
from triangle_app.options.arguments import add_options, given_options


class Command(TriangleCommand):
    help = "Score summaries with ROUGE. Rows have a candidate and references; a system column adds a comparison."
    needs_database = False

    def declare(self) -> None:
        parser = self.only_action(self.score)
        add_options(parser, RougeSettings)
        add_scoring_arguments(parser, keyphrases=False)

    def score(self, args: Namespace) -> Output:
        return score_file(args, False, asdict(RougeSettings(**given_options(args, RougeSettings))))
