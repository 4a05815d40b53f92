"""The API as a whole. Every error is {"detail": a sentence}."""

import time
from functools import cache
from typing import Any

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import path
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, HttpError, ValidationError

from evaluation.errors import OptionRefusal, Refusal
from triangle_app.api import corpora, jobs, models, recommending, serving, studies
from triangle_app.api.access import READ
from triangle_app.api.limits import LimitingParser, refusing_unknown_parameters
from triangle_app.corpora.versions import CorpusBusy
from triangle_app.recommendations.selectors import NothingLive
from triangle_app.spaces.selectors import StillTraining

api = NinjaAPI(title="Triangle", version="1", auth=READ, parser=LimitingParser(), openapi_url=None, docs_url=None)


@cache
def document() -> dict[str, Any]:
    return api.get_openapi_schema(path_prefix="/api/")


api.add_decorator(refusing_unknown_parameters(document))
for module in (recommending, corpora, models, serving, studies, jobs):
    api.add_router("", module.router)
urlpatterns = [path("api/", api.urls)]


def failure(status: int, sentence: str) -> HttpResponse:
    return JsonResponse({"detail": sentence}, status=status)


@api.exception_handler(AuthenticationError)
def unauthenticated(request: HttpRequest, error: Exception | None = None) -> HttpResponse:
    cause = "That token is unknown or revoked" if "Authorization" in request.headers else "The API needs a token"
    response = failure(401, f"{cause}. Make one with “triangle token create”, and send “Authorization: Bearer TOKEN”.")
    response["WWW-Authenticate"] = "Bearer"
    return response


@api.exception_handler(HttpError)
def refused(request: HttpRequest, error: HttpError) -> HttpResponse:
    """Ninja hides why a body could not be parsed, but keeps it as the cause."""
    cause = error.__cause__ if isinstance(error.__cause__, Refusal | HttpError) else error
    response = failure(getattr(cause, "status_code", 400), str(cause))
    if response.status_code == 429:
        response["Retry-After"] = str(60 - int(time.time() % 60))
    return response


@api.exception_handler(OptionRefusal)
def bad_option(request: HttpRequest, error: OptionRefusal) -> HttpResponse:
    return JsonResponse({"detail": str(error), "option": error.option}, status=400)


@api.exception_handler(ValidationError)
def invalid(request: HttpRequest, error: ValidationError) -> HttpResponse:
    faults = []
    for fault in error.errors[:5]:
        source, *steps = fault["loc"]
        # A body's fields come under the name of the view's argument, which means nothing to the caller.
        steps = steps[1:] if source == "body" else steps
        place = ".".join(str(step + 1) if isinstance(step, int) else step for step in steps)
        faults.append(f"{f'“{place}” in the' if place else 'The'} {source}: {fault['msg']}.")
    return failure(422, " ".join(faults))


@api.exception_handler(StillTraining)
@api.exception_handler(NothingLive)
@api.exception_handler(CorpusBusy)
def not_yet(request: HttpRequest, error: Refusal) -> HttpResponse:
    return failure(409, str(error))


@api.exception_handler(RequestDataTooBig)
def too_large(request: HttpRequest, error: Exception) -> HttpResponse:
    return failure(413, f"A body can be at most {settings.DATA_UPLOAD_MAX_MEMORY_SIZE >> 20} MB. Send smaller batches.")
