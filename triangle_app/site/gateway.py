"""Keeps slow clients apart from Django.

Every request has a thread, which may wait as long as its client takes to send or to receive. Only the work in between
needs one of a few turns, and each turn comes with a database connection, so a crowd opens no more than a few.
"""

import io
import json
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from http import HTTPStatus
from typing import IO, Any

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.base.base import BaseDatabaseWrapper

from triangle_app.storage import DISK_FULL, is_disk_full

TURNS = 4
PATIENCE_SECONDS = 0.05
CHUNK_BYTES = 2**16

Environ = dict[str, Any]


class Turns:
    """Database connections, handed out in order once anybody has waited for long.

    Until then a newcomer may overtake, which saves a switch of threads. With 32 readers, a cached recommendation
    takes 15% more processor time than on four plain threads, and in strict order 39% more.
    """

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.free = [_new_connection() for _ in range(TURNS)]
        self.waiting: deque[tuple[float, threading.Condition]] = deque()

    def take(self) -> BaseDatabaseWrapper:
        with self.lock:
            if not self.free or (self.waiting and time.monotonic() - self.waiting[0][0] > PATIENCE_SECONDS):
                self.waiting.append((time.monotonic(), mine := threading.Condition(self.lock)))
                mine.wait_for(lambda: self.free and self.waiting[0][1] is mine)
                self.waiting.popleft()
                if self.waiting and len(self.free) > 1:
                    self.waiting[0][1].notify()
            return self.free.pop()

    def pass_on(self, connection: BaseDatabaseWrapper) -> None:
        with self.lock:
            self.free.append(connection)
            if self.waiting:
                self.waiting[0][1].notify()


class Gateway:
    """A WSGI application around Django's."""

    def __init__(self, django: Callable[..., Any]) -> None:
        self.django = django
        self.turns = Turns()

    def __call__(self, environ: Environ, start_response: Callable[..., Any]) -> Iterable[bytes]:
        if environ["REQUEST_METHOD"] in ("GET", "HEAD"):
            environ["wsgi.input"] = io.BytesIO()
            return self._respond(environ, start_response)
        with tempfile.SpooledTemporaryFile(CHUNK_BYTES) as body:
            if not (failure := _receive(environ, body)):
                return self._respond(environ, start_response)
        status, sentence = failure
        start_response(f"{status} {HTTPStatus(status).phrase}", [("Content-Type", "application/json")])
        return [json.dumps({"detail": sentence}).encode()]

    def _respond(self, environ: Environ, start_response: Callable[..., Any]) -> Iterable[bytes]:
        connections[DEFAULT_DB_ALIAS] = connection = self.turns.take()
        try:
            response = self.django(environ, start_response)
            if response.streaming and not environ["PATH_INFO"].startswith(settings.STATIC_URL):
                # A download reads as it is sent, at its client's pace. It keeps the connection, and the turn goes on.
                kept, connection = connection, _new_connection()
                return _stream(response, kept)
            with closing(response):
                return [b"".join(response)]
        finally:
            self.turns.pass_on(connection)


def _new_connection() -> BaseDatabaseWrapper:
    connection = connections.create_connection(DEFAULT_DB_ALIAS)
    connection.inc_thread_sharing()
    return connection


def _stream(response: Any, connection: BaseDatabaseWrapper) -> Iterator[bytes]:
    with closing(connection), closing(response):
        yield from response


def _receive(environ: Environ, body: IO[bytes]) -> tuple[int, str] | None:
    """Put the whole body in the place of the client's stream, or return a status and the reason why not."""
    source, environ["wsgi.input"] = environ["wsgi.input"], body
    declared = int(environ.get("CONTENT_LENGTH") or 0)
    if declared > settings.MAX_REQUEST_BYTES:
        return None  # Django refuses by the declared length, here and below.
    is_upload = environ.get("CONTENT_TYPE", "").startswith("multipart/form-data")
    keep = declared and (is_upload or declared <= settings.DATA_UPLOAD_MAX_MEMORY_SIZE)
    received = 0
    try:
        # What will be refused is read too, because most clients look at no response before they have sent everything.
        while received < (declared or settings.MAX_REQUEST_BYTES) and (chunk := source.read(CHUNK_BYTES)):
            received += body.write(chunk) if keep else len(chunk)
        body.seek(0)
    except OSError as error:
        if is_disk_full(error):
            return 507, DISK_FULL
        raise
    if received > declared:  # granian does not tell the end of a chunked body from a lost connection.
        return 411, "Send the body with a Content-Length header, so that it can be known to have arrived whole."
    return (400, "The request did not arrive whole, so nothing was done.") if received < declared else None
