"""What makes two texts, two addresses or two ids the same."""

import hashlib
import re

ASCII = bytes(range(128))
ASCII_SPACE = bytes([9, 10, 11, 12, 13, 28, 29, 30, 31, 32])
ASCII_LOWER = bytes(range(256)).lower()
# What is kept of an id when a suffix makes another from it, within the 500 characters that an id may have.
LONGEST_STEM = 480

_ADDRESS = re.compile(r"(?:(?:https?:)?//(?:www\.)?([^/?#]+))?(/[^?#]*)?(?:\?([^#]*))?(#.*)?", re.IGNORECASE)
_TRACKING = ("utm_", "at_", "fbclid=", "gclid=")
_GUID = re.compile(r"https?://|tag:|urn:")


def text_digest(text: str) -> int:
    """Equal for texts that differ only in case and whitespace.

    >>> text_digest("Rain  all\\nday") == text_digest("rain\\xa0ALL day") != text_digest("rain all night")
    True
    """
    encoded = text.encode()
    # Curly quotes and the like need no folding, and folding only ASCII is ten times quicker.
    beyond_ascii = "" if text.isascii() else encoded.translate(None, ASCII).decode()
    if "".join(beyond_ascii.casefold().split()) != beyond_ascii:
        encoded = "".join(text.casefold().split()).encode()
    return _digest(encoded.translate(ASCII_LOWER, ASCII_SPACE))


def url_digest(url: str) -> int | None:
    """Equal for addresses of one page. None for a home page, or for what is no address.

    >>> url_digest("http://www.Example.org/rain/?utm_source=rss") == url_digest("https://example.org/rain")
    True
    >>> url_digest("https://example.org/"), url_digest("n/a")
    (None, None)
    """
    if not (match := _ADDRESS.fullmatch(url)):
        return None
    host, path, query, fragment = match.groups("")
    path, query = path.rstrip("/"), "&".join(part for part in query.split("&") if not part.startswith(_TRACKING))
    return _digest(f"{host.lower()}{path}?{query}{fragment}".encode()) if path or query else None


def is_guid(article_id: str) -> bool:
    """Whether an id has the form that feeds use, and publishing systems' own exports do not."""
    return bool(_GUID.match(article_id))


def second_id(article_id: str, distinction: str) -> str:
    """An id for another article that came with this one. The same distinction always gives the same id."""
    return f"{article_id[:LONGEST_STEM]}-{hashlib.sha256(distinction.encode()).hexdigest()[:8]}"


def _digest(content: bytes) -> int:
    return int.from_bytes(hashlib.sha256(content).digest()[:8], signed=True)
