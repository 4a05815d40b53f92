"""The whole `model train` command against a plain gensim script: start, read, tokenise, train, infer and store."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.common import parser, print_table
from benchmarks.lda import news

PROJECT = Path(__file__).parents[1]

# It tokenises once for all three models, and prints the time as each is stored.
GENSIM_SCRIPT = """
import json, sys, time
import numpy as np
from gensim import corpora, matutils, models, utils
from gensim.parsing.preprocessing import STOPWORDS

articles = [json.loads(line) for line in open(sys.argv[1], encoding="utf-8")]
texts = [[w for w in utils.simple_preprocess(a["title"] + " " + a["text"]) if w not in STOPWORDS] for a in articles]
dictionary = corpora.Dictionary(texts)
dictionary.filter_extremes()
corpus = [dictionary.doc2bow(text) for text in texts]
for topics in (50, 30, 75):
    model = models.LdaModel(corpus, topics, dictionary, passes=5, random_state=0, eval_every=None)
    np.save(f"{sys.argv[1]}-{topics}.npy", matutils.corpus2dense(model[corpus], topics, len(corpus)).T)
    model.save(f"{sys.argv[1]}-{topics}.model")
    print(time.time())
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: int  # Of the largest process.


def triangle(home: Path, *arguments: object) -> Cost:
    """Run a command on a scratch installation, whatever database and broker the environment names."""
    environment = {
        name: value for name, value in os.environ.items() if name not in ("DATABASE_URL", "CELERY_BROKER_URL")
    }
    command = [sys.executable, str(PROJECT / "manage.py"), *map(str, arguments)]
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, env=environment | {"TRIANGLE_HOME": str(home)}, stdout=output, stderr=output
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, status
        if status:
            output.seek(0)
            sys.exit(output.read().decode())
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))


def add_corpus(home: Path, name: str, articles: Iterable[dict[str, Any]]) -> Path:
    path = home / f"{name}.jsonl"
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps({key: row[key] for key in ("id", "title", "text")}) + "\n" for row in articles)
    triangle(home, "corpus", "import", name, path)
    return path


def warm_up(home: Path, articles: list[dict[str, Any]]) -> None:
    """The first training after installing also compiles the kernels, once."""
    add_corpus(home, "warm-up", articles[:300])
    triangle(home, "model", "train", "warm-up", "warm-up")


def main() -> None:
    args = parser(__doc__).parse_args()
    articles = news(args.data, 300 if args.quick else 26_000)
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        warm_up(home, articles)
        # A corpus each, so that neither command finds word counts left by the other.
        path = add_corpus(home, "one", articles)
        add_corpus(home, "three", articles)
        one = triangle(home, "model", "train", "one", "one", "--topics", "50").seconds
        three = triangle(home, "model", "train", "three", "three", "--topics", "30,50,75").seconds
        start = time.time()
        printed = subprocess.check_output([sys.executable, "-c", GENSIM_SCRIPT, path], text=True)
    first, _, last = (float(line) - start for line in printed.split())
    print(f"{len(articles):,} articles. Triangle reads its database and the script reads a file.\n")
    print_table(
        ["Topics", "`model train`, seconds", "gensim script, seconds", "Ratio"],
        [
            (topics, f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / ours:.1f}×")
            for topics, ours, theirs in [("50", one, first), ("30, 50 and 75", three, last)]
        ],
    )


if __name__ == "__main__":
    main()
