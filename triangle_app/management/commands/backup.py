from argparse import Namespace
from pathlib import Path

from evaluation.errors import Refusal
from triangle_app.management.base import TriangleCommand, run_task
from triangle_app.management.output import Output


class Command(TriangleCommand):
    help = "Save everything in one zip. It is safe to run while the server does."

    def declare(self) -> None:
        self.only_action(self.save).add_argument("out", type=Path, metavar="OUT.zip")

    def save(self, args: Namespace) -> Output:
        if args.out.is_dir() or not args.out.absolute().parent.is_dir():
            raise Refusal(
                f"{args.out} is not a place for a file. Name one in a folder that exists, such as backup.zip."
            )
        result = run_task("site.backup", "Make a backup", {"path": str(args.out.absolute())})
        return Output(result, result["message"])
