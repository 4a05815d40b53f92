from pathlib import Path
from typing import Annotated

from evaluation.errors import Refusal
from triangle_app.management.base import TriangleCommand, job_output
from triangle_app.management.output import Output


class Command(TriangleCommand):
    help = "Save everything in one zip. It is safe to run while the server does."

    def run(self, out: Annotated[Path, "such as backup.zip"]) -> Output:
        if out.is_dir() or not out.absolute().parent.is_dir():
            raise Refusal(f"{out} is not a place for a file. Name one in a folder that exists, such as backup.zip.")
        return job_output("site.backup", "Make a backup", {"path": str(out.absolute())})
