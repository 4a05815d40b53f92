from argparse import Namespace
from dataclasses import asdict

from evaluation.metrics.rouge_settings import DEFAULT_TYPES, SENTENCE_RULES, TOKENIZERS, RougeSettings
from triangle_app.management.base import TriangleCommand
from triangle_app.management.commands._scoring import add_scoring_arguments, score_file
from triangle_app.management.output import Output


class Command(TriangleCommand):
    help = "Score summaries with ROUGE. Rows have a candidate and references; a system column adds a comparison."
    needs_database = False

    def declare(self) -> None:
        add = (parser := self.only_action(self.score)).add_argument
        add("--types", default=",".join(DEFAULT_TYPES), help="also rouge3, rougeW, rougeS, rougeSU4 and the like")
        add("--stem", action="store_true", help="compare stems rather than whole words")
        add("--tokenizer", choices=TOKENIZERS, default="unicode", help="rouge-score keeps only a to z and digits")
        add("--sentences", choices=SENTENCE_RULES, default="auto", help="how rougeLsum finds them")
        add("--beta", type=float, default=RougeSettings.beta, help="above 1, F favours recall")
        add("--weight", type=float, default=RougeSettings.weight, help="how much rougeW rewards unbroken runs")
        add_scoring_arguments(parser, keyphrases=False)

    def score(self, args: Namespace) -> Output:
        settings = RougeSettings(**{name: getattr(args, name) for name in asdict(RougeSettings())})
        return score_file(args, False, asdict(settings))
