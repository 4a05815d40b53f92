"""Pages for what went wrong. They read nothing from the database, which may be the thing that is down."""

import logging
import sys

from django.conf import settings
from django.core.exceptions import DisallowedHost, RequestDataTooBig
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

from evaluation.errors import Refusal
from triangle_app.names import UnknownName
from triangle_app.storage import DISK_FULL, is_disk_full

logger = logging.getLogger(__name__)


def error_page(request: HttpRequest, status: int, title: str, sentence: str) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": sentence}, status=status)
    # An evaluator has no account, so the home page would only ask them to sign in.
    context = {"title": title, "sentence": sentence, "offer_home": not request.path.startswith(("/q/", "/join/"))}
    return HttpResponse(render_to_string("error.html", context), status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, RequestDataTooBig):
        limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE >> 20
        return error_page(request, 413, "Too large", f"A form can hold at most {limit} MB. Upload a file instead.")
    if isinstance(exception, DisallowedHost):
        sentence = "Triangle does not answer at this address. Set TRIANGLE_URL to it, then restart the server."
    else:
        sentence = "This request was too large or could not be read. Go back and send less at once."
    return error_page(request, 400, "That did not work", sentence)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_page(request, 403, "Not for your role", str(exception) or "Ask an admin for access.")


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    sentence = "This form has expired or came from another site, so nothing changed. Reload its page and try again."
    return error_page(request, 403, "That did not work", sentence)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    sentence = "There is nothing at this address. Check that the link is complete, or ask its sender for a new one."
    return error_page(request, 404, "Not found", sentence)


def server_error(request: HttpRequest) -> HttpResponse:
    # Failures inside middleware, such as reading the session or spooling an upload, arrive here.
    if (error := sys.exception()) and (explained := explain_failure(request, error)):
        return explained
    sentence = "Triangle ran into a fault, and its log has the details. Go back and try again."
    return error_page(request, 500, "Something broke", sentence)


def explain_failure(request: HttpRequest, error: BaseException) -> HttpResponse | None:
    if isinstance(error, Refusal):
        return error_page(request, 404 if isinstance(error, UnknownName) else 400, "That did not work", str(error))
    if is_disk_full(error):
        return error_page(request, 507, "The disk is full", DISK_FULL)
    if isinstance(error, OperationalError | InterfaceError):
        logger.error("The database failed during %s: %s", request.path, error)
        sentence = "The database is not answering, so this was not saved. Wait a moment, then reload this page."
        return error_page(request, 503, "Please try again", sentence)
    return None
