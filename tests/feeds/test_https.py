import socket
import ssl
import threading
from http.server import ThreadingHTTPServer

import pytest
import trustme

from evaluation.errors import Refusal
from tests.feeds.conftest import Publisher
from triangle_app.feeds.fetching import download


def test_a_certificate_must_be_trusted_and_for_the_feeds_name(tmp_path, monkeypatch):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("news.invalid").configure_cert(tls)
    authority.cert_pem.write_to_path(certificate := tmp_path / "authority.pem")
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *more, **options: resolve("127.0.0.1", *more, **options))
    with ThreadingHTTPServer(("127.0.0.1", 0), Publisher) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.pages, server.requests = {"/rss": (200, {}, b"feed")}, []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

        def fetched(host):
            return download(f"https://{host}:{server.server_port}/rss", allow_private=True).content

        try:
            with pytest.raises(Refusal, match="certificate verify failed"):
                fetched("news.invalid")
            monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
            assert fetched("news.invalid") == b"feed"
            with pytest.raises(Refusal, match="Hostname mismatch"):
                fetched("other.invalid")
        finally:
            server.shutdown()
