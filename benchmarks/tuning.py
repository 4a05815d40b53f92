"""How well a tuned model agrees with the Lee ratings' choices, with models trained on the Lee and BBC articles."""

import csv
import sys
from pathlib import Path

import numpy as np

from benchmarks.common import parser, print_table, read_jsonl
from evaluation.design.triplets import triplet_distances
from evaluation.distances import Points
from evaluation.errors import Refusal
from evaluation.spaces import KINDS, Settings
from evaluation.spaces.settings import SUGGESTED_CANDIDATES
from evaluation.spaces.training import Texts, train
from evaluation.statistics.answers import Answers, Judge
from evaluation.tuning import topic_margins, tune

SLOWER = {kind: Settings(kind=kind) for kind in ("doc2vec", "fasttext", "embedding")}


def read_answers(path: Path, ids: list[str]) -> tuple[Answers, np.ndarray]:
    """The answers, and each question's anchor, a and b as places in `ids`."""
    with path.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    shown = np.array([[ids.index(row[name]) for name in ("anchor", "a", "b", "choice")] for row in rows])
    shown[:, 1:3].sort(axis=1)
    triplets, question = np.unique(shown[:, :3], axis=0, return_inverse=True)
    evaluator, choice = np.array([row["evaluator"] for row in rows]), (shown[:, 3] == shown[:, 2]).astype(int)
    return Answers(evaluator=evaluator, question=question, choice=choice, anchors=triplets[:, 0]), triplets


def main() -> None:
    args = parser(__doc__).parse_args()
    articles = read_jsonl(args.data / "lee" / "articles.jsonl")
    if not args.quick:
        articles += read_jsonl(args.data / "news" / "bbc.jsonl.gz")
    bodies = [f"{article.get('title', '')}\n{article['text']}" for article in articles]
    answers, triplets = read_answers(args.data / "lee" / "answers.csv", [article["id"] for article in articles])
    corpus = Texts(lambda: bodies, len(bodies), {})
    # A pretrained model learns nothing from the corpus, so it need only place the articles that were judged.
    judged = Texts(lambda: bodies[: triplets.max() + 1], triplets.max() + 1)

    judges, topics = {}, {}
    for name, settings in (SUGGESTED_CANDIDATES | ({} if args.quick else SLOWER)).items():
        try:
            vectors = train(judged if settings.kind == "embedding" else corpus, settings).vectors
        except Refusal as refusal:
            print(f"Left out {name}: {refusal}", file=sys.stderr)
            continue
        judges[name] = Judge(name, triplet_distances([Points(vectors, settings.distance)], triplets)[0])
        if KINDS[settings.kind].is_topic_model:
            topics[name] = topic_margins(vectors, triplets)
    print_table(
        ["Model", "Agreement"], ([name, f"{judge.scores(answers).mean():.3f}"] for name, judge in judges.items())
    )

    rows = []
    for label, names, weighted, blend in (
        ("Blend of the suggested models", list(SUGGESTED_CANDIDATES), {}, True),
        ("Blend of all the models", list(judges), {}, True),
        ("Topic weights on lda-50", ["lda-50"], {"lda-50": topics["lda-50"]}, False),
        ("Blend of all, with every topic as a term", list(judges), topics, True),
    ):
        chosen = [judges[name] for name in names]
        result = tune(answers, chosen, np.random.default_rng(0), topics=weighted, blend=blend, triplets=triplets)
        gap = "{:+.3f} ({:+.3f} to {:+.3f})".format(result.gap.difference, *result.gap.interval)
        figures = (result.held_out, result.on_new_articles, result.baseline)
        rows.append([label, *(f"{figure.mean:.3f}" for figure in figures), gap])
    print_table(["Tuned model", "Held out by anchor", "On new articles", "Best single model", "Gap by anchor"], rows)


if __name__ == "__main__":
    main()
