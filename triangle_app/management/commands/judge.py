import shlex
from typing import Annotated

from triangle_app.management.base import TriangleCommand, run_task
from triangle_app.management.output import Output
from triangle_app.management.signatures import options_of, reading
from triangle_app.scoring.judgements import PAIR_COLUMNS, output_columns
from triangle_app.scoring.options import Trial
from triangle_app.storage import command_file


class Command(TriangleCommand):
    help = (
        "Test text metrics against people. Creates a study from a file of systems' summaries or keyphrase lists. "
        "If the file holds choices or ratings, the metrics are scored on those; otherwise evaluators get links."
    )

    def run(
        self,
        study: str,
        file: Annotated[str, "one output a row, with its system, or two outputs a row, as a and b"],
        trial: Annotated[dict, options_of(Trial)],
        options: Annotated[dict, reading(*output_columns(False), *output_columns(True), *PAIR_COLUMNS)],
    ) -> Output:
        arguments = {"upload": command_file(file), "trial": {"name": study, **trial}, "options": options}
        result = run_task("scoring.judge_metrics", f"Create the study {study}", arguments)
        action = "results" if result["answers"] else "launch" if trial.get("draft") else "links"
        return Output(result, result["message"], f"Next: triangle study {action} {shlex.quote(result['study'])}")
