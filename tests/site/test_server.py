"""The real server, with clients that are slow, cut off or too large, and behind a real proxy."""

import json
import re
import socket
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection, HTTPSConnection
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import pytest
import trustme

from tests.support import news
from tests.support.installation import PASSWORD, Installation
from tests.support.services import free_port, running, wait_until
from triangle_app.site import gateway

FORM = {"Content-Type": "application/x-www-form-urlencoded"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    site = Installation(tmp_path_factory.mktemp("server"))
    site.json("corpus", "import", "news", news.write_jsonl(site.home / "news.jsonl", news.articles(3)))
    site.token = site.json("token", "create", "desk", "--write")["token"]
    yield site.start()
    site.stop()


def ask(connection, path, body=None, headers=None):
    with closing(connection):
        connection.request("GET" if body is None else "POST", path, body, headers or {})
        response = connection.getresponse()
        response.text = response.read().decode()
        return response


def direct(site):
    return HTTPConnection("127.0.0.1", site.port, timeout=20)


def begin_post(site, path, rest):
    client = socket.create_connection(("127.0.0.1", site.port), timeout=20)
    client.sendall(f"POST {path} HTTP/1.1\r\nHost: localhost\r\n{rest}".encode())
    return client


def test_two_hundred_stalled_clients_keep_nobody_waiting(server):
    def seconds(path):
        started = time.monotonic()
        assert ask(direct(server), path).status == 200
        return time.monotonic() - started

    with ExitStack() as open_ones:
        form = f"Content-Type: {FORM['Content-Type']}\r\nContent-Length: 6\r\n\r\na=1"
        stalled = [open_ones.enter_context(begin_post(server, "/login/", form)) for _ in range(200)]
        assert sorted(map(seconds, ["/healthz", "/login/"] * 30))[56] < 1
        stalled[0].sendall(b"&b=")
        assert stalled[0].recv(12) == b"HTTP/1.1 403"  # It has no CSRF token, but it was heard out.


@pytest.mark.parametrize(
    "framing", ["Content-Length: 999\r\n\r\n{0}", "Transfer-Encoding: chunked\r\n\r\n{1:x}\r\n{0}\r\n"]
)
def test_a_request_that_was_cut_short_does_nothing(server, framing):
    body = json.dumps([{"id": framing[0], "text": f"The river rose overnight, says {framing[0]}."}])
    headers = {"Authorization": f"Bearer {server.token}", "Content-Type": "application/json"}
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    with begin_post(server, "/api/corpora/news/articles", lines + framing.format(body, len(body))) as client:
        time.sleep(0.2)
        client.shutdown(socket.SHUT_WR)
        assert client.recv(12) in (b"", b"HTTP/1.1 400", b"HTTP/1.1 411")
    time.sleep(0.5)
    whole = ask(direct(server), "/api/corpora/news/articles", body, headers)
    assert json.loads(whole.text)["added"] == 1
    assert "Traceback" not in server.log.read_text()


def test_a_body_over_the_limit_gets_its_413(server):
    headers = {"Authorization": f"Bearer {server.token}", "Content-Type": "application/json"}
    response = ask(direct(server), "/api/corpora/news/articles", b" " * 34 * 2**20, headers)
    assert response.status == 413 and "32 MB" in json.loads(response.text)["detail"]
    assert ask(direct(server), "/login/", b"a" * 34 * 2**20, FORM).status == 413


def test_only_the_health_check_answers_to_any_host(server):
    statuses = [ask(direct(server), path, headers={"Host": "192.0.2.7:80"}).status for path in ("/healthz", "/login/")]
    assert statuses == [200, 400]


def test_every_request_gets_a_turn_and_no_two_share_one():
    turns, held = gateway.Turns(), set()

    def work(_):
        connection = turns.take()
        alone = connection not in held
        held.add(connection)
        time.sleep(0.002)
        held.discard(connection)
        turns.pass_on(connection)
        return alone

    with ThreadPoolExecutor(150) as crowd:
        assert all(crowd.map(work, range(600), timeout=30))
    assert len(turns.free) == gateway.TURNS and not turns.waiting


def test_behind_nginx_as_documented_people_sign_in_and_nobody_locks_another_out(embedded):
    port, authority = free_port(), trustme.CA()
    embedded.environment["TRIANGLE_URL"] = origin = f"https://127.0.0.1:{port}"
    manual = (Path(__file__).parents[2] / "docs/deploying.md").read_text()
    location = re.search(r"```nginx\n(.*?)```", manual, re.DOTALL)[1].replace(":8000", f":{embedded.port}")
    folders = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    config = f"""daemon off; master_process off; pid pid; error_log stderr; events {{}}
        http {{ access_log off; {folders}
            server {{ listen 127.0.0.1:{port} ssl; ssl_certificate key.pem; ssl_certificate_key key.pem;
                {location} }} }}"""
    files = {
        "config": config,
        "key.pem": authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.bytes().decode(),
    }
    authority.configure_trust(trust := ssl.create_default_context())

    def send(path, source, form, claim=""):
        def connect():
            return HTTPSConnection("127.0.0.1", port, source_address=(source, 0), context=trust, timeout=20)

        cookie = ask(connect(), path).getheader("Set-Cookie").partition(";")[0]
        headers = FORM | {"Cookie": cookie, "Origin": origin, "X-Forwarded-For": claim}
        return ask(connect(), path, urlencode(form | {"csrfmiddlewaretoken": cookie.partition("=")[2]}), headers)

    with running("nginx", ["-p", "./", "-c", "config", "-e", "stderr"], port, files):
        embedded.start()
        link = urlsplit(wait_until(lambda: re.search(r"\S+/invite/\S+", embedded.log.read_text()))[0]).path
        created = send(link, "127.0.0.1", {"username": "ada", "password1": PASSWORD, "password2": PASSWORD})
        assert created.status == 302 and "Secure" in created.getheader("Set-Cookie")
        for number in range(5):
            send("/login/", "127.0.0.2", {"username": "ada", "password": "wrong"}, claim=f"192.0.2.{number}")
        right = {"username": "ada", "password": PASSWORD}
        assert [send("/login/", source, right).status for source in ("127.0.0.2", "127.0.0.3")] == [429, 302]
