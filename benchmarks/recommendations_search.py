"""Exact search, against numpy with its table worked out beforehand and against faiss's flat index.

The vectors are those of real models of the news, repeated with noise to reach the size. For KL, the peers rank by the
inner product with cached logarithms. faiss has no sparse index, so TF-IDF is compared with scipy alone.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import faiss
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.common import parser, print_table, read_jsonl, timed
from evaluation.distances import Points, Vectors, is_sparse
from evaluation.recommending.batch import top_for_stories, warm_up
from evaluation.recommending.catalogue import DAY
from evaluation.recommending.ranking import Ranker
from evaluation.recommending.rules import Rules
from evaluation.spaces import Settings
from evaluation.spaces.training import Texts, train

MODELS = {
    "LDA, 50 topics, KL": Settings(topics=50),
    "LSA, 384 dimensions": Settings(kind="lsa", topics=384),
    "TF-IDF": Settings(kind="tfidf"),
}
SINGLE_QUERIES = 100


def real_vectors(data: Path, settings: Settings) -> Vectors:
    texts = [row["text"] for row in read_jsonl(data / "news" / "bbc.jsonl.gz")]
    trained = train(Texts.of(texts), settings)
    return trained.vectors[~trained.empty]


def grown(real: Vectors, count: int) -> Vectors:
    rng = np.random.default_rng(0)
    vectors = real[rng.integers(real.shape[0], size=count)]
    values = vectors.data if is_sparse(vectors) else vectors
    values *= 0.5 + rng.random(values.shape, dtype=np.float32)
    return vectors


def inner_product_form(vectors: Vectors, distance: str) -> tuple[Vectors, Vectors]:
    """Queries and a table whose largest products are the smallest distances."""
    if distance == "kl":
        shares = vectors / vectors.sum(axis=1, keepdims=True)
        return shares, np.log(shares + np.float32(1e-12))
    unit = vectors / np.sqrt((vectors * vectors).sum(axis=1))[:, None]
    return (unit.tocsr(), unit.tocsc()) if is_sparse(unit) else (unit, unit)


def each(search: Callable[[int], list[int]]) -> tuple[list[list[int]], float]:
    search(0)
    with threadpool_limits(1):
        found, seconds = timed(lambda: [search(row) for row in range(SINGLE_QUERIES)])
    return found, seconds / SINGLE_QUERIES


def compare(name: str, vectors: Vectors, distance: str, stories: int) -> tuple[list[object], list[object]]:
    ranker, (queries, table) = Ranker.over(Points(vectors, distance)), inner_product_form(vectors, distance)

    def scan(row: int) -> list[int]:
        query = queries[[row]] if is_sparse(table) else queries[row]
        scores = -(table[:, query.indices] @ query.data if is_sparse(table) else table @ query)
        scores[row] = np.inf
        nearest = np.argpartition(scores, 10)[:10]
        return nearest[np.argsort(scores[nearest])].tolist()

    found, ours = each(lambda row: [pick.key for pick in ranker.top(ranker.story(row), 10)])
    expected, plain = each(scan)
    same = sum(set(a) == set(b) for a, b in zip(found, expected, strict=True))
    single = [name, f"{1000 * ours:.2f} ms", f"{plain / ours:.2f}×", "", f"{same} of {SINGLE_QUERIES}"]
    lists, batch_time = timed(
        lambda: [[pick.key for pick in picks] for picks in top_for_stories(ranker, range(stories), 10)]
    )
    batched = [name, f"{batch_time:.2f} s", "", "yes" if lists[:SINGLE_QUERIES] == found else "NO"]
    if not is_sparse(vectors):
        index = faiss.IndexFlatIP(table.shape[1])
        index.add(table)
        single[3] = f"{each(lambda row: index.search(queries[row : row + 1], 11)[1][0].tolist())[1] / ours:.2f}×"
        batched[2] = f"{timed(lambda: index.search(queries[:stories], 11))[1] / batch_time:.2f}×"
    return single, batched


def under_age_rules(vectors: Vectors, stories: int) -> list[list[object]]:
    """The articles' ages are spread evenly over 1,000 days, in no order."""
    bare, now, rows = Ranker.over(Points(vectors, "cosine")), time.time(), []
    dated = replace(bare.catalogue, published=now - np.random.default_rng(0).uniform(0, 1000 * DAY, len(vectors)))
    for days in (1000, 500, 100, 10):
        ranker = Ranker(bare.measure, dated, Rules(max_age_days=days), now=now)
        _, single = each(lambda row, ranker=ranker: ranker.top(ranker.story(row), 10))
        _, batched = timed(lambda ranker=ranker: list(top_for_stories(ranker, range(stories), 10)))
        rows.append([f"{days / 1000:.0%}", f"{1000 * single:.2f} ms", f"{batched:.2f} s"])
    return rows


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--articles", type=int, default=70_000)
    arguments.add_argument("--stories", type=int, default=8192, help="how many to rank in one batch")
    args = arguments.parse_args()
    count, stories = (10_000, 1000) if args.quick else (args.articles, args.stories)
    warm_up()
    rows, ages = [], []
    for name, settings in MODELS.items():
        vectors = grown(real_vectors(args.data, settings), count)
        rows.append(compare(name, vectors, settings.distance, stories))
        if settings.kind == "lsa":
            ages = under_age_rules(vectors, stories)
    print(f"{count:,} articles. A ratio is the peer's time divided by Triangle's.\n")
    print_table(["One query, one thread", "Triangle", "numpy", "faiss", "Same top ten"], [row[0] for row in rows])
    print_table(
        [f"{stories:,} stories, all threads", "Triangle", "faiss", "As single queries"], [row[1] for row in rows]
    )
    print_table(["LSA: articles young enough", "One query", f"{stories:,} stories"], ages)


if __name__ == "__main__":
    main()
