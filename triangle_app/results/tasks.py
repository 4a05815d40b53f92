from typing import Any

from django.urls import reverse

from evaluation.progress import Progress
from triangle_app.jobs.commit import in_steps
from triangle_app.jobs.registry import task
from triangle_app.names import get_or_refuse
from triangle_app.results.services import refresh_snapshot
from triangle_app.studies.models import Study
from triangle_app.studies.selectors import visible_studies


@task("results.refresh")
def refresh(progress: Progress, study_id: int) -> dict[str, Any]:
    if study := Study.objects.filter(pk=study_id).first():
        with in_steps():  # If it is killed after closing the study, the owner must still be told.
            refresh_snapshot(study)
    return {}


@task("results.tune")
def tune(progress: Progress, study_id: int, name: str, method: str, models: list[str]) -> dict[str, Any]:
    from triangle_app.results.tuning import tune_model

    study = get_or_refuse(visible_studies(), "The study was deleted before its answers could be tuned on.", pk=study_id)
    tuning = tune_model(study, name, method=method, models=models, progress=progress)
    return {
        "message": tuning.outcome["text"],
        "url": reverse("results:dashboard", args=[study.pk]) + "#tuning",
        "tuning": {"name": tuning.space.name, "method": method} | tuning.outcome,
    }
