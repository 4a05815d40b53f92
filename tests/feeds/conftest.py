import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.feeds.items import LINK
from triangle_app.corpora.selectors import corpus_named
from triangle_app.corpora.services import store_articles
from triangle_app.feeds import services
from triangle_app.files.articles import ArticleRecord


class Publisher(BaseHTTPRequestHandler):
    """Answers from `server.pages`: path -> (status, headers, body), or a function that writes its own answer."""

    def do_GET(self):
        self.server.requests.append((self.path, dict(self.headers)))
        page = self.server.pages.get(self.path, (404, {}, b""))
        with suppress(OSError):
            if callable(page):
                return page(self.wfile)
            status, headers, body = page
            if "ETag" in headers and self.headers["If-None-Match"] == headers["ETag"]:
                status, body = 304, b""
            self.send_response(status)
            for name, value in ({"Content-Length": len(body)} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def publisher():
    """A web server of the test's own, on loopback."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Publisher) as server:
        server.pages, server.requests, server.url = {}, [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def poll(db, publisher, settings):
    settings.FEEDS_MAY_BE_PRIVATE = True
    store_articles("c", [ArticleRecord(id="101", title="Ours", text="The whole post.", url=LINK, tags=["kept"])])

    def run(*items, path="/rss"):
        content = f'<?xml version="1.0"?><rss version="2.0"><channel>{"".join(items)}</channel></rss>'
        publisher.pages[path] = (200, {}, content.encode())
        services.poll(feed := services.add_feed(corpus_named("c"), publisher.url + path))
        assert not feed.failures, feed.outcome
        return feed.outcome

    return run
