from typing import Any

from evaluation.progress import Progress
from triangle_app.accounts.services import job_owner
from triangle_app.jobs.registry import task
from triangle_app.names import worded_counts
from triangle_app.scoring.items import read_items
from triangle_app.scoring.options import Trial
from triangle_app.scoring.reports import score_items
from triangle_app.scoring.services import save_report
from triangle_app.storage import job_upload


@task("scoring.score_upload")
def score_upload(
    progress: Progress,
    upload: dict[str, str],
    keyphrases: bool,
    settings: dict[str, Any],
    owner_id: int,
    options: dict[str, Any] | None = None,
) -> dict[str, Any]:
    name, items = upload["name"], read_items(job_upload(upload, options, progress), keyphrases)
    scored = score_items(items, keyphrases, settings, progress)
    progress("Saving the scores", 0, 0)
    report = save_report(scored, name=name, keyphrases=keyphrases, owner_id=owner_id)
    return {"message": f"{name} has been scored.", "url": report.get_absolute_url(), "redirect": True}


@task("scoring.judge_metrics")
def judge_metrics(
    progress: Progress,
    upload: dict[str, str],
    trial: dict[str, Any],
    owner_id: int | None = None,
    options: dict[str, Any] | None = None,
) -> dict[str, Any]:
    from triangle_app.scoring.trials import create_trial

    given = job_upload(upload, options, progress)
    study, notes = create_trial(Trial(**Trial.applicable(trial)), given, job_owner(owner_id))
    counts = study.counts()
    answers, evaluators, questions = worded_counts(counts)
    made = f"“{study.name}” has {questions} " + (f"and {answers}." if counts["answers"] else f"for {evaluators}.")
    described = {"study": study.name, "state": study.state, **counts, "notes": notes}
    return described | {"message": " ".join([made, *notes]), "url": study.get_absolute_url()}
