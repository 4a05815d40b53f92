from collections.abc import Callable
from dataclasses import asdict
from typing import Annotated

from triangle_app.management.base import TriangleCommand
from triangle_app.management.commands._scoring import scoring_of
from triangle_app.management.output import Output
from triangle_app.management.signatures import Argument, options_of
from triangle_app.scoring.options import KeyphraseOptions


class Command(TriangleCommand):
    help = (
        "Score ranked keyphrase lists with Semantic R-Precision and ten baselines. "
        "Rows have predictions and references; a system column adds a comparison."
    )
    needs_database = False

    def run(
        self,
        score: Annotated[Callable[..., Output], scoring_of(keyphrases=True)],
        options: Annotated[dict, options_of(KeyphraseOptions)],
        *,
        k: Annotated[int | None, Argument("short for --k", flags=["-k"])] = None,
        no_bertscore: Annotated[bool, "BERTScore takes most of the time"] = False,
    ) -> Output:
        return score(asdict(KeyphraseOptions(**options)) | {"bertscore": not no_bertscore})
