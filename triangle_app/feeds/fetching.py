"""Downloading a feed from an address that somebody else controls."""

import asyncio
import gzip
import io
import ipaddress
import socket
import ssl
import zlib
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import timedelta
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING
from urllib.parse import SplitResult, urljoin, urlsplit

from django.utils import timezone

from evaluation.errors import Refusal

if TYPE_CHECKING:
    import httpx2

MOST_SECONDS = 30.0
MOST_BYTES = 20 * 2**20
MOST_REDIRECTS = 5
CONNECT_SECONDS = 10
LONGEST_RETRY_AFTER = timedelta(days=1)

_PORTS = {"http": 80, "https": 443}
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ipaddress.ip_network("2000::/3")
# Older Pythons take most of this block for public.
_PROTOCOL_ASSIGNMENTS = ipaddress.ip_network("192.0.0.0/24")


@dataclass(frozen=True)
class Download:
    content: bytes
    url: str  # After redirects.
    content_type: str
    etag: str
    last_modified: str


class AskedToWait(Refusal):
    def __init__(self, sentence: str, wait: timedelta) -> None:
        super().__init__(sentence)
        self.wait = wait


def is_public(address: str) -> bool:
    """Whether an IP address is on the open internet. One that wraps an IPv4 address is judged by that."""
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv4Address):
        return ip.is_global and not ip.is_multicast and ip not in _PROTOCOL_ASSIGNMENTS
    wrapped = ipaddress.IPv4Address(ip.packed[-4:]) if ip in _NAT64 else ip.ipv4_mapped or ip.sixtofour
    return is_public(str(wrapped)) if wrapped else ip.is_global and ip in _GLOBAL_UNICAST


def web_address(url: str) -> SplitResult:
    try:
        parts = urlsplit(url)
        if parts.scheme in _PORTS and parts.hostname and parts.port != 0 and url.isprintable():
            parts.hostname.encode("idna")
            if parts.username is None:
                return parts
    except ValueError:
        pass
    raise Refusal("A feed needs an http:// or https:// address without a password, such as https://example.org/rss.")


def download(
    url: str,
    *,
    etag: str = "",
    last_modified: str = "",
    allow_private: bool = False,
    seconds: float = MOST_SECONDS,
    most_bytes: int = MOST_BYTES,
) -> Download | None:
    """The feed, or None if it has not changed. The time limit covers everything, redirects included."""
    from httpx2 import HTTPError, InvalidURL

    host = web_address(url).hostname
    headers = {"User-Agent": "Triangle feed reader", "Accept-Encoding": "gzip"}
    headers |= {name: value for name, value in (("If-None-Match", etag), ("If-Modified-Since", last_modified)) if value}
    try:
        # Asynchronous, because a socket's own timeout starts afresh with every byte that a slow server drips.
        # Not `asyncio.run`, which would wait for a look-up of the name that has timed out.
        with closing(asyncio.new_event_loop()) as loop:
            return loop.run_until_complete(asyncio.wait_for(_follow(url, headers, allow_private, most_bytes), seconds))
    except Refusal:
        raise
    except TimeoutError:
        raise Refusal(f"{host} took more than {seconds:g} seconds. Try again later.") from None
    except (HTTPError, InvalidURL, OSError, EOFError, zlib.error, ValueError) as error:
        raise Refusal(f"{host} could not be read ({str(error) or repr(error):.200}). Check the address.") from None


async def _follow(url: str, headers: dict[str, str], allow_private: bool, most_bytes: int) -> Download | None:
    for _ in range(MOST_REDIRECTS + 1):
        parts = web_address(url)
        response, content = await _get(url, await _addresses(parts, allow_private), headers, most_bytes)
        if response.has_redirect_location:
            url = urljoin(url, response.headers["Location"])
            continue
        if response.status_code == 304:
            return None
        if response.status_code == 200:
            kept = (_header(response, name) for name in ("Content-Type", "ETag", "Last-Modified"))
            return Download(_unpacked(content, most_bytes), url, *kept)
        answered = f"{parts.hostname} answered with status {response.status_code}"
        if wait := _retry_after(_header(response, "Retry-After")):
            raise AskedToWait(f"{answered}, and asked for a pause of {wait.total_seconds():,.0f} seconds.", wait)
        raise Refusal(f"{answered}. Check the address.")
    raise Refusal(f"The address redirects more than {MOST_REDIRECTS} times. Give the feed's final address.")


async def _addresses(parts: SplitResult, allow_private: bool) -> list[str]:
    host, port = parts.hostname, parts.port or _PORTS[parts.scheme]
    found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    addresses = [str(entry[4][0]) for entry in found]
    if not allow_private and not all(map(is_public, addresses)):
        raise Refusal(f"{host} is a private address. To allow those, start Triangle with TRIANGLE_PRIVATE_FEEDS=1.")
    return addresses


async def _get(
    url: str, addresses: list[str], headers: dict[str, str], most_bytes: int
) -> tuple["httpx2.Response", bytes]:
    """Connects to an address that was checked. Given the name, the client would look it up again."""
    import httpx2

    named, timeout = httpx2.URL(url), httpx2.Timeout(None, connect=CONNECT_SECONDS)
    headers, tls = headers | {"Host": named.netloc.decode()}, {"sni_hostname": named.raw_host.decode()}
    async with httpx2.AsyncClient(verify=ssl.create_default_context(), trust_env=False, timeout=timeout) as client:
        try:
            pinned = named.copy_with(host=addresses[0])
            async with client.stream("GET", pinned, headers=headers, extensions=tls) as response:
                content = bytearray()
                async for chunk in response.aiter_raw():
                    content += chunk
                    if len(content) > most_bytes:
                        break
                return response, bytes(content)
        except (httpx2.ConnectError, httpx2.ConnectTimeout):
            if len(addresses) == 1:
                raise
    return await _get(url, addresses[1:], headers, most_bytes)


def _unpacked(content: bytes, most_bytes: int) -> bytes:
    # By its first bytes, so that a .gz file meets the same limit as a compressed transfer.
    if len(content) <= most_bytes and content.startswith(b"\x1f\x8b"):
        content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(most_bytes + 1)
    if len(content) > most_bytes:
        raise Refusal(f"The feed is over the limit of {most_bytes / 2**20:g} MB. Use one that lists fewer articles.")
    return content


def _header(response: "httpx2.Response", name: str) -> str:
    value = response.headers.get(name, "")
    return value if value.isascii() and value.isprintable() and len(value) <= 1000 else ""


def _retry_after(value: str) -> timedelta:
    """The header gives seconds, or a date."""
    with suppress(ValueError, TypeError):
        seconds = int(value) if value.isdecimal() else (parsedate_to_datetime(value) - timezone.now()).total_seconds()
        return timedelta(seconds=max(0, min(seconds, LONGEST_RETRY_AFTER.total_seconds())))
    return timedelta()
