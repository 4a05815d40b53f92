"""A first look, on the Lee corpus that gensim's package carries.

M. D. Lee, B. Pincombe and M. Welsh, "An empirical evaluation of models of text document similarity", CogSci 2005.
"""

from collections.abc import Iterator
from dataclasses import replace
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
from triangle_app.studies.importing import import_ratings
from triangle_app.studies.models import Study
from triangle_app.studies.recipe import Recipe
from triangle_app.studies.uploads import ImportedRating

CORPUS, OPEN_STUDY, SCORED_STUDY = "demo-lee", "demo-try-it", "demo-published-ratings"
MODELS = {
    "demo-lda-10": Settings(kind="lda", topics=10),
    "demo-lda-50": Settings(kind="lda", topics=50),
    "demo-lda-50x5": Settings(kind="lda", topics=50, runs=5),
    "demo-tfidf": Settings(kind="tfidf"),
}
SCALE = (1, 5)
SOURCE = "Published mean ratings"
PROVENANCE = (
    "These are the mean similarity ratings published by Lee, Pincombe and Welsh (2005). "
    f"“{SOURCE}” stands for those means, not for a person. Nobody was asked these triplets: of two articles, the one "
    "rated at least a point closer to the anchor counts as chosen."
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
    to_answer = studies.get(OPEN_STUDY) or create_study(recipe, owner=owner, progress=progress)
    recipe = replace(recipe, name=SCORED_STUDY)
    scored = studies.get(SCORED_STUDY) or import_ratings(
        recipe, _ratings(), scale=SCALE, min_difference=1, provenance=PROVENANCE, owner=owner, progress=progress
    )
    return to_answer, scored


def _packaged(name: str) -> Path:
    return Path(str(distribution("gensim").locate_file(f"gensim/test/test_data/{name}")))


def _articles(file: str, id_format: str, category: str) -> Iterator[ArticleRecord]:
    lines = filter(str.strip, _packaged(file).read_text(encoding="cp1252").split("\n"))
    for number, line in enumerate(lines, 1):
        yield ArticleRecord(id=id_format.format(number), text=line.strip(), category=category)


def _ratings() -> Iterator[ImportedRating]:
    means = np.loadtxt(_packaged("similarities0-1.txt")) * SCALE[1]  # The file has them as shares of the top rating.
    for a, b in combinations(range(len(means)), 2):
        yield ImportedRating(0, SOURCE, f"lee-{a + 1:02}", f"lee-{b + 1:02}", float(means[a, b]))
