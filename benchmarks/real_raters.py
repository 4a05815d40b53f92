"""Head-to-head studies replayed with what real people said: the pair ratings of the Lee and CNRec data sets.

A model's links are its five nearest among the articles that were rated with the anchor. A person who rated both links
of a question is taken to prefer the one rated higher, and equal ratings count for neither model. Nothing is simulated
but the draw of the questions, and which of those people answers each.
"""

import csv
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.common import parser, print_table, read_jsonl
from evaluation.design.head_to_head import NO_LINK, draw_stock
from evaluation.distances import Points
from evaluation.spaces import Settings
from evaluation.spaces.training import train
from evaluation.statistics.analysis import analyse
from evaluation.statistics.answers import Answers, Judge
from evaluation.statistics.head_to_head import analyse_duels
from evaluation.statistics.race import Duels
from evaluation.statistics.ratings import CANDIDATE, Ratings, derive_triplets, top_pick_ratings

SETS = {"lee": "articles.jsonl", "cnrec": "articles.jsonl.gz"}
MODELS = {
    "lda-50": Settings(topics=50),
    "tfidf": Settings(kind="tfidf"),
    "lsa": Settings(kind="lsa"),
    "embedding": Settings(kind="embedding"),
    "hybrid": Settings(kind="hybrid"),
}
PAIRS = [("tfidf", "lda-50"), ("lsa", "lda-50"), ("embedding", "tfidf"), ("hybrid", "lda-50"), ("hybrid", "tfidf")]
TOP = 5


def read_ratings(path: Path, ids: list[str]) -> np.ndarray:
    """(n_raters, n_articles, n_articles), with NaN where a pair was not rated."""
    with path.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    rater = np.unique([row["rater"] for row in rows], return_inverse=True)[1]
    a, b = (np.array([ids.index(row[side]) for row in rows]) for side in ("doc_a", "doc_b"))
    table = np.full((rater.max() + 1, *[max(a.max(), b.max()) + 1] * 2), np.nan)
    table[rater, a, b] = table[rater, b, a] = [float(row["rating"]) for row in rows]
    return table


def replay(table: np.ndarray, lists: np.ndarray, rng: np.random.Generator, everybody: bool) -> Duels:
    """Ask the whole stock in its order, of everybody who rated both links or of one of them."""
    anchor, a, b = draw_stock(np.arange(lists.shape[1]), lists, lists[0].size, rng).triplets.T
    lean = (table[:, anchor, a] - table[:, anchor, b]).T
    question, rater = np.nonzero(~np.isnan(lean))
    order = np.lexsort((rng.random(len(question)), question))
    if not everybody:
        order = order[np.unique(question[order], return_index=True)[1]]
    order = order[lean[question[order], rater[order]] != 0]
    question, rater = question[order], rater[order]
    answers = Answers(evaluator=rater, question=question, choice=(lean[question, rater] < 0) * 1, anchors=anchor)
    return Duels(answers, np.tile([0, 1], (len(anchor), 1)), 2)


def main() -> None:
    args = parser(__doc__).parse_args()
    background = [] if args.quick else read_jsonl(args.data / "news" / "bbc.jsonl.gz")
    replays, rows = 5 if args.quick else 200, []
    for name, file in SETS.items():
        articles = read_jsonl(args.data / name / file)
        table = read_ratings(args.data / name / "ratings.csv", [article["id"] for article in articles])
        texts = [f"{article.get('title', '')}\n{article['text']}" for article in articles + background]
        rated, unrated = table.shape[1], np.isnan(table).all(axis=0)
        rater, anchor, other = np.nonzero(~np.isnan(table))
        value = table[rater, anchor, other]
        ratings = Ratings(evaluator=rater, screen=anchor, candidate=other, value=value, role=[CANDIDATE] * len(value))
        derived = derive_triplets(ratings)

        distances, lists = {}, {}
        for model, settings in MODELS.items():
            # A pretrained model learns nothing from the corpus, so it need only place the articles that were rated.
            vectors = train(texts[:rated] if settings.kind == "embedding" else texts, settings).vectors
            distances[model] = Points(vectors, settings.distance).between(anchor, other)
            square = np.full((rated, rated), np.inf)
            square[anchor, other] = distances[model]
            nearest = np.argsort(square, axis=1, kind="stable")[:, :TOP]
            lists[model] = np.where(np.take_along_axis(unrated, nearest, axis=1), NO_LINK, nearest)

        for pair in PAIRS:
            rng, own = np.random.default_rng(0), np.stack([lists[model] for model in pair])
            whole = analyse(derived.answers, [Judge(model, derived.distances(distances[model])) for model in pair])
            (links,) = analyse_duels(replay(table, own, rng, everybody=True), pair, rule="complete").comparisons
            races = [replay(table, own, rng, everybody=False) for _ in range(replays)]
            winners = Counter(analyse_duels(duels, pair).verdict.winner for duels in races)
            rows.append(
                [
                    name,
                    " / ".join(pair),
                    " / ".join(f"{model.test.mean:.1%}" for model in whole.models),
                    whole.verdict.winner or "none",
                    " / ".join(f"{top_pick_ratings(ratings, distances[model], 1).mean():.2f}" for model in pair),
                    "{:.0%} ({:.0%} to {:.0%})".format(*(np.array([links.difference, *links.interval]) + 1) / 2),
                    f"{np.mean([len(duels.answers) for duels in races]):.0f}",
                    " / ".join(f"{winners[model] / replays:.0%}" for model in pair),
                ]
            )
    whole_space = ["Agreement on all triplets", "Its winner", "Rating of the first pick"]
    print_table(["Data", "Models", *whole_space, "Prefer the first's link", "Answers in a race", "Races won"], rows)


if __name__ == "__main__":
    main()
