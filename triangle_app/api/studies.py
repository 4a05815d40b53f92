from datetime import datetime
from typing import Any

from django.db.models import Prefetch, QuerySet
from django.http import HttpRequest, JsonResponse
from ninja import Field, Query, Router, Status
from pydantic import BaseModel, ConfigDict

from triangle_app.api import jobs
from triangle_app.api.access import WRITE
from triangle_app.api.privacy import as_the_caller_may_see
from triangle_app.api.shapes import Page, Paging, page, request_model
from triangle_app.corpora.selectors import revision_column
from triangle_app.results.services import current_results
from triangle_app.studies import models, recruiting, services
from triangle_app.studies.job_requests import study_job
from triangle_app.studies.judging import checked_recipe
from triangle_app.studies.protocols import protocol_of
from triangle_app.studies.recipe import Recipe
from triangle_app.studies.selectors import study_named, visible_studies

router = Router(tags=["Studies, answers and results"])


class Study(BaseModel):
    name: str
    corpus: str = Field(description="For a study that brought its own texts, their name. They are in no list.")
    state: str = Field(description="draft, open or closed.")
    protocol: str
    design: str
    baseline: str = Field(description="In a head-to-head study, the model to beat, if there is one.")
    models: list[str]
    created_at: datetime


class StudyWithCounts(Study):
    questions: int
    evaluators: int
    answers: int


class NewStudy(request_model("StudyOptions", Recipe)):  # type: ignore[misc]
    name: str
    corpus: str
    models: list[str] = Field(description="The names of models, imported lists or text metrics.")


class Link(BaseModel):
    evaluator: str
    email: str
    group: str
    path: str
    url: str


class Links(Page[Link]):
    links: list[Link] = Field(description="All of them, on whichever page.")
    open_link: str | None


class Answer(BaseModel):
    id: int
    evaluator: str
    question: int = Field(description="Its number, from 1.")
    kind: str = Field(description="normal, repeat or check.")
    articles: list[str] = Field(description="In a triplet: the anchor, then the two candidates.")
    choice: str | None = Field(description="The id of the article that was chosen.")
    side: str | None = Field(description="Where it stood.")
    ratings: list[float | None] | None = Field(description="In a rating study, one for each of the articles.")
    skip: str | None = Field(description="unsure, neither, broken, withdrawn or tie.")
    excluded: bool = Field(description="The evaluator was excluded by hand.")
    late: bool = Field(description="It came after the verdict could be read, and does not count.")
    position: int | None
    seconds: float | None
    answered_at: datetime


class Verdict(BaseModel):
    leader: str | None
    winner: str | None = Field(description="Null while the answers cannot tell.")
    text: str


class Results(BaseModel):
    model_config = ConfigDict(extra="allow")

    answers: int
    evaluators: int
    questions: int
    models: list[dict[str, Any]] = Field(description="Each with its name, agreement, interval and p.")
    comparisons: list[dict[str, Any]] = Field(description="Each with a, b, difference, interval and p after Holm.")
    verdict: Verdict


def _studies() -> QuerySet[models.Study]:
    judges = Prefetch("judges", models.StudyJudge.objects.only("study", "name"))
    return visible_studies().select_related("corpus").prefetch_related(judges)


def _describe(study: models.Study) -> dict[str, Any]:
    facts = {name: getattr(study, name) for name in ("name", "state", "protocol", "design", "baseline", "created_at")}
    return facts | {"corpus": study.corpus.name, "models": [judge.name for judge in study.judges.all()]}


@router.get("/studies", response=Page[Study], summary="List the studies")
def list_studies(request: HttpRequest, paging: Query[Paging]) -> dict[str, Any]:
    return page(request, paging, _studies(), _describe)


@router.post("/studies", response={202: jobs.Job}, auth=WRITE, summary="Create a study")
def create(request: HttpRequest, body: NewStudy) -> Status[Any]:
    recipe = checked_recipe(Recipe(**body.model_dump(exclude_unset=True)))
    return jobs.started(*study_job("create", recipe=recipe.to_json()))


@router.get("/studies/{study}", response=StudyWithCounts, summary="One study")
def get_study(request: HttpRequest, study: str) -> dict[str, Any]:
    found = study_named(study)
    return _describe(found) | found.counts()


@router.post("/studies/{study}/launch", response=Study, auth=WRITE, summary="Launch a draft")
def launch(request: HttpRequest, study: str) -> dict[str, Any]:
    from triangle_app.studies.amending import launch_study

    launch_study(found := study_named(study))
    return _describe(found)


@router.post("/studies/{study}/close", response=Study, auth=WRITE, summary="Close it")
def close(request: HttpRequest, study: str) -> dict[str, Any]:
    services.close_study(found := study_named(study))
    return _describe(found)


@router.get("/studies/{study}/links", response=Links, auth=WRITE, summary="The evaluators' links")
def links(request: HttpRequest, study: str, paging: Query[Paging]) -> dict[str, Any]:
    """Whoever has a link can answer as that evaluator, so this takes a write token."""

    found = study_named(study)
    every = {link["evaluator"]: link for link in recruiting.personal_links(found)}
    listed = page(request, paging, found.evaluators.filter(via_open_link=False), lambda person: every[person.name])
    return listed | {"links": list(every.values()), "open_link": recruiting.open_link(found)}


@router.get("/studies/{study}/answers", response=Page[Answer], summary="Every answer, counted or not")
def answers(request: HttpRequest, study: str, paging: Query[Paging]) -> dict[str, Any]:
    """A read-only token sees a stand-in wherever an evaluator's e-mail address would appear."""
    found = study_named(study)
    places = protocol_of(found).places
    rows = found.answers.select_related("evaluator", "question")
    listed = page(request, paging, rows, lambda answer: _describe_answer(answer, places))
    article_of = revision_column("article_id", {key for item in listed["items"] for key in item["articles"]})
    for item in listed["items"]:
        item["articles"], item["choice"] = [article_of[key] for key in item["articles"]], article_of.get(item["choice"])
    return as_the_caller_may_see(request, found, listed)


def _describe_answer(answer: models.Answer, places: tuple[str, ...]) -> dict[str, Any]:
    """With revisions' keys where the ids of articles will go."""
    texts = answer.question.text_ids
    return {
        "id": answer.pk,
        "evaluator": answer.evaluator.name,
        "question": answer.question.number + 1,
        "kind": "check" if answer.question.is_check else "repeat" if answer.is_repeat else "normal",
        "articles": texts,
        "choice": None if answer.choice is None else texts[answer.choice],
        "side": None if answer.place is None else places[answer.place],
        "ratings": answer.ratings,
        "skip": answer.skip or None,
        "excluded": answer.evaluator.excluded_at is not None,
        "late": answer.is_late,
        "position": answer.position,
        "seconds": answer.seconds,
        "answered_at": answer.created_at,
    }


@router.get("/studies/{study}/results", response=Results, summary="The verdict and its figures")
def results(request: HttpRequest, study: str) -> JsonResponse:
    """What “triangle study results --json” prints. It covers every answer so far."""

    found = study_named(study)
    return JsonResponse(as_the_caller_may_see(request, found, current_results(found)))
