"""Drawing studies for five models on 70,000 articles, and analysing a million answers.

The LDA and TF-IDF vectors are those of real news articles, repeated to reach the size, with their values jittered
so that no two rows are equal. The 384-dimensional vectors are LSA's, which cost the same to rank as an embedding's.
"""

import json
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.common import parser, print_table, read_jsonl, timed
from evaluation.design.assignment import deal, questions_to_draw
from evaluation.design.ranking import articles_at_ranks
from evaluation.design.triplets import POOL_SIZE, disagreement, draw_contested, draw_graded
from evaluation.distances import Points, Vectors, is_sparse
from evaluation.simulation import World
from evaluation.spaces import Settings
from evaluation.spaces.training import Texts, train
from evaluation.statistics.analysis import analyse
from tests.support.installation import Installation

MODELS = [
    *(Settings(topics=topics) for topics in (30, 50, 75)),
    Settings(kind="tfidf"),
    Settings(kind="lsa", topics=384),
]
SAMPLED_RANKINGS = 500


def enlarged(vectors: Vectors, size: int, rng: np.random.Generator) -> Vectors:
    copies = vectors[np.arange(size) % vectors.shape[0]]
    values = copies.data if is_sparse(copies) else copies
    values *= 0.5 + rng.random(values.shape, dtype=np.float32)
    return copies


def install(folder: Path, bodies: list[str], vectors: list[Vectors]) -> Installation:
    """Drawing reads no text, so each article is only an opening, numbered to be no copy of another."""
    site, ids = Installation(folder / "home"), [str(number) for number in range(vectors[0].shape[0])]
    rows = ({"id": key, "text": f"{key} {bodies[int(key) % len(bodies)][:200]}"} for key in ids)
    (folder / "articles.jsonl").write_text("\n".join(map(json.dumps, rows)))
    site.json("corpus", "import", "news", folder / "articles.jsonl")
    for number, (each, settings) in enumerate(zip(vectors, MODELS, strict=True)):
        parts = ("data", "indices", "indptr", "shape")
        arrays = {name: getattr(each, name) for name in parts} if is_sparse(each) else {"vectors": each}
        np.savez(folder / "model.npz", ids=ids, **arrays)
        site.json("model", "import", "news", f"m{number}", folder / "model.npz", "--distance", settings.distance)
    return site


def head_to_head(site: Installation, models: list[Points]) -> None:
    """Whole commands, start-up and storing included, against listing every article's links with the same kernels."""

    def list_some() -> None:
        for model in models:
            np.argpartition(model.scores_from(np.arange(SAMPLED_RANKINGS // 5)), 5, axis=1)

    list_some()
    plain = timed(list_some)[1] * len(models[0]) / (SAMPLED_RANKINGS // 5)
    study = ["--corpus", "news", "--models", ",".join(f"m{number}" for number in range(len(models)))]
    site.json("study", "create", "warm-up", *study, "--evaluators", 1)
    commands = {
        "study create, 16 questions each for 10 people": ["create", "small", *study],
        "study create, 44 each for 12 people": ["create", "large", *study, "--evaluators", 12, "--questions", 44],
        "study plan": ["plan", *study],
    }
    seconds = {name: timed(partial(site.json, "study", *command))[1] for name, command in commands.items()}
    print_table(
        [f"Head to head, five models, {len(models[0]):,} articles", "Seconds", "Against listing all (extrapolated)"],
        ([name, f"{taken:.1f}", f"{plain / taken:.0f}× faster"] for name, taken in seconds.items()),
    )


def main() -> None:
    args = parser(__doc__).parse_args()
    size, rng = 3_000 if args.quick else 70_000, np.random.default_rng(0)
    bodies = [article["text"] for article in read_jsonl(args.data / "news" / "allsides.jsonl.gz")][: size // 5]
    texts = Texts(lambda: bodies, len(bodies), {})
    vectors = [enlarged(train(texts, settings).vectors, size, rng) for settings in MODELS]
    sections = vectors[0].argmax(axis=1)

    def models() -> list[Points]:
        """Made afresh, so that every timing pays for preparing them."""
        return [Points(each, settings.distance) for each, settings in zip(vectors, MODELS, strict=True)]

    with tempfile.TemporaryDirectory() as folder:
        head_to_head(install(Path(folder), bodies, vectors), models())

    anchors, prepared = rng.choice(size, SAMPLED_RANKINGS), models()
    ranking = prepared, anchors, np.arange(len(anchors)) % len(MODELS), np.full((len(anchors), 2), size // 4)
    articles_at_ranks(*ranking)
    plain = timed(lambda: articles_at_ranks(*ranking))[1] * POOL_SIZE / SAMPLED_RANKINGS
    draws = {
        "Contested, 16 questions each for 10 people": lambda: draw_contested(models(), sections, 145, rng),
        "Contested, 1,000 questions": lambda: draw_contested(models(), sections, 1_000, rng),
        "Graded, 16 questions": lambda: draw_graded(models(), sections, 16, rng),
        "The planner's estimate of disagreement": lambda: disagreement(models(), sections, rng),
    }
    seconds = {name: timed(draw)[1] for name, draw in draws.items()}
    print_table(
        [f"Five models, {size:,} articles", "Seconds", "Against one ranking per pool triplet (extrapolated)"],
        ([name, f"{taken:.2f}", f"{plain / taken:.0f}× faster"] for name, taken in seconds.items()),
    )

    answers = 20_000 if args.quick else 1_000_000
    study = World(models=5, contested_share=0.5).study(
        questions=answers // 10, evaluators=1_000, answers=answers, contested_design=False, rng=rng
    )
    others = {
        "Dealing 100 questions each to 200 people": lambda: deal(questions_to_draw(200, 100), 200, 100, rng),
        f"The verdict on {answers:,} answers and five models": lambda: analyse(*study),
    }
    print_table(["Step", "Seconds"], ([name, f"{timed(work)[1]:.2f}"] for name, work in others.items()))


if __name__ == "__main__":
    main()
