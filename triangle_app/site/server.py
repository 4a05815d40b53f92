"""``triangle serve``: granian's web processes, and in embedded mode the worker beside them."""

import multiprocessing
import os
import socket
import sys
import threading
import time
from typing import Any

from django.conf import settings
from django.db import connections
from granian import Granian
from granian.constants import Interfaces
from granian.log import LogLevels

from evaluation.errors import Refusal
from triangle_app.accounts.services import first_admin_link
from triangle_app.addresses import LOOPBACK, remember_local_address, site_url
from triangle_app.jobs.worker import start_background_threads

THREADS_PER_PROCESS = 4
# Idle keep-alive connections count too, so this is the size of the crowd and not of the work in hand.
CONNECTIONS_PER_PROCESS = 4096


class Server(Granian):  # type: ignore[misc, valid-type]
    def startup(self, *args: Any) -> None:
        super().startup(*args)
        # The first web processes are forked, which is quick. Once there are threads and connections here, it is unsafe.
        multiprocessing.set_start_method("spawn", force=True)
        if not settings.CELERY_BROKER_URL:
            start_background_threads()


def load_application() -> Any:
    threading.Thread(target=_die_with_parent, args=[os.getppid()], daemon=True).start()
    from triangle_app.wsgi import application

    return application


def _die_with_parent(parent: int) -> None:
    """An orphan would share the port with the next server, and answer with old code and settings."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


def serve(*, host: str, port: int, processes: int) -> None:
    address = _free_address(host, port)
    reachable = "127.0.0.1" if address in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    remember_local_address(f"http://{reachable}:{port}")
    print(f"Triangle is at {site_url()}/", file=sys.stderr)
    if host not in LOOPBACK and not settings.TRIANGLE_URL:
        print("Other machines are refused until you set TRIANGLE_URL to the address that they use.", file=sys.stderr)
    if link := first_admin_link():
        print(f"Create the first admin with this link, which works once:\n\n    {link}\n", file=sys.stderr)
    connections.close_all()
    multiprocessing.set_start_method("fork" if sys.platform == "linux" else "spawn", force=True)
    Server(
        "triangle",
        address=address,
        port=port,
        interface=Interfaces.WSGI,
        workers=processes,
        blocking_threads=THREADS_PER_PROCESS,
        blocking_threads_idle_timeout=600,
        backlog=CONNECTIONS_PER_PROCESS,
        backpressure=CONNECTIONS_PER_PROCESS,
        websockets=False,
        respawn_failed_workers=True,
        workers_kill_timeout=5,
        log_level=LogLevels.error,
        log_dictconfig={
            "handlers": settings.LOGGING["handlers"],
            "formatters": settings.LOGGING["formatters"],
            "loggers": {"_granian": {"handlers": [], "level": "ERROR"}},
            "root": settings.LOGGING["root"],
        },
    ).serve(target_loader=load_application, wrap_loader=False)


def _free_address(host: str, port: int) -> str:
    """granian shares a port that is in use without a word, so find out first."""
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, socket.AF_INET6 if ":" in host else socket.AF_INET)[0]
        socket.create_server((str(address[0]), port), family=family).close()
    except (OSError, OverflowError) as error:
        raise Refusal(f"Cannot listen on {host}:{port} ({error}). Choose another --port or --host.") from None
    return str(address[0])
