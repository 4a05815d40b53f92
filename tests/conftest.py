import io
import json
import os
import shutil
from pathlib import Path

import pytest

from evaluation.encoders import EncoderUnavailable, load_encoder
from tests.support import news
from tests.support.browser import QUIET, WIDE, chromium_path
from tests.support.installation import Installation
from tests.support.services import Postgres, Redis, postgres_folder


@pytest.fixture(scope="session")
def shared_data():
    """Real corpora and human judgements, which are not ours to distribute."""
    folder = Path(os.environ.get("TRIANGLE_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not (folder / "news").is_dir():
        pytest.skip("no real data: set TRIANGLE_TEST_DATA")
    return folder


@pytest.fixture
def triangle(db):
    """Run a command in this process and return its JSON. Bad input raises Refusal."""
    from django.core.management import call_command

    def run(*arguments):
        printed = io.StringIO()
        call_command(*map(str, arguments), "--json", stdout=printed)
        return json.loads(printed.getvalue())

    return run


@pytest.fixture
def run_jobs(db):
    """Run every queued job in this process, and return them as they ended."""
    from triangle_app.jobs.models import Job
    from triangle_app.jobs.running import claim, perform_quietly

    def run():
        ran = []
        while job := Job.objects.filter(state="queued").order_by("pk").first():
            perform_quietly(claim(job.pk))
            ran.append(Job.objects.get(pk=job.pk))
        return ran

    return run


def signed_in_client(role):
    from django.test import Client

    from triangle_app.accounts.models import User

    client = Client()
    client.user = User.objects.create(username=role, role=role, email=f"{role}@example.org")
    client.force_login(client.user, backend="django.contrib.auth.backends.ModelBackend")
    return client


@pytest.fixture
def admin(db):
    return signed_in_client("admin")


@pytest.fixture
def researcher(db):
    return signed_in_client("researcher")


@pytest.fixture
def news_file(tmp_path):
    return news.write_jsonl(tmp_path / "news.jsonl", news.articles())


@pytest.fixture
def corpus(triangle, news_file):
    """120 generated articles, named "news"."""
    from triangle_app.corpora.selectors import corpus_named

    triangle("corpus", "import", "news", news_file)
    return corpus_named("news")


@pytest.fixture
def spaces(triangle, corpus):
    """Two models of that corpus, named "lda-3" and "lda-8"."""
    triangle("model", "train", "news", "lda", "--kind", "lda", "--topics", "3,8")
    return list(corpus.spaces.order_by("name"))


@pytest.fixture(scope="session")
def postgres():
    if not postgres_folder():
        pytest.skip("Postgres is not installed")
    server = Postgres()
    yield server
    server.remove()


@pytest.fixture
def redis():
    if not shutil.which("redis-server"):
        pytest.skip("Redis is not installed")
    server = Redis()
    yield server
    server.crash()


@pytest.fixture(scope="session")
def migrated_sqlite(tmp_path_factory):
    """Copying a database takes a moment, and migrating one takes seconds."""
    installation = Installation(tmp_path_factory.mktemp("migrated"))
    installation.json("corpus", "list")
    return installation.home / "triangle.sqlite3"


@pytest.fixture(scope="session")
def migrated_postgres(tmp_path_factory, postgres):
    url = postgres.new_database()
    Installation(tmp_path_factory.mktemp("migrated"), DATABASE_URL=url).json("corpus", "list")
    return url.rpartition("/")[2]


@pytest.fixture
def fresh(tmp_path):
    """An embedded installation whose home is still empty."""
    installation = Installation(tmp_path / "embedded")
    yield installation
    installation.stop()


@pytest.fixture
def embedded(fresh, migrated_sqlite):
    shutil.copy(migrated_sqlite, fresh.home)
    return fresh


@pytest.fixture
def scaled_out(tmp_path, postgres, migrated_postgres, redis):
    url = postgres.new_database(template=migrated_postgres)
    installation = Installation(tmp_path / "scaled", DATABASE_URL=url, CELERY_BROKER_URL=redis.url)
    yield installation
    installation.stop()


@pytest.fixture
def site(request):
    """A running server: embedded, or on Postgres with a Celery worker when TRIANGLE_TEST_POSTGRES is set."""
    return request.getfixturevalue("scaled_out" if os.environ.get("TRIANGLE_TEST_POSTGRES") else "embedded").start()


@pytest.fixture
def browser():
    if not chromium_path():
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=chromium_path(), args=QUIET)
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """A browser tab that fails its test on a script error or a breach of the content security policy."""
    page = browser.new_page(viewport=WIDE)
    page.set_default_timeout(90_000)
    faults = []
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    yield page
    assert not faults


@pytest.fixture(scope="session")
def default_encoder():
    try:
        return load_encoder()
    except EncoderUnavailable as refusal:
        pytest.skip(str(refusal))
