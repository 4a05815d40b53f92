"""Drawing a study's contents, and keeping them true to the corpus until it is launched."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from evaluation.design.triplets import draw_attention_checks
from evaluation.errors import Refusal
from evaluation.progress import Progress, quietly
from evaluation.statistics.predictions import is_contested, predict
from triangle_app.corpora.selectors import revision_column, showable_revisions
from triangle_app.studies.assignments import create_places
from triangle_app.studies.building import write_questions
from triangle_app.studies.eligible import EligibleArticles
from triangle_app.studies.judges import judge_of
from triangle_app.studies.judging import record_predictions
from triangle_app.studies.models import Study, StudyJudge
from triangle_app.studies.protocols import protocol_of
from triangle_app.studies.protocols.base import Sheet
from triangle_app.studies.recipe import HEAD_TO_HEAD, Recipe


@dataclass
class Contents:
    """What a study holds, before it is stored."""

    recipe: Recipe  # Settled.
    sheet: Sheet
    judges: list[StudyJudge]
    # The fields of those who have a personal place already.
    people: Sequence[Mapping[str, Any]] = field(default_factory=list)
    open_places: int | None = None  # None: all or none, as the recipe says.

    def write(self, study: Study, rng: np.random.Generator) -> None:
        write_questions(study, self.sheet)
        total = self.recipe.evaluators
        shared = total * self.recipe.open_link if self.open_places is None else self.open_places
        if people := self.people[: total - shared]:
            create_places(study, len(people), rng, people=people)
        if unnamed := total - shared - len(people):
            create_places(study, unnamed, rng)
        if shared:
            create_places(study, shared, rng, via_open_link=True)


def apply_recipe(study: Study, recipe: Recipe, design: str = "") -> None:
    """Give an unsaved study the options of a settled recipe."""
    for name in ("name", "protocol", "material", "close_when_decided", "seed"):
        setattr(study, name, getattr(recipe, name))
    study.design = design or recipe.design or Study.Design.GRADED
    study.rule = recipe.rule or Study.Rule.FIXED
    study.baseline = recipe.baseline if recipe.design == HEAD_TO_HEAD else ""
    study.recipe = study.recipe | recipe.to_json()
    study.planned_answers, study.corpus_version = recipe.evaluators * recipe.each, study.corpus.version


def draw_contents(
    study: Study, recipe: Recipe, judges: list[StudyJudge], rng: np.random.Generator, progress: Progress
) -> Contents:
    """Also gives the study its options and its pool, and the judges their predictions. Nothing is saved."""
    recipe = replace(recipe, models=[judge.name for judge in judges]).for_drawing([judge_of(row) for row in judges])
    apply_recipe(study, recipe)
    for judge in judges:
        judge.added_afterwards = False
    progress("Reading the models", 0, 0)
    count = recipe.kind.count_to_draw(recipe, recipe.evaluators)
    sheet = recipe.kind.draw(EligibleArticles(study, judges, progress), recipe, count, rng)
    study.pool, contents = sheet.pool, Contents(recipe, sheet, judges)
    add_attention_checks(study, contents, recipe.attention_checks, rng)
    record_predictions(study, judges, sheet, progress)
    return contents


def add_attention_checks(study: Study, contents: Contents, count: int, rng: np.random.Generator) -> None:
    if not count:
        return
    eligible, sheet = EligibleArticles(study, contents.judges), contents.sheet
    if not eligible.models:
        raise Refusal("An attention check needs a model of the corpus to find an unrelated article. Leave them out.")
    sheet.checks.update(range(len(sheet.texts), len(sheet.texts) + count))
    sheet.texts += eligible.ids[draw_attention_checks(eligible.geometries, count, rng)].tolist()


def can_draw_more(study: Study, judges: Sequence[StudyJudge]) -> bool:
    """Not for the owner's own questions, nor where weights rest on a model that a copy has left out."""
    if study.design == Study.Design.UPLOADED:
        return False
    present = {judge.name for judge in judges if not judge.added_afterwards}
    return study.contested_share is None or ("judges" in study.pool and present.issuperset(study.pool["judges"]))


def original_articles(study: Study, judges: Sequence[StudyJudge], progress: Progress = quietly) -> EligibleArticles:
    """Today's articles, with the judges that drew the study, so that its strata and pairs keep their meaning."""
    by_name = {judge.name: judge for judge in judges if not judge.added_afterwards}
    drew = [by_name[name] for name in study.pool.get("judges", by_name) if name in by_name]
    return EligibleArticles(study, drew, progress)


def bring_up_to_date(
    study: Study, contents: Contents, rng: np.random.Generator, progress: Progress, *, replacing: bool = True
) -> str:
    """Show each article as it is worded now, replace or drop questions that may not be shown, and say what changed."""
    sheet, before = contents.sheet, list(contents.sheet.texts)
    lost = _follow_corrections(study, sheet)
    corrected = [number for number, texts in enumerate(sheet.texts) if texts != before[number] and number not in lost]
    replaced = {}
    if replacing and can_draw_more(study, contents.judges) and (numbers := sorted(lost - sheet.checks)):
        eligible = original_articles(study, contents.judges)
        replaced = protocol_of(study).replacements(eligible, contents.recipe, sheet, numbers, rng)
    for number, texts in replaced.items():
        sheet.texts[number] = texts
    kept = [number for number in range(len(before)) if number not in lost or number in replaced]
    contents.sheet = Sheet([], pool=sheet.pool).add(sheet, kept)
    if not (left := len(kept) - len(contents.sheet.checks)):
        raise Refusal("Every question shows an article that is now withdrawn or under embargo. Create a new study.")
    contents.recipe = replace(contents.recipe, questions=min(contents.recipe.each, left))
    apply_recipe(study, contents.recipe, study.design)
    add_attention_checks(study, contents, len(lost & sheet.checks), rng)
    record_predictions(study, contents.judges, contents.sheet, progress)
    if corrected:
        _update_strata(study, contents)
    counts = {
        "Questions that now show an article's corrected wording": len(corrected),
        "Questions replaced, because an article may no longer be shown": len(replaced),
        "Questions dropped, because an article may no longer be shown": len(lost - sheet.checks) - len(replaced),
    }
    return " ".join(f"{what}: {count:,}." for what, count in counts.items() if count)


def _follow_corrections(study: Study, sheet: Sheet) -> set[int]:
    """Point questions at their articles' present revisions. Returns the numbers of those that cannot be asked."""
    rows = showable_revisions(study.corpus).values_list("article_id", "pk", "digest")
    present = {article_id: (pk, digest) for article_id, pk, digest in rows}
    article_of = revision_column("article_id", {text for texts in sheet.texts for text in texts})
    lost = set()
    for number, texts in enumerate(sheet.texts):
        found = [present[article_of[text]] for text in texts if article_of[text] in present]
        # A correction can also make two of its texts copies.
        if len(found) < len(texts) or len({digest for _, digest in found}) < len(set(texts)):
            lost.add(number)
        else:
            sheet.texts[number] = [pk for pk, _ in found]
    return lost


def _update_strata(study: Study, contents: Contents) -> None:
    """A corrected text can move a prediction, and with it a question's weight."""
    distances = np.array([judge.distances for judge in contents.judges if judge.name in study.pool.get("judges", ())])
    if study.contested_share is not None and len(distances) == len(study.pool.get("judges", [None])):
        contested = is_contested(predict(distances[..., 0], distances[..., 1]))
        contents.sheet.contested = set(np.flatnonzero(contested).tolist()) - contents.sheet.checks
