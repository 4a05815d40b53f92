"""Every URL, as nobody, as a researcher and as an admin. A new URL is closed and walked without a change here."""

import logging
import re

import pytest
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import URLResolver, get_resolver

from tests.support import news
from tests.support.evaluators import answer_all
from triangle_app.jobs.models import Job
from triangle_app.studies.selectors import study_named
from triangle_app.web.logs import RedactingFormatter

PUBLIC = {"login", "logout", "healthz", "accept_invitation", "studies:questionnaire", "studies:join"}
ADMINS_ONLY = {
    "people",
    "change_person",
    "revoke_invitation",
    "corpora:upload",
    "corpora:edit",
    "corpora:withdraw",
    "corpora:restore",
    "studies:compare",
    "corpora:delete",
    "feeds:list",
    "feeds:poll",
    "feeds:remove",
    "tokens:list",
    "tokens:revoke",
    "site:backups",
    "site:download_backup",
    "site:restore",
}
HOSTILE = "<script>alert(1)<∕script><img src=x onerror=alert(1)>"


def routes(patterns=None, namespace=""):
    for entry in patterns or get_resolver().url_patterns:
        if isinstance(entry, URLResolver):
            yield from routes(entry.url_patterns, f"{entry.namespace}:" if entry.namespace else namespace)
        elif not re.match(r"\^?api/", str(entry.pattern)):  # Those take tokens; tests/api walks them.
            yield namespace + entry.name, "/" + str(entry.pattern)


def populate(triangle, tmp_path, name, articles, people):
    rows = [
        row | {key: f"{HOSTILE} {row[key]}" for key in ("title", "text", "category")} for row in news.articles(articles)
    ]
    file = news.write_jsonl(tmp_path / "hostile.jsonl", [row | {"text_format": "plain"} for row in rows])
    triangle("corpus", "import", name, file)
    triangle("model", "train", name, name, "--kind", "lda", "--topics", "3,5")
    options = ["--models", f"{name}-3,{name}-5", "--evaluators", people, "--questions", people]
    triangle("study", "create", name, "--corpus", name, *options)
    study = study_named(name)
    for number, person in enumerate(study.evaluators.all()):
        person.name, person.group = f"{HOSTILE} {number}", HOSTILE
        person.save()
        answer_all(Client(), person.get_absolute_url())
    return study


def paths_into(study):
    """Each route with the ids of this study's own objects."""
    space, revision = study.judges.first().space, study.questions.first().anchor
    by_prefix = {
        "/studies/evaluators/": study.evaluators.first().pk,
        "/studies/": study.pk,
        "/corpora/articles/": revision.pk,
        "/articles/": revision.pk,
        "/models/articles/": revision.pk,
        "/models/": space.pk,
        "/corpora/": study.corpus_id,
        "/serving/": study.corpus_id,
        "/jobs/": Job.objects.last().pk,
        "/": 999,
    }
    for name, route in routes():
        pk = next(pk for prefix, pk in by_prefix.items() if route.startswith(prefix))
        yield name, re.sub(r"<[^>]+>", "1", re.sub(r"<int:\w+>", str(pk), route, count=1))


@pytest.fixture
def study(triangle, tmp_path, researcher, run_jobs):
    study = populate(triangle, tmp_path, HOSTILE, 40, 3)
    researcher.get(study.get_absolute_url(), follow=True)
    run_jobs()
    return study


def attempt(client, method, path):
    with transaction.atomic():
        response = getattr(client, method)(path, {"unexpected": "1"})
        transaction.set_rollback(True)
    return response


def test_every_url_admits_the_right_roles_and_keeps_text_as_text(study, client, researcher, admin):
    admins_only = set()
    for name, path in paths_into(study):
        if name in PUBLIC:
            continue
        for method in ("get", "post"):
            assert attempt(client, method, path).get("Location", "").startswith("/login/"), (name, method)
            as_researcher, as_admin = attempt(researcher, method, path), attempt(admin, method, path)
            assert as_admin.status_code in (200, 204, 302, 400, 404, 405), (name, method)
            if as_researcher.status_code == 403:
                admins_only.add(name)
            assert "default-src 'self'" in as_admin["Content-Security-Policy"], name
            if not as_admin.streaming and "html" in as_admin["Content-Type"]:
                assert "<script>alert" not in as_admin.text and "<img src=x" not in as_admin.text, name
    assert admins_only == ADMINS_ONLY


def test_every_signed_in_post_needs_its_csrf_token(study, admin):
    strict = Client(enforce_csrf_checks=True)
    strict.cookies = admin.cookies
    unguarded = {name for name, path in paths_into(study) if strict.post(path).status_code != 403}
    assert unguarded == {"studies:questionnaire", "studies:join", "studies:preview"}  # The last stores nothing.


def test_no_pages_query_count_grows_with_its_rows(triangle, tmp_path, study, admin, run_jobs):
    def counts(shown):
        found = {}
        for name, path in paths_into(shown):
            admin.get(path)
            run_jobs()
            with CaptureQueriesContext(connection) as queries:
                admin.get(path)
            found[name] = len(queries)
        return found

    small = counts(study)
    large = counts(populate(triangle, tmp_path, "large", 160, 9))
    assert {name: (small[name], count) for name, count in large.items() if count > small[name] + 2} == {}


def test_an_evaluators_key_reaches_neither_logs_nor_referrers(study, client):
    person = study.evaluators.first()
    record = logging.makeLogRecord({"msg": "Internal Server Error: %s", "args": (person.get_absolute_url(),)})
    assert person.token not in RedactingFormatter().format(record)
    assert client.get(person.get_absolute_url())["Referrer-Policy"] == "strict-origin"


def test_an_oversized_request_is_refused_unread(admin):
    assert admin.post("/studies/import/", CONTENT_LENGTH=str(2**40)).status_code == 413


def test_the_deployment_check_is_clean_behind_an_https_proxy(embedded):
    embedded.environment["TRIANGLE_URL"] = "https://study.example.org"
    checked = embedded.run("check", "--deploy", "--fail-level", "WARNING")
    assert checked.returncode == 0, checked.stderr
