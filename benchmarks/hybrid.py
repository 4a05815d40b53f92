"""Each kind's agreement with people on CNRec and Lee, and how the hybrid's weights carry from one set to the other."""

import csv
import tempfile
from collections import defaultdict
from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from scipy.stats import spearmanr

from benchmarks.common import parser, print_table, read_jsonl
from benchmarks.lda import text_of
from evaluation.distances import Points
from evaluation.spaces import Preprocessing, Settings, hybrid
from evaluation.spaces.training import Texts, Trained, train
from evaluation.statistics.predictions import credits

HEADERS = ["CNRec, related pairs (Spearman)", "Lee, rating of its first pick", "Lee, triplets"]
RATED = {"cnrec": 300, "lee": 50}  # The first articles of each set.


class Scores(NamedTuple):
    cnrec: float
    first_pick: float
    triplets: float

    def cells(self) -> list[str]:
        return [f"{self.cnrec:.3f}", f"{self.first_pick:.2f}", f"{self.triplets:.3f}"]


class Judgements:
    """What people said of the two sets. Each is trained together with the BBC articles."""

    def __init__(self, folder: Path, background: int | None = None) -> None:
        rows = {
            "cnrec": read_jsonl(folder / "cnrec/articles.jsonl.gz"),
            "lee": read_jsonl(folder / "lee/articles.jsonl"),
        }
        bbc = read_jsonl(folder / "news/bbc.jsonl.gz")[:background]
        self.texts = {name: [text_of(row).strip() for row in own + bbc] for name, own in rows.items()}
        number = {row["id"]: place for own in rows.values() for place, row in enumerate(own)}
        self.ratings = {name: np.full((size, size), np.nan) for name, size in RATED.items()}
        for name, table in self.ratings.items():
            given = defaultdict(list)
            for row in _read_csv(folder / name / "ratings.csv"):
                given[frozenset((number[row["doc_a"]], number[row["doc_b"]]))].append(float(row["rating"]))
            for (a, b), ratings in given.items():
                table[a, b] = table[b, a] = np.mean(ratings)
        answers = _read_csv(folder / "lee/answers.csv")
        self.answers = np.array([[number[row[key]] for key in ("anchor", "a", "b", "choice")] for row in answers])

    def score(self, distances_of: Callable[[str], np.ndarray]) -> Scores:
        """`distances_of` gives, for a set's name, the distances between all its rated articles."""
        related = np.triu(self.ratings["cnrec"] >= 0.5)
        lee = distances_of("lee") + np.diag(np.full(RATED["lee"], np.inf))
        anchor, a, b, chosen = self.answers.T
        return Scores(
            spearmanr(-distances_of("cnrec")[related], self.ratings["cnrec"][related]).statistic,
            self.ratings["lee"][np.arange(len(lee)), lee.argmin(axis=1)].mean(),
            credits(np.column_stack([lee[anchor, chosen], lee[anchor, a + b - chosen]]))[:, 0].mean(),
        )


def _read_csv(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def distances(trained: Trained, name: str, columns: slice = slice(None)) -> np.ndarray:
    rows = np.arange(RATED[name])
    return Points(trained.vectors[rows][:, columns], trained.space.settings.distance).between(rows[:, None], rows)


def compare_kinds(people: Judgements, corpora: dict[str, Texts], quick: bool) -> None:
    candidates = {
        "LDA, 50 topics": Settings(),
        "TF-IDF": Settings(kind="tfidf"),
        "TF-IDF, stemmed": Settings(kind="tfidf", preprocessing=Preprocessing(stem=True)),
        "LSA": Settings(kind="lsa"),
        **({} if quick else {"Embedding, whole article": Settings(kind="embedding", read="whole")}),
        "Embedding, float32": Settings(kind="embedding", precision="float32"),
        "Embedding": Settings(kind="embedding"),
        "Hybrid": Settings(kind="hybrid"),
    }
    rows = []
    for label, settings in candidates.items():
        # An embedding learns nothing from the other articles.
        own = (
            {name: people.texts[name][:size] for name, size in RATED.items()}
            if settings.kind == "embedding"
            else corpora
        )
        found = {name: distances(train(own[name], settings), name) for name in RATED}
        rows.append([label, *people.score(found.__getitem__).cells()])
    print_table(["Model", *HEADERS], rows)


def vary_weights(people: Judgements, corpora: dict[str, Texts]) -> None:
    scores = {}
    for headline, bonuses in product((0, 0.5, 1), ((0, 0), (1, 2))):
        weights = {"HEADLINE_MEANING": headline, "LEAD_WORD_BONUS": bonuses[0], "HEADLINE_WORD_BONUS": bonuses[1]}
        with patch.multiple(hybrid, **weights):
            trained = {name: train(texts, Settings(kind="hybrid")) for name, texts in corpora.items()}
        width = len(trained["lee"].space.arrays["centre"])
        meaning, words = (
            {name: distances(trained[name], name, part) for name in RATED}
            for part in (slice(width), slice(width, None))
        )
        for share in (0.25, 0.4, 0.5, 0.6, 0.75):
            mixed = {name: share * meaning[name] + (1 - share) * words[name] for name in RATED}
            scores[share, headline, bonuses] = people.score(mixed.__getitem__)
    chosen = {
        "Best on Lee's triplets": max(scores, key=lambda key: scores[key].triplets),
        "Best on CNRec": max(scores, key=lambda key: scores[key].cnrec),
        "Triangle's": (
            hybrid.MEANING_SHARE,
            hybrid.HEADLINE_MEANING,
            (hybrid.LEAD_WORD_BONUS, hybrid.HEADLINE_WORD_BONUS),
        ),
        "Worst on CNRec": min(scores, key=lambda key: scores[key].cnrec),
    }
    headers = ["Weights", "Meaning's share", "Headline's meaning", "Lead and headline words", *HEADERS]
    print(f"Of {len(scores)} settings of the hybrid's weights:\n")
    print_table(headers, [[label, *key, *scores[key].cells()] for label, key in chosen.items()])


def main() -> None:
    args = parser(__doc__).parse_args()
    people = Judgements(args.data, 50 if args.quick else None)
    with tempfile.TemporaryDirectory() as cache:
        corpora = {
            name: Texts(own.__iter__, len(own), embedding_cache=Path(cache)) for name, own in people.texts.items()
        }
        compare_kinds(people, corpora, args.quick)
        vary_weights(people, corpora)


if __name__ == "__main__":
    main()
