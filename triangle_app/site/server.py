"""``triangle serve``: granian's web processes, and in embedded mode the worker beside them."""

import resource
import socket
import sys
from typing import Any

from django.conf import settings
from granian import Granian
from granian.constants import Interfaces
from granian.log import LogLevels

from evaluation.errors import Refusal
from triangle_app.accounts.services import first_admin_link
from triangle_app.addresses import LOOPBACK, remember_local_address, site_url
from triangle_app.site.gateway import TURNS
from triangle_app.site.routines import start_routines

# Idle keep-alive connections count too, so this is the size of the crowd and not of the work in hand.
CONNECTIONS_PER_PROCESS = 4096


def serve(*, host: str, port: int, processes: int) -> None:
    address = _free_address(host, port)
    reachable = "127.0.0.1" if address in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    # Each connection is an open file, and the usual limit of 1,024 or 256 is less than a crowd.
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 2 * CONNECTIONS_PER_PROCESS
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, wanted if most < 0 else min(wanted, most)), most))
    remember_local_address(f"http://{reachable}:{port}")
    print(f"Triangle is at {site_url()}/", file=sys.stderr)
    if host not in LOOPBACK and not settings.TRIANGLE_URL:
        print("Other machines are refused until you set TRIANGLE_URL to the address that they use.", file=sys.stderr)
    if link := first_admin_link():
        print(f"Create the first admin with this link, which works once:\n\n    {link}\n", file=sys.stderr)
    server = web_server("triangle_app.site.web_process:application", address, port, processes, CONNECTIONS_PER_PROCESS)
    if not settings.CELERY_BROKER_URL:
        server.on_startup(start_routines)
    server.serve()


def web_server(target: str, address: str, port: int, processes: int, threads: int = TURNS) -> Any:
    return Granian(
        target,
        address=address,
        port=port,
        interface=Interfaces.WSGI,
        workers=processes,
        blocking_threads=threads,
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
    )


def _free_address(host: str, port: int) -> str:
    """granian shares a port that is in use without a word, so find out first."""
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, socket.AF_INET6 if ":" in host else socket.AF_INET)[0]
        socket.create_server((str(address[0]), port), family=family).close()
    except (OSError, OverflowError) as error:
        raise Refusal(f"Cannot listen on {host}:{port} ({error}). Choose another --port or --host.") from None
    return str(address[0])
