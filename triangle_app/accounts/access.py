"""Pages need a signed-in user unless they say otherwise; some need an admin."""

from collections.abc import Callable
from functools import wraps
from typing import Any, cast

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponseBase

from triangle_app.accounts.models import User

View = Callable[..., HttpResponseBase]


def signed_in(request: HttpRequest) -> User:
    return cast(User, request.user)


def admin_required(view: View) -> View:
    @wraps(view)
    def checked(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if not signed_in(request).is_admin:
            raise PermissionDenied("Only admins can do this. Ask one of them to do it, or to make you an admin.")
        return view(request, *args, **kwargs)

    return checked
