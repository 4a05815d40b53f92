import shutil
import socket
import ssl
import subprocess
import threading
from http.server import ThreadingHTTPServer

import pytest

from evaluation.errors import Refusal
from tests.feeds.conftest import Publisher
from triangle_app.feeds.fetching import download

NEW_CERTIFICATE = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=news.invalid"


@pytest.mark.skipif(not shutil.which("openssl"), reason="OpenSSL is not installed")
def test_a_certificate_must_be_trusted_and_for_the_feeds_name(tmp_path, monkeypatch):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    files = ["-addext", "subjectAltName=DNS:news.invalid", "-out", certificate, "-keyout", key]
    subprocess.run([*NEW_CERTIFICATE.split(), *files], check=True, capture_output=True)
    (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(certificate, key)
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
