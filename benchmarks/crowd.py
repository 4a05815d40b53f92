"""A crowd answering a head-to-head study at once, beside a bare Django view on the same server and database.

One cycle posts an answer and loads the next question. The bare view makes the same writes: it stores the answer and
assigns a question. Its other row only stores answers to questions dealt beforehand. Triangle also runs the race, and
its dashboard is open and refreshing throughout.
"""

import asyncio
import gzip
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import numpy as np

from benchmarks.common import parser, print_table
from tests.support.installation import PASSWORD, Installation
from tests.support.services import Postgres, Redis, free_port, is_listening, postgres_folder, wait_until

ANSWERS = 20_000  # For each study: more than its crowd has time to give.


class Browser:
    """One keep-alive connection. A real HTTP library would take a good share of the two cores for itself."""

    def __init__(self, port: int) -> None:
        self.port, self.cookies, self.received = port, {}, 0
        self.streams = None

    async def send(self, path: str, form: dict | None = None, headers: str = "") -> tuple[int, bytes]:
        self.streams = self.streams or await asyncio.open_connection("127.0.0.1", self.port)
        reader, writer = self.streams
        body = urlencode(form or {})
        cookies = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        writer.write(
            f"{'POST' if form else 'GET'} {path} HTTP/1.1\r\nHost: 127.0.0.1:{self.port}\r\nAccept-Encoding: gzip\r\n"
            f"Cookie: {cookies}\r\n{headers}Content-Type: application/x-www-form-urlencoded\r\n"
            f"Content-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        head = (await reader.readuntil(b"\r\n\r\n")).decode()
        self.cookies.update(re.findall(r"set-cookie: +(\w+)=(\w+)", head))
        if length := re.search(r"content-length: (\d+)", head):
            content = await reader.readexactly(int(length[1]))
        else:
            content = b""
            while size := int(await reader.readline(), 16):
                content += (await reader.readexactly(size + 2))[:-2]
            await reader.readline()
        self.received += len(head) + len(content)
        return int(head[9:12]), gzip.decompress(content) if "content-encoding: gzip" in head else content


@dataclass
class Tally:
    cycles: list[float] = field(default_factory=list)
    errors: int = 0
    seconds: float = 0

    def row(self) -> list[str]:
        p95, worst = np.percentile(self.cycles, [95, 100])
        return [f"{self.rate:.0f}", f"{p95:.2f} s", f"{worst:.2f} s", str(self.errors)]

    @property
    def rate(self) -> float:
        return len(self.cycles) / self.seconds


async def crowd(port: int, paths: list[str], going: Callable[[], bool], pause: float = 0) -> Tally:
    tally, browsers = Tally(), [Browser(port) for _ in paths]

    async def arrive(browser: Browser, path: str) -> bytes:
        await browser.send(path, {"start": "yes"})
        return (await browser.send(path))[1]

    async def answer(browser: Browser, path: str, page: bytes, turn: int) -> None:
        await asyncio.sleep(pause * turn / len(paths))
        while going() and (position := re.search(rb'name="position" value="(\d+)"', page)):
            started = time.perf_counter()
            posted, _ = await browser.send(path, {"position": int(position[1]), "choice": "left"})
            loaded, page = await browser.send(path)
            tally.cycles.append(time.perf_counter() - started)
            tally.errors += (posted, loaded) != (302, 200)
            await asyncio.sleep(pause)

    pages = await asyncio.gather(*map(arrive, browsers, paths))
    started = time.perf_counter()
    await asyncio.gather(*map(answer, browsers, paths, pages, range(len(paths))))
    tally.seconds = time.perf_counter() - started
    return tally


def for_seconds(seconds: float) -> Callable[[], bool]:
    """The clock starts at the first question, once everybody has arrived."""
    deadline: list[float] = []

    def going() -> bool:
        deadline[:] = deadline or [time.perf_counter() + seconds]
        return time.perf_counter() < deadline[0]

    return going


async def watched(site: Installation, study: int, work: Awaitable[Tally]) -> Tally:
    browser = Browser(site.port)
    await browser.send("/login/")
    form = {"username": "watcher", "password": PASSWORD, "csrfmiddlewaretoken": browser.cookies["csrftoken"]}
    await browser.send("/login/", form)
    task = asyncio.ensure_future(work)
    while not task.done():
        status, _ = await browser.send(f"/studies/{study}/results/")
        assert status == 200, status
        await asyncio.wait([task], timeout=2)
    return task.result()


async def create_watcher(site: Installation) -> None:
    browser, path = Browser(site.port), urlsplit(site.json("people", "invite")["url"]).path
    await browser.send(path)
    form = {"username": "watcher", "password1": PASSWORD, "password2": PASSWORD}
    await browser.send(path, form | {"csrfmiddlewaretoken": browser.cookies["csrftoken"]})


async def first_page_bytes(site: Installation, path: str) -> int:
    browser = Browser(site.port)
    _, page = await browser.send(path)
    for asset in re.findall(rb'"(/static/[^"]+)"', page):
        await browser.send(asset.decode())
    return browser.received


def resident_megabytes(process: subprocess.Popen) -> float:
    listing = subprocess.run(["ps", "-o", "rss=", "-s", str(process.pid)], capture_output=True, text=True)
    return sum(map(int, listing.stdout.split())) / 1024


def measure(site: Installation, name: str, data: Path, seconds: float) -> tuple[list[list[str]], list[str]]:
    site.json("corpus", "import", "bbc", data / "news/bbc.jsonl.gz")
    site.json("model", "train", "bbc", "lda", "--kind", "lda", "--topics", "30,50,75")
    studies = iter(range(1, 10))

    def new_study(people: int, design: str = "head-to-head") -> tuple[int, list[str]]:
        pk, sizes = next(studies), ["--evaluators", people, "--questions", ANSWERS // people, "--design", design]
        site.json("study", "create", pk, "--corpus", "bbc", "--models", "lda-30,lda-50,lda-75", *sizes)
        return pk, [link["path"] for link in site.json("study", "links", pk)["links"]]

    def ours(people: int, going: Callable[[], bool], pause: float = 0) -> Tally:
        pk, paths = new_study(people)
        return asyncio.run(watched(site, pk, crowd(site.port, paths, going, pause)))

    (_, paths), (_, shared_out) = new_study(100, "graded"), new_study(100)
    started = time.perf_counter()
    site.start_web()
    asyncio.run(Browser(site.port).send(paths[0]))
    restart = time.perf_counter() - started
    if site.environment.get("CELERY_BROKER_URL"):
        site.start_worker()
    asyncio.run(create_watcher(site))
    time.sleep(5)
    idle = resident_megabytes(site.web)

    port = free_port()
    bare_server = subprocess.Popen(
        [sys.executable, "-m", "benchmarks.bare_questionnaire", str(port)], env=site.environment
    )
    try:
        wait_until(lambda: is_listening(port))
        storing = asyncio.run(crowd(port, paths, for_seconds(seconds / 2)))
        bare = asyncio.run(crowd(port, [f"{path}?assign" for path in shared_out], for_seconds(seconds)))
    finally:
        bare_server.terminate()
        bare_server.wait()
    for pk in (1, 2):
        site.json("study", "close", pk)
    tallies = {"bare Django, 100 at once": bare, "bare Django, 100 at once, assigning nothing": storing}
    tallies["100 at once"] = ours(100, for_seconds(seconds))
    tallies["1,000 at once"] = ours(1000, for_seconds(seconds))
    tallies["1,000, five seconds a question"] = ours(1000, for_seconds(seconds), pause=5)

    pk, paths = new_study(100)
    heavy = {
        "100 during an import": ["corpus", "import", "big", data / "news/allsides.jsonl.gz"],
        "100 during training": ["model", "train", "big", "big", "--kind", "lda", "--topics", "30,50,75"],
    }
    for label, command in heavy.items():
        job = site.spawn(*command)
        tallies[label] = asyncio.run(
            watched(site, pk, crowd(site.port, paths, lambda job=job: job.poll() is None, 0.5))
        )
        assert job.returncode == 0, site.log.read_text()
    size = max(asyncio.run(first_page_bytes(site, path)) for path in paths[:20])
    rows = [
        [name, label, *tally.row(), f"{tally.rate / bare.rate:.2f}" if "at once" in label else ""]
        for label, tally in tallies.items()
    ]
    return rows, [name, f"{restart:.2f} s", f"{idle:.0f} MB", f"{size / 1000:.0f} KB"]


def main() -> None:
    args = parser(__doc__).parse_args()
    seconds, results = 2 if args.quick else 10, []
    with tempfile.TemporaryDirectory() as folder:
        site = Installation(Path(folder) / "embedded")
        try:
            results.append(measure(site, "SQLite", args.data, seconds))
        finally:
            site.stop()
        if postgres_folder():
            postgres, redis = Postgres(), Redis()
            site = Installation(
                Path(folder) / "scaled", DATABASE_URL=postgres.new_database(), CELERY_BROKER_URL=redis.url
            )
            try:
                results.append(measure(site, "Postgres", args.data, seconds))
            finally:
                site.stop()
                redis.crash()
                postgres.remove()
    headers = ["Database", "Evaluators", "Cycles a second", "p95", "Slowest", "Errors", "Against bare Django"]
    print_table(headers, [row for rows, _ in results for row in rows])
    print_table(
        ["Database", "Restart to first page", "Idle memory of the server", "First question, with its assets"],
        [row for _, row in results],
    )


if __name__ == "__main__":
    main()
