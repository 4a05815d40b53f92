"""One web process's share of benchmarks.recommendations, run on its own so that its memory can be read."""

import os
import re
from pathlib import Path

import django
import numpy as np

from benchmarks.common import timed

QUERIES = 100


def resident_bytes() -> np.ndarray:
    """The process's own memory, and the mapped files that all processes share."""
    return 1024 * np.array(re.findall(r"Rss(?:Anon|File):\s*(\d+)", Path("/proc/self/status").read_text()), dtype=int)


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "triangle_app.settings"
    django.setup()
    from triangle_app.corpora.services import withdraw_articles
    from triangle_app.recommendations.recommender import recommender_for
    from triangle_app.spaces.selectors import space_named

    space, before = space_named("topics"), resident_bytes()

    def ask(number: int) -> None:
        recommender_for(space).recommend(article=f"a{number}")

    _, opening = timed(lambda: ask(0))
    _, queries = timed(lambda: [ask(number) for number in range(QUERIES)])
    withdraw_articles(space.corpus, ["a1"])
    _, change = timed(lambda: ask(0))
    print(opening, queries / QUERIES, change, *(resident_bytes() - before))


if __name__ == "__main__":
    main()
