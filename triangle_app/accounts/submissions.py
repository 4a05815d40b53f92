"""A form that is sent twice acts once, and both requests get the first one's response.

Django masks the CSRF token anew each time it renders a page, so the token and the fields together identify one
submission of one form. No view or template has to take part.
"""

import hashlib
import json
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import Error as DatabaseFailure
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from triangle_app.accounts.models import Submission
from triangle_app.database import interactive_transaction
from triangle_app.web.errors import error_page

MASKED_TOKEN_LENGTH = 64
WAIT_SECONDS = 30
# A redirect is asked for again by a double click. Any later, somebody went back and means it.
KEEP_REDIRECT = timedelta(minutes=1)
# A page is asked for again by reloading it, for as long as its tab is open.
KEEP_PAGE = timedelta(days=14)


class SubmitOnceMiddleware:
    """Stands outside the session and message middleware, so that the cookies that they set are repeated too."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self.get_response(request)
        if claimed := getattr(request, "submission", None):
            submission, secret = claimed
            with suppress(DatabaseFailure):  # The form has acted, and its sender must hear how.
                _record(submission, secret, response, signed_in=request.user.is_authenticated)
        return response

    def process_view(self, request: HttpRequest, view: Any, args: Any, kwargs: Any) -> HttpResponse | None:
        if request.method != "POST" or getattr(view, "csrf_exempt", False) or "HX-Request" in request.headers:
            return None
        if len(request.POST.get("csrfmiddlewaretoken", "")) != MASKED_TOKEN_LENGTH:
            return None
        cookies = [request.COOKIES.get(name) for name in (settings.CSRF_COOKIE_NAME, settings.SESSION_COOKIE_NAME)]
        browser, secret = _digest(cookies), _digest([cookies, request.get_full_path(), *_contents(request)])
        deadline = time.monotonic() + WAIT_SECONDS
        while time.monotonic() < deadline:
            submission, is_first = _claim(_digest(secret), browser)
            if is_first:
                request.submission = submission, secret  # type: ignore[attr-defined]
                return None
            if submission.response is not None:
                return _replay(submission, secret)
            time.sleep(0.1)
        sentence = "This form was sent twice, and the first has not finished. Look at what it did before you repeat it."
        return error_page(request, 409, "Already sent", sentence)


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def _contents(request: HttpRequest) -> list[Any]:
    contents: list[Any] = list(request.POST.lists())
    for field, uploads in request.FILES.lists():
        for upload in uploads:
            digest = hashlib.sha256()
            for chunk in upload.chunks():
                digest.update(chunk)
            upload.seek(0)
            contents.append([field, upload.name, digest.hexdigest()])
    return contents


def _claim(key: str, browser: str) -> tuple[Submission, bool]:
    now = timezone.now()
    with interactive_transaction():
        Submission.objects.filter(expires_at__lt=now).delete()
        # Close, reopen, go back and close again: once another form was sent, this is no double click.
        Submission.objects.filter(browser=browser, redirected=True).exclude(key=key).delete()
        return Submission.objects.get_or_create(key=key, defaults={"browser": browser, "expires_at": now + KEEP_PAGE})


def _record(submission: Submission, secret: str, response: HttpResponse, *, signed_in: bool) -> None:
    row, redirected = Submission.objects.filter(pk=submission.pk), response.status_code >= 300
    with interactive_transaction():
        # Refusals, failed sign-ins and downloads change nothing, so they may be sent again.
        if response.status_code >= 400 or response.streaming or not (signed_in or redirected):
            row.delete()
            return
        cookies = [cookie.OutputString() for cookie in response.cookies.values()]
        parts = [response.status_code, dict(response.headers), cookies, response.content.decode("latin-1")]
        row.update(
            response=_cipher(json.dumps(parts).encode(), submission, secret),
            redirected=redirected,
            expires_at=timezone.now() + (KEEP_REDIRECT if redirected else KEEP_PAGE),
        )


def _replay(submission: Submission, secret: str) -> HttpResponse:
    status, headers, cookies, content = json.loads(_cipher(bytes(submission.response or b""), submission, secret))
    response = HttpResponse(content.encode("latin-1"), status=status, headers=headers)
    for cookie in cookies:
        response.cookies.load(cookie)
    return response


def _cipher(data: bytes, submission: Submission, secret: str) -> bytes:
    """Encrypts and decrypts. A response may show a new API token or link, which the database must not reveal.

    The key stream comes from the request, which is not stored, and from the row's number, so none is used twice.
    """
    stream = hashlib.shake_256(f"{secret} {submission.pk}".encode()).digest(len(data))
    return (int.from_bytes(data) ^ int.from_bytes(stream)).to_bytes(len(data))
