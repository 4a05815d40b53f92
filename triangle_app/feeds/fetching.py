"""Downloading a feed from an address that somebody else controls."""

import gzip
import http.client
import io
import ipaddress
import socket
import ssl
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from time import monotonic
from urllib.parse import SplitResult, urljoin, urlsplit

from django.utils.encoding import iri_to_uri

from evaluation.errors import Refusal

MOST_SECONDS = 30.0
MOST_BYTES = 20 * 2**20
MOST_REDIRECTS = 5

_REDIRECTS = (301, 302, 303, 307, 308)
_PORTS = {"http": 80, "https": 443}
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ipaddress.ip_network("2000::/3")
# Older Pythons take most of this block for public.
_PROTOCOL_ASSIGNMENTS = ipaddress.ip_network("192.0.0.0/24")


@dataclass(frozen=True)
class Download:
    content: bytes
    etag: str
    last_modified: str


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
    deadline = monotonic() + seconds
    headers = {"User-Agent": "Triangle feed reader", "Accept-Encoding": "gzip", "Connection": "close"}
    headers |= {name: value for name, value in (("If-None-Match", etag), ("If-Modified-Since", last_modified)) if value}
    for _ in range(MOST_REDIRECTS + 1):
        parts = web_address(url)
        try:
            response, content = _get(parts, headers, allow_private, deadline, most_bytes)
            if response.status in _REDIRECTS and (location := response.getheader("Location")):
                url = urljoin(url, location)
                continue
        except Refusal:
            raise
        except (OSError, http.client.HTTPException, EOFError, zlib.error, ValueError) as error:
            if isinstance(error, TimeoutError) or monotonic() >= deadline:
                raise Refusal(f"{parts.hostname} took more than {seconds:g} seconds. Try again later.") from None
            raise Refusal(f"{parts.hostname} could not be read ({error!r:.200}). Check the address.") from None
        if response.status == 304:
            return None
        if response.status != 200:
            raise Refusal(f"{parts.hostname} answered with status {response.status}. Check the address.")
        return Download(content, _validator(response, "ETag"), _validator(response, "Last-Modified"))
    raise Refusal(f"The address redirects more than {MOST_REDIRECTS} times. Give the feed's final address.")


def _validator(response: http.client.HTTPResponse, header: str) -> str:
    value = response.getheader(header, "")
    return value if value.isprintable() and len(value) <= 1000 else ""


def _get(
    parts: SplitResult, headers: dict[str, str], allow_private: bool, deadline: float, most_bytes: int
) -> tuple[http.client.HTTPResponse, bytes]:
    host, port = str(parts.hostname), parts.port or _PORTS[parts.scheme]
    addresses = _resolve(host, port, deadline)
    if not allow_private and not all(map(is_public, addresses)):
        raise Refusal(f"{host} is a private address. To allow those, start Triangle with TRIANGLE_PRIVATE_FEEDS=1.")
    # A socket's own timeout starts afresh with every byte, so a server that drips them is cut off from outside.
    with _connect(addresses, port, deadline) as plain, plain.dup() as handle:
        alarm = threading.Timer(_left(deadline), _hang_up, [handle])
        alarm.start()
        client = http.client.HTTPConnection(host, port)
        client.default_port = _PORTS[parts.scheme]
        try:
            # Handing over the socket keeps the client from looking the name up again, and getting another answer.
            secure = parts.scheme == "https"
            client.sock = ssl.create_default_context().wrap_socket(plain, server_hostname=host) if secure else plain
            target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
            client.request("GET", iri_to_uri(target), headers=headers)
            with client.getresponse() as response:
                content = _body(response, most_bytes) if response.status == 200 else b""
        finally:
            alarm.cancel()
            client.close()
    _left(deadline)
    return response, content


def _body(response: http.client.HTTPResponse, most_bytes: int) -> bytes:
    content = response.read(most_bytes + 1)
    if len(content) <= most_bytes and response.length:
        raise EOFError("the feed was cut short")
    # By its first bytes, so that a .gz file meets the same limit as a compressed transfer.
    if len(content) <= most_bytes and content.startswith(b"\x1f\x8b"):
        content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(most_bytes + 1)
    if len(content) > most_bytes:
        raise Refusal(f"The feed is over the limit of {most_bytes / 2**20:g} MB. Use one that lists fewer articles.")
    return content


def _resolve(host: str, port: int, deadline: float) -> list[str]:
    """In a thread, because a look-up takes no timeout."""
    pool = ThreadPoolExecutor(1)
    try:
        found = pool.submit(socket.getaddrinfo, host, port, type=socket.SOCK_STREAM).result(_left(deadline))
    finally:
        pool.shutdown(wait=False)
    return [str(entry[4][0]) for entry in found]


def _connect(addresses: list[str], port: int, deadline: float) -> socket.socket:
    for address in addresses[:-1]:
        with suppress(OSError):
            connection = socket.create_connection((address, port), _left(deadline) / len(addresses))
            connection.settimeout(None)
            return connection
    return socket.create_connection((addresses[-1], port), _left(deadline))


def _left(deadline: float) -> float:
    if (left := deadline - monotonic()) <= 0:
        raise TimeoutError
    return left


def _hang_up(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
