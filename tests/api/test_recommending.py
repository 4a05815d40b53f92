import time
from datetime import UTC, datetime

import numpy as np
import pytest
from scipy.special import rel_entr

from tests.support import news
from triangle_app.recommendations import index_cache
from triangle_app.recommendations.recommender import recommender_for
from triangle_app.spaces.models import Placement
from triangle_app.spaces.selectors import space_named
from triangle_app.spaces.services import create_blend

ARTICLES = news.articles()
FIRST = "models/lda-8/recommendations?article=n0-000"
PUBLISH = "corpora/news/articles"


def rewrite(id, of=0, **fields):
    return ARTICLES[of] | {"id": id, "text": f"{ARTICLES[of]['text']} {id}"} | fields


def test_the_top_n_is_scipys_and_the_same_by_every_route(triangle, spaces, reader, tmp_path):
    triangle("model", "export", "lda-8", tmp_path / "out.npz")
    with np.load(tmp_path / "out.npz") as saved:
        ids, shares = saved["ids"], saved["vectors"] / saved["vectors"].sum(axis=1, keepdims=True, dtype=float)
    distances = rel_entr(shares[0], shares).sum(axis=1)
    answer = reader("GET", f"{FIRST}&n=7")
    assert [item["id"] for item in answer["recommendations"]] == ids[np.argsort(distances)[1:8]].tolist()
    assert [item["distance"] for item in answer["recommendations"]] == pytest.approx(np.sort(distances)[1:8], abs=1e-7)
    assert answer == reader("GET", f"{FIRST}&n=7&rules=true") == triangle("recommend", "lda-8", "n0-000", "-n", 7)
    assert answer == reader("POST", "models/lda-8/recommendations", {"article": "n0-000", "n": 7})


def test_a_repeated_request_costs_one_query(spaces, reader, django_assert_num_queries):
    expected = reader.ids(FIRST)
    with django_assert_num_queries(1):
        assert reader.ids(FIRST) == expected


def test_publishing_editing_and_withdrawing_show_in_the_next_request(spaces, reader, writer, monkeypatch):
    before, read, entries = reader.ids(FIRST), [], index_cache._entries
    monkeypatch.setattr(index_cache, "_entries", lambda revisions: read.append(revisions.count()) or entries(revisions))

    assert writer("POST", PUBLISH, [rewrite("a/b ü")])["added"] == 1
    assert reader.ids(FIRST) == ["a/b ü", *before[:9]]
    assert Placement.objects.filter(space=spaces[1]).count() == 1
    version = reader("GET", "corpora/news")["version"]
    assert writer("POST", PUBLISH, [rewrite("a/b ü")])["added"] == 0
    assert reader("GET", "corpora/news")["version"] == version

    assert writer("POST", PUBLISH, [rewrite("a/b ü", of=1)])["updated"] == 1
    assert reader.ids(FIRST) == before
    assert reader.ids("models/lda-8/recommendations?article=n0-001")[0] == "a/b ü"

    for _ in range(2):
        writer("DELETE", f"{PUBLISH}/{before[0]}")
    assert reader.ids(FIRST)[:9] == before[1:]
    assert "withdrawn" in reader("GET", f"models/lda-8/recommendations?article={before[0]}", status=404)["detail"]
    assert read == [1, 1, 0]


def test_other_models_placing_an_article_does_not_rebuild_this_one(spaces, writer, run_jobs):
    writer("POST", PUBLISH, [rewrite("new")])
    first = recommender_for(spaces[1])
    run_jobs()
    assert Placement.objects.count() == 2 and recommender_for(spaces[1]) is first


def test_copies_empty_and_embargoed_articles_are_left_out(spaces, reader, writer, monkeypatch):
    lifts = time.time() + 3600
    embargoed = rewrite("embargoed", published=datetime.fromtimestamp(lifts, UTC).isoformat())
    copy = ARTICLES[0] | {"id": "copy", "text": ARTICLES[0]["text"].upper()}
    writer("POST", PUBLISH, [embargoed, copy, {"id": "empty", "text": "The of and zzyzx."}])
    assert set(reader.ids(f"{FIRST}&n=500")) == {article["id"] for article in ARTICLES[1:]}
    assert "no words" in reader("GET", "models/lda-8/recommendations?article=empty", status=400)["detail"]
    monkeypatch.setattr(time, "time", lambda: lifts + 1)
    assert reader.ids(f"{FIRST}&n=500")[0] == "embargoed"


def test_a_large_import_is_served_as_the_worker_places_it(spaces, reader, writer, run_jobs, monkeypatch):
    monkeypatch.setattr(index_cache, "most_placed_in_a_request", lambda space: 2)
    writer("POST", PUBLISH, news.articles(20, seed=1))
    assert len(reader.ids(f"{FIRST}&n=500")) == 121
    assert reader.ids("models/lda-8/recommendations?article=n1-000")
    run_jobs()
    assert len(reader.ids(f"{FIRST}&n=500")) == 139


def test_sparse_imported_and_blended_models_serve_too(triangle, spaces, reader, writer, tmp_path):
    writer("POST", PUBLISH, [rewrite("early", of=3)])
    triangle("model", "train", "news", "tfidf", "--kind", "tfidf")
    vectors = np.arange(100, dtype=float)[:, None] ** [1, 2]
    np.savez(tmp_path / "in.npz", ids=[article["id"] for article in ARTICLES[:100]], vectors=vectors)
    triangle("model", "import", "news", "mine", tmp_path / "in.npz", "--distance", "euclidean")
    create_blend("blend", [(spaces[0], 0.5, [1, 2, 3]), (space_named("tfidf"), 2, None)])
    writer("POST", PUBLISH, [rewrite("late")])

    for model in ("tfidf", "blend"):
        path = f"models/{model}/recommendations"
        assert reader.ids(f"{path}?article=n0-000")[0] == "late"
        assert reader.ids(f"{path}?article=early")[0] == "n0-003"
        assert set(reader.ids(path, {"text": ARTICLES[0]["text"], "n": 2})) == {"n0-000", "late"}
        assert reader.ids(path, {"read": ["n0-007", "late"]})[0] == "n0-000"
    assert reader.ids("models/mine/recommendations?article=n0-000&n=500") == [row["id"] for row in ARTICLES[1:100]]
    assert "no vector" in reader("GET", "models/mine/recommendations?article=late", status=400)["detail"]
    assert "cannot place" in reader("GET", "models/mine/recommendations?text=goal", status=400)["detail"]


def test_a_profile_leaves_out_what_was_read_and_survives_a_withdrawal(spaces, reader, writer):
    writer("DELETE", f"{PUBLISH}/n0-001")
    found = reader.ids("models/lda-8/recommendations", {"read": ["n0-006", "n0-001", "n0-000", "n0-006"], "n": 500})
    assert len(found) == 117 and not {"n0-000", "n0-006"} & set(found)


def test_explanations_name_shared_topics_and_words(spaces, reader):
    (item,) = reader("GET", f"{FIRST}&n=1&explain=true")["recommendations"]
    other = reader("GET", f"{PUBLISH}/{item['id']}")["text"].lower()
    assert item["explanation"]["topics"][0]["share"] > 0.1 and item["explanation"]["words"]
    assert all(word in other and word in ARTICLES[0]["text"].lower() for word in item["explanation"]["words"])


def test_bad_requests_get_a_4xx_that_names_the_cause(spaces, reader, writer):
    writer("POST", "corpora/news/models", {"name": "slow"}, status=202)
    path = "models/lda-8/recommendations"
    for method, address, body, status, cause in [
        ("GET", f"{path}?article=nope", None, 404, "nope"),
        ("GET", "models/lda-9/recommendations?article=n0-000", None, 404, "lda-9"),
        ("GET", "models/slow/recommendations?article=n0-000", None, 409, "still training"),
        ("GET", "corpora/news/recommendations?article=n0-000", None, 409, "no live model"),
        ("GET", path, None, 400, "exactly one"),
        ("GET", f"{FIRST}&n=0", None, 400, "Ask for 1 to"),
        ("GET", f"{FIRST}&n=ten", None, 422, "“n”"),
        ("POST", path, '{"article": ', 400, "not valid JSON"),
        ("POST", path, {"artcle": "n0-000"}, 422, "artcle"),
        ("POST", path, {"read": ["n0-000", "nope"]}, 404, "nope"),
        ("POST", path, {"read": []}, 400, "1 to 500"),
        ("POST", path, {"article": "a\0\ud83d"}, 404, "no article"),
        ("POST", path, {"text": "zzyzx \ud83d"}, 400, "no words"),
    ]:
        assert cause in reader(method, address, body, status)["detail"]


def test_a_process_holds_no_more_after_many_edits_whether_or_not_it_saw_them(spaces, reader, writer, run_jobs):
    expected = reader.ids(FIRST)
    for number in range(7):
        writer("POST", PUBLISH, [article | {"tags": [f"tag{number}"]} for article in ARTICLES])
        run_jobs()
        if number not in (4, 5):
            assert reader.ids(FIRST) == expected
            ranker = recommender_for(spaces[1]).ranker
            assert ranker.catalogue.present.sum() == 120 and len(ranker.measure.keys) <= 3 * 120
