"""Making a study that people will answer."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from evaluation.errors import OptionRefusal, Refusal
from evaluation.progress import Progress, quietly
from evaluation.spaces import Settings
from triangle_app.accounts.models import User
from triangle_app.corpora.models import Corpus
from triangle_app.corpora.selectors import corpus_named, showable_revisions
from triangle_app.corpora.services import store_articles
from triangle_app.files.articles import ArticleRecord
from triangle_app.files.options import Upload, shortened
from triangle_app.jobs.commit import in_steps
from triangle_app.names import MAX_NAME
from triangle_app.spaces.selectors import ready_spaces
from triangle_app.spaces.training import train_models
from triangle_app.studies.building import building, discard_own_texts, free_name, read_sheet, unused_name
from triangle_app.studies.drawing import Contents, add_attention_checks, apply_recipe, bring_up_to_date, draw_contents
from triangle_app.studies.judges import judge_of
from triangle_app.studies.judging import judges_for_a_copy, judges_named, record_predictions
from triangle_app.studies.models import Study, new_token
from triangle_app.studies.protocols import protocol_of
from triangle_app.studies.protocols.base import Sheet
from triangle_app.studies.recipe import DESIGNS, GRADED, MAX_GIVEN, Recipe, recipe_of
from triangle_app.studies.uploads import ArticleIndex, GivenQuestions, read_questions, study_corpus


def create_study(
    recipe: Recipe, *, given: GivenQuestions | None = None, owner: User | None = None, progress: Progress = quietly
) -> Study:
    """Draw questions from the corpus, or take the ``given`` ones, and make the evaluators' places."""
    recipe = replace(recipe, name=free_name(recipe.name))
    study = Study(corpus=study_corpus(recipe.corpus), owner=owner)
    judges, rng = judges_named(recipe.judge_names, study.corpus), np.random.default_rng(recipe.seed)
    if given is None:
        return _store(study, draw_contents(study, recipe, judges, rng, progress), rng, progress)

    if not judges and recipe.kind.needs_judges:
        raise Refusal("A study needs at least one model or metric to judge. Name one.")
    sheet = given_sheet(study.corpus, given)
    contents = Contents(recipe.for_given(len(sheet.texts)), sheet, judges)
    if recipe.everyone_answers_all and contents.recipe.each < len(sheet.texts):
        sentence = (
            f"For everyone to answer the same questions, each must answer all {len(sheet.texts):,}. Ask that many."
        )
        raise OptionRefusal(sentence, "questions")
    apply_recipe(study, contents.recipe, Study.Design.UPLOADED)
    add_attention_checks(study, contents, recipe.attention_checks, rng)
    record_predictions(study, judges, sheet, progress)
    for judge in judges:
        if judge_of(judge).knows_every_pair and len(unplaced := np.flatnonzero(np.isnan(judge.distances).any(axis=1))):
            raise Refusal(
                f"“{judge.name}” cannot place a text of question {unplaced[0] + 1}, as it knows none of its words. "
                "Remove that question, or leave the model out."
            )
    return _store(study, contents, rng, progress)


def create_from_file(recipe: Recipe, upload: Upload, owner: User | None) -> Study:
    """The cells are article ids. Some protocols also take whole texts, such as an article and its rewrite."""
    name, rows = free_name(recipe.name), read_questions(upload, recipe.kind)
    if not recipe.kind.takes_texts or _are_ids(recipe, rows):
        return create_study(recipe, given=rows, owner=owner, progress=upload.progress)
    if blank := [row for row, cells in rows if not all(cells)]:
        raise Refusal(f"Row {blank[0]} lacks one of its two texts. Fill it in, or remove the row.")
    texts = (
        ArticleRecord(id=f"row-{row}-{column}", text=text)
        for row, cells in rows
        for column, text in zip(recipe.kind.columns, cells, strict=True)
    )
    given = [(row, [f"row-{row}-{column}" for column in recipe.kind.columns]) for row, _ in rows]
    with own_texts(name, texts, upload.progress) as corpus:
        return create_study(replace(recipe, corpus=corpus.name), given=given, owner=owner, progress=upload.progress)


@contextmanager
def own_texts(study: str, texts: Iterable[ArticleRecord], progress: Progress) -> Iterator[Corpus]:
    """An unlisted corpus for the study that the block makes. It stays only if that study does."""
    # A fresh name, so that neither a corpus of the user's nor one left by a killed attempt is added to.
    corpus = store_articles(f"{study[:80]} texts {new_token()[:8]}", texts, listed=False, progress=progress).corpus
    try:
        yield corpus
    finally:
        discard_own_texts(corpus)


def create_published_study(corpus_name: str, *, owner: User | None = None, progress: Progress = quietly) -> Study:
    """As in the paper: LDA with 30, 50 and 75 topics, trained unless they exist, and 16 graded questions for 10."""
    corpus = corpus_named(corpus_name)
    wanted = {f"{corpus.name[: MAX_NAME - 7]}-lda-{topics}": Settings(topics=topics) for topics in (30, 50, 75)}
    if missing := [(name, one) for name, one in wanted.items() if not ready_spaces().filter(name=name).exists()]:
        with in_steps():
            train_models(corpus, missing, progress=progress)
    name = unused_name(f"{corpus.name[:80]} as published")
    recipe = Recipe(name=name, corpus=corpus.name, models=list(wanted), design=GRADED, questions=16, evaluators=10)
    return create_study(recipe, owner=owner, progress=progress)


def _are_ids(recipe: Recipe, rows: GivenQuestions) -> bool:
    """One known id settles it, and so do cells that are all single words: a mistyped id must not be shown as a text."""
    cells = [cell for _, row in rows for cell in row]
    if all(cell.isascii() and " " not in cell for cell in cells):
        return True
    return bool(recipe.corpus) and not ArticleIndex(study_corpus(recipe.corpus)).revisions.keys().isdisjoint(cells)


def given_sheet(corpus: Corpus, given: GivenQuestions) -> Sheet:
    if not 1 <= len(given) <= MAX_GIVEN:
        raise Refusal(f"A study takes 1 to {MAX_GIVEN:,} questions of your own, not {len(given):,}.")
    index, showable = ArticleIndex(corpus), set(showable_revisions(corpus).values_list("article_id", flat=True))
    questions: dict[tuple[int, ...], list[int]] = {}
    for row, article_ids in given:
        texts = [index.revision(article_id, row) for article_id in article_ids]
        if hidden := [article_id for article_id in article_ids if article_id not in showable]:
            raise Refusal(
                f"Row {row} names “{shortened(hidden[0])}”, which is under embargo or copies a withdrawn article. "
                "Remove that row."
            )
        if len({index.digests[text] for text in texts}) < len(texts):
            raise Refusal(f"Row {row} holds two copies of one text, which nobody could judge. Remove that row.")
        questions.setdefault((*texts[:-2], *sorted(texts[-2:])), texts)
    return Sheet(list(questions.values()))


def copy_study(
    original: Study,
    name: str,
    *,
    models: Sequence[str] | None = None,
    same_questions: bool = False,
    seed: int | None = None,
    draft: bool = False,
    owner: User | None = None,
    progress: Progress = quietly,
) -> tuple[Study, str]:
    """A second round, with the same design, size, wording and people, new links, and by default new questions.

    Also says how the same questions had to change, if they did.
    """
    name, imported = free_name(name), original.design == Study.Design.IMPORTED
    protocol = protocol_of(original)
    if imported and not protocol.columns:
        raise Refusal("Imported ratings have no screens to show again. Create a new rating study instead.")
    same_questions |= original.drawn_as in (Study.Design.IMPORTED, Study.Design.UPLOADED)
    names = list(models or judges_for_a_copy(original, same_questions=same_questions))
    if original.baseline and original.baseline not in names:
        names.append(original.baseline)
    old = recipe_of(original)
    recipe = replace(
        old,
        name=name,
        models=names,
        # No two studies share a name, so no two copies share their new questions.
        seed=int(hashlib.sha256(f"{original.seed}/{name}".encode()).hexdigest()[:8], 16) if seed is None else seed,
        draft=draft,
        design=protocol.design or old.design,
        baseline=original.baseline,
    )
    study = Study(
        corpus=original.corpus,
        owner=owner,
        recipe={"first_round": original.first_round},
        wording=original.wording,
        participant_parameter=original.participant_parameter,
    )
    judges, rng = judges_named(names, original.corpus), np.random.default_rng(recipe.seed)
    if same_questions:
        contents = Contents(recipe, read_sheet(original), judges)
        _adopt_design(original, study, contents)
        changes = bring_up_to_date(study, contents, rng, progress, replacing=False)
    else:
        contents, changes = draw_contents(study, recipe, judges, rng, progress), ""
    if not imported:
        personal = original.evaluators.filter(via_open_link=False)
        # The places of people who were excluded or dropped out stay, without a name.
        contents.people = list(personal.filter(dropped_out_at=None, excluded_at=None).values("name", "email", "group"))
        if original.evaluators.filter(via_open_link=True).exists():
            contents.open_places = max(1, recipe.evaluators - personal.count())
    return _store(study, contents, rng, progress), changes


def _adopt_design(original: Study, study: Study, contents: Contents) -> None:
    """Questions that are asked again keep the strata, or the pairs of judges, that they were drawn with."""
    drawn_with, names = original.pool.get("judges"), [judge.name for judge in contents.judges]
    if protocol_of(original).compares_links and set(names) != set(drawn_with):
        raise Refusal(
            "Head-to-head questions belong to the models whose links they show, so other models need new questions. "
            "Keep the same models, or let new questions be drawn."
        )
    design = original.drawn_as
    if design == Study.Design.IMPORTED:
        design = Study.Design.UPLOADED if original.contested_share is None else Study.Design.CONTESTED
    if original.design == Study.Design.IMPORTED:
        count = len(contents.sheet.texts) - len(contents.sheet.checks)
        contents.recipe = contents.recipe.for_given(count, design if design in DESIGNS else "")
    apply_recipe(study, contents.recipe, design)
    study.pool = original.pool
    for judge in contents.judges:
        # It had no part in deciding which questions are contested.
        judge.added_afterwards = bool(design == Study.Design.CONTESTED and drawn_with and judge.name not in drawn_with)


def _store(study: Study, contents: Contents, rng: np.random.Generator, progress: Progress) -> Study:
    progress("Saving the study", 0, 0)
    with building(study, contents.judges, Study.State.DRAFT if contents.recipe.draft else Study.State.OPEN):
        contents.write(study, rng)
    return study
