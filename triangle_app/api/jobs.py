from typing import Any

from django.http import HttpRequest
from ninja import Field, Router, Status
from pydantic import BaseModel

from triangle_app.api.access import WRITE
from triangle_app.jobs import models
from triangle_app.jobs.services import enqueue
from triangle_app.names import get_or_refuse

router = Router(tags=["Jobs"])


class Job(BaseModel):
    id: int
    title: str
    state: str = Field(description="queued, running, done, failed or cancelled.")
    step: str
    done: int
    total: int
    message: str = Field(description="How it ended.")


def started(kind: str, title: str, arguments: dict[str, Any]) -> Status[Any]:
    return Status(202, _describe(enqueue(kind, title, arguments)))


def _describe(job: models.Job) -> dict[str, Any]:
    facts = {name: getattr(job, name) for name in Job.model_fields if name != "message"}
    return facts | {"message": job.error or job.result.get("message", "")}


@router.get("/jobs/{int:job}", response=Job, auth=WRITE, summary="Follow a job")
def get_job(request: HttpRequest, job: int) -> dict[str, Any]:
    """Training a model and creating a study answer with a job. Poll it until it is no longer queued or running."""
    sentence = f"There is no job {job}. Use the id that came with the answer to your request."
    return _describe(get_or_refuse(models.Job.objects.all(), sentence, pk=job, admins_only=False))
