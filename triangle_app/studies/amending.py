"""Adding to a study that exists: another question in a draft, a later model, more places."""

import numpy as np
from django.db.models import Count

from evaluation.design.assignment import questions_to_draw
from evaluation.errors import Refusal
from evaluation.progress import Progress, quietly
from triangle_app.studies.assignments import deal_out, new_evaluators
from triangle_app.studies.building import read_sheet, write_questions
from triangle_app.studies.eligible import EligibleArticles, eligible_articles
from triangle_app.studies.judging import judges_named, predict, record_predictions, spaces_of
from triangle_app.studies.models import Evaluator, Study, StudyJudge
from triangle_app.studies.protocols import PROTOCOLS
from triangle_app.studies.protocols.base import Sheet
from triangle_app.studies.recipe import LIMITS, MAX_JUDGES, Recipe, recipe_of
from triangle_app.studies.services import changing

# New places are written in one transaction, which evaluators of an open study have to wait for.
MAX_SCREENS_ADDED = 20_000


def replace_question(study: Study, number: int) -> None:
    """Swap a draft's question for another of its kind. ``number`` counts from 0."""
    if study.state != Study.State.DRAFT:
        raise Refusal(f"The questions of “{study.name}” were frozen at launch. Copy the study to change them.")
    if study.design == Study.Design.UPLOADED:
        raise Refusal("These questions came from your file. Change the file, and create the study again.")
    edition, sheet, judges = study.edition, read_sheet(study), list(study.judges.select_related("space"))
    if not 0 <= number < len(sheet.texts) or number in sheet.checks:
        raise Refusal(f"Choose a question from 1 to {len(sheet.texts) - len(sheet.checks):,}.")
    rng = np.random.default_rng([study.seed, edition, number])
    protocol = PROTOCOLS[study.protocol]
    texts, contested = protocol.replacement(_original_stock(study, judges), recipe_of(study), sheet, number, rng)
    for judge, row in zip(judges, predict(study, judges, [texts]), strict=True):
        distances = judge.distances
        distances[number] = row[0]
        judge.distances = distances
    with changing(study):
        _refuse_if_changed(study, edition)
        anchor, a, b = [*texts, None][:3]
        more = {"more": texts[3:]} if texts[3:] else {}
        study.questions.filter(number=number).update(anchor=anchor, a=a, b=b, contested=contested, **more)
        StudyJudge.objects.bulk_update(judges, ["packed_distances"])
        study.recipe["replaced"] = study.recipe.get("replaced", 0) + 1


def add_judge(study: Study, name: str, progress: Progress = quietly) -> StudyJudge:
    """Judge a later model on the questions, and so on the answers, in hand."""
    edition, (judge,) = study.edition, judges_named([name], study.corpus)
    if study.judges.filter(name=judge.name).exists():
        raise Refusal(f"“{judge.name}” is in “{study.name}” already.")
    if study.judges.count() >= MAX_JUDGES:
        raise Refusal(f"A study compares at most {MAX_JUDGES} models. Copy it, or import its answers as a new study.")
    record_predictions(study, [judge], read_sheet(study).texts, progress)
    with changing(study):
        _refuse_if_changed(study, edition)
        judge.study, judge.added_afterwards = study, True
        judge.save()
    return judge


def add_places(study: Study, places: int, *, via_open_link: bool, progress: Progress = quietly) -> list[Evaluator]:
    """Seat more evaluators. Where each question goes to one person, they get new questions drawn the same way."""
    if study.design == Study.Design.IMPORTED or study.state == Study.State.CLOSED:
        raise Refusal(f"“{study.name}” is closed. Reopen or copy it before adding places.")
    recipe, edition, seated = recipe_of(study), study.edition, study.evaluators.count()
    most = min(MAX_SCREENS_ADDED // recipe.each, LIMITS["evaluators"][1] - seated)
    if not 1 <= places <= most:
        raise Refusal(f"Add from 1 to {most:,} places at a time, not {places:,}.")
    rng = np.random.default_rng([study.seed, edition, seated])
    old, judges = read_sheet(study), list(study.judges.select_related("space"))
    count = questions_to_draw(places, recipe.each, everyone_answers_all=bool(recipe.everyone_answers_all))
    new = None
    if not recipe.everyone_answers_all and study.design != Study.Design.UPLOADED:
        new = _further_questions(_original_stock(study, judges), recipe, old, count, rng, progress)
        for judge, rows in zip(judges, predict(study, judges, new.texts, progress), strict=True):
            judge.distances = np.concatenate([judge.distances, rows])
    with changing(study):
        _refuse_if_changed(study, edition)
        if new:
            questions = write_questions(study, new, first_number=len(old.texts))
            StudyJudge.objects.bulk_update(judges, ["packed_distances"])
        else:
            by_use = study.questions.filter(is_check=False).annotate(uses=Count("assignments")).order_by("uses", "pk")
            questions = list(by_use.values_list("pk", flat=True)[:count])
        checks = list(study.questions.filter(is_check=True).values_list("pk", flat=True)[: recipe.attention_checks])
        study.planned_answers += places * recipe.each
        evaluators = new_evaluators(study, places, via_open_link=via_open_link)
        deal_out(
            recipe,
            evaluators,
            questions=questions,
            checks=checks,
            texts=len(old.texts[0]),
            rng=rng,
            balance_with_earlier=new is None,
        )
    return evaluators


def _further_questions(
    eligible: EligibleArticles, recipe: Recipe, old: Sheet, count: int, rng: np.random.Generator, progress: Progress
) -> Sheet:
    drawn = PROTOCOLS[recipe.protocol].draw(eligible, recipe, count + len(old.texts), rng, progress)
    asked, anchors = {frozenset(texts) for texts in old.texts}, {texts[0] for texts in old.texts}
    fresh = [number for number, texts in enumerate(drawn.texts) if frozenset(texts) not in asked]
    kept = sorted(fresh, key=lambda number: drawn.texts[number][0] in anchors)[:count]
    contested = {place for place, number in enumerate(kept) if number in drawn.contested}
    return Sheet([drawn.texts[number] for number in kept], contested)


def _original_stock(study: Study, judges: list[StudyJudge]) -> EligibleArticles:
    """The articles and models that the study was drawn from, so that its strata keep their meaning."""
    drew = study.pool.get("judges") or [judge.name for judge in judges if not judge.added_afterwards]
    return eligible_articles(
        study.corpus, spaces_of([judge for judge in judges if judge.name in drew]), study.corpus_version
    )


def _refuse_if_changed(study: Study, edition: int) -> None:
    if study.edition != edition:
        raise Refusal(f"Somebody changed “{study.name}” at the same moment, so this was not done. Try again.")
