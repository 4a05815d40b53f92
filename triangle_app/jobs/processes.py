"""A worker's side of the processes that run its jobs.

A process gives its memory back when it ends, and can be stopped in the middle of a library call. Each long job gets a
fresh one. Quick jobs come in runs, so theirs are kept for a little while, with their libraries loaded.
"""

import os
import selectors
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from django.conf import settings

from triangle_app.jobs.models import Job

KEEP_WARM_SECONDS = 30


def start_module(module: str, *arguments: str, environment: dict[str, str], **options: Any) -> subprocess.Popen[bytes]:
    """Run one of Triangle's modules in a new process, whether Triangle is installed or a checkout."""
    roots = [str(settings.PACKAGE.parent), *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = os.environ | environment | {"PYTHONPATH": os.pathsep.join(roots)}
    return subprocess.Popen([sys.executable, "-P", "-m", module, *arguments], env=environment, **options)


class JobProcess:
    def __init__(self) -> None:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        self._process = start_module("triangle_app.jobs.child", environment={}, start_new_session=True, **pipes)
        self.idle_since: float | None = None

    def begin(self, job: Job) -> None:
        assert self._process.stdin
        self.idle_since = None
        with suppress(BrokenPipeError):  # has_ended will say so.
            self._process.stdin.write(f"{job.pk} {job.attempts}\n".encode())

    def has_ended(self, seconds: float) -> bool:
        """Wait this long for the job to end, or the process to die."""
        assert self._process.stdout
        if self.idle_since is not None:
            return True
        with selectors.DefaultSelector() as waiting:
            waiting.register(self._process.stdout, selectors.EVENT_READ)
            if not waiting.select(seconds):
                return False
        if self._process.stdout.read(1):
            self.idle_since = time.monotonic()
        return True

    def stop(self) -> None:
        with self._process:
            self._process.kill()


_warm: list[JobProcess] = []
_warm_lock = threading.Lock()


@contextmanager
def process_for(job: Job) -> Iterator[JobProcess]:
    with _warm_lock:
        process = _warm.pop() if job.quick and _warm else JobProcess()
    try:
        process.begin(job)
        yield process
    finally:
        if job.quick and process.idle_since is not None:
            with _warm_lock:
                _warm.append(process)
        else:
            process.stop()


def stop_idle_processes() -> None:
    with _warm_lock:
        for process in [warm for warm in _warm if time.monotonic() - (warm.idle_since or 0) > KEEP_WARM_SECONDS]:
            _warm.remove(process)
            process.stop()
