"""Who may call what."""

from django.conf import settings
from django.http import HttpRequest
from ninja.errors import HttpError
from ninja.security import HttpBearer

from triangle_app.api.express import COUNTED
from triangle_app.tokens.models import Token
from triangle_app.tokens.services import token_for
from triangle_app.web.rates import over_limit


class AnyToken(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Token | None:
        found = token_for(token.strip())
        most = settings.TOKEN_REQUESTS_PER_MINUTE
        if found and COUNTED not in request.META and over_limit(found.digest, most):
            raise HttpError(429, f"The token “{found.name}” may make {most:,} requests a minute. Wait, then try again.")
        return found


class WriteToken(AnyToken):
    def authenticate(self, request: HttpRequest, token: str) -> Token | None:
        found = super().authenticate(request, token)
        if found and not found.can_write:
            raise HttpError(403, f"The token “{found.name}” is read-only. Use one that may make changes.")
        return found


READ, WRITE = AnyToken(), WriteToken()


def token_of(request: HttpRequest) -> Token:
    return request.auth  # type: ignore[attr-defined]


def caller(request: HttpRequest) -> str:
    return f"the token “{token_of(request).name}”"
