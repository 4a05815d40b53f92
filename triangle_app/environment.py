"""Reading the operator's settings. A value that cannot be used is refused in a sentence, which shows no password."""

import os
import re
import secrets
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote, urlsplit
from zoneinfo import ZoneInfo

from django.core.exceptions import ImproperlyConfigured
from environ import Env
from platformdirs import user_data_path

Value = TypeVar("Value")


def read(name: str, parse: Callable[[str], Value], expected: str, default: Value) -> Value:
    """An empty variable counts as one that is not set."""
    text = os.environ.get(name, "").strip()
    try:
        return parse(text) if text else default
    except (ValueError, LookupError, OSError, ImproperlyConfigured):
        raise ImproperlyConfigured(f"{name} must be {expected}.") from None


def count(name: str, default: int) -> int:
    return read(name, _positive, "a whole number above 0", default)


def _positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError
    return int(text)


def time_zone(name: str) -> str:
    return ZoneInfo(name).key


def site_address(text: str) -> str:
    address = urlsplit(text := text.rstrip("/"))
    if address.scheme not in ("http", "https") or not address.hostname or address.path or address.port == 0:
        raise ValueError
    return text


def with_password_quoted(url: str) -> str:
    """Generated passwords hold / and #, at which a URL's host would end. What is already quoted stays as it is."""
    address, *query = re.split(r"(?=\?\w+=)", url, maxsplit=1)
    if parts := re.fullmatch(r"([\w+]+://[^:/]*:)(.*)(@[^@]*)", address):
        address = parts[1] + quote(parts[2], safe="%") + parts[3]
    return address + "".join(query)


def database(url: str) -> dict[str, Any]:
    config = Env.db_url_config(with_password_quoted(url))
    if not re.search("sqlite|postgresql", config["ENGINE"]):
        raise ValueError
    return config


def mail(url: str) -> dict[str, Any]:
    config = Env.email_url_config(with_password_quoted(url))
    # django-environ takes smtps for STARTTLS, which is right only on the ports that begin unencrypted.
    if url.startswith("smtps:") and config["EMAIL_PORT"] not in (25, 587):
        config |= {"EMAIL_USE_TLS": False, "EMAIL_USE_SSL": True}
    return config


def open_home() -> Path:
    home = Path(os.environ.get("TRIANGLE_HOME") or user_data_path("triangle")).expanduser().resolve()
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    return home


def secret_key(home: Path) -> str:
    """Read the installation's key, making it on first use."""
    path = home / "secret-key"
    if not path.exists():
        # A link appears whole and never overwrites, so processes that start together agree on one key.
        with tempfile.NamedTemporaryFile("w", dir=home) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(64))
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, path)
    return path.read_text().strip()
