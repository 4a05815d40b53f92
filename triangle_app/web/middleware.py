from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.template.defaultfilters import filesizeformat
from django_htmx.http import HttpResponseClientRefresh

from triangle_app.web.errors import error_page, explain_failure


class GuardMiddleware:
    """Refuses what no view should see, and turns foreseeable failures into a sentence."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        length = request.META.get("CONTENT_LENGTH") or "0"
        if length.isdecimal() and int(length) > settings.MAX_REQUEST_BYTES:
            limit = filesizeformat(settings.MAX_REQUEST_BYTES)
            return error_page(request, 413, "Too large", f"An upload can be at most {limit}. Split the file.")
        if "\x00" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            return error_page(request, 400, "That did not work", "The address holds a NUL character. Remove it.")
        if request.path == "/healthz":
            request.META["HTTP_HOST"] = "localhost"  # A load balancer asks for it by the machine's IP address.
        response = self.get_response(request)
        if "HX-Request" in request.headers and response.get("Location", "").startswith("/login/"):
            # Signed out while a page was refreshing a part of itself: the sign-in page must not land in that part.
            return HttpResponseClientRefresh()
        return response

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return explain_failure(request, error)
