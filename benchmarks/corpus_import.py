"""Importing and searching a large corpus.

The import stands beside the least that one can do: parse each line and insert it. Each search, with its count and its
first 25 articles, stands beside a scan of the texts that counts the same word.
"""

import gzip
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from benchmarks.common import parser, print_table, read_jsonl, timed
from tests.support.installation import Installation
from tests.support.services import Postgres, postgres_folder

SETS = ("bbc", "allsides", "reuters21578", "reuters-c50")
# Every tenth article ends in one of these, so that other scripts are searched at the same scale.
ENDINGS = ("今天北京天气很好", "Москва сегодня", "قررت الحكومة اليوم", "La economía crece")
QUERIES = ("the", "election", "w1234x", "president's", '"prime minister"', "economia", "北京天气", "МОСКВА", "حكومة")


def write_corpus(data: Path, path: Path, count: int, characters: int | None) -> None:
    """The real articles, over and over, each with an id and a last word of its own."""
    real = [row for name in SETS for row in read_jsonl(data / "news" / f"{name}.jsonl.gz")]
    with gzip.open(path, "wt", compresslevel=1) as file:
        for number, row in enumerate(islice(cycle(real), count)):
            kept = {key: row.get(key, "") for key in ("title", "category", "url")}
            ending = "" if number % 10 else ENDINGS[number // 10 % len(ENDINGS)]
            text = f"{row['text'][:characters]} {ending} w{number}x"
            file.write(json.dumps(kept | {"id": f"a{number}", "text": text}) + "\n")


def bare_insert(path: Path, database: Path) -> None:
    with sqlite3.connect(database) as connection, gzip.open(path, "rt") as lines:
        connection.execute("CREATE TABLE articles (id TEXT PRIMARY KEY, title, text)")
        connection.executemany("INSERT INTO articles VALUES (:id, :title, :text)", map(json.loads, lines))
    database.unlink()


def measure_import(site: Installation, path: Path, bare: float) -> list[str]:
    site.json("corpus", "list")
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
    _, indexing = timed(lambda: site.json("corpus", "search", "news", "election"))
    return [f"{seconds:.1f} s", f"{seconds / bare:.1f}×", f"{peak / 1024:.0f} MB", f"{indexing:.1f} s"]


def measure_searches(site: Installation) -> list[list[str]]:
    command = [sys.executable, "-c", "from benchmarks.corpus_import import print_searches; print_searches()"]
    return json.loads(subprocess.run(command, env=site.environment, stdout=subprocess.PIPE, check=True).stdout)


def print_searches() -> None:
    """Runs in a process that has the installation's settings."""
    import django

    os.environ["DJANGO_SETTINGS_MODULE"] = "triangle_app.settings"
    django.setup()
    from triangle_app.corpora.search import search
    from triangle_app.corpora.selectors import corpus_named, current_revisions

    corpus, rows = corpus_named("news"), []
    _, scan = timed(current_revisions(corpus).filter(body__text__icontains="election").count)
    for query in QUERIES:
        runs = [timed(lambda query=query: search(corpus, query, limit=25)) for _ in range(5)]
        found, seconds = runs[0][0], sorted(took for _, took in runs)[2]
        assert found.count and not found.not_indexed
        count = f"{'over ' * found.there_are_more}{found.count:,}"
        rows.append([query, count, f"{seconds * 1000:.0f} ms", f"{scan / seconds:.0f}×"])
    print(json.dumps(rows))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--articles", type=int, default=30_000)
    arguments.add_argument("--characters", type=int, help="cut each text to this length, to reach a large count sooner")
    arguments.add_argument("--database", choices=("SQLite", "Postgres"), help="only this one")
    args, imports, searches = arguments.parse_args(), [], []
    count = 3_000 if args.quick else args.articles
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_corpus(args.data, path := folder / "news.jsonl.gz", count, args.characters)
        _, bare = timed(lambda: bare_insert(path, folder / "bare.sqlite3"))

        def measure(database: str, **environment: str) -> None:
            site = Installation(folder / database, **environment)
            imports.append([f"{count:,}", database, *measure_import(site, path, bare)])
            searches.extend([database, *row] for row in measure_searches(site))

        if args.database != "Postgres":
            measure("SQLite")
        if args.database != "SQLite" and postgres_folder():
            postgres = Postgres()
            try:
                measure("Postgres", DATABASE_URL=postgres.new_database())
            finally:
                postgres.remove()
    print_table(["Articles", "Database", "Import", "Of a bare insert", "Peak memory", "Indexing afterwards"], imports)
    print_table(["Database", "Query", "Found", "Time", "Faster than a scan"], searches)


if __name__ == "__main__":
    main()
