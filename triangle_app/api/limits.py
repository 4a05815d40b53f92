"""What the API refuses before it does any work."""

import json
import re
from collections.abc import Callable
from functools import cache, wraps
from typing import Any

from django.http import HttpRequest
from ninja.errors import HttpError
from ninja.parser import Parser

from evaluation.errors import Refusal

MOST_ITEMS = 10_000
# Parsed JSON takes up to 100 bytes for each value, and each value that fails validation about a kilobyte. Only a list
# (a batch of articles, perhaps with their vectors) needs many, and its items are counted before they are validated.
MOST_VALUES = 50_000
MOST_VALUES_IN_A_LIST = 2_000_000


class LimitingParser(Parser):
    """Ninja answers any failure here with a 400, but keeps it as the cause, which `root.refused` reports."""

    def parse_body(self, request: HttpRequest) -> Any:
        most = MOST_VALUES_IN_A_LIST if re.match(rb"(\xef\xbb\xbf)?\s*\[", request.body) else MOST_VALUES
        if _has_more_values(request.body, most):
            raise HttpError(413, f"This body can hold at most {most:,} keys and values. Send less at once.")
        try:
            body = json.loads(request.body.decode("utf-8-sig", "surrogatepass"))
        except (ValueError, RecursionError) as error:
            raise Refusal(f"The body is not valid JSON in UTF-8 ({error}). Mend it and send it again.") from None
        if isinstance(body, list) and len(body) > MOST_ITEMS:
            raise Refusal(f"Send 1 to {MOST_ITEMS:,} items at a time, not {len(body):,}.")
        return body


def _has_more_values(body: bytes, most: int) -> bool:
    """Outside the strings, a bracket, comma or colon comes before each value."""
    if len(body) <= most:
        return False
    plain = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    if plain.count(b'"') > 2 * most:
        return True
    structure = re.sub(rb'"[^"]*"', b"", plain)
    return sum(map(structure.count, b"[{,:")) > most


def refusing_unknown_parameters(document: Callable[[], dict[str, Any]]) -> Callable[[Any], Any]:
    """A decorator for operations. Ninja ignores a misspelt parameter, which would quietly do something else."""

    @cache
    def declared(route: str, method: str) -> list[str]:
        operation = document()["paths"]["/" + re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", route)][method.lower()]
        return [parameter["name"] for parameter in operation["parameters"] if parameter["in"] == "query"]

    def decorate(view: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(view)
        def checked(request: Any, **arguments: Any) -> Any:
            for name in request.GET:
                if name not in (known := declared(request.resolver_match.route, request.method)):
                    offer = f"It takes {', '.join(known)}" if known else "It takes none"
                    raise HttpError(422, f"“{name[:80]}” in the query: this address has no such parameter. {offer}.")
            return view(request, **arguments)

        return checked

    return decorate
