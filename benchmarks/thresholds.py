"""Whether simulated evaluators with a known threshold give it back. The data folder is not read."""

import math

import numpy as np

from benchmarks.common import parser, print_table
from evaluation.simulation import choose_by_margin, spot_odd_text
from evaluation.statistics.answers import Answers, Judge
from evaluation.statistics.discrimination import discrimination_threshold
from evaluation.statistics.margins import margin_threshold
from evaluation.statistics.thresholds import Threshold

TRUTH = math.log(3) / 3


def triplet_study(questions: int, people: int, rng: np.random.Generator) -> Threshold:
    distances = np.column_stack([np.zeros(questions), rng.random(questions)])
    question = np.arange(questions)
    answers = Answers(evaluator=question % people, question=question, choice=choose_by_margin(distances, TRUTH, rng))
    return margin_threshold(answers, Judge("model", distances), rng)


def odd_one_out_study(pairs: int, people: int, rng: np.random.Generator) -> Threshold:
    distances = np.linspace(0.02, 1, pairs)
    question, evaluator = np.indices((pairs, people)).reshape(2, -1)
    correct = spot_odd_text(distances[question], TRUTH, rng)
    return discrimination_threshold(
        distances=distances, question=question, evaluator=evaluator, correct=correct, rng=rng
    )


def main() -> None:
    args, rng = parser(__doc__).parse_args(), np.random.default_rng(0)
    rows = []
    for name, study, questions, people in (
        ("Triplets, 400 answers from 10", triplet_study, 400, 10),
        ("Odd one out, 16 pairs × 10", odd_one_out_study, 16, 10),
        ("Odd one out, 40 pairs × 30", odd_one_out_study, 40, 30),
    ):
        results = [study(questions, people, rng) for _ in range(5 if args.quick else 300)]
        values = [result.value for result in results if result.value]
        intervals = [result.interval for result in results if result.interval]
        covered = np.mean([low <= TRUTH <= (high or math.inf) for low, high in intervals])
        spread = "{:.3f} ({:.2f} to {:.2f})".format(*np.percentile(values, [50, 2.5, 97.5]))
        rows.append([name, f"{len(values) / len(results):.0%}", spread, f"{covered:.0%}"])
    print_table(
        [f"True threshold {TRUTH:.3f}", "Measured", "Median estimate (95% of them)", "Interval covers it"], rows
    )


if __name__ == "__main__":
    main()
