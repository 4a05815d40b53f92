"""``python -m evaluation.warm_up`` compiles the numba kernels into their cache, so that no first job waits for that."""

from evaluation.metrics.rouge import rouge
from evaluation.recommending.batch import warm_up as warm_up_ranking
from evaluation.spaces import Settings
from evaluation.spaces.training import train


def warm_up() -> None:
    texts = [
        f"{'rain flood wind' if number % 2 else 'goal match coach'} day{number % 7}. " * 200 for number in range(200)
    ]
    train(texts, Settings(kind="lda", topics=2)).space.place(texts[:1])
    warm_up_ranking()
    # Small jobs run in plain Python, so only a large one reaches the kernels.
    rouge(texts, texts[::-1], ["rouge1", "rouge2", "rougeL", "rougeLsum"])


if __name__ == "__main__":
    warm_up()
