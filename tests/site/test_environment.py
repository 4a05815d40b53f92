import re
from pathlib import Path
from urllib.parse import quote

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.mail import MailServer
from triangle_app import environment

ROOT = Path(__file__).parents[2]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text("aZ19/#@:+?[]&é ", min_size=1), st.booleans())
def test_a_password_arrives_as_written_whether_quoted_or_not(password, quoted):
    written = quote(password, safe="") if quoted else password
    database = environment.database(f"postgres://user:{written}@db:6432/news?application_name=a@b")
    assert [database[key] for key in ("PASSWORD", "HOST", "PORT", "NAME")] == [password, "db", 6432, "news"]
    mail = environment.mail(f"smtp+tls://desk@example.org:{written}@mail:587")
    assert (mail["EMAIL_HOST_USER"], mail["EMAIL_HOST_PASSWORD"]) == ("desk@example.org", password)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATABASE_URL", "postgres://user:secret@127.0.0.1:port/news"),
        ("DATABASE_URL", "mysql://user:secret@127.0.0.1/news"),
        ("EMAIL_URL", "mail://user:secret@127.0.0.1"),
        ("TRIANGLE_TIME_ZONE", "Mars/Olympus"),
        ("TRIANGLE_LONG_JOBS", "0"),
        ("TRIANGLE_URL", "https://study.example.org/path"),
    ],
)
def test_a_setting_that_cannot_be_used_is_named_in_one_line(embedded, name, value):
    embedded.environment[name] = value
    done = embedded.run("study", "list")
    assert done.returncode == 1 and re.fullmatch(f"{name} must be .*\n", done.stderr) and "secret" not in done.stderr


@pytest.mark.parametrize(("scheme", "encryption"), [("smtps", "tls"), ("smtp+tls", "starttls")])
def test_mail_goes_out_encrypted_as_its_address_says(embedded, tmp_path, scheme, encryption):
    with MailServer(encryption, password="a/b#c") as server:
        server.authority.cert_pem.write_to_path(tmp_path / "authority.pem")
        embedded.environment["SSL_CERT_FILE"] = str(tmp_path / "authority.pem")
        embedded.environment["EMAIL_URL"] = f"{scheme}://desk:a/b#c@127.0.0.1:{server.port}"
        done = embedded.run("sendtestemail", "zoe@example.org")
    assert server.recipients == ["zoe@example.org"], done.stderr


def test_every_setting_is_documented_and_passed_on_by_compose():
    names = set(re.findall(r'env\w*\.\w+\(\s*"([A-Z0-9_]+)"', (ROOT / "triangle_app/settings.py").read_text()))
    passed_on = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]["worker"]["environment"]
    assert len(names) > 10 and names <= set(passed_on)
    assert names <= set(re.findall(r"`(\w+)`", (ROOT / "docs/deploying.md").read_text()))
