from argparse import Namespace
from pathlib import Path

from triangle_app.cli.base import TriangleCommand, run_task
from triangle_app.cli.output import Output


class Command(TriangleCommand):
    help = "Load a backup into an installation that has no corpora, on SQLite or Postgres."

    def declare(self) -> None:
        self.only_action(self.load).add_argument("file", type=Path, metavar="IN.zip")

    def load(self, args: Namespace) -> Output:
        result = run_task("site.restore", "Restore a backup", {"path": str(args.file.absolute())})
        return Output({key: result[key] for key in ("rows", "files")}, result["message"])
