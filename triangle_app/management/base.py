"""What all of Triangle's commands have in common."""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import Any

from django.core.management.base import BaseCommand
from django.core.serializers.json import DjangoJSONEncoder
from django.db import OperationalError

from evaluation.errors import OptionRefusal, Refusal
from triangle_app.management.output import Output, print_part, printable, terminal_progress
from triangle_app.options.arguments import advice, flag
from triangle_app.storage import DISK_FULL, is_disk_full

Handler = Callable[[Namespace], Output | None]


class TriangleCommand(BaseCommand):
    """Override ``declare``, calling ``action`` once per subcommand, or ``only_action`` once."""

    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        "--version", "--verbosity", "--settings", "--pythonpath", "--traceback", "--no-color", "--force-color"
    }  # fmt: skip
    needs_database = True

    def declare(self) -> None:
        raise NotImplementedError

    def add_arguments(self, parser: ArgumentParser) -> None:
        self._parser = parser
        self._actions: Any = None
        self.declare()

    def action(self, name: str, handler: Handler, summary: str) -> ArgumentParser:
        self._actions = self._actions or self._parser.add_subparsers(required=True, metavar="ACTION")
        return _bind(self._actions.add_parser(name, help=summary, description=summary), handler)

    def only_action(self, handler: Handler) -> ArgumentParser:
        return _bind(self._parser, handler)

    def handle(self, *args: Any, **options: Any) -> None:
        if self.needs_database:
            from triangle_app.management.schema import ensure_migrated

            ensure_migrated()
        try:
            output = options["handler"](Namespace(**options))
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


def _bind(parser: ArgumentParser, handler: Handler) -> ArgumentParser:
    parser.add_argument("--json", action="store_true", help="print one JSON document")
    parser.set_defaults(handler=handler, parser=parser)
    return parser


def run_task(kind: str, title: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """Run a job in this process with progress on stderr, and return its result."""
    from triangle_app.jobs.running import run_here

    with terminal_progress() as show:
        return run_here(kind, title, arguments, show)
