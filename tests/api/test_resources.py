import json
import re

import pytest

from tests.support import news
from triangle_app.studies.models import Evaluator

PUBLISH = "corpora/news/articles"


def test_following_next_gives_every_article_once(corpus, reader):
    ids, path = [], f"{PUBLISH}?limit=50&offset=5"
    while path:
        page = reader("GET", path)
        ids, path = ids + [item["id"] for item in page["items"]], page["next"]
    assert page["count"] == 120 and ids == [article["id"] for article in news.articles()[5:]]
    assert "limit" in reader("GET", f"{PUBLISH}?limit=5000", status=422)["detail"]


def test_an_article_comes_back_as_it_was_sent(writer):
    sent = {"id": "2024/ü ?#", "title": "T", "text": "Rain all day.", "url": "https://example.org/a", "tags": ["uk"]}
    writer("POST", "corpora/new/articles", [sent], status=404)
    assert writer("POST", "corpora/new/articles?create=true", [sent])["articles"] == 1
    assert writer("GET", "corpora/new/articles/2024/%C3%BC%20%3F%23").items() >= sent.items()
    assert writer("GET", "corpora")["items"] == [{"name": "new", "articles": 1, "version": 1, "live_model": None}]


def test_a_bad_batch_stores_nothing(corpus, writer, settings):
    good = {"id": "good", "text": "Rain all day."}
    for body, status, cause in [
        ([good, {"id": "bad"}], 400, "2"),
        ([good, {"id": "bad", "text": "Snow.", "published": "some day"}], 400, "some day"),
        ([good, 7], 422, "2"),
        (good, 422, "list"),
        ([], 400, "1 to"),
        (json.dumps([good])[:-1], 400, "not valid JSON"),
    ]:
        assert cause in writer("POST", PUBLISH, body, status)["detail"]
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 10
    writer("POST", PUBLISH, [good], status=413)
    writer("GET", f"{PUBLISH}/good", status=404)
    writer("DELETE", f"{PUBLISH}/good", status=404)


def test_a_program_can_train_run_a_study_and_promote(corpus, writer, reader, run_jobs):
    job = writer("POST", "corpora/news/models", {"name": "lda", "topics": [3, 8]}, status=202)
    run_jobs()
    assert writer("GET", f"jobs/{job['id']}")["state"] == "done"
    assert [model["name"] for model in reader("GET", "models?corpus=news")["items"]] == ["lda-3", "lda-8"]
    assert len(reader("GET", "models/lda-3/topics?words=4")["topics"][2]["words"]) == 4

    study = {"name": "s", "corpus": "news", "models": ["lda-3", "lda-8"], "evaluators": 2, "questions": 3}
    writer("POST", "studies", study | {"models": ["nope"]}, status=404)
    writer("POST", "studies", study | {"draft": True}, status=202)
    run_jobs()
    assert writer("POST", "studies/s/launch")["state"] == "open"
    assert [link["evaluator"] for link in writer("GET", "studies/s/links")["links"]] == ["e1", "e2"]
    assert writer("POST", "studies/s/close")["state"] == reader("GET", "studies")["items"][0]["state"] == "closed"

    promotion = writer("POST", "models/lda-8/promote", {"study": "s"})
    assert promotion["evidence"] == reader("GET", "studies/s/results")["verdict"]["text"]
    writer("POST", "models/lda-3/promote")
    assert writer("POST", "corpora/news/rollback")["model"] == reader("GET", "corpora/news")["live_model"] == "lda-8"
    assert reader("GET", "corpora/news/promotions")["items"][0]["who"] == "the token “newsroom”"

    writer("PATCH", "corpora/news/rules", {"allowed_categories": ["Arts"]})
    assert writer("PATCH", "corpora/news/rules", {"category_cap": 2})["allowed_categories"] == ["Arts"]
    assert len(reader.ids("corpora/news/recommendations?article=n0-000")) == 2


def test_answers_and_results_hide_addresses_from_a_read_only_token(triangle, spaces, reader, writer, tmp_path):
    rows = [f"{who},n0-000,n0-006,n0-00{b},n0-006" for who in ("ada@example.org", "e2") for b in (1, 2, 3)]
    (tmp_path / "answers.csv").write_text("\n".join(["evaluator,anchor,a,b,choice", *rows]))
    triangle("study", "import", "s", tmp_path / "answers.csv", "--corpus", "news", "--models", "lda-3,lda-8")
    Evaluator.objects.filter(name="e2").update(email="e2@example.org", group="Ask E2@example.org")

    first = writer("GET", "studies/s/answers")["items"][0]
    assert (first["evaluator"], first["choice"]) == ("ada@example.org", "n0-006")
    assert first["articles"][0] == "n0-000" and set(first["articles"][1:]) == {"n0-006", "n0-001"}
    assert writer("GET", "studies/s/results") == triangle("study", "results", "s")
    seen = json.dumps([reader("GET", f"studies{path}") for path in ("", "/s", "/s/answers", "/s/results")])
    assert "example.org" not in seen and "evaluator-" in seen
    assert not any(token in seen for token in Evaluator.objects.values_list("token", flat=True))


@pytest.mark.parametrize(
    "lines",
    [
        [
            "evaluator,anchor,a,b,choice,model_a,model_b",
            "ada,n0-000,secret,n0-006,n0-006,lda-3,lda-8",
            "ada,n0-001,n0-007,retracted,n0-007,lda-3,lda-8",
        ],
        ["evaluator,a,b,rating", "ada,n0-000,secret,1", "ada,n0-000,retracted,2", "ada,n0-000,n0-006,5"],
    ],
)
def test_a_study_shows_a_read_only_token_nothing_that_readers_may_not_see(
    triangle, spaces, reader, writer, tmp_path, lines
):
    text = writer("GET", "corpora/news/articles/n0-002")["text"]
    secret = {"id": "secret", "title": "Merger agreed", "text": f"{text} One.", "published": "2999-01-01"}
    writer("POST", "corpora/news/articles", [secret, {"id": "retracted", "title": "Libel", "text": f"{text} Two."}])
    (tmp_path / "answers.csv").write_text("\n".join(lines))
    triangle("study", "import", "s", tmp_path / "answers.csv", "--corpus", "news", "--models", "lda-3,lda-8")
    writer("DELETE", "corpora/news/articles/retracted")

    whole, seen = (
        json.dumps([who("GET", f"studies/s/{p}") for p in ("answers", "results")]) for who in (writer, reader)
    )
    assert "secret" in whole and ("rating" in lines[0] or ("Merger" in whole and "Libel" in whole))
    assert not any(word in seen for word in ("secret", "Merger", "Libel"))
    assert len(set(re.findall(r"hidden-\w+", seen))) == 1 and seen.count("retracted") == whole.count("retracted")
    assert [who("GET", "corpora/news")["articles"] for who in (writer, reader)] == [121, 120]
