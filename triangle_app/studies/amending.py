"""Changing a draft until it is launched, and adding a later model or more places to any study."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from django.db import IntegrityError
from django.utils import timezone

from evaluation.errors import Refusal
from evaluation.progress import Progress, quietly
from triangle_app.database import delete_rows
from triangle_app.studies.assignments import create_places
from triangle_app.studies.building import free_name, read_sheet, save_judges, write_questions
from triangle_app.studies.drawing import (
    Contents,
    apply_recipe,
    bring_up_to_date,
    can_draw_more,
    draw_contents,
    original_articles,
)
from triangle_app.studies.judging import judges_named, predictions, record_predictions
from triangle_app.studies.models import Assignment, Evaluator, Study, StudyJudge
from triangle_app.studies.protocols import protocol_of
from triangle_app.studies.protocols.base import Sheet
from triangle_app.studies.recipe import MAX_EVALUATORS, MAX_JUDGES, recipe_of
from triangle_app.studies.services import changing, count_outdated, open_draft

# New places are written in one transaction, which evaluators of an open study have to wait for.
MAX_SCREENS_ADDED = 20_000
# What a redrawn draft may differ in.
DRAWN_FIELDS = ("name", "recipe", "pool", "planned_answers", "corpus_version")


def launch_study(study: Study, progress: Progress = quietly) -> str:
    """Freeze a draft's questions as the corpus has them now, and open it. Says what had to change, if anything."""
    if study.state != Study.State.DRAFT or not count_outdated(study):
        open_draft(study)
        return ""
    contents = _contents(study)
    changes = bring_up_to_date(study, contents, _rng(study), progress)
    with _rewriting(study, contents):
        study.state, study.launched_at = Study.State.OPEN, timezone.now()
    return changes


def replace_question(study: Study, number: int) -> None:
    """Swap a draft's question for another of its kind. ``number`` counts from 0."""
    contents = _contents(study)
    if not can_draw_more(study, contents.judges):
        raise Refusal("These questions came from your file, or from a study of other models. Create the study again.")
    sheet, eligible = contents.sheet, original_articles(study, contents.judges)
    if not 0 <= number < len(sheet.texts) or number in sheet.checks:
        raise Refusal(f"Choose a question from 1 to {len(sheet.texts) - len(sheet.checks):,}.")
    if not (found := protocol_of(study).replacements(eligible, contents.recipe, sheet, [number], _rng(study))):
        raise Refusal("The corpus has no other question of this kind. Keep this one, or add articles and start again.")
    sheet.texts[number] = found[number]
    record_predictions(study, contents.judges, sheet, quietly)
    with _rewriting(study, contents):
        study.recipe["replaced"] = study.recipe.get("replaced", 0) + 1


def edit_draft(
    study: Study,
    *,
    name: str | None = None,
    evaluators: int | None = None,
    questions: int | None = None,
    progress: Progress = quietly,
) -> bool:
    """Rename or resize a draft. Returns whether the new size took new questions."""
    contents = _contents(study)
    old, protocol = contents.recipe, protocol_of(study)
    name = old.name if name in (None, old.name) else free_name(name)
    sizes: dict[str, Any] = {"evaluators": evaluators, "questions": questions}
    recipe = replace(old, name=name, **{key: value for key, value in sizes.items() if value is not None})
    redrawn = protocol.count_to_draw(recipe, recipe.evaluators) != protocol.count_to_draw(old, old.evaluators)
    if study.design == Study.Design.UPLOADED:
        recipe, redrawn = recipe.for_given(len(contents.sheet.texts) - len(contents.sheet.checks)), False
    if redrawn:
        contents = draw_contents(study, recipe, contents.judges, np.random.default_rng(study.seed), progress)
    else:
        contents.recipe = recipe
        apply_recipe(study, recipe, study.design)
    try:
        with _rewriting(study, contents):
            return redrawn
    except IntegrityError:
        free_name(name)
        raise


def add_judge(study: Study, name: str, progress: Progress = quietly) -> StudyJudge:
    """A draft takes a model as if it had been there from the start. Later, it is judged on the answers in hand."""
    (judge,) = judges_named([name], study.corpus)
    if study.judges.filter(name=judge.name).exists():
        raise Refusal(f"“{judge.name}” is in “{study.name}” already.")
    if study.judges.count() >= MAX_JUDGES:
        raise Refusal(f"A study compares at most {MAX_JUDGES} models. Copy it, or import its answers as a new study.")
    is_draft = study.state == Study.State.DRAFT
    if is_draft and study.design in (Study.Design.HEAD_TO_HEAD, Study.Design.CONTESTED):
        judges, rng = [*_contents(study).judges, judge], np.random.default_rng(study.seed)
        with _rewriting(study, draw_contents(study, recipe_of(study), judges, rng, progress)):
            return judge
    if protocol_of(study).compares_links:
        raise Refusal(
            f"The questions of “{study.name}” show its own models' links, so “{judge.name}” needs new ones. "
            "Copy the study for a second round, and name it among that round's models."
        )
    record_predictions(study, [judge], read_sheet(study), progress)
    with _unless_changed(study):
        judge.added_afterwards = not is_draft
        save_judges(study, [judge])
    return judge


def add_places(study: Study, places: int, *, via_open_link: bool, progress: Progress = quietly) -> list[Evaluator]:
    """Make room for more evaluators. Where questions are shared out, further ones are drawn in the same way."""
    if study.design == Study.Design.IMPORTED or study.state == Study.State.CLOSED:
        raise Refusal(f"“{study.name}” is closed. Reopen or copy it before adding places.")
    recipe, protocol, rng = recipe_of(study), protocol_of(study), _rng(study)
    most = min(MAX_SCREENS_ADDED // recipe.each, MAX_EVALUATORS - study.evaluators.count())
    if not 1 <= places <= most:
        raise Refusal(f"Add from 1 to {most:,} places at a time, not {places:,}.")
    asked, further, judges = read_sheet(study), Sheet([]), list(study.judges.select_related("space"))
    if not recipe.everyone_answers_all and can_draw_more(study, judges):
        count = protocol.count_to_draw(recipe, places)
        further = protocol.draw_further(original_articles(study, judges, progress), recipe, asked, count, rng)
    if further.texts:
        for judge, rows in zip(judges, predictions(study, judges, further, progress), strict=True):
            judge.distances = np.concatenate([judge.distances, rows])
    with _unless_changed(study):
        write_questions(study, further, first_number=len(asked.texts))
        StudyJudge.objects.bulk_update(judges, ["packed_distances"])
        study.planned_answers += places * recipe.each
        return create_places(study, places, rng, via_open_link=via_open_link)


def _rng(study: Study) -> np.random.Generator:
    return np.random.default_rng([study.seed, study.edition + 1])


def _contents(draft: Study) -> Contents:
    if draft.state != Study.State.DRAFT:
        raise Refusal(f"The questions of “{draft.name}” were frozen at launch. Copy the study to change them.")
    return Contents(recipe_of(draft), read_sheet(draft), list(draft.judges.select_related("space")))


def _is_unnamed(person: Mapping[str, Any]) -> bool:
    return not person["email"] and Evaluator(name=person["name"]).is_unnamed


@contextmanager
def _unless_changed(study: Study) -> Iterator[None]:
    """Work that was prepared outside the transaction holds only for the study as it was loaded."""
    edition = study.edition
    with changing(study):
        if study.edition != edition:
            raise Refusal(f"Somebody changed “{study.name}” at the same moment, so this was not done. Try again.")
        yield


@contextmanager
def _rewriting(draft: Study, contents: Contents) -> Iterator[None]:
    """Put these contents in place of a draft's. Its people keep their names and links."""
    drawn = {name: getattr(draft, name) for name in DRAWN_FIELDS}
    with _unless_changed(draft):
        vars(draft).update(drawn)
        total, shared = contents.recipe.evaluators, draft.evaluators.filter(via_open_link=True).count()
        people = list(draft.evaluators.filter(via_open_link=False).values("id", "name", "email", "group", "token"))
        people.sort(key=_is_unnamed)
        if not all(map(_is_unnamed, people[total:])):
            raise Refusal(f"More than {total:,} people have been named for “{draft.name}”. Erase some of them first.")
        contents.people, contents.open_places = people, max(0, total - len(people)) if shared else 0
        delete_rows(Assignment.objects.filter(evaluator__study=draft))
        for rows in (draft.evaluators, draft.questions, draft.judges):
            delete_rows(rows.all())
        contents.write(draft, _rng(draft))
        save_judges(draft, contents.judges)
        yield
