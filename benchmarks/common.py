"""What every benchmark needs: its arguments, its data, a stopwatch and a table."""

import argparse
import gzip
import json
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

Result = TypeVar("Result")


def parser(description: str | None) -> argparse.ArgumentParser:
    """Arguments that give `args.data` and `args.quick`."""
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("data", type=Path, help="the folder that holds news/, lee/ and the other data sets")
    arguments.add_argument("--quick", action="store_true", help="a small run, to check that the benchmark works")
    return arguments


def read_jsonl(path: Path) -> list[dict[str, Any]]:
    """The records of a .jsonl or .jsonl.gz file."""
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as lines:
        return [json.loads(line) for line in lines]


def timed(work: Callable[[], Result]) -> tuple[Result, float]:
    """What `work` returns, and the seconds that it took on the clock."""
    start = time.perf_counter()
    result = work()
    return result, time.perf_counter() - start


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table."""
    for row in (headers, ["---"] * len(headers), *rows):
        print("| " + " | ".join(str(cell) for cell in row) + " |")
    print(flush=True)
