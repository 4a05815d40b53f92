"""What the contested design saves where real models disagree.

The models are trained on the BBC articles. The evaluators are simulated: they follow a further model (LSA), with
noise, a shared effect of each question, and personal tastes for one competitor or the other.
"""

import math

import numpy as np
from scipy import special

from benchmarks.common import parser, print_table, read_jsonl
from benchmarks.rates import Study, answers_for_power
from evaluation.design.assignment import SECOND_OPINIONS, seat_evaluators
from evaluation.design.planning import plan_people, plan_study
from evaluation.design.triplets import choose_contested, draw_graded, triplet_distances
from evaluation.distances import Points
from evaluation.simulation import Readers
from evaluation.spaces import Settings
from evaluation.spaces.training import Texts, train
from evaluation.statistics.analysis import analyse
from evaluation.statistics.answers import Answers, Judge
from evaluation.statistics.predictions import predict

MODELS = {
    "lda-30": Settings(topics=30),
    "lda-50": Settings(topics=50),
    "lda-75": Settings(topics=75),
    "lda-50, 5 runs": Settings(topics=50, runs=5),
    "tfidf": Settings(kind="tfidf"),
}
FOLLOWED = Settings(kind="lsa")
PAIRS = [("lda-30", "lda-50"), ("lda-50", "lda-75"), ("lda-50", "lda-50, 5 runs"), ("lda-50", "tfidf")]
ANSWERS_PER_GRADED_QUESTION = 10
MOST_PEOPLE = 300


class Contest:
    """Two models, a pool of graded triplets, and how people would answer each."""

    def __init__(self, models: dict[str, Points], followed: Points, sections: np.ndarray, studies: int) -> None:
        self.rng, self.studies, self.names = np.random.default_rng(0), studies, list(models)
        self.pool = draw_graded(list(models.values()), sections, 20_000, self.rng)
        *self.distances, truth = triplet_distances([*models.values(), followed], self.pool.triplets)
        margins = truth[:, 1] - truth[:, 0]
        # Three people in four side with the followed model at its median margin.
        self.chance_of_a = special.expit(math.log(3) * margins / np.median(np.abs(margins)))
        self.predictions = np.array([predict(*distances.T) for distances in self.distances])
        self.agreements = (0.5 + self.predictions * (self.chance_of_a - 0.5)).mean(axis=1)
        self.gap = float(np.ptp(self.agreements))

    def study(self, design: str, answers: int, people: int) -> Study:
        pool, rng = self.pool, self.rng
        if design == "contested":
            count = round(answers / (1 + SECOND_OPINIONS))
            rows = choose_contested(pool.triplets[:, 0], pool.contested, count, rng)
        else:
            rows = rng.choice(len(pool.triplets), math.ceil(answers / ANSWERS_PER_GRADED_QUESTION), replace=False)
        question, person = seat_evaluators(len(rows), people, answers, rng)
        # One taste says how far a person leans to the first model over the second, another how far they follow both.
        tastes = rng.normal(size=(people, 2))[person, pool.contested[rows][question].astype(int)]
        chose_a = Readers().agree(self.chance_of_a[rows], question, tastes * self.predictions[0, rows][question], rng)
        collected = Answers(
            evaluator=person,
            question=question,
            choice=np.where(chose_a, 0, 1),
            anchors=pool.triplets[rows, 0],
            contested=pool.contested[rows],
            contested_share=pool.contested_share if design == "contested" else None,
        )
        return collected, [Judge(name, each[rows]) for name, each in zip(self.names, self.distances, strict=True)]

    def power(self, design: str, answers: int, people: int) -> float:
        better = self.names[self.agreements.argmax()]
        winners = (analyse(*self.study(design, answers, people)).verdict.winner for _ in range(self.studies))
        return sum(winner == better for winner in winners) / self.studies

    def sizes(self) -> list[str]:
        """People, the planner's estimate, the answers that each design needs for 80% power, and their ratio."""
        shares = self.pool.disagreement, self.pool.contested_share
        fewest = plan_people(*shares, gap=self.gap)
        if fewest is None or 2 * fewest.evaluators > MOST_PEOPLE:
            return [f"over {MOST_PEOPLE}", "", "", "", ""]
        people = max(30, 2 * fewest.evaluators)
        planned = plan_study(*shares, gap=self.gap, evaluators=people).answers or 0
        contested = answers_for_power(lambda size: self.power("contested", size, people), planned)
        graded = answers_for_power(lambda size: self.power("graded", size, people), 8 * planned)
        return [str(people), f"{planned:,}", f"{contested:,.0f}", f"{graded:,.0f}", f"{graded / contested:.1f}×"]


def main() -> None:
    args = parser(__doc__).parse_args()
    articles = read_jsonl(args.data / "news" / "bbc.jsonl.gz")[:: 4 if args.quick else 1]
    articles = list({" ".join(article["text"].casefold().split()): article for article in articles}.values())
    texts = Texts(lambda: (f"{article['title']}\n{article['text']}" for article in articles), len(articles), {})
    sections = np.unique([article["category"] for article in articles], return_inverse=True)[1]
    models = {name: Points(train(texts, settings).vectors, settings.distance) for name, settings in MODELS.items()}
    followed = Points(train(texts, FOLLOWED).vectors, FOLLOWED.distance)

    rows = []
    for pair in PAIRS:
        contest = Contest({name: models[name] for name in pair}, followed, sections, 20 if args.quick else 1000)
        facts = [" / ".join(pair), f"{contest.pool.contested_share:.0%}", f"{100 * contest.gap:.1f}"]
        powers = " / ".join(f"{contest.power(design, 160, 10):.0%}" for design in ("graded", "contested"))
        rows.append([*facts, powers, *contest.sizes()])
    headers = ["Models", "Differ on", "True gap, points", "Power at 160 answers from 10, graded / contested"]
    print_table([*headers, "People", "Planned", "Contested answers", "Graded answers", "Saving"], rows)


if __name__ == "__main__":
    main()
