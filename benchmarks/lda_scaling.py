"""Time and memory of the whole `model train` command at 70,000 and 700,000 articles. Needs about 8 GB of disk."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common import parser, print_table
from benchmarks.lda import news
from benchmarks.lda_command import add_corpus, triangle, warm_up


def resampled(articles: list[dict[str, Any]], count: int) -> Iterator[dict[str, Any]]:
    """Drawn with replacement, and numbered in the text so that none counts as a copy. The vocabulary does not grow."""
    for number, row in enumerate(np.random.default_rng(0).integers(len(articles), size=count)):
        yield {"id": str(number), "title": articles[row]["title"], "text": f"{articles[row]['text']} {number}"}


def main() -> None:
    args = parser(__doc__).parse_args()
    articles, rows = news(args.data, 1000 if args.quick else 26_000), []
    for count in (300, 3000) if args.quick else (70_000, 700_000):
        with tempfile.TemporaryDirectory() as folder:
            home = Path(folder)
            warm_up(home, articles)
            add_corpus(home, "news", resampled(articles, count)).unlink()
            seconds, cpu_seconds, peak = triangle(home, "model", "train", "news", "lda", "--topics", "50")
        figures = (seconds, cpu_seconds / seconds, peak / 1e9, seconds / count * 1e3, peak / count / 1e3)
        rows.append((f"{count:,}", *(f"{figure:.2f}" for figure in figures)))
    print_table(["Articles", "Seconds", "Cores used", "Peak GB", "ms an article", "kB an article"], rows)


if __name__ == "__main__":
    main()
