from triangle_app.management.base import TriangleCommand, run_task
from triangle_app.management.output import Output
from triangle_app.storage import command_file


class Command(TriangleCommand):
    help = "Load a backup into an installation that has no corpora, on SQLite or Postgres."

    def run(self, backup: str) -> Output:
        result = run_task("site.restore", "Restore a backup", {"file": command_file(backup)})
        return Output({key: result[key] for key in ("rows", "files")}, result["message"])
