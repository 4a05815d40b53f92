"""How long work reports on itself."""

from collections.abc import Callable

# Called with what is happening, how much is done and how much there is (0 if unknown). It may raise, to cancel.
Progress = Callable[[str, int, int], None]


def quietly(step: str, done: int, total: int) -> None:
    """Report to nobody."""
