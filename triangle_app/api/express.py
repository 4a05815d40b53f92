"""A short cut for the one request that a news site makes on every page view.

Through the middleware and Ninja that request takes 0.7 ms at 2,000 articles. Here it takes 0.35 ms, or 0.08 ms and one
query when the answer is remembered. It gives only what a read-only token may see, and refuses nothing itself: whatever
is unusual or wrong about a request is left to the API's own view.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import parse_qs

import orjson
from django.conf import settings
from django.db import Error as DatabaseError
from django.http import HttpRequest, HttpResponse

from evaluation.errors import Refusal
from triangle_app.accounts.services import hash_key
from triangle_app.recommendations.lookups import stamp_for_token
from triangle_app.web.rates import over_limit

_PATH = re.compile(r"/api/(models|corpora)/([^/\0]+)/recommendations")
_PARAMETERS = {"article", "exclude", "category"}
# Marks a request that has been counted against its token's rate limit. Headers all start with HTTP_.
COUNTED = "triangle.counted"
_BEARER = "Bearer "
# For each model in each process: at most 32 MB, and usually half that.
_MOST_REMEMBERED = 4096
_LARGEST_REMEMBERED = 8192


class ExpressMiddleware:
    """It stands before the session, CSRF and sign-in middleware, none of which concerns a request with a token."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if request.method == "GET" and (match := _PATH.fullmatch(request.path)):
            request.get_host()  # Refuses a host that is not ours, as CommonMiddleware would.
            with suppress(Refusal, DatabaseError):
                if body := _answer(request, *match.groups()):
                    return json_response(body)
        return self.get_response(request)


def json_response(body: bytes) -> HttpResponse:
    return HttpResponse(body, headers={"Content-Type": "application/json", "Content-Length": str(len(body))})


def _answer(request: HttpRequest, collection: str, name: str) -> bytes | None:
    authorization, query = request.META.get("HTTP_AUTHORIZATION", ""), request.META.get("QUERY_STRING", "")
    if not authorization.startswith(_BEARER) or not query.isascii() or len(query) > _LARGEST_REMEMBERED:
        return None
    asked = parse_qs(query, keep_blank_values=True)
    n = asked.pop("n", ["10"])[-1]
    if "article" not in asked or asked.keys() - _PARAMETERS or not (n.isascii() and n.isdecimal() and len(n) < 6):
        return None
    digest = hash_key(authorization.removeprefix(_BEARER))
    stamp = stamp_for_token(collection, name, digest)
    if not stamp or over_limit(digest, settings.TOKEN_REQUESTS_PER_MINUTE):
        return None
    request.META[COUNTED] = True
    from triangle_app.recommendations.recommender import recommender_at

    recommender = recommender_at(stamp)
    remembered = recommender.remembered
    # Taken out and put back, so that the least recently used comes first.
    body = remembered.pop(query, None) or orjson.dumps(
        recommender.recommend(
            article=asked["article"][-1], n=int(n), exclude=asked.get("exclude", ()), category=asked.get("category", ())
        )
    )
    if len(body) + len(query) <= _LARGEST_REMEMBERED:
        remembered[query] = body
        if len(remembered) > _MOST_REMEMBERED:
            remembered.popitem(last=False)
    return body
