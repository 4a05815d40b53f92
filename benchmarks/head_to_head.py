"""The power and error rates of the head-to-head design, beside the contested one, with real models of AllSides.

The readers are simulated. They follow a model that is no contender, with noise, a shared effect of each question, and
personal tastes for one model or another. Questions are drawn, allocated and analysed by the product's own code.
"""

import math
import pickle
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import special

from benchmarks.common import parser, print_table, read_jsonl
from benchmarks.rates import Row
from evaluation.design.assignment import SECOND_OPINIONS, seat_evaluators
from evaluation.design.head_to_head import draw_stock
from evaluation.design.triplets import choose_contested, draw_graded, triplet_distances
from evaluation.distances import Points
from evaluation.simulation import Readers, simulate_race
from evaluation.spaces import Settings
from evaluation.spaces.training import train
from evaluation.statistics.analysis import analyse
from evaluation.statistics.answers import Answers, Judge
from evaluation.statistics.predictions import predict
from evaluation.statistics.race import Race, run_race

MODELS = {
    "lda-30": Settings(topics=30),
    "lda-50": Settings(topics=50),
    "lda-75": Settings(topics=75),
    "tfidf": Settings(kind="tfidf"),
    "lsa": Settings(kind="lsa"),
    "doc2vec": Settings(kind="doc2vec"),
    "embedding": Settings(kind="embedding"),
}
PEOPLE, TOP, ANCHORS = 12, 5, 3_000
SIZES = 216, 528  # What twelve people answer in 20 minutes, on whole articles and on leads.
SAVING = 4
# The odds that a reader sides with the followed model at its median margin on graded triplets. With these, readers
# agree with Doc2Vec on 90% of them and with the embedding on 75%.
ODDS = {"doc2vec": 27, "embedding": 3}
# The model followed, the contenders, and the least power that the head-to-head must have at each size. Each limit
# belongs to a share that prefers the best model: 65%, 68%, 58%, and at least 62% against each of three rivals.
CONTESTS = [
    ("doc2vec", ("lda-75", "lda-30"), (0.75, 0.95)),
    ("doc2vec", ("lsa", "lda-50"), (0.85, 0.95)),
    ("doc2vec", ("tfidf", "lda-50"), (0, 0.40)),
    ("doc2vec", ("lsa", "lda-75", "lda-50", "lda-30"), (0, 0.55)),
    ("doc2vec", ("lsa", "tfidf", "lda-50", "lda-30"), (0, 0)),
    ("embedding", ("lda-75", "lda-30"), (0, 0)),
    ("embedding", ("lsa", "lda-50"), (0, 0)),
    ("embedding", ("tfidf", "lda-50"), (0, 0.40)),
]


class Contest:
    """The first model is the one whose links these readers prefer."""

    def __init__(self, models: list[Points], lists: np.ndarray, followed: Points, odds: float, sections: np.ndarray):
        self.rng, self.followed, self.lists = np.random.default_rng(0), followed, lists
        self.pool = draw_graded(models, sections, 20_000, self.rng)
        self.distances = triplet_distances(models, self.pool.triplets)
        self.predictions = np.array([predict(*own.T) for own in self.distances])
        self.slope = math.log(odds) / np.median(np.abs(self.margins(self.pool.triplets)))
        self.pool_chances = self.chances(self.pool.triplets)
        self.stock = draw_stock(np.arange(ANCHORS), lists, ANCHORS * TOP, self.rng)
        shares = np.full((len(models), len(models)), np.nan)
        chances = self.chances(self.stock.triplets)
        for a, b in np.unique(self.stock.pairs, axis=0):
            shares[a, b] = chances[(self.stock.pairs == (a, b)).all(axis=1)].mean()
        self.shares = shares[0, 1:]

    def margins(self, triplets: np.ndarray) -> np.ndarray:
        return np.diff(triplet_distances([self.followed], triplets)[0]).ravel()

    def chances(self, triplets: np.ndarray) -> np.ndarray:
        return special.expit(self.slope * self.margins(triplets))

    def head_to_head(self, size: int, in_turn: bool) -> bool:
        """Whether one study names the best model. People answer side by side, or one after another."""
        stock = draw_stock(np.arange(ANCHORS), self.lists, size, self.rng)
        person = np.arange(size) * PEOPLE // size if in_turn else np.arange(size) % PEOPLE
        duels = simulate_race(stock.triplets[:, 0], stock.pairs, self.chances(stock.triplets), person, self.rng)
        return run_race(duels).remaining == [0]

    def contested(self, answers: int) -> bool:
        """Whether one study names the best model, under the fixed rule, which is that design's more powerful one."""
        pool, rng = self.pool, self.rng
        rows = choose_contested(pool.triplets[:, 0], pool.contested, round(answers / (1 + SECOND_OPINIONS)), rng)
        question, person = seat_evaluators(len(rows), PEOPLE, answers, rng)
        # Where the models differ, people lean to those that they like. Elsewhere they lean to or from all of them.
        pulls = self.predictions[:, rows] - pool.contested[rows] * self.predictions[:, rows].mean(axis=0)
        pulls /= np.maximum(np.linalg.norm(pulls, axis=0), 1e-9)
        tastes = (rng.normal(size=(PEOPLE, len(pulls))) @ pulls)[person, question]
        collected = Answers(
            evaluator=person,
            question=question,
            choice=np.where(Readers().agree(self.pool_chances[rows], question, tastes, rng), 0, 1),
            anchors=pool.triplets[rows, 0],
            contested=pool.contested[rows],
            contested_share=pool.contested_share,
        )
        judges = [Judge(str(model), own[rows]) for model, own in enumerate(self.distances)]
        return analyse(collected, judges).verdict.winner == "0"


def top_lists(model: Points) -> np.ndarray:
    lists = []
    for anchors in np.array_split(np.arange(ANCHORS), 10):
        scores = model.scores_from(anchors)
        scores[np.arange(len(anchors)), anchors] = np.inf
        lists.append(np.argpartition(scores, TOP, axis=1)[:, :TOP])
    return np.concatenate(lists)


def trained(name: str, texts: list[str], cache: Path | None) -> Points:
    saved = cache and cache / f"{name}-{len(texts)}.pickle"
    if saved and saved.exists():
        vectors = pickle.loads(saved.read_bytes())
    else:
        print(f"Training {name}", file=sys.stderr)
        vectors = train(texts, MODELS[name]).vectors
        if saved:
            saved.write_bytes(pickle.dumps(vectors))
    return Points(vectors, MODELS[name].distance)


def equal_models(studies: int) -> Iterator[Row]:
    """Which links the models show makes no difference here, since every question is even but for its own effect."""
    rng, answers = np.random.default_rng(0), 1_000

    def races(models: int, turns: np.ndarray) -> list[Race]:
        sides = np.repeat(np.column_stack(np.triu_indices(models, 1)), answers, axis=0)
        stock = np.arange(len(sides)), sides, np.full(len(sides), 0.5)
        return [run_race(simulate_race(*stock, turns, rng)) for _ in range(studies)]

    for models in (2, 3, 4):
        found = races(models, np.arange(answers) % PEOPLE)
        winners, defeats = np.mean([(len(race.remaining) == 1, bool(race.defeats)) for race in found], axis=0)
        yield Row(f"{models} equal models: a winner", None, winners, most=0.065)
        yield Row(f"{models} equal models: any model ruled out", None, defeats, most=0.065)
    for models in (2, 3):
        found = races(models, np.arange(SIZES[-1]) * PEOPLE // SIZES[-1])
        situation = f"{models} equal models, {SIZES[-1]} answers from one person after another: any model ruled out"
        yield Row(situation, None, float(np.mean([bool(race.defeats) for race in found])), most=0.065)


def stated_shares(studies: int) -> Iterator[Row]:
    """The four-model limit was set for these shares, which no four of the real models give exactly."""
    rng, size = np.random.default_rng(0), SIZES[-1]
    strength = -special.logit([0.5, 0.62, 0.68, 0.73])
    sides = np.repeat(np.column_stack(np.triu_indices(4, 1)), size, axis=0)
    stock = np.arange(len(sides)), sides, special.expit(strength[sides[:, 0]] - strength[sides[:, 1]])
    found = [run_race(simulate_race(*stock, np.arange(size) % PEOPLE, rng)).remaining == [0] for _ in range(studies)]
    yield Row(
        f"4 models, the best preferred by 62%, 68% and 73%, {size} answers: it wins",
        None,
        float(np.mean(found)),
        least=0.55,
    )


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument(
        "--cache", type=Path, help="a folder of your own that keeps the trained vectors between runs"
    )
    args = arguments.parse_args()
    studies = 10 if args.quick else 300
    articles = read_jsonl(args.data / "news" / "allsides.jsonl.gz")[: ANCHORS + 100 if args.quick else None]
    articles = list({" ".join(article["text"].casefold().split()): article for article in articles}.values())
    texts = [f"{article['title']}\n{article['text']}" for article in articles]
    sections = np.unique([article["category"] for article in articles], return_inverse=True)[1]
    models = {name: trained(name, texts, args.cache) for name in MODELS}
    lists = {name: top_lists(model) for name, model in models.items() if name not in ODDS}

    table, holding = [], []
    for followed, names, least in CONTESTS:
        own = [models[name] for name in names]
        contest = Contest(own, np.stack([lists[name] for name in names]), models[followed], ODDS[followed], sections)
        power, in_turn = (
            [np.mean([contest.head_to_head(size, in_turn) for _ in range(studies)]) for size in SIZES]
            for in_turn in (False, True)
        )
        same, larger = (
            [np.mean([contest.contested(times * size) for _ in range(studies)]) for size in SIZES]
            for times in (1, SAVING)
        )
        saves, holds = power[-1] >= larger[-1], all(np.greater_equal(power, least))
        holding.append((holds and saves) or not any(least))
        percents = [", ".join(f"{x:.0%}" for x in row) for row in (contest.shares, same, larger, power, in_turn)]
        limits = ", ".join(f"{x:.0%}" if x else "none" for x in least) + ("" if holds else " (missed)")
        table.append([followed, ", ".join(names), *percents, limits, "yes" if saves else "no"])
    sizes, larger_sizes = (", ".join(f"{times * size:,}" for size in SIZES) for times in (1, SAVING))
    headers = [
        f"Contested: {sizes}",
        f"Contested: {larger_sizes}",
        f"Head to head: {sizes}",
        "One after another",
        "At least",
    ]
    print_table(["Readers follow", "Models", "Share preferring the first", *headers, f"{SAVING}× fewer"], table)

    rows = [*equal_models(10 if args.quick else 2_000), *stated_shares(10 if args.quick else 1_000)]
    print_table(["Situation", "Rate", "Limit", "Holds"], ([row.situation, *row.cells()[2:]] for row in rows))
    if not args.quick and not all([*holding, *(row.holds for row in rows)]):
        sys.exit("Some rates are outside their limits.")


if __name__ == "__main__":
    main()
