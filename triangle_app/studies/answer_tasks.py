"""The jobs about evaluators and their answers. ``tasks`` imports this module, which registers them."""

from typing import Any

from django.urls import reverse

from evaluation.errors import Refusal
from evaluation.progress import Progress
from triangle_app.accounts.services import job_owner
from triangle_app.corpora.selectors import corpus_named
from triangle_app.jobs.registry import task
from triangle_app.studies import deletion, mailing, recruiting
from triangle_app.studies.models import Study
from triangle_app.studies.protocols import Rating, protocol_of
from triangle_app.studies.selectors import visible_studies
from triangle_app.studies.uploads import Upload
from triangle_app.studies.wording import count_of

Result = dict[str, Any]


def study_for_job(pk: int) -> Study:
    if study := visible_studies().filter(pk=pk).first():
        return study
    raise Refusal("The study was deleted before this could be done.")


def job_result(study: Study, message: str, page: str = "studies:study", **more: Any) -> Result:
    return {"study": study.name, "message": message, "url": reverse(page, args=[study.pk]), **more}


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
    from triangle_app.studies import importing

    upload, common = Upload(file, options, progress), (name, found := corpus_named(corpus), models)
    if protocol == Rating.name or (not protocol and upload.holds_ratings()):
        study = importing.import_ratings(
            *common, upload.ratings(), scale=scale, note=note, owner=job_owner(owner), progress=progress
        )
    else:
        batches, assumed = upload.choices(found)
        provenance = " ".join(filter(None, [importing.PROVENANCE, note, assumed]))
        study = importing.import_choices(
            *common, batches, provenance=provenance, owner=job_owner(owner), progress=progress
        )
    counts = {kind: getattr(study, kind).count() for kind in ("answers", "evaluators", "questions")}
    answers, evaluators, questions = (count_of(count, kind[:-1]) for kind, count in counts.items())
    summary = "" if protocol_of(study).rates else f"Imported {answers} by {evaluators} to {questions}."
    return job_result(study, summary + study.provenance.removeprefix(importing.PROVENANCE), **counts)


@task("studies.name_evaluators")
def name_evaluators(
    progress: Progress, study: int, file: dict[str, str], options: dict[str, Any] | None = None
) -> Result:
    count = recruiting.name_evaluators(found := study_for_job(study), Upload(file, options, progress).people())
    return job_result(found, f"Named {count_of(count, 'evaluator')}.", "studies:links", redirect=True, named=count)


@task("studies.send_links")
def send_links(progress: Progress, study: int, reminders: bool, since: str = "") -> Result:
    sent = mailing.send_links(found := study_for_job(study), reminders=reminders, since=since, progress=progress)
    return job_result(
        found, f"Sent {count_of(sent, 'reminder' if reminders else 'invitation')}.", "studies:links", sent=sent
    )


@task("studies.delete")
def delete(progress: Progress, study: int) -> Result:
    if found := Study.objects.filter(pk=study).first():
        deletion.delete_study(found)
    return {"message": "The study was deleted.", "url": reverse("studies:list"), "redirect": True}
