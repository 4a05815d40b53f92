import json
import time
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from triangle_app.api.limits import _has_more_values

FIRST = "models/lda-8/recommendations?article=n0-000"


def test_a_flood_of_values_is_refused_before_it_is_parsed(corpus, writer):
    floods = [
        ("models/any/recommendations", '{"read": [' + "1," * 4_000_000 + "1]}"),
        ("corpora/news/articles", "[" + "{}," * 3_000_000 + "{}]"),
        ("corpora/news/articles", "[" + '"",' * 3_000_000 + '""]'),
        ("corpora/news/models", json.dumps(dict.fromkeys(range(100_000)))),
    ]
    tracemalloc.start()
    refusals = [writer("POST", path, body, 413)["detail"] for path, body in floods]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert all("at most" in refusal for refusal in refusals) and peak < 150e6
    assert "10,001" in writer("POST", "corpora/news/articles", [1] * 10_001, 400)["detail"]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(texts=st.lists(st.text('"\\[{,:a', min_size=3), min_size=1))
def test_punctuation_inside_strings_is_not_counted_as_values(texts):
    body = json.dumps(texts).encode()
    assert not _has_more_values(body, len(texts)) and _has_more_values(body, len(texts) - 1)


def test_every_operation_refuses_a_parameter_that_it_does_not_have(spaces, reader, writer):
    for path in (
        f"{FIRST}&",
        "corpora?",
        "corpora/news/articles/n0-000?",
        "models?corpus=news&",
        "corpora/news/rules?",
    ):
        assert "“exlude”" in reader("GET", f"{path}exlude=1", status=422)["detail"]
    assert "“n”" in reader("POST", "models/lda-8/recommendations?n=3", {"article": "n0-000"}, 422)["detail"]
    assert "“x”" in writer("GET", "jobs/1?x=1", status=422)["detail"]


def test_a_request_narrows_its_own_list(spaces, reader, writer):
    everything = reader("GET", f"{FIRST}&n=500")["recommendations"]
    a, b, c, *rest = (item["id"] for item in everything)
    assert reader.ids(f"{FIRST}&exclude={a},{b}&exclude={c}&exclude=unknown") == rest[:10]
    assert reader.ids(f"{FIRST}&exclude={a},{b}&exclude={c}&rules=true") == rest[:10]
    assert (
        reader.ids(f"{FIRST}&category=ARTS") == [item["id"] for item in everything if item["category"] == "arts"][:10]
    )
    fresh = {"id": "fresh", "text": "Goal, striker!", "summary": "Late goal.", "image": "https://example.org/goal.jpg"}
    writer("POST", "corpora/news/articles", [fresh | {"published": time.strftime("%Y-%m-%d", time.gmtime())}])
    (found,) = reader("GET", f"{FIRST}&max_age_days=2")["recommendations"]
    assert (found["id"], found["summary"], found["image"]) == ("fresh", fresh["summary"], fresh["image"])
    assert reader("GET", f"{FIRST}&max_age_days=nan", status=400)["option"] == "max_age_days"


@pytest.mark.parametrize("path", [FIRST, "corpora"])
def test_each_token_has_its_own_allowance_each_minute(spaces, reader, writer, settings, monkeypatch, path):
    settings.TOKEN_REQUESTS_PER_MINUTE, minute = 3, time.time() // 60 * 60
    monkeypatch.setattr(time, "time", lambda: minute + 45)
    responses = [reader.client.get(f"/api/{path}") for _ in range(4)]
    assert [response.status_code for response in responses] == [200, 200, 200, 429]
    assert responses[-1]["Retry-After"] == "15" and writer("GET", path)
    monkeypatch.setattr(time, "time", lambda: minute + 60)
    assert reader("GET", path)


def test_a_refused_recommendation_counts_once_against_the_allowance(spaces, reader, settings, monkeypatch):
    settings.TOKEN_REQUESTS_PER_MINUTE, now = 3, time.time()
    monkeypatch.setattr(time, "time", lambda: now)
    path = "/api/models/lda-3/recommendations?article=unknown"
    assert [reader.client.get(path).status_code for _ in range(4)] == [404, 404, 404, 429]
