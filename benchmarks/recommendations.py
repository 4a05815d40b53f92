"""Recommendations: over HTTP against a bare Django view, and one process's costs at scale.

The vectors are an LDA model's of the real news, repeated with noise to reach each size.
"""

import asyncio
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import cycle, repeat
from pathlib import Path

import numpy as np

from benchmarks.common import parser, print_table, read_jsonl
from evaluation.progress import quietly
from evaluation.spaces import Settings
from evaluation.spaces.training import Texts, train
from tests.support.installation import Installation
from tests.support.news import write_jsonl

TOPICS = 50
CLIENTS = 8


def real_vectors(data: Path) -> np.ndarray:
    texts = [row["text"] for row in read_jsonl(data / "news" / "bbc.jsonl.gz")]
    trained = train(Texts(lambda: texts, len(texts)), Settings(topics=TOPICS), quietly)
    return trained.vectors[~trained.empty]


def grown(real: np.ndarray, count: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    vectors = real[rng.integers(len(real), size=count)] * (0.5 + rng.random((count, TOPICS), dtype=np.float32))
    return vectors / vectors.sum(axis=1, keepdims=True)


def install(site: Installation, vectors: np.ndarray) -> str:
    """A corpus with these vectors as its live model. Returns a token."""
    articles, saved = site.home / "articles.jsonl", site.home / "vectors.npz"
    ids = [f"a{number}" for number in range(len(vectors))]
    dated = {"category": "news", "published": "2024-01-01T09:00:00Z"}
    write_jsonl(articles, ({"id": id, "title": f"Headline {id}", "text": f"The story of {id}."} | dated for id in ids))
    np.savez(saved, ids=ids, vectors=vectors)
    site.json("corpus", "import", "news", articles)
    site.json("model", "import", "news", "topics", saved, "--distance", "kl")
    site.json("serving", "promote", "topics")
    return site.json("token", "create", "benchmark")["token"]


async def load(port: int, token: str, paths: Iterator[str], seconds: float) -> list[float]:
    """Each request's time. The client is a bare socket, so that it leaves the processors to the server."""
    times: list[float] = []
    end = time.perf_counter() + seconds

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while (start := time.perf_counter()) < end:
            request = f"GET {next(paths)} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {token}\r\n\r\n"
            writer.write(request.encode())
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            if not head.startswith(b"http/1.1 200"):
                raise RuntimeError(head)
            await reader.readexactly(int(head.partition(b"content-length:")[2].partition(b"\r\n")[0]))
            times.append(time.perf_counter() - start)
        writer.close()

    await asyncio.gather(*(client() for _ in range(CLIENTS)))
    return times


def over_http(vectors: np.ndarray, folder: Path, seconds: float) -> Iterator[list[object]]:
    count, rng, site = len(vectors), np.random.default_rng(0), Installation(folder / f"http-{len(vectors)}")
    token = install(site, vectors)
    address = "/api/corpora/news/recommendations?n=10&article=a"
    popularity = 1 / np.arange(1, count + 1)
    drawn = rng.choice(count, 500_000, p=popularity / popularity.sum())
    traffic: dict[str, Iterator[str]] = {
        "bare view (/healthz)": repeat("/healthz"),
        "popular articles (Zipf)": (f"{address}{number}" for number in cycle(drawn.tolist())),
        # Far more than a process remembers, so each is ranked afresh.
        "every article in turn": (f"{address}{number}" for number in cycle(range(count))),
    }
    try:
        site.start()
        times: dict[str, list[float]] = {name: [] for name in traffic}
        for lap in range(4):
            for name, paths in traffic.items():
                measured = asyncio.run(load(site.port, token, paths, seconds))
                times[name] += measured if lap else []  # The first lap warms the server up.
    finally:
        site.stop()
    for name, measured in times.items():
        share, p95 = len(measured) / len(times["bare view (/healthz)"]), 1000 * np.quantile(measured, 0.95)
        yield [f"{count:,}", name, f"{len(measured) / 3 / seconds:,.0f}", f"{share:.2f}", f"{p95:.1f} ms"]


def at_scale(vectors: np.ndarray, folder: Path) -> list[object]:
    site = Installation(folder / f"scale-{len(vectors)}")
    install(site, vectors)
    command = [sys.executable, "-m", "benchmarks.recommendations_process"]
    environment = site.environment | {"OPENBLAS_NUM_THREADS": "1"}
    printed = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout
    opening, query, change, *memory = map(float, printed.split())
    sizes = [f"{size / 2**20:.0f} MB" for size in (vectors.nbytes, *memory)]
    return [f"{len(vectors):,}", f"{opening:.2f} s", f"{1000 * query:.2f} ms", f"{1000 * change:.0f} ms", *sizes]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--scale", type=int, default=100_000, help="articles for the last table")
    args = arguments.parse_args()
    real = real_vectors(args.data)
    published = 20_000 if args.quick else 70_000
    with tempfile.TemporaryDirectory() as name:
        rows = over_http(grown(real, published), Path(name), seconds=0.5 if args.quick else 2)
        print_table(["Articles", f"{CLIENTS} clients", "Requests a second", "Of bare", "p95"], rows)
        sizes = [published] if args.quick else [args.scale]
        headers = ["Articles", "First request", "Top ten", "After a change", "Matrix", "Own memory", "Shared"]
        print_table(headers, [at_scale(grown(real, count), Path(name)) for count in sizes])


if __name__ == "__main__":
    main()
