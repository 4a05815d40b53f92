from typing import Any

from django.urls import reverse

from evaluation.progress import Progress
from triangle_app.jobs.registry import task
from triangle_app.serving.promotion import announcement
from triangle_app.serving.retraining import RETRAIN_JOB, retrain_and_promote


@task(RETRAIN_JOB)
def retrain(progress: Progress, corpus_id: int, space_id: int, who: str, ticket: str) -> dict[str, Any]:
    switch = retrain_and_promote(progress, corpus_id, space_id, who, ticket)
    return {
        "message": f"{announcement(switch)} A rollback returns to “{switch.previous_name}”.",
        "url": reverse("serving:corpus", args=[corpus_id]),
        "model": switch.model_name,
        "previous": switch.previous_name,
    }
