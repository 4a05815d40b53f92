from collections.abc import Callable
from dataclasses import asdict
from typing import Annotated

from evaluation.metrics.rouge_settings import RougeSettings
from triangle_app.management.base import TriangleCommand
from triangle_app.management.commands._scoring import scoring_of
from triangle_app.management.output import Output
from triangle_app.management.signatures import options_of


class Command(TriangleCommand):
    help = "Score summaries with ROUGE. Rows have a candidate and references; a system column adds a comparison."
    needs_database = False

    def run(
        self,
        score: Annotated[Callable[..., Output], scoring_of(keyphrases=False)],
        settings: Annotated[dict, options_of(RougeSettings)],
    ) -> Output:
        return score(asdict(RougeSettings(**settings)))
