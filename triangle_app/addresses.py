"""Where people reach this installation."""

from urllib.parse import urlsplit

from django.conf import settings

LOOPBACK = ("localhost", "127.0.0.1", "::1")


def remember_local_address(address: str) -> None:
    """Lets commands print links that fit the port on which the server last ran."""
    (settings.TRIANGLE_HOME / "address").write_text(address)


def site_url() -> str:
    if settings.TRIANGLE_URL:
        return settings.TRIANGLE_URL
    remembered = settings.TRIANGLE_HOME / "address"
    return remembered.read_text() if remembered.exists() else "http://127.0.0.1:8000"


def is_local_only() -> bool:
    return urlsplit(site_url()).hostname in LOOPBACK
