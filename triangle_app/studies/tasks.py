"""The jobs that make and change studies."""

from typing import Any

from django.urls import reverse

from evaluation.errors import Refusal
from evaluation.progress import Progress
from triangle_app.accounts.services import job_owner
from triangle_app.corpora.selectors import corpus_named
from triangle_app.jobs.registry import task
from triangle_app.names import count_of, get_or_refuse, worded_counts
from triangle_app.storage import job_upload
from triangle_app.studies import amending, creation, importing, mailing, recruiting
from triangle_app.studies.building import delete_study
from triangle_app.studies.models import Study
from triangle_app.studies.protocols import kind_of
from triangle_app.studies.protocols.rating import Rating
from triangle_app.studies.recipe import Recipe
from triangle_app.studies.selectors import DRAFT_PAGE, visible_studies
from triangle_app.studies.uploads import choice_batches, first_record, holds_ratings, read_people, read_ratings

Result = dict[str, Any]


def _study(pk: int) -> Study:
    return get_or_refuse(visible_studies(), "The study was deleted before this could be done.", pk=pk)


def _result(study: Study, message: str, page: str = "studies:study", **more: Any) -> Result:
    return {"study": study.name, "message": message, "url": reverse(page, args=[study.pk]), **more}


def _created(study: Study) -> Result:
    questions, evaluators = study.questions.filter(is_check=False).count(), study.evaluators.count()
    is_draft = study.state == Study.State.DRAFT
    message = (
        f"“{study.name}” is {'a draft' if is_draft else 'open'}: {kind_of(study).lower()}, "
        f"{count_of(questions, 'question')}, {count_of(evaluators, 'evaluator')}."
    )
    facts = {"state": study.state, "design": study.design, "questions": questions, "evaluators": evaluators}
    return _result(study, message, "studies:draft" if is_draft else "studies:links", redirect=True, **facts)


@task("studies.create")
def create(
    progress: Progress,
    recipe: dict[str, Any],
    owner: int | None = None,
    file: dict[str, str] | None = None,
    options: dict[str, Any] | None = None,
) -> Result:
    if file:
        upload = job_upload(file, options, progress)
        return _created(creation.create_from_file(Recipe(**recipe), upload, job_owner(owner)))
    return _created(creation.create_study(Recipe(**recipe), owner=job_owner(owner), progress=progress))


@task("studies.create_published")
def create_published(progress: Progress, corpus: str, owner: int | None = None) -> Result:
    return _created(creation.create_published_study(corpus, owner=job_owner(owner), progress=progress))


@task("studies.copy")
def copy(progress: Progress, study: int, name: str, owner: int | None = None, **choices: Any) -> Result:
    original = _study(study)
    copied, changes = creation.copy_study(original, name, owner=job_owner(owner), progress=progress, **choices)
    result = _created(copied)
    return result | {"message": f"{result['message']} {changes}".strip(), "redirect": not changes}


@task("studies.launch")
def launch(progress: Progress, study: int) -> Result:
    changes = amending.launch_study(found := _study(study), progress)
    message = f"“{found.name}” is open. {changes}".strip()
    return _result(found, message, "studies:links", redirect=not changes, state=found.state)


@task("studies.edit_draft")
def edit_draft(progress: Progress, study: int, **changes: Any) -> Result:
    redrawn = amending.edit_draft(found := _study(study), progress=progress, **changes)
    result = _created(found)
    return result | {"message": result["message"] + " Its questions were drawn afresh." * redrawn}


@task("studies.replace_question")
def replace_question(progress: Progress, study: int, number: int) -> Result:
    amending.replace_question(draft := _study(study), number - 1)
    result = _result(draft, f"Question {number} was replaced.", "studies:draft", redirect=True)
    return result | {"url": f"{result['url']}?page={(number - 1) // DRAFT_PAGE + 1}#question-{number}"}


@task("studies.add_model")
def add_model(progress: Progress, study: int, model: str) -> Result:
    judge = amending.add_judge(found := _study(study), model, progress)
    redrawn = ", and the questions were drawn afresh" if judge.name in found.pool.get("judges", ()) else ""
    outcome = ", and is marked as added afterwards" if judge.added_afterwards else redrawn
    return _result(found, f"“{judge.name}” was added to “{found.name}”{outcome}.")


@task("studies.add_places")
def add_places(progress: Progress, study: int, places: int, via_open_link: bool, seated: int) -> Result:
    """``seated`` is how many places the owner saw, so that two people who ask at once add them once."""
    if (now := (found := _study(study)).evaluators.count()) != seated:
        raise Refusal(
            f"The study has {now:,} places now, not {seated:,}, so none was added. Ask again if you need more."
        )
    added = len(amending.add_places(found, places, via_open_link=via_open_link, progress=progress))
    return _result(found, f"Added {count_of(added, 'place')}.", "studies:links", redirect=True, added=added)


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
    upload, found, user = job_upload(file, options, progress), corpus_named(corpus), job_owner(owner)
    recipe = Recipe(name=name, corpus=found.name, models=models)
    first = None if protocol == Rating.name else first_record(upload)
    if first is None or (not protocol and holds_ratings(first)):
        ratings = read_ratings(upload)
        study = importing.import_ratings(recipe, ratings, scale=scale, note=note, owner=user, progress=progress)
    else:
        batches, assumed = choice_batches(upload, first, found)
        provenance = " ".join(filter(None, [importing.PROVENANCE, note, assumed]))
        study = importing.import_choices(recipe, batches, provenance=provenance, owner=user, progress=progress)
    counts: Result = study.counts()
    answers, evaluators, questions = worded_counts(counts)
    summary = f"Imported {answers} by {evaluators} to {questions}." * study.provenance.startswith(importing.PROVENANCE)
    return _result(study, summary + study.provenance.removeprefix(importing.PROVENANCE), **counts)


@task("studies.name_evaluators")
def name_evaluators(
    progress: Progress, study: int, file: dict[str, str], options: dict[str, Any] | None = None
) -> Result:
    count = recruiting.name_evaluators(found := _study(study), read_people(job_upload(file, options, progress)))
    return _result(found, f"Named {count_of(count, 'evaluator')}.", "studies:links", redirect=True, named=count)


@task("studies.send_links")
def send_links(progress: Progress, study: int, reminders: bool, since: str = "") -> Result:
    sent = mailing.send_links(found := _study(study), reminders=reminders, since=since, progress=progress)
    return _result(
        found, f"Sent {count_of(sent, 'reminder' if reminders else 'invitation')}.", "studies:links", sent=sent
    )


@task("studies.delete")
def delete(progress: Progress, study: int) -> Result:
    if found := Study.objects.filter(pk=study).first():
        delete_study(found)
    return {"message": "The study was deleted.", "url": reverse("studies:list"), "redirect": True}
