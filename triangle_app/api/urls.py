"""The table of URLs for every path under /api/."""

from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponseBase
from django.urls import include, path, re_path
from django.views.generic import RedirectView

from triangle_app import urls as site
from triangle_app.accounts.access import View
from triangle_app.api import docs
from triangle_app.api.root import api, failure


def _guarded_by_token(view: View) -> View:
    """Ninja's views check a token instead of a session. They refuse a wrong method in plain text, unlike the rest."""

    @login_not_required
    @wraps(view)
    def guarded(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        response = view(request, **arguments)
        if response.status_code == 405:
            allowed = response["Allow"]
            response = failure(405, f"This address does not take {request.method}. Use one of: {allowed}.")
            response["Allow"] = allowed
        return response

    return guarded


_operations: Any
_operations, _application, _namespace = api.urls
for _operation in _operations:
    _operation.callback = _guarded_by_token(_operation.callback)

urlpatterns = [
    path("api/", RedirectView.as_view(url="/api/docs")),
    re_path("^api/docs/?$", docs.reference),
    path("api/openapi.json", docs.openapi),
    path("api/", (_operations, _application, _namespace)),
    # Never reached from here, but the docs page links to them, and sends strangers to sign in.
    path("", include(site)),
]

handler400, handler403, handler404, handler500 = site.handler400, site.handler403, site.handler404, site.handler500
