"""The functions that jobs may run."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, TypeVar

Task = Callable[..., dict[str, Any] | None]
Registered = TypeVar("Registered", bound=Task)

_tasks: dict[str, Task] = {}


def task(kind: str) -> Callable[[Registered], Registered]:
    """Register a function of ``package/tasks.py`` as ``package.name``. Jobs store that kind, so it never changes."""

    def register(function: Registered) -> Registered:
        _tasks[kind] = function
        return function

    return register


def task_for(kind: str) -> Task:
    """Loads only the task's own package, so that a small job does not pay for the libraries of all the others."""
    import_module(f"triangle_app.{kind.partition('.')[0]}.tasks")
    return _tasks[kind]
