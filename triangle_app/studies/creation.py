"""Making a study that people will answer."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from django.db.models import QuerySet

from evaluation.design.assignment import questions_to_draw
from evaluation.design.triplets import draw_attention_checks
from evaluation.errors import Refusal
from evaluation.progress import Progress, quietly
from triangle_app.accounts.models import User
from triangle_app.corpora.models import Corpus
from triangle_app.studies.articles import ArticleIndex, study_corpus
from triangle_app.studies.assignments import deal_out, new_evaluators, save_evaluators
from triangle_app.studies.building import building, free_name, read_sheet, write_questions
from triangle_app.studies.eligible import EligibleArticles, eligible_articles
from triangle_app.studies.judging import judges_named, record_predictions, spaces_of
from triangle_app.studies.models import Evaluator, Study, StudyJudge
from triangle_app.studies.protocols import PROTOCOLS
from triangle_app.studies.protocols.base import Sheet
from triangle_app.studies.recipe import Recipe, recipe_of

MAX_GIVEN = 100_000
CARRIED_TO_A_COPY = ("wording", "participant_parameter")


def create_study(
    recipe: Recipe,
    *,
    given: Sequence[Sequence[str]] | None = None,
    row_numbers: Sequence[int] | None = None,
    metric_settings: dict[str, Any] | None = None,
    original: Study | None = None,
    owner: User | None = None,
    progress: Progress = quietly,
) -> Study:
    """Draw questions from the corpus, or take the ``given`` ones (article ids), and deal them to evaluators."""
    recipe = replace(recipe, name=free_name(recipe.name))
    corpus = study_corpus(recipe.corpus)
    judges = judges_named(recipe.models, corpus)
    spaces = [space for space in spaces_of(judges) if space.corpus_id == corpus.pk]
    rng = np.random.default_rng(recipe.seed)
    progress("Reading the models", 0, 0)
    eligible = eligible_articles(corpus, spaces) if spaces and (given is None or recipe.attention_checks) else None
    if given is None:
        recipe = recipe.for_drawing(spaces=len(spaces), metrics=len(judges) - len(spaces))
        assert eligible is not None
        count = questions_to_draw(
            recipe.evaluators, recipe.each, everyone_answers_all=bool(recipe.everyone_answers_all)
        )
        sheet = PROTOCOLS[recipe.protocol].draw(eligible, recipe, count, rng, progress)
    else:
        if not judges and recipe.protocol != Study.Protocol.ODD_ONE_OUT:
            raise Refusal("A study needs at least one model or metric to judge. Name one.")
        sheet = _given_sheet(ArticleIndex(corpus), given, row_numbers or range(1, len(given) + 1))
        recipe = recipe.for_given(len(sheet.texts))
    _add_attention_checks(sheet, eligible, recipe.attention_checks, rng)

    study = _unsaved(recipe, corpus, sheet, metric_settings, original, owner)
    record_predictions(study, judges, sheet.texts, progress)
    if given is not None:
        _refuse_unplaced(judges)
    return _store(study, recipe, sheet, judges, original, rng, progress)


def copy_study(
    original: Study,
    name: str,
    *,
    same_questions: bool = False,
    seed: int | None = None,
    draft: bool = False,
    owner: User | None = None,
    progress: Progress = quietly,
) -> Study:
    """A second round, with the same models, wording and people, new links, and by default new questions."""
    judges = list(original.judges.select_related("space"))
    imported = original.design == Study.Design.IMPORTED
    if imported and original.protocol != Study.Protocol.TRIPLET:
        raise Refusal("Imported ratings have no screens to show again. Create a new rating study instead.")
    recipe = replace(
        recipe_of(original),
        name=free_name(name),
        models=[judge.name for judge in judges],
        seed=(original.seed + 1) % 2**63 if seed is None else seed,
        draft=draft,
    )
    if not imported:
        recipe = replace(recipe, evaluators=max(1, _people_to_carry(original, recipe).count()))
    settings = original.recipe.get("metric_settings")
    if not (same_questions or imported or original.design == Study.Design.UPLOADED):
        if any(judge.space is None for judge in judges):
            recipe = replace(recipe, design=Study.Design.GRADED)
        return create_study(recipe, metric_settings=settings, original=original, owner=owner, progress=progress)

    sheet = read_sheet(original)
    if imported:
        recipe = recipe.for_given(len(sheet.texts) - len(sheet.checks))
        if original.contested_share is not None:
            recipe = replace(recipe, design=Study.Design.CONTESTED)
    study = _unsaved(recipe, original.corpus, sheet, settings, original, owner)
    study.corpus_version = original.corpus_version
    for judge in judges:
        judge.pk = None
    return _store(study, recipe, sheet, judges, original, np.random.default_rng(recipe.seed), progress)


def _people_to_carry(original: Study, recipe: Recipe) -> QuerySet[Evaluator]:
    return original.evaluators.filter(via_open_link=recipe.open_link, dropped_out_at=None)


def _given_sheet(index: ArticleIndex, given: Sequence[Sequence[str]], row_numbers: Sequence[int]) -> Sheet:
    if not 1 <= len(given) <= MAX_GIVEN:
        raise Refusal(f"A study takes 1 to {MAX_GIVEN:,} questions of your own, not {len(given):,}.")
    questions: dict[tuple[int, ...], list[int]] = {}
    for row, article_ids in zip(row_numbers, given, strict=True):
        texts = [index.revision(article_id, row) for article_id in article_ids]
        if len({index.digests[text] for text in texts}) < len(texts):
            raise Refusal(f"Row {row} holds two copies of one text, which nobody could judge. Remove that row.")
        questions.setdefault((*texts[:-2], *sorted(texts[-2:])), texts)
    return Sheet(list(questions.values()))


def _refuse_unplaced(judges: Sequence[StudyJudge]) -> None:
    for judge in judges:
        if len(unplaced := np.flatnonzero(np.isnan(judge.distances).any(axis=1))):
            raise Refusal(
                f"“{judge.name}” cannot place a text of question {unplaced[0] + 1}, as it knows none of its words. "
                "Remove that question, or leave the model out."
            )


def _add_attention_checks(
    sheet: Sheet, eligible: EligibleArticles | None, count: int, rng: np.random.Generator
) -> None:
    if not count:
        return
    if eligible is None:
        raise Refusal("An attention check needs a model of the corpus to find an unrelated article. Leave them out.")
    sheet.checks.update(range(len(sheet.texts), len(sheet.texts) + count))
    sheet.texts += eligible.ids[draw_attention_checks(eligible.geometries, count, rng)].tolist()


def _unsaved(
    recipe: Recipe,
    corpus: Corpus,
    sheet: Sheet,
    metric_settings: dict[str, Any] | None,
    original: Study | None,
    owner: User | None,
) -> Study:
    shared = ("name", "protocol", "material", "design", "rule", "close_when_decided", "seed", "allow_unsure")
    return Study(
        corpus=corpus,
        corpus_version=corpus.version,
        owner=owner,
        recipe=recipe.to_json() | {"metric_settings": metric_settings or {}},
        pool=sheet.pool,
        planned_answers=recipe.evaluators * recipe.each,
        one_at_a_time=recipe.one_at_a_time,
        **{field: getattr(recipe, field) for field in shared},
        **{field: getattr(original, field) for field in CARRIED_TO_A_COPY if original},
    )


def _store(
    study: Study,
    recipe: Recipe,
    sheet: Sheet,
    judges: Sequence[StudyJudge],
    original: Study | None,
    rng: np.random.Generator,
    progress: Progress,
) -> Study:
    progress("Dealing the questions", 0, 0)
    people = []
    if original and original.design != Study.Design.IMPORTED and not recipe.open_link:
        people = list(_people_to_carry(original, recipe).values("name", "email", "group"))
    with building(study, judges, Study.State.DRAFT if recipe.draft else Study.State.OPEN):
        keys = write_questions(study, sheet)
        evaluators = save_evaluators([Evaluator(study=study, **person) for person in people])
        deal_out(
            recipe,
            evaluators or new_evaluators(study, recipe.evaluators, via_open_link=recipe.open_link),
            questions=[key for number, key in enumerate(keys) if number not in sheet.checks],
            checks=[keys[number] for number in sorted(sheet.checks)][: recipe.attention_checks],
            texts=len(sheet.texts[0]),
            rng=rng,
        )
        progress("Saving the study", 0, 0)
    return study
