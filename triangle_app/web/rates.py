import time
from collections import Counter

from django.conf import settings

MAX_KEYS = 100_000

_requests: Counter[tuple[int, str]] = Counter()


def over_limit(key: str, per_minute: int | None = None) -> bool:
    """Count a request against an allowance for this minute, in this process: by default, a link's."""
    if len(_requests) > MAX_KEYS:
        _requests.clear()
    window = (int(time.time() // 60), key[:64])
    _requests[window] += 1
    return _requests[window] > (per_minute or settings.LINK_REQUESTS_PER_MINUTE)
