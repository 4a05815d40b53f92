"""Every feature by command, page and API, on an input and on ten times as much. Time should grow tenfold at most."""

import csv
import json
import re
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from html import escape
from http.cookiejar import CookieJar
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, Request, build_opener

import numpy as np
import pyarrow
from pyarrow import parquet

from benchmarks.common import parser, print_table, read_jsonl, timed
from benchmarks.corpus_import import write_corpus
from tests.support.installation import PASSWORD, Installation
from tests.support.news import write_jsonl
from tests.support.services import wait_until

Step = tuple[str, Callable[[], object]]
MODELS = "lda-30,lda-50,tfidf"


def write_answers(path: Path, articles: int, count: int) -> None:
    """Random choices, ten to a question: only their number matters here."""
    rng = np.random.default_rng(0)
    anchors = rng.integers(articles, size=count // 10)
    triplets = (
        np.column_stack(
            [anchors, anchors + rng.integers(1, 50, len(anchors)), anchors + rng.integers(50, 99, len(anchors))]
        )
        % articles
    )
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["evaluator", "anchor", "a", "b", "choice"])
        for number, side in enumerate(rng.integers(2, size=count).tolist()):
            ids = [f"a{article}" for article in triplets[number // 10]]
            writer.writerow([f"p{number % (count // 1000)}", *ids, ids[1 + side]])


def write_inputs(data: Path, folder: Path, articles: int, answers: int, items: int) -> None:
    """The slow kinds of model, and the formats that hold one article a file, get a tenth of the articles."""
    write_corpus(data, folder / "news.jsonl.gz", articles, None)
    write_answers(folder / "answers.csv", articles, answers)
    rows = read_jsonl(folder / "news.jsonl.gz")
    write_jsonl(folder / "tags.jsonl", [{"id": row["id"], "text": row["text"], "tags": ["new"]} for row in rows])
    parquet.write_table(pyarrow.Table.from_pylist(rows), folder / "news.parquet")
    lists = [
        {"id": f"a{n}", "recommended": [f"a{(n + step) % articles}" for step in range(1, 11)]} for n in range(articles)
    ]
    write_jsonl(folder / "lists.jsonl", lists)
    write_jsonl(folder / "few.jsonl", few := rows[: articles // 10])
    with zipfile.ZipFile(folder / "pages.zip", "w") as pages, zipfile.ZipFile(folder / "posts.zip", "w") as posts:
        for row in few:
            body = f"<nav>Home</nav><article><h1>{escape(row['title'])}</h1><p>{escape(row['text'])}</p></article>"
            pages.writestr(f"{row['id']}.html", f"<!doctype html><html><body>{body}</body></html>")
            posts.writestr(f"{row['id']}.md", f"---\ntitle: {json.dumps(row['title'])}\n---\n{row['text']}")
    write_jsonl(folder / "summaries.jsonl", read_jsonl(data / "summaries/summeval.jsonl.gz")[:items])
    write_jsonl(folder / "keyphrases.jsonl", read_jsonl(data / "keyphrases/termith-eval.jsonl.gz")[: items // 2])


def commands(site: Installation, folder: Path) -> Iterator[Step]:
    study = f"--corpus news --models {MODELS}"
    for line in [
        "corpus import news {}/news.jsonl.gz",
        "corpus import parquet {}/news.parquet",
        "corpus import pages {}/pages.zip --split no",
        "corpus import posts {}/posts.zip --split no",
        "corpus import few {}/few.jsonl",
        "corpus search news w123x",
        "corpus export news {}/out.jsonl",
        "model train news lda --topics 30,50",
        "model train news tfidf --kind tfidf",
        "model train news lsa --kind lsa",
        *(f"model train few {kind} --kind {kind}" for kind in ("gensim-lda", "doc2vec", "fasttext", "hybrid")),
        "model train few embedding --kind embedding",
        "model retrain hybrid hybrid-2",
        "model export lda-50 {}/lda.npz",
        "model import news mine {}/lda.npz --distance kl",
        "model import news current {}/lists.jsonl --lists",
        "model compare lda-50,tfidf --against current",
        "model topics lda-50",
        "model explain hybrid a1 a2",
        f"study plan {study}",
        f"study create head-to-head {study} --baseline current",
        f"study create rated {study} --protocol rating",
        f"study create odd {study} --protocol odd-one-out",
        f"study import big {{}}/answers.csv {study}",
        f"study create contested {study} --design contested",
        "study copy head-to-head again",
        "study results big",
        "study export big {}/out.csv",
        "study report big {}/report.html",
        "study add-model big lsa",
        "model tune big tuned",
        "serving promote lda-50",
        "serving export lda-50 {}/links.csv",
        "recommend lda-50 a1",
        "corpus import parquet {}/tags.jsonl --update",
        "corpus withdraw news a3",
        "corpus delete parquet --yes",
        "rouge {}/summaries.jsonl",
        "keyphrases {}/keyphrases.jsonl",
        "judge trial {}/summaries.jsonl --rating human.relevance",
        "backup {}/backup.zip",
    ]:
        yield (
            f"`{line.replace('{}/', '').split(' --corpus')[0]}`",
            lambda line=line: site.json(*line.format(folder).split()),
        )
    yield "`restore backup.zip`", lambda: Installation(folder / "restored").json("restore", folder / "backup.zip")


def requests(site: Installation) -> Iterator[Step]:
    browser, token = (
        build_opener(HTTPCookieProcessor(CookieJar())),
        site.json("token", "create", "tour", "--write")["token"],
    )

    def fetch(path: str, body: bytes | None = None, **headers: str) -> str:
        with browser.open(Request(site.url + path, body, headers)) as response:
            return response.read().decode()

    invitation = site.json("people", "invite", "--role", "admin")["url"].removeprefix(site.url)
    form = {"username": "tour", "password1": PASSWORD, "password2": PASSWORD}
    form["csrfmiddlewaretoken"] = re.search(r'csrfmiddlewaretoken" value="(\w+)"', fetch(invitation))[1]
    fetch(invitation, urlencode(form).encode())
    for study in range(1, 5):
        wait_until(lambda study=study: "Up to date" in fetch(f"/studies/{study}/results/"), seconds=300)
    pages = ["/", "/corpora/1/", "/corpora/1/?q=w1234x", "/models/2/", "/models/2/topics/", "/models/2/map/"]
    pages += ["/models/articles/1/", "/studies/", "/studies/new/", "/serving/1/", "/serving/1/rules/"]
    pages += ["/compare/1/challengers/", "/compare/1/people/", "/serving/1/headlines/?q=bank", "/studies/1/results/"]
    pages += [f"/studies/4/{tab}/" for tab in ("results", "questions", "evaluators")]
    for path in pages:
        yield f"Page `{path}`", lambda path=path: fetch(path)
    api = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    for path in [
        "corpora/news/articles",
        "corpora/news/recommendations?article=a2",
        "corpora/news/recommendations?article=a4&exclude=a5&category=politics",
        "studies/big/answers",
        "studies/big/results",
    ]:
        yield f"GET `/api/{path}`", lambda path=path: fetch(f"/api/{path}", **api)

    def publish() -> None:
        article = {"id": "new", "text": "The central bank raised interest rates, and shares fell."}
        fetch("/api/corpora/news/articles", json.dumps([article]).encode(), **api)
        fetch("/api/corpora/news/recommendations?article=new", **api)

    yield "Publishing an article, until it is served", publish


def tour(data: Path, articles: int, answers: int, summaries: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_inputs(data, folder, articles, answers, summaries)
        site = Installation(folder / "home")
        site.json("corpus", "list")
        try:
            seconds = {label: timed(step)[1] for label, step in commands(site, folder)}
            return seconds | {label: timed(step)[1] for label, step in requests(site.start())}
        finally:
            site.stop()


def main() -> None:
    args = parser(__doc__).parse_args()
    sizes = (200, 2_000, 16) if args.quick else (2_000, 100_000, 160)
    small, large = (tour(args.data, *(scale * size for size in sizes)) for scale in (1, 10))
    print(
        "{:,} articles, {:,} answers and {:,} summaries, and then ten times each. Each is a first use.\n".format(*sizes)
    )
    rows = [
        [label, f"{small[label]:.2f}", f"{large[label]:.2f}", f"{large[label] / small[label]:.1f}×"] for label in small
    ]
    print_table(["Feature", "Seconds", "At ten times the size", "Growth"], rows)


if __name__ == "__main__":
    main()
