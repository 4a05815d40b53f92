import json
import time
import zlib

import numpy as np
import pytest

from evaluation import encoders
from evaluation.encoders import hosted
from evaluation.errors import Refusal
from evaluation.spaces import SUGGESTED_CANDIDATES
from tests.support import news
from tests.support.api import Caller
from tests.support.embeddings import serving
from triangle_app.jobs.models import Job
from triangle_app.spaces import job_requests, vectors
from triangle_app.spaces.models import Space
from triangle_app.spaces.selectors import space_named
from triangle_app.spaces.texts import clear_caches

KEY = "sk-Zq9Xv7Kp3Jw5"


def bag(text):
    return np.bincount([zlib.crc32(word.encode()) % 32 for word in text.lower().split()], minlength=32).tolist()


@pytest.fixture
def service(corpus, monkeypatch):
    """Replies out of order, as the interface allows. `faults` maps the number of a request to another reply."""

    def answer(request):
        if fault := server.faults.get(len(server.requests)):
            return fault
        items = [{"index": row, "embedding": bag(text)} for row, text in enumerate(json.loads(request.body)["input"])]
        return 200, {}, json.dumps({"data": items[::-1]}).encode()

    clear_caches(corpus.pk)
    monkeypatch.setenv("TRIANGLE_EMBEDDING_KEY", KEY)
    monkeypatch.setattr(hosted, "_FIRST_WAIT", 0.001)
    with serving(answer) as server:
        server.faults, server.options = (
            {},
            ("--kind", "embedding", "--source", "small", "--endpoint", f"{server.url}/v1"),
        )
        yield server


def sent(service):
    return [text for request in service.requests for text in json.loads(request.body)["input"]]


def test_a_hosted_model_is_trained_in_batches_and_places_new_articles(triangle, service, train, publish, run_jobs):
    space = train("hosted", *service.options)
    first = service.requests[0]
    assert (first.path, first.headers["Authorization"]) == ("/v1/embeddings", f"Bearer {KEY}")
    assert json.loads(first.body)["model"] == "small"
    assert len(service.requests) <= 6
    ids = publish({"id": "later", "title": "Goal", "text": "A late goal."})
    run_jobs()
    expected = np.array(bag("goal a late goal."))
    assert vectors.vectors_of(space, [ids["later"]])[0] == pytest.approx(expected / np.linalg.norm(expected))
    service.requests.clear()
    assert triangle("recommend", "hosted", "later", "--explain")["recommendations"]
    assert not service.requests


def test_retry_after_is_honoured_and_passing_faults_are_outlasted(service, train):
    service.faults = {3: (429, {"Retry-After": "1"}, b""), 4: (503, {}, b""), 5: (500, {"Retry-After": "soon"}, b"")}
    started = time.monotonic()
    assert train("hosted", *service.options).record["empty"] == 0
    assert time.monotonic() - started > 1


def test_a_failed_training_resumes_and_a_retraining_sends_only_what_is_new(triangle, service, train, publish):
    service.faults = {5: (429, {"Retry-After": "3600"}, b"")}
    with pytest.raises(Refusal, match="left alone for 60 minutes"):
        train("hosted", *service.options)
    service.requests.clear()
    service.faults = {}
    train("hosted", *service.options)
    assert len(sent(service)) == 1 + 120 - 64
    publish(*news.articles(2, seed=1))
    service.requests.clear()
    triangle("model", "retrain", "hosted", "again")
    assert len(sent(service)) == 1 + 2


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ((401, {}, b"Incorrect key sk-Zq9***Jw5"), "refused the key in TRIANGLE_EMBEDDING_KEY"),
        ((400, {}, f"No model small for Bearer {KEY}".encode()), "No model small for Bearer …"),
        ((307, {"Location": "/elsewhere"}, b""), "HTTP 307"),
        ((200, {}, b"<html>"), "one vector for each text"),
        ((200, {}, b'{"data": [{"embedding": [NaN]}]}'), "one vector for each text"),
    ],
)
def test_a_bad_reply_names_its_cause_but_never_the_key(service, train, fault, cause):
    service.faults = {1: fault}
    with pytest.raises(Refusal, match=cause) as refusal:
        train("hosted", *service.options)
    assert "Zq9" not in str(refusal.value)
    assert len(service.requests) == 1


def test_the_key_is_in_no_row_file_page_or_log(service, train, admin, settings, caplog):
    caplog.set_level("DEBUG")
    space = train("hosted", *service.options)
    rows = str([*Job.objects.values(), *Space.objects.values()])
    assert KEY not in rows + caplog.text + admin.get(space.get_absolute_url()).text
    files = [path for name in ("models", "cache") for path in (settings.TRIANGLE_HOME / name).rglob("*.*")]
    assert not any(KEY.encode() in path.read_bytes() for path in files)


@pytest.mark.parametrize(
    "options",
    [("--key-variable", KEY), ("--key-variable", "DATABASE_URL"), ("--endpoint", f"http://a:{KEY}@127.0.0.1")],
)
def test_a_key_in_the_wrong_place_is_refused_without_being_repeated(service, train, options):
    with pytest.raises(Refusal) as refusal:
        train("hosted", *service.options, *options)
    assert KEY not in str(refusal.value)
    assert not service.requests


def test_only_admins_can_name_a_service(triangle, service, admin, researcher, corpus):
    fields = {"name": "hosted", "kind": "hybrid", "source": "small", "endpoint": service.url}
    assert "Only admins" in researcher.post("/models/train/", fields | {"corpus": corpus.pk}).text
    writer = Caller(triangle("token", "create", "desk", "--write")["token"])
    assert "Only admins" in str(writer("POST", "corpora/news/models", fields, 400))
    assert admin.post("/models/train/", fields | {"corpus": corpus.pk}).status_code == 302


def test_without_the_embedding_the_suggested_set_says_that_it_lacks_its_hybrid(triangle, corpus, monkeypatch):
    def unreachable(name, int8):
        raise encoders.EncoderUnavailable("It could not be downloaded.")

    monkeypatch.setattr(encoders, "load_encoder", unreachable)
    result = triangle("model", "train", "news", "news", "--suggested")
    assert result["models"] == [f"news-{name}" for name in SUGGESTED_CANDIDATES if name != "hybrid"]
    assert "“news-hybrid” was left out. It could not be downloaded." in result["message"]
    assert job_requests.suggested_request(corpus).title == "Train news-hybrid"
    with pytest.raises(Refusal, match="could not be downloaded"):
        triangle("model", "train", "news", "alone", "--kind", "hybrid")
    assert space_named("news-tfidf").ready
