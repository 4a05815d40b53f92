"""A real SMTP server on loopback. Import the fixture into a test module to use it."""

import ssl
from email import message_from_bytes, policy

import pytest
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.support.services import free_port


class MailServer:
    """Keeps ``messages``. An address in ``refuse_recipient`` or ``refuse_message`` gets the reply given for it."""

    def __init__(self, encryption=None, password=None):
        self.port, self.authority = free_port(), trustme.CA()
        self.url = f"smtp://127.0.0.1:{self.port}"
        self.messages, self.refuse_recipient, self.refuse_message = [], {}, {}
        options = {}
        if encryption:
            context = options[{"tls": "ssl_context", "starttls": "tls_context"}[encryption]] = ssl.SSLContext(
                ssl.PROTOCOL_TLS_SERVER
            )
            self.authority.issue_cert("127.0.0.1").configure_cert(context)
        if password:
            options["auth_require_tls"] = False
            options["authenticator"] = lambda *given: AuthResult(
                success=given[-1].password == password.encode(), handled=False
            )
        self.controller = Controller(self, "127.0.0.1", self.port, server_hostname="localhost", **options)

    def __enter__(self):
        self.controller.start()
        return self

    def __exit__(self, *error):
        self.controller.stop()

    @property
    def recipients(self):
        return [message["To"] for message in self.messages]

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address not in self.refuse_recipient:
            envelope.rcpt_tos.append(address)
        return self.refuse_recipient.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        if refused := [address for address in envelope.rcpt_tos if address in self.refuse_message]:
            return self.refuse_message[refused[0]]
        self.messages.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"


@pytest.fixture
def mail_server(settings):
    """This process sends to it. For an Installation, put its ``url`` in EMAIL_URL."""
    with MailServer() as server:
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", server.port
        yield server
