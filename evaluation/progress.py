"""How long work reports on itself."""

from collections.abc import Callable

# Called with what is happening, how much is done and how much there is (0 if unknown). It may raise, to cancel.
Progress = Callable[[str, int, int], None]


def quietly(step: str, done: int, total: int) -> None:
    """Report to nobody."""


def as_step(name: str, progress: Progress, done: int = 0, total: int = 0) -> Progress:
    """Report inner work's counts as one step of the whole, but pass on what it says while it waits."""
    return lambda step, _, size: progress(name if size else step, done, total)
