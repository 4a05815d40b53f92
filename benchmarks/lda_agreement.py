"""How often each kind of model agrees with people, on triplets derived from the ratings of Lee et al. (2005)."""

import csv
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.common import parser, print_table, read_jsonl
from benchmarks.lda import text_of
from evaluation.distances import Points
from evaluation.encoders import EncoderUnavailable
from evaluation.spaces import Settings
from evaluation.spaces.training import Texts, Trained, train
from evaluation.statistics.predictions import credits

RATED = 50  # The first articles of the Lee corpus.


def lee_texts(folder: Path) -> list[str]:
    return [text_of(row) for name in ("lee/articles.jsonl", "news/bbc.jsonl.gz") for row in read_jsonl(folder / name)]


def agreement(folder: Path, trained: Trained) -> float:
    """The share of answers that a model trained on `lee_texts` predicts."""
    row = {article["id"]: number for number, article in enumerate(read_jsonl(folder / "lee/articles.jsonl"))}
    with (folder / "lee/answers.csv").open(newline="") as file:
        answers = [[row[answer[key]] for key in ("anchor", "a", "b", "choice")] for answer in csv.DictReader(file)]
    anchor, a, b, chosen = np.transpose(answers)
    points = Points(trained.vectors, trained.space.settings.distance)
    return float(credits(points.between(anchor[:, None], np.column_stack([chosen, a + b - chosen])))[:, 0].mean())


def main() -> None:
    args = parser(__doc__).parse_args()
    articles = lee_texts(args.data)[: 100 if args.quick else None]
    texts, rows = Texts.of(articles), []
    candidates = [
        ("lda", Settings(), 10),
        ("lda, 5 runs", Settings(runs=5), 3),
        *(
            (kind, Settings(kind=kind), 1)
            for kind in ("gensim-lda", "tfidf", "lsa", "doc2vec", "fasttext", "embedding")
        ),
    ]
    for name, settings, seeds in candidates:
        corpus = Texts.of(articles[:RATED]) if name == "embedding" else texts  # It learns nothing from the rest.
        try:
            found = [agreement(args.data, train(corpus, replace(settings, seed=seed))) for seed in range(seeds)]
        except EncoderUnavailable as error:
            print(f"Left out: {error}\n")
            continue
        rows.append(
            (name, f"{np.mean(found):.3f}", f"{min(found):.3f} to {max(found):.3f}" if seeds > 1 else "", seeds)
        )
    print(f"Trained on {len(articles):,} articles, with default settings.\n")
    print_table(["Model", "Agreement", "Range", "Seeds"], rows)


if __name__ == "__main__":
    main()
