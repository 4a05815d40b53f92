import gzip
import socket
import time

import pytest

from evaluation.errors import Refusal
from triangle_app.feeds import fetching
from triangle_app.feeds.fetching import download, is_public, web_address

PRIVATE = """127.0.0.1 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 0.0.0.0 224.0.0.1 255.255.255.255
    192.0.0.100 :: ::1 fe80::1 fe80::1%eth0 fc00::1 fec0::1 ff02::1 ::ffff:127.0.0.1 ::10.0.0.1
    64:ff9b::a00:1 2002:a00:1:: 2001::1"""
PUBLIC = "93.184.216.34 172.32.0.1 2606:2800:220:1::1 ::ffff:93.184.216.34 64:ff9b::5db8:d822"


def test_addresses_are_told_apart_without_opening_a_socket():
    assert [address for address in PRIVATE.split() if is_public(address)] == []
    assert [address for address in PUBLIC.split() if not is_public(address)] == []


@pytest.mark.parametrize(
    "url",
    ["file:///feed.xml", "ftp://a.invalid/", "http://", "http://[", "http://a.invalid:x/", "http://u:p@a.invalid"],
)
def test_only_plain_web_addresses_are_taken(url):
    with pytest.raises(Refusal, match="needs an http"):
        web_address(url)


def test_a_private_address_is_refused_before_anything_is_sent(publisher):
    with pytest.raises(Refusal, match="TRIANGLE_PRIVATE_FEEDS"):
        download(publisher.url)
    assert publisher.requests == []


def test_every_redirect_is_checked(publisher, monkeypatch):
    verdicts = iter([True, False])
    monkeypatch.setattr(fetching, "is_public", lambda address: next(verdicts))
    publisher.pages["/old"] = (301, {"Location": "/new"}, b"")
    with pytest.raises(Refusal, match="private address"):
        download(f"{publisher.url}/old")
    assert [path for path, _ in publisher.requests] == ["/old"]


def test_it_connects_to_the_address_that_it_checked(publisher, monkeypatch):
    asked, resolve = [], socket.getaddrinfo

    def resolve_to_loopback(host, *arguments, **options):
        asked.append(host)
        return resolve("127.0.0.1", *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve_to_loopback)
    publisher.pages["/caf%C3%A9?a=1"] = (200, {}, b"feed")
    host = f"news.invalid:{publisher.server_port}"
    assert download(f"http://{host}/café?a=1", allow_private=True).content == b"feed"
    assert asked == ["news.invalid"]
    assert publisher.requests[0][1]["Host"] == host


def test_redirects_compression_and_etags_are_followed(publisher):
    publisher.pages["/old"] = (302, {"Location": "/new"}, b"")
    publisher.pages["/new"] = (200, {"ETag": '"1"', "Content-Encoding": "gzip"}, gzip.compress(b"feed"))
    first = download(f"{publisher.url}/old", allow_private=True)
    assert first.content == b"feed"
    assert download(f"{publisher.url}/old", etag=first.etag, allow_private=True) is None


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        ((200, {}, b"x" * 5001), "over the limit"),
        ((200, {"Content-Encoding": "gzip"}, gzip.compress(b"x" * 1_000_000)), "over the limit"),
        ((200, {"Content-Length": 100}, b"short"), "without sending complete message"),
        ((200, {}, b"\x1f\x8bnot gzip"), "could not be read"),
        ((302, {"Location": "/"}, b""), "redirects more than"),
        ((302, {"Location": "file:///feed.xml"}, b""), "needs an http"),
        ((503, {}, b""), "status 503"),
    ],
)
def test_a_bad_answer_is_refused_with_its_cause(publisher, page, cause):
    publisher.pages["/"] = page
    with pytest.raises(Refusal, match=cause):
        download(publisher.url, allow_private=True, most_bytes=5000)


@pytest.mark.parametrize("opening", [b"HTTP/1.0 200 OK\r\nX-Slow: ", b"HTTP/1.0 200 OK\r\n\r\n"])
def test_a_server_that_drips_is_cut_off(publisher, opening):
    finished = []

    def drip(stream):
        stream.write(opening)
        for _ in range(500):
            stream.write(b"x")
            time.sleep(0.02)
        finished.append(True)

    publisher.pages["/"] = drip
    with pytest.raises(Refusal, match="took more than"):
        download(publisher.url, allow_private=True, seconds=0.2)
    assert not finished
