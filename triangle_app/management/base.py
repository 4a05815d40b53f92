"""What all of Triangle's commands have in common."""

import getpass
import json
import sys
from argparse import ArgumentParser, Namespace
from typing import Any

from django.conf import settings
from django.core.management import call_command
from django.core.management.base import BaseCommand
from django.core.serializers.json import DjangoJSONEncoder
from django.db import OperationalError, connection
from django.db.migrations.recorder import MigrationRecorder

from evaluation.errors import OptionRefusal, Refusal
from triangle_app.database import exclusively, file_lock
from triangle_app.jobs.running import run_here
from triangle_app.management.output import Output, print_part, printable, terminal_progress
from triangle_app.management.signatures import add_signature
from triangle_app.options.arguments import advice, flag
from triangle_app.storage import DISK_FULL, check_storage, is_disk_full


class TriangleCommand(BaseCommand):
    """Each method of a subclass is an action, and its docstring the help. A command without actions has only ``run``.

    A method's signature gives its arguments; see `signatures`.
    """

    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        "--version", "--verbosity", "--settings", "--pythonpath", "--traceback", "--no-color", "--force-color"
    }  # fmt: skip
    needs_database = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        methods = {name: None for base in reversed(type(self).mro()) for name in vars(base)}
        actions = {name: getattr(self, name) for name in methods if not hasattr(TriangleCommand, name)}
        choice = None if "run" in actions else parser.add_subparsers(required=True, metavar="ACTION")
        for name, method in actions.items():
            summary, word = method.__doc__, name.strip("_").replace("_", "-")
            own = choice.add_parser(word, help=summary, description=summary) if choice else parser
            own.add_argument("--json", action="store_true", help="print one JSON document")
            own.set_defaults(call=add_signature(own, method), parser=own)

    def handle(self, *args: Any, **options: Any) -> None:
        if self.needs_database:
            ensure_migrated()
        try:
            output = options["call"](Namespace(**options))
        except OptionRefusal as refusal:
            if flag(refusal.option) in options["parser"].format_usage():
                refusal.args = (f"{refusal} {advice(refusal)}",)
            raise
        if output is None:
            return
        if options["json"]:
            self.stdout.write(json.dumps(output.data, cls=DjangoJSONEncoder, allow_nan=False))
            return
        for part in output.parts:
            print_part(part, self.stdout)  # type: ignore[arg-type]

    def run_from_argv(self, argv: list[str]) -> None:
        try:
            super().run_from_argv(argv)
        except KeyboardInterrupt:
            sys.exit(130)
        except BrokenPipeError:
            sys.exit(141)
        except (Refusal, OSError, OperationalError) as error:
            sys.exit(printable(_sentence(error)))


def _sentence(error: Exception) -> str:
    if isinstance(error, Refusal):
        return str(error)
    if is_disk_full(error):
        return DISK_FULL
    if isinstance(error, OSError):
        return f"Cannot use {error.filename}: {error.strerror}." if error.filename else f"{error}."
    return f"The database failed ({str(error).strip().splitlines()[0]}). Check that it runs, and DATABASE_URL."


def run_task(kind: str, title: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """Run a job in this process with progress on stderr, and return its result."""

    with terminal_progress() as show:
        return run_here(kind, title, arguments, show)


def job_output(kind: str, title: str, arguments: dict[str, Any]) -> Output:
    result = run_task(kind, title, arguments)
    return Output(result, result["message"])


def operator() -> str:
    """Who to record as having run a command."""
    try:
        return f"{getpass.getuser()[:150]} (command line)"
    except (KeyError, OSError):  # A container may run under a number that has no name.
        return "command line"


def ensure_migrated() -> None:
    """Costs two small queries when there is nothing to do, where Django's own check loads every migration."""
    check_storage()
    if _is_current():
        return
    with exclusively("migrate"):
        if not _is_current():
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


def _is_current() -> bool:
    shipped = {path.stem for path in (settings.PACKAGE / "migrations").glob("0*.py")}
    with file_lock("connect"):  # Switching a new SQLite file to WAL fails, without waiting, if two try at once.
        connection.ensure_connection()
    recorder = MigrationRecorder(connection)
    if not recorder.has_table():
        return False
    applied = set(recorder.migration_qs.values_list("app", "name"))
    ours = {name for app, name in applied if app == "triangle_app"}
    if ours - shipped:
        raise Refusal("This database was written by a newer Triangle. Upgrade Triangle to open it.")
    return ours == shipped and {"sessions", "axes"} <= {app for app, _ in applied}
