"""What commands print: results on stdout, progress on stderr."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from evaluation.progress import Progress
from triangle_app.tables import Table

CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


class Output:
    """A command's result: ``data`` for --json, and otherwise its sentences and tables."""

    def __init__(self, data: Any, *parts: str | Table) -> None:
        self.data = data
        self.parts = parts


def printable(text: object) -> str:
    """Users' text must not reach the terminal as escape sequences."""
    return CONTROL_CHARACTERS.sub("�", str(text))


def print_part(part: str | Table, stream: TextIO) -> None:
    if isinstance(part, str):
        stream.write(printable(part) + "\n")
        return
    if not part.rows:
        return
    from rich import box, console, table, text

    grid = table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for header in part.headers:
        grid.add_column(text.Text(printable(header)), overflow="fold")
    for row in part.rows:
        grid.add_row(*(text.Text(printable(cell)) for cell in row))
    screen = console.Console(width=None if stream.isatty() else 400)
    with screen.capture() as captured:
        screen.print(grid)
    heading = printable(f"{part.title}. {part.note}".strip())
    stream.write(f"{heading}\n{captured.get()}\n" if part.title else captured.get())


@contextmanager
def terminal_progress() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        seen = set()

        def print_new_steps(step: str, done: int, total: int) -> None:
            if (gist := re.sub(r" [\d,]+", "", step)) not in seen:
                seen.add(gist)
                print(printable(step), file=sys.stderr)

        yield print_new_steps
        return
    from rich import console, progress

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting", total=None)
        yield lambda step, done, total: bar.update(
            task, description=printable(step), completed=done, total=total or None
        )
