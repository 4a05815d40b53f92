"""Finding judges by name, and recording their predictions."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from evaluation.errors import Refusal
from evaluation.progress import Progress, quietly
from triangle_app.corpora.models import Corpus
from triangle_app.corpora.selectors import corpus_named
from triangle_app.spaces.selectors import ready_spaces
from triangle_app.studies.building import free_name
from triangle_app.studies.judges import JUDGES, judge_of
from triangle_app.studies.models import Study, StudyJudge
from triangle_app.studies.protocols import protocol_of
from triangle_app.studies.protocols.base import Sheet
from triangle_app.studies.protocols.triplet import Triplet
from triangle_app.studies.recipe import MAX_GIVEN, MAX_JUDGES, Recipe

if TYPE_CHECKING:
    import numpy as np


def judges_named(names: Sequence[str], corpus: Corpus) -> list[StudyJudge]:
    """Unsaved judges."""
    if len(names) > MAX_JUDGES:
        raise Refusal(f"A study compares at most {MAX_JUDGES} models, not {len(names)}. Leave some out.")
    judges: dict[str, StudyJudge] = {}
    for name in names:
        judge = next(kind for kind in JUDGES.values() if kind.claims(name)).new_row(name, corpus)
        if judges.setdefault(judge.name, judge) is not judge:
            raise Refusal(f"“{judge.name}” is named twice. Name each model once.")
    return list(judges.values())


def checked_recipe(recipe: Recipe, *, drawn: bool = True) -> Recipe:
    """Refuse at once what its job would refuse before drawing anything."""
    recipe, corpus = replace(recipe, name=free_name(recipe.name)), corpus_named(recipe.corpus)
    judges = judges_named(recipe.judge_names, corpus)
    if drawn:
        recipe.for_drawing([judge_of(judge) for judge in judges])
    else:
        recipe.for_given(MAX_GIVEN)
    return recipe


def judges_for_a_copy(study: Study, *, same_questions: bool = False) -> list[str]:
    """Its own, and the models that were tuned on its answers, since only new questions can show those to be better."""
    names = list(study.judges.values_list("name", flat=True))
    blends = () if same_questions else ready_spaces().filter(corpus=study.corpus).exclude(tuned_on="")
    return names + [space.name for space in blends if study.pk in space.learned_from and space.name not in names]


def predictions(study: Study, judges: Sequence[StudyJudge], sheet: Sheet, progress: Progress) -> "list[np.ndarray]":
    return protocol_of(study).predictions(study, [judge_of(row) for row in judges], sheet, progress)


def triplet_distances(study: Study, judges: Sequence[StudyJudge], texts: list[list[int]]) -> "list[np.ndarray]":
    """Each judge's own distances from the anchor to a and to b, whatever the study stores as its predictions."""
    return Triplet().predictions(study, [judge_of(row) for row in judges], Sheet(texts), quietly)


def record_predictions(study: Study, judges: Sequence[StudyJudge], sheet: Sheet, progress: Progress) -> None:
    """Give each judge its distances for these questions, without saving them."""
    import numpy as np

    for judge, distances in zip(judges, predictions(study, judges, sheet, progress), strict=True):
        if np.isnan(distances).any(axis=1).all() and not protocol_of(study).has_gaps:
            raise Refusal(
                f"“{judge.name}” has no vector for the articles of any question. Leave it out, or train it again."
            )
        judge.distances = distances
