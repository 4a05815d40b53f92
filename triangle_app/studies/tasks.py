"""The jobs that make and change studies."""

from typing import Any

from evaluation.errors import Refusal
from evaluation.progress import Progress
from triangle_app.accounts.services import job_owner
from triangle_app.jobs.registry import task
from triangle_app.studies import amending, creation
from triangle_app.studies.answer_tasks import Result, job_result, study_for_job
from triangle_app.studies.models import Study
from triangle_app.studies.recipe import Recipe
from triangle_app.studies.selectors import DRAFT_PAGE
from triangle_app.studies.uploads import Upload


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _created(study: Study) -> Result:
    questions, evaluators = study.questions.filter(is_check=False).count(), study.evaluators.count()
    is_draft = study.state == Study.State.DRAFT
    message = (
        f"“{study.name}” is {'a draft' if is_draft else 'open'}: {study.kind_label.lower()}, "
        f"{_counted(questions, 'question')}, {_counted(evaluators, 'evaluator')}."
    )
    facts = {"state": study.state, "design": study.design, "questions": questions, "evaluators": evaluators}
    return job_result(study, message, "studies:draft" if is_draft else "studies:links", redirect=True, **facts)


@task("studies.create")
def create(
    progress: Progress,
    recipe: dict[str, Any],
    owner: int | None = None,
    file: dict[str, str] | None = None,
    options: dict[str, Any] | None = None,
) -> Result:
    if file:
        upload = Upload(file, options, progress)
        return _created(creation.create_from_file(Recipe(**recipe), upload, job_owner(owner), progress))
    return _created(creation.create_study(Recipe(**recipe), owner=job_owner(owner), progress=progress))


@task("studies.create_published")
def create_published(progress: Progress, corpus: str, owner: int | None = None) -> Result:
    return _created(creation.create_published_study(corpus, owner=job_owner(owner), progress=progress))


@task("studies.copy")
def copy(progress: Progress, study: int, name: str, owner: int | None = None, **choices: Any) -> Result:
    original = study_for_job(study)
    copied, changes = creation.copy_study(original, name, owner=job_owner(owner), progress=progress, **choices)
    result = _created(copied)
    return result | {"message": f"{result['message']} {changes}".strip(), "redirect": not changes}


@task("studies.launch")
def launch(progress: Progress, study: int) -> Result:
    changes = amending.launch_study(found := study_for_job(study), progress)
    message = f"“{found.name}” is open. {changes}".strip()
    return job_result(found, message, "studies:links", redirect=not changes, state=found.state)


@task("studies.edit_draft")
def edit_draft(progress: Progress, study: int, **changes: Any) -> Result:
    redrawn = amending.edit_draft(found := study_for_job(study), progress=progress, **changes)
    result = _created(found)
    return result | {"message": result["message"] + " Its questions were drawn afresh." * redrawn}


@task("studies.replace_question")
def replace_question(progress: Progress, study: int, number: int) -> Result:
    amending.replace_question(draft := study_for_job(study), number - 1)
    result = job_result(draft, f"Question {number} was replaced.", "studies:draft", redirect=True)
    return result | {"url": f"{result['url']}?page={(number - 1) // DRAFT_PAGE + 1}#question-{number}"}


@task("studies.add_model")
def add_model(progress: Progress, study: int, model: str) -> Result:
    judge = amending.add_judge(found := study_for_job(study), model, progress)
    redrawn = ", and the questions were drawn afresh" if judge.name in found.pool.get("judges", ()) else ""
    outcome = ", and is marked as added afterwards" if judge.added_afterwards else redrawn
    return job_result(found, f"“{judge.name}” was added to “{found.name}”{outcome}.")


@task("studies.add_places")
def add_places(progress: Progress, study: int, places: int, via_open_link: bool, seated: int) -> Result:
    """``seated`` is how many places the owner saw, so that two people who ask at once add them once."""
    if (now := (found := study_for_job(study)).evaluators.count()) != seated:
        raise Refusal(
            f"The study has {now:,} places now, not {seated:,}, so none was added. Ask again if you need more."
        )
    added = len(amending.add_places(found, places, via_open_link=via_open_link, progress=progress))
    return job_result(found, f"Added {_counted(added, 'place')}.", "studies:links", redirect=True, added=added)
