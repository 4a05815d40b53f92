from datetime import datetime
from typing import Any

from django.http import HttpRequest
from ninja import Field, Query, Router, Status
from pydantic import BaseModel

from evaluation.recommending.rules import Rules
from triangle_app.api import jobs
from triangle_app.api.access import WRITE, caller, token_of
from triangle_app.api.shapes import Page, Paging, Request, page, request_model
from triangle_app.corpora.selectors import corpus_named
from triangle_app.recommendations import selectors, services
from triangle_app.serving import promotion, retraining
from triangle_app.spaces.selectors import space_named
from triangle_app.studies.selectors import study_named

router = Router(tags=["Promotion and rules"])


class Promoting(Request):
    study: str | None = Field(default=None, description="The study whose verdict is the evidence.")
    note: str = ""


class Promotion(BaseModel):
    model: str | None = Field(description="The live model from then on.")
    previous: str | None
    rollback: bool
    who: str
    when: datetime
    study: str | None
    evidence: str = Field(description="The study's verdict at the time.")
    note: str


class RuleChanges(request_model("RuleOptions", Rules)):  # type: ignore[misc]
    near_duplicate_model: str | None = Field(None, description="Measures that distance. At first, the live model.")
    story_pins: dict[str, list[str]] = Field(
        {}, description="For a story's id, the links that come first under it. Stories that are left out keep theirs."
    )


class Schedule(Request):
    every_days: int | None = Field(description=f"1 to {retraining.MOST_DAYS}, or null for never.")


class Freshness(Schedule):
    stale: bool
    unknown_words: float | None = Field(description="The share of recent words that the live model does not know.")
    unknown_words_at_training: float | None
    next: datetime | None = Field(description="When the schedule next retrains it, if the corpus has changed.")


@router.post("/models/{model}/promote", response=Promotion, auth=WRITE, summary="Make a model live")
def promote(request: HttpRequest, model: str, body: Promoting = Promoting()) -> dict[str, Any]:  # noqa: B008
    study = study_named(body.study) if body.study else None
    switch = promotion.promote(space_named(model), who=caller(request), study=study, note=body.note)
    return selectors.describe_promotion(switch)


@router.post("/corpora/{corpus}/rollback", response=Promotion, auth=WRITE, summary="Undo the latest promotion")
def roll_back(request: HttpRequest, corpus: str) -> dict[str, Any]:
    return selectors.describe_promotion(promotion.roll_back(corpus_named(corpus), who=caller(request)))


@router.get("/corpora/{corpus}/promotions", response=Page[Promotion], summary="The history of the live model")
def promotions(request: HttpRequest, corpus: str, paging: Query[Paging]) -> dict[str, Any]:
    return page(request, paging, corpus_named(corpus).promotions.all(), selectors.describe_promotion)


@router.get("/corpora/{corpus}/retraining", response=Freshness, summary="Whether the live model is stale")
def freshness(request: HttpRequest, corpus: str) -> dict[str, Any]:
    return retraining.freshness_of(selectors.serving_of(corpus_named(corpus)))


@router.post("/corpora/{corpus}/retraining", response={202: jobs.Job}, auth=WRITE, summary="Retrain and promote it")
def retrain_live(request: HttpRequest, corpus: str) -> Status[Any]:
    return jobs.started(*retraining.retraining_request(corpus_named(corpus), caller(request)))


@router.put("/corpora/{corpus}/retraining", response=Freshness, auth=WRITE, summary="Retrain it on a schedule")
def schedule(request: HttpRequest, corpus: str, body: Schedule) -> dict[str, Any]:
    return retraining.freshness_of(retraining.set_schedule(corpus_named(corpus), body.every_days))


@router.get("/corpora/{corpus}/rules", response=RuleChanges, summary="The business rules")
def rules(request: HttpRequest, corpus: str) -> dict[str, Any]:
    """A read-only token is not told the ids of articles under embargo."""
    serving = selectors.serving_of(corpus_named(corpus))
    return selectors.describe_rules(serving, sees_embargoed=token_of(request).can_write)


@router.patch("/corpora/{corpus}/rules", response=RuleChanges, auth=WRITE, summary="Change some rules")
def change_rules(request: HttpRequest, corpus: str, body: RuleChanges) -> dict[str, Any]:
    """Rules that the body leaves out stay as they are. To unset one, send its default."""
    changes = body.model_dump(exclude_unset=True, exclude={"near_duplicate_model"})
    judge = space_named(body.near_duplicate_model) if body.near_duplicate_model else None
    return selectors.describe_rules(services.change_rules(corpus_named(corpus), changes, near_duplicate_model=judge))
