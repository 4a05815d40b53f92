"""The power and error rates of the head-to-head design, beside the contested one, with real models of AllSides.

The readers are simulated. They follow a sentence embedding of each article's lead, which is no contender, with noise,
a shared effect of each question, and personal tastes for one model or another. Questions are drawn, allocated and
analysed by the product's own code.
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
    "followed": Settings(kind="embedding"),
}
PEOPLE, TOP, ANCHORS = 12, 5, 3_000
SIZES = 216, 528  # What twelve people answer in 20 minutes, on whole articles and on leads.
SAVING = 4
# The contenders, and the least power that the head-to-head must have at each size.
CONTESTS = {
    ("lda-75", "lda-30"): (0.75, 0.95),
    ("lsa", "lda-50"): (0.85, 0.95),
    ("tfidf", "lda-50"): (0, 0.40),
    ("lsa", "tfidf", "lda-50", "lda-30"): (0, 0.55),
}


class Contest:
    def __init__(self, models: list[Points], followed: Points, sections: np.ndarray, lists: np.ndarray) -> None:
        self.rng, self.followed, self.lists = np.random.default_rng(0), followed, lists
        self.pool = draw_graded(models, sections, 20_000, self.rng)
        self.distances = triplet_distances(models, self.pool.triplets)
        self.predictions = np.array([predict(*own.T) for own in self.distances])
        # Three people in four side with the followed model at its median margin on graded triplets.
        self.slope = math.log(3) / np.median(np.abs(self.margins(self.pool.triplets)))
        self.pool_chances = self.chances(self.pool.triplets)
        self.stock = draw_stock(np.arange(ANCHORS), lists, ANCHORS * TOP, self.rng)
        shares = np.full((len(models), len(models)), np.nan)
        chances = self.chances(self.stock.triplets)
        for a, b in np.unique(self.stock.pairs, axis=0):
            shares[a, b] = chances[(self.stock.pairs == (a, b)).all(axis=1)].mean()
            shares[b, a] = 1 - shares[a, b]
        self.best = int(np.nanmin(shares, axis=1).argmax())
        self.shares = np.delete(shares[self.best], self.best)

    def margins(self, triplets: np.ndarray) -> np.ndarray:
        return np.diff(triplet_distances([self.followed], triplets)[0]).ravel()

    def chances(self, triplets: np.ndarray) -> np.ndarray:
        return special.expit(self.slope * self.margins(triplets))

    def head_to_head(self) -> float:
        """After how many answers one study names the best model."""
        stock = draw_stock(np.arange(ANCHORS), self.lists, SIZES[-1], self.rng)
        turns = np.arange(SIZES[-1]) % PEOPLE
        duels = simulate_race(stock.triplets[:, 0], stock.pairs, self.chances(stock.triplets), turns, self.rng)
        race = run_race(duels)
        return race.defeats[-1].answers if race.remaining == [self.best] else math.inf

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
        return analyse(collected, judges).verdict.winner == str(self.best)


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
    found = races(2, np.arange(SIZES[-1]) * PEOPLE // SIZES[-1])
    scopes = [[defeat.panel_only for defeat in race.defeats] for race in found]
    situation = f"2 equal models, {SIZES[-1]} answers from one person after another: a winner"
    yield Row(f"{situation} for readers", None, scopes.count([False]) / studies, most=0.065)
    yield Row(f"{situation} “for these evaluators only”", None, scopes.count([True]) / studies, most=1)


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
    lists = {name: top_lists(model) for name, model in models.items() if name != "followed"}

    table, holding = [], []
    for names, least in CONTESTS.items():
        own = [models[name] for name in names]
        contest = Contest(own, models["followed"], sections, np.stack([lists[name] for name in names]))
        needed = np.array([contest.head_to_head() for _ in range(studies)])
        power = [np.mean(needed <= size) for size in SIZES]
        same, larger = (
            [np.mean([contest.contested(times * size) for _ in range(studies)]) for size in SIZES]
            for times in (1, SAVING)
        )
        holding.append(all(np.greater_equal(power, least)) and power[-1] >= larger[-1])
        percents = (", ".join(f"{x:.0%}" for x in row) for row in (contest.shares, same, larger, power, least))
        table.append([", ".join(names), names[contest.best], *percents, "yes" if holding[-1] else "NO"])
    sizes, larger_sizes = (", ".join(f"{times * size:,}" for size in SIZES) for times in (1, SAVING))
    headers = [f"Contested: {sizes}", f"Contested: {larger_sizes}", f"Head to head: {sizes}", "At least", "Holds"]
    print_table(["Models", "Best", "Share preferring it", *headers], table)

    rows = list(equal_models(10 if args.quick else 1_000))
    print_table(["Situation", "Rate", "Limit", "Holds"], ([row.situation, *row.cells()[2:]] for row in rows))
    if not args.quick and not all([*holding, *(row.holds for row in rows)]):
        sys.exit("Some rates are outside their limits.")


if __name__ == "__main__":
    main()
