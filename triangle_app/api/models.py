from datetime import datetime
from typing import Any

import orjson
from django.core.files.base import ContentFile
from django.http import HttpRequest
from ninja import Field, Query, Router, Status
from pydantic import BaseModel, ConfigDict, model_validator

from evaluation.spaces import Preprocessing, Settings
from triangle_app.api import jobs
from triangle_app.api.access import WRITE, token_of
from triangle_app.api.shapes import Page, Paging, Request, page, request_model
from triangle_app.corpora.selectors import corpus_named
from triangle_app.spaces import job_requests, retraining
from triangle_app.spaces.job_requests import import_request
from triangle_app.spaces.selectors import describe, ready_spaces, space_named
from triangle_app.storage import save_upload

router = Router(tags=["Models"])


class Model(BaseModel):
    """With the record of how it was made: its settings, library versions and sizes."""

    model_config = ConfigDict(extra="allow")

    name: str
    corpus: str
    kind: str
    distance: str
    tuned_on: str | None = Field(description="The study whose answers it learned from.")
    created_at: datetime


class Topic(BaseModel):
    index: int
    words: list[str]
    weights: list[float]
    share: float
    coherence: float


class Topics(BaseModel):
    topics: list[Topic]


class Training(request_model("TrainingOptions", Settings, Preprocessing, without=["topics"])):  # type: ignore[misc]
    name: str
    topics: list[int] | int = Field([], description=Settings.declared()["topics"].help)

    @model_validator(mode="before")
    @classmethod
    def null_means_default(cls, body: Any) -> Any:
        return {key: value for key, value in body.items() if value is not None} if isinstance(body, dict) else body


class Retraining(Request):
    name: str = Field("", description="The new model's name. By default MODEL-v2, MODEL-v3 and so on.")


@router.get("/models", response=Page[Model], summary="List the models")
def list_models(request: HttpRequest, paging: Query[Paging], corpus: str | None = None) -> dict[str, Any]:
    spaces = ready_spaces().filter(corpus=corpus_named(corpus)) if corpus else ready_spaces()
    return page(request, paging, spaces, describe)


@router.get("/models/{model}", response=Model, summary="One model")
def get_model(request: HttpRequest, model: str) -> dict[str, Any]:
    """Also gives the record of how it was made: its settings, library versions and sizes."""
    return describe(space_named(model))


@router.get("/models/{model}/topics", response=Topics, summary="Its topics")
def topics(request: HttpRequest, model: str, words: int = Query(10, ge=1, le=100)) -> dict[str, Any]:
    from triangle_app.spaces import inspecting

    found = inspecting.topics(space := space_named(model), words)
    return {"topics": found if token_of(request).can_write else inspecting.without_embargoed_words(space, found)}


@router.post("/corpora/{corpus}/models", response={202: jobs.Job}, auth=WRITE, summary="Train models")
def train(request: HttpRequest, corpus: str, body: Training) -> Status[Any]:
    wanted = job_requests.wanted_models(
        body.name, body.model_dump(exclude_unset=True, exclude={"name"}), is_admin=False
    )
    return jobs.started(*job_requests.training_request(corpus_named(corpus), wanted))


@router.post("/models/{model}/retrain", response={202: jobs.Job}, auth=WRITE, summary="Retrain a model")
def retrain(request: HttpRequest, model: str, body: Retraining) -> Status[Any]:
    """Makes a new model with the same settings, on the corpus as it is now."""
    space = space_named(model)
    return jobs.started(*job_requests.retraining_request(space, body.name or retraining.next_name(space)))


class RankedList(Request):
    article: str | int = Field(description="Its id or URL.")
    recommended: list[str | int] = Field(max_length=1000, description="Ids or URLs, best first.")


class Lists(Request):
    name: str
    lists: list[RankedList] = Field(min_length=1, description="About 3,000 lists of ten fit in one request.")


@router.post("/corpora/{corpus}/lists", response={202: jobs.Job}, auth=WRITE, summary="Import ranked lists as a model")
def import_lists(request: HttpRequest, corpus: str, body: Lists) -> Status[Any]:
    """The job's message and the model's record give the coverage, and the ids that the corpus lacks."""
    found = corpus_named(corpus)
    lines = b"\n".join(
        orjson.dumps({"article": str(one.article), "recommended": list(map(str, one.recommended))})
        for one in body.lists
    )
    return jobs.started(*import_request(found, body.name, save_upload(ContentFile(lines, "lists.jsonl")), lists=True))
