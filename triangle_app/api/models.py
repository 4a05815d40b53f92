from datetime import datetime
from typing import Any

from django.http import HttpRequest
from ninja import Field, Query, Router, Status
from pydantic import BaseModel, ConfigDict

from triangle_app.api import jobs
from triangle_app.api.access import WRITE, token_of
from triangle_app.api.shapes import Page, Paging, Request, page
from triangle_app.corpora.selectors import corpus_named
from triangle_app.spaces.selectors import describe, ready_spaces, space_named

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


class Training(Request):
    name: str
    kind: str = Field("lda", description="lda, gensim-lda, doc2vec, fasttext, tfidf, lsa or embedding.")
    topics: list[int] | int = Field([], description="Several train a model each, named NAME-30, NAME-50 and so on.")
    runs: int | None = None
    seed: int = 0
    distance: str | None = Field(None, description="kl, js, hellinger, cosine or euclidean.")
    source: str = Field("", description="For an embedding, its name on Hugging Face.")
    language: str = "auto"
    stem: bool = False
    phrases: bool = False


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
    from evaluation.spaces import Preprocessing
    from triangle_app.spaces import job_requests

    chosen = body.model_dump(include={"kind", "runs", "seed", "distance"})
    chosen["source"] = job_requests.checked_source(body.source, body.kind, may_read_files=False)
    chosen["preprocessing"] = Preprocessing(language=body.language, stem=body.stem, phrases=body.phrases)
    wanted = job_requests.one_per_size(
        body.name, [body.topics] if isinstance(body.topics, int) else body.topics, chosen
    )
    return jobs.started(*job_requests.training_request(corpus_named(corpus), wanted))
