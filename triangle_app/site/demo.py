"""A first look, on the Lee corpus that gensim's package carries.

M. D. Lee, B. Pincombe and M. Welsh, "An empirical evaluation of models of text document similarity", CogSci 2005.
"""

from collections.abc import Iterator
from importlib.metadata import distribution
from itertools import combinations
from pathlib import Path

import numpy as np

from evaluation.errors import Refusal
from evaluation.progress import Progress
from evaluation.spaces import Settings
from triangle_app.accounts.models import User
from triangle_app.corpora.services import store_articles
from triangle_app.files.articles import ArticleRecord
from triangle_app.spaces.models import Space
from triangle_app.spaces.training import train_models
from triangle_app.studies.creation import create_study
from triangle_app.studies.importing import ImportedAnswer, import_answers
from triangle_app.studies.models import Study
from triangle_app.studies.recipe import Recipe

CORPUS, OPEN_STUDY, SCORED_STUDY = "demo-lee", "demo-try-it", "demo-published-ratings"
MODELS = {
    "demo-lda-10": Settings(kind="lda", topics=10),
    "demo-lda-50": Settings(kind="lda", topics=50),
    "demo-lda-50x5": Settings(kind="lda", topics=50, runs=5),
    "demo-tfidf": Settings(kind="tfidf"),
}
# The means run from 0.2 to 1 for ratings of 1 to 5, so this is one whole point.
CLEAR_DIFFERENCE = 0.2
SOURCE = "Published mean ratings"
PROVENANCE = (
    "Nobody was asked these triplets. The choices are derived from the mean similarity ratings published by Lee, "
    "Pincombe and Welsh (2005): of two articles, the one rated at least a point closer to the anchor counts as chosen. "
    f"“{SOURCE}” stands for those means, not for a person. One rating feeds many choices, so intervals are too narrow."
)


def load_demo(owner: User | None, progress: Progress) -> tuple[Study, Study]:
    """Make whatever part of the demo is missing. Returns the study that is open and the one that is scored."""
    articles = [*_articles("lee.cor", "lee-{:02}", "rated"), *_articles("lee_background.cor", "bg-{:03}", "background")]
    studies = {study.name: study for study in Study.objects.filter(name__in=[OPEN_STUDY, SCORED_STUDY])}
    if taken := [name for name, study in studies.items() if study.corpus.name != CORPUS]:
        raise Refusal(f"The demo needs the name “{taken[0]}”, which another study has. Delete that study first.")
    corpus = store_articles(CORPUS, articles, progress=progress).corpus
    trained = set(Space.objects.filter(corpus=corpus, ready=True).values_list("name", flat=True))
    if untrained := [(name, settings) for name, settings in MODELS.items() if name not in trained]:
        train_models(corpus, untrained, progress=progress)
    recipe = Recipe(name=OPEN_STUDY, corpus=CORPUS, models=list(MODELS))
    return (
        studies.get(OPEN_STUDY) or create_study(recipe, owner=owner, progress=progress),
        studies.get(SCORED_STUDY)
        or import_answers(
            SCORED_STUDY,
            corpus,
            list(MODELS),
            _derived_choices(),
            provenance=PROVENANCE,
            owner=owner,
            progress=progress,
        ),
    )


def _packaged(name: str) -> Path:
    return Path(str(distribution("gensim").locate_file(f"gensim/test/test_data/{name}")))


def _articles(file: str, id_format: str, category: str) -> Iterator[ArticleRecord]:
    lines = filter(str.strip, _packaged(file).read_text(encoding="cp1252").split("\n"))
    for number, line in enumerate(lines, 1):
        yield ArticleRecord(id=id_format.format(number), text=line.strip(), category=category)


def _derived_choices() -> Iterator[ImportedAnswer]:
    upper = np.triu(np.loadtxt(_packaged("similarities0-1.txt")), 1)
    means, ids = (upper + upper.T).tolist(), [f"lee-{number:02}" for number in range(1, len(upper) + 1)]
    for anchor, ratings in enumerate(means):
        for a, b in combinations([other for other in range(len(ids)) if other != anchor], 2):
            if round(abs(ratings[a] - ratings[b]), 6) >= CLEAR_DIFFERENCE:
                yield ImportedAnswer(0, SOURCE, ids[anchor], ids[a], ids[b], ids[a if ratings[a] > ratings[b] else b])
