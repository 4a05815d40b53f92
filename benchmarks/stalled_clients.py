"""Cached recommendations while 200 POSTs stall, beside the same application on four plain request threads.

The cheapest request shows the most of what keeping slow clients apart costs.
"""

import asyncio
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from benchmarks.common import parser, print_table
from benchmarks.crowd import Browser
from tests.support import news
from tests.support.installation import Installation
from tests.support.services import free_port, is_listening, wait_until

PLAIN = """
from triangle_app.site.server import web_server
web_server("triangle_app.wsgi:application", "127.0.0.1", {}, processes=2).serve()
"""
STALLED = (
    b"POST /login/ HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/x-www-form-urlencoded\r\n"
    b"Content-Length: 99\r\n\r\na=1"
)
GIVE_UP_SECONDS = 3


async def measure(port: int, token: str, clients: int, seconds: float) -> tuple[str, str]:
    waits, end = [], time.monotonic() + seconds

    async def read() -> None:
        browser = Browser(port)
        while (started := time.monotonic()) < end:
            asking = browser.send(
                "/api/models/m/recommendations?article=n0-001", headers=f"Authorization: Bearer {token}\r\n"
            )
            status, _ = await asyncio.wait_for(asking, GIVE_UP_SECONDS)
            assert status == 200
            waits.append(time.monotonic() - started)

    try:
        await asyncio.gather(*[read() for _ in range(clients)])
    except TimeoutError:
        return "no answer", f"over {GIVE_UP_SECONDS * 1000:,}"
    return f"{len(waits) / seconds:,.0f}", f"{np.percentile(waits, 95) * 1000:.1f}"


def main() -> None:
    seconds = 1 if parser(__doc__).parse_args().quick else 4
    with tempfile.TemporaryDirectory() as home, ExitStack() as cleanup:
        site, plain = Installation(home, TRIANGLE_TOKEN_RATE=str(10**9)), free_port()
        cleanup.callback(site.stop)
        site.json("corpus", "import", "news", news.write_jsonl(Path(home, "news.jsonl"), news.articles()))
        site.json("model", "train", "news", "m", "--topics", 5)
        token = site.json("token", "create", "reader")["token"]
        site.start()
        command = [*site.command, "shell", "-v0", "-c", PLAIN.format(plain)]
        site.processes.append(
            subprocess.Popen(command, env=site.environment, stdout=sys.stderr, start_new_session=True)
        )
        wait_until(lambda: is_listening(plain))
        rows = []
        for port in (site.port, plain):
            asyncio.run(measure(port, token, 16, 2))  # Loads the model in both processes.
        for clients, stalled in ((1, 0), (16, 0), (64, 0), (16, 200)):
            rows.append(row := [clients, stalled])
            for port in (site.port, plain):
                for _ in range(stalled):
                    cleanup.enter_context(socket.create_connection(("127.0.0.1", port))).sendall(STALLED)
                row += asyncio.run(measure(port, token, clients, seconds))
        print_table(["Readers", "Stalled", "Requests/s", "p95 ms", "Plain: requests/s", "Plain: p95 ms"], rows)


if __name__ == "__main__":
    main()
