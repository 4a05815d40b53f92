"""The jobs behind the study pages and commands."""

from typing import Any

from django.urls import reverse

from evaluation.errors import Refusal
from evaluation.progress import Progress
from triangle_app.accounts.services import job_owner
from triangle_app.corpora.selectors import corpus_named
from triangle_app.jobs.registry import task
from triangle_app.studies import amending, creation, deletion, importing, recruiting
from triangle_app.studies.models import Study
from triangle_app.studies.own_questions import create_from_file
from triangle_app.studies.recipe import Recipe
from triangle_app.studies.selectors import DRAFT_PAGE, visible_studies
from triangle_app.studies.uploads import Upload

Result = dict[str, Any]


def _study(pk: int) -> Study:
    if study := visible_studies().filter(pk=pk).first():
        return study
    raise Refusal("The study was deleted before this could be done.")


def _done(study: Study, message: str, page: str = "studies:study", **more: Any) -> Result:
    return {"study": study.name, "message": message, "url": reverse(page, args=[study.pk]), **more}


def _created(study: Study) -> Result:
    questions, evaluators = study.questions.filter(is_check=False).count(), study.evaluators.count()
    is_draft = study.state == Study.State.DRAFT
    message = (
        f"“{study.name}” is {'a draft' if is_draft else 'open'}: {questions:,} questions, {evaluators:,} evaluators."
    )
    page = "studies:draft" if is_draft else "studies:links"
    return _done(study, message, page, redirect=True, state=study.state, questions=questions, evaluators=evaluators)


@task("studies.create")
def create(
    progress: Progress,
    recipe: dict[str, Any],
    owner: int | None = None,
    file: dict[str, str] | None = None,
    options: dict[str, Any] | None = None,
) -> Result:
    if file:
        return _created(create_from_file(Recipe(**recipe), Upload(file, options, progress), job_owner(owner), progress))
    return _created(creation.create_study(Recipe(**recipe), owner=job_owner(owner), progress=progress))


@task("studies.copy")
def copy(progress: Progress, study: int, name: str, owner: int | None = None, **choices: Any) -> Result:
    return _created(creation.copy_study(_study(study), name, owner=job_owner(owner), progress=progress, **choices))


@task("studies.import_file")
def import_file(
    progress: Progress,
    name: str,
    corpus: str,
    models: list[str],
    file: dict[str, str],
    protocol: str = "",
    scale: list[float] | None = None,
    note: str = "",
    owner: int | None = None,
    options: dict[str, Any] | None = None,
) -> Result:
    upload, common = Upload(file, options, progress), (name, corpus_named(corpus), models)
    if protocol == Study.Protocol.RATING or (not protocol and upload.holds_ratings()):
        study = importing.import_ratings(
            *common, upload.ratings(), scale=scale, owner=job_owner(owner), progress=progress
        )
    else:
        provenance = f"These answers were imported from a file. {note}".strip()
        study = importing.import_answers(
            *common, upload.answers(), provenance=provenance, owner=job_owner(owner), progress=progress
        )
    counts = {kind: getattr(study, kind).count() for kind in ("answers", "evaluators", "questions")}
    message = "Imported {answers:,} answers by {evaluators:,} evaluators to {questions:,} questions.".format(**counts)
    if study.protocol == Study.Protocol.RATING:
        message = study.provenance
    return _done(study, message, **counts)


@task("studies.replace_question")
def replace_question(progress: Progress, study: int, number: int) -> Result:
    amending.replace_question(draft := _study(study), number - 1)
    result = _done(draft, f"Question {number} was replaced.", "studies:draft", redirect=True)
    return result | {"url": f"{result['url']}?page={(number - 1) // DRAFT_PAGE + 1}#question-{number}"}


@task("studies.add_model")
def add_model(progress: Progress, study: int, model: str) -> Result:
    judge = amending.add_judge(_study(study), model, progress)
    return _done(judge.study, f"“{judge.name}” was added to “{judge.study.name}”, and is marked as added afterwards.")


@task("studies.add_places")
def add_places(progress: Progress, study: int, places: int, via_open_link: bool, seated: int) -> Result:
    """``seated`` is how many places there were when this was asked for, so that running it twice adds them once."""
    if (now := (found := _study(study)).evaluators.count()) != seated:
        raise Refusal(
            f"The study has {now:,} places now, not {seated:,}, so none was added. Ask again if you need more."
        )
    added = amending.add_places(found, places, via_open_link=via_open_link, progress=progress)
    return _done(found, f"Added {len(added):,} places.", "studies:links", redirect=True, added=len(added))


@task("studies.name_evaluators")
def name_evaluators(
    progress: Progress, study: int, file: dict[str, str], options: dict[str, Any] | None = None
) -> Result:
    count = recruiting.name_evaluators(found := _study(study), Upload(file, options, progress).people())
    return _done(found, f"Named {count:,} evaluators.", "studies:links", redirect=True, named=count)


@task("studies.send_links")
def send_links(progress: Progress, study: int, reminders: bool, since: str = "") -> Result:
    sent = recruiting.send_links(found := _study(study), reminders=reminders, since=since, progress=progress)
    return _done(found, f"Sent {sent:,} {'reminders' if reminders else 'invitations'}.", "studies:links", sent=sent)


@task("studies.delete")
def delete(progress: Progress, study: int) -> Result:
    if found := Study.objects.filter(pk=study).first():
        deletion.delete_study(found)
    return {"message": "The study was deleted.", "url": reverse("studies:list"), "redirect": True}
