"""One long writer per corpus. The lock dies with its holder, so a killed import blocks nobody."""

import fcntl
import time
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from django.db import Error as DatabaseFailure
from django.db import connection

from evaluation.progress import Progress
from triangle_app.database import file_lock

_ADVISORY_CLASS = 0x7472


@contextmanager
def lock_if_free(corpus_name: str) -> Iterator[bool]:
    number = zlib.crc32(corpus_name.encode()) >> 1
    with ExitStack() as held:
        if connection.vendor == "postgresql":
            if won := _call("pg_try_advisory_lock", number):
                held.callback(_unlock, number)
        else:
            try:
                held.enter_context(file_lock(f"corpus-{number}", fcntl.LOCK_EX | fcntl.LOCK_NB))
                won = True
            except BlockingIOError:
                won = False
        yield won


@contextmanager
def wait_for_lock(corpus_name: str, progress: Progress) -> Iterator[None]:
    while True:
        with lock_if_free(corpus_name) as won:
            if won:
                yield
                return
        progress(f"Waiting for another import into {corpus_name}", 0, 0)
        time.sleep(0.2)


def _call(function: str, number: int) -> bool:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {function}(%s, %s)", [_ADVISORY_CLASS, number])
        return cursor.fetchone()[0]


def _unlock(number: int) -> None:
    with suppress(DatabaseFailure):  # A connection that broke has taken the lock with it.
        _call("pg_advisory_unlock", number)
