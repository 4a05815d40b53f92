"""Who is locked out by wrong passwords: one name, from one address."""

from datetime import timedelta
from ipaddress import ip_address
from typing import Any

from axes.models import AccessAttempt
from django.conf import settings
from django.http import HttpRequest
from django.utils import timezone

from triangle_app.addresses import LOOPBACK

TRIES = 5
# A proxy that does not set X-Forwarded-For lets a guesser claim a new address for each try.
MOST_ADDRESSES = 50


def client_address(request: HttpRequest) -> str:
    """Behind a proxy, the address that it added last. Those before it are the client's own claims."""
    peer = request.META.get("REMOTE_ADDR", "")
    if peer in LOOPBACK or settings.TRIANGLE_URL.startswith("https:"):
        try:
            return str(ip_address(request.headers.get("X-Forwarded-For", "").rpartition(",")[2].strip()))
        except ValueError:
            pass
    return peer


def tries_allowed(request: HttpRequest, credentials: dict[str, Any] | None) -> int:
    since = timezone.now() - timedelta(hours=settings.AXES_COOLOFF_TIME)
    failed = AccessAttempt.objects.filter(username=(credentials or {}).get("username"), attempt_time__gt=since)
    return TRIES if failed.values("ip_address").distinct().count() < MOST_ADDRESSES else 0
