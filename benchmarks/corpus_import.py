"""Importing and searching a large corpus, beside the least that an import can do: parse each line and insert it."""

import gzip
import json
import sqlite3
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from benchmarks.common import parser, print_table, read_jsonl, timed
from tests.support.installation import Installation
from tests.support.services import Postgres, postgres_folder

SETS = ("bbc", "allsides", "reuters21578", "reuters-c50")


def write_corpus(data: Path, path: Path, count: int) -> None:
    """The real articles, over and over, each with an id and a last word of its own."""
    real = [row for name in SETS for row in read_jsonl(data / "news" / f"{name}.jsonl.gz")]
    with gzip.open(path, "wt", compresslevel=1) as file:
        for number, row in enumerate(islice(cycle(real), count)):
            kept = {key: row.get(key, "") for key in ("title", "category", "url")}
            file.write(json.dumps(kept | {"id": f"a{number}", "text": f"{row['text']} w{number}x"}) + "\n")


def bare_insert(path: Path, database: Path) -> None:
    with sqlite3.connect(database) as connection, gzip.open(path, "rt") as lines:
        connection.execute("CREATE TABLE articles (id TEXT PRIMARY KEY, title, text)")
        connection.executemany("INSERT INTO articles VALUES (:id, :title, :text)", map(json.loads, lines))


def measure(site: Installation, path: Path, bare: float) -> list[str]:
    site.json("corpus", "list")
    _, start_up = timed(lambda: site.json("corpus", "list"))
    started = time.perf_counter()
    process = site.spawn("corpus", "import", "news", path)
    peak = 0
    # A child's own peak is read from /proc, since the kernel's summary counts what it had before exec.
    while process.poll() is None:
        lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
        peak = max([peak, *(int(line.split()[1]) for line in lines if line.startswith("VmHWM"))])
        time.sleep(0.05)
    seconds = time.perf_counter() - started
    assert process.returncode == 0, site.log.read_text()
    searches = []
    for word in ("election", "w1234x"):
        found, took = timed(lambda word=word: site.json("corpus", "search", "news", word))
        assert found["articles"]
        searches.append(f"{max(0, took - start_up):.2f} s")
    return [f"{seconds:.1f} s", f"{seconds / bare:.1f}×", f"{peak / 1024:.0f} MB", *searches]


def main() -> None:
    args, rows = parser(__doc__).parse_args(), []
    for count in (7_000,) if args.quick else (7_000, 70_000):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write_corpus(args.data, path := folder / "news.jsonl.gz", count)
            _, bare = timed(lambda folder=folder, path=path: bare_insert(path, folder / "bare.sqlite3"))
            rows.append([f"{count:,}", "SQLite", *measure(Installation(folder / "embedded"), path, bare)])
            if postgres_folder():
                postgres = Postgres()
                try:
                    site = Installation(folder / "scaled", DATABASE_URL=postgres.new_database())
                    rows.append([f"{count:,}", "Postgres", *measure(site, path, bare)])
                finally:
                    postgres.remove()
    headers = ["Articles", "Database", "Import", "Of a bare insert", "Peak memory", "Common word", "Rare word"]
    print_table(headers, rows)


if __name__ == "__main__":
    main()
