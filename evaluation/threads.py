"""How many threads compiled work may use."""

import os

from evaluation.errors import Refusal


def thread_count(wanted: int | None = None) -> int:
    """`wanted`, or else the number of cores that this process may run on."""
    if wanted is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if wanted < 1:
        raise Refusal(f"The number of threads must be 1 or more, not {wanted}.")
    return wanted
