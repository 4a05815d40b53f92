"""The way into the API. Ninja and its schemas are slow to load, so a process loads them when they are first called."""

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import path, re_path, resolve
from django.views.decorators.csrf import csrf_exempt
from django.views.generic import RedirectView, TemplateView

from triangle_app.tokens.services import token_for
from triangle_app.web.errors import error_page


@csrf_exempt
@login_not_required
def operation(request: HttpRequest) -> HttpResponse:
    """Every operation checks a token, and none reads a cookie."""
    request.resolver_match = match = resolve(request.path_info, "triangle_app.api.root")
    response = match.func(request, **match.kwargs)
    if response.status_code == 405:  # Ninja says this one in plain text.
        allowed = response["Allow"]
        response = error_page(request, 405, "", f"This address does not take {request.method}. Use one of: {allowed}.")
        response["Allow"] = allowed
    return response


@login_not_required
def openapi(request: HttpRequest) -> HttpResponse:
    from triangle_app.api.root import document, unauthenticated

    known = request.user.is_authenticated or token_for(request.headers.get("Authorization", "").rpartition(" ")[2])
    return JsonResponse(document()) if known else unauthenticated(request)


urlpatterns = [
    path("api/", RedirectView.as_view(url="/api/docs")),
    re_path("^api/docs/?$", TemplateView.as_view(template_name="serving/api.html")),
    path("api/openapi.json", openapi),
    re_path("^api/", operation),
]
