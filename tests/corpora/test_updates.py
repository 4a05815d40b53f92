import itertools
import sys

import pytest

from evaluation.errors import Refusal
from tests.corpora.stored import revision, stored
from tests.support.api import Caller
from triangle_app.corpora import merging
from triangle_app.corpora.deletion import prune
from triangle_app.corpora.models import Body, Revision
from triangle_app.corpora.selectors import corpus_named, showable_revisions
from triangle_app.corpora.services import edit_article

WHOLE = {"id": "1", "title": "Budget", "text": "Old words", "category": "politics", "tags": ["tax"]}


@pytest.fixture(params=[1, 1000], ids=["many batches", "one batch"])
def any_batch_size(request, monkeypatch):
    monkeypatch.setattr(merging, "BATCH_ARTICLES", request.param)


def test_a_post_changes_only_what_it_carries_and_keeps_the_embargo(put, api):
    put([{"id": "0", "text": "Another"}])
    described = {"summary": "In short", "image": "https://example.org/a.jpg", "language": "cy"}
    api("POST", "corpora/c/articles", [WHOLE | described | {"publish_at": "2099-01-01T00:00:00Z"}])
    api("POST", "corpora/c/articles", [{"id": "1", "text": "New words"}])
    api("POST", "corpora/c/articles", [{"id": "1", "category": ""}])
    article = api("GET", "corpora/c/articles/1")
    assert article.items() >= (WHOLE | described | {"text": "New words", "category": ""}).items()
    assert [row.article_id for row in showable_revisions(corpus_named("c"))] == ["0"]


def test_a_post_of_a_new_article_without_a_text_stores_nothing(put, api):
    put([WHOLE])
    api("POST", "corpora/c/articles", [{"id": "1", "title": "New"}, {"id": "2", "title": "No text"}], status=400)
    assert stored("title") == {"1": "Budget"}


def test_a_read_only_token_cannot_tell_an_embargoed_article_from_none(put, triangle):
    put([WHOLE | {"published": "2099-01-01"}, {"id": "2", "text": "Out now"}])
    reader = Caller(triangle("token", "create", "site")["token"])
    listed = reader("GET", "corpora/c/articles")
    assert ([item["id"] for item in listed["items"]], listed["count"]) == (["2"], 1)
    hidden, unknown = (str(reader("GET", f"corpora/c/articles/{id}", status=404)) for id in "13")
    assert hidden.replace("1", "3") == unknown
    reader("GET", "corpora/c/withdrawn", status=403)


def test_a_file_that_changes_only_a_category_asks_and_then_changes_only_that(put):
    put([WHOLE])
    with pytest.raises(Refusal, match=r"1 stored article \(category: 1\)"):
        put([{"id": "1", "category": "money"}])
    assert put([{"id": "1", "category": "money"}, {"id": "9", "category": "sport"}], "--update")["skipped"] == 1
    assert (stored(), stored("title"), stored("category")) == ({"1": "Old words"}, {"1": "Budget"}, {"1": "money"})


def test_a_missing_summary_is_filled_in_without_asking_but_never_replaced(put):
    put([WHOLE])
    assert put([WHOLE | {"summary": "In short"}])["updated"] == 1
    with pytest.raises(Refusal, match="another summary"):
        put([WHOLE | {"summary": "Otherwise"}])


@pytest.mark.usefixtures("any_batch_size")
def test_an_article_without_an_id_is_known_by_its_url(put):
    rows = [{"url": f"https://example.org/{name}", "text": f"Story {name}"} for name in "ab"]
    put(rows)
    rows[0] = {"url": "http://www.example.org/a/?utm_source=mail", "text": "Corrected"}
    with pytest.raises(Refusal, match="1 stored article"):
        put(rows)
    assert put(rows, "--update")["updated"] == 1
    assert sorted(stored().values()) == ["Corrected", "Story b"]


@pytest.mark.usefixtures("any_batch_size")
def test_rows_that_share_a_url_stay_apart(put):
    rows = [{"url": "https://example.org/live", "text": f"Post {number}"} for number in range(3)]
    put(rows[:1])
    assert (put(rows)["added"], put(rows)["unchanged"]) == (2, 3)
    assert put([{"id": id, "url": "https://example.org/one", "text": id} for id in "xy"])["added"] == 2
    put([{"id": "p", "url": "https://example.org/two", "text": "P"}])
    assert put([{"id": "q", "url": "https://example.org/two", "text": "Q"}])["added"] == 1


@pytest.mark.parametrize("order", [1, -1])
def test_an_export_and_its_sites_feed_hold_the_same_article(put, order):
    ids = ["7", "https://example.org/?p=7"][::order]
    for id in ids:
        put([{"id": id, "url": "https://example.org/post", "text": "The post"}])
    assert stored() == {ids[0]: "The post"}


@pytest.mark.usefixtures("any_batch_size")
def test_keeping_both_replaces_nothing_and_can_be_done_again(put):
    sport, tech = ([{"id": number, "text": f"{desk} {number}"} for number in range(3)] for desk in ("Sport", "Tech"))
    put(sport)
    assert put(tech, "--only-new")["kept"] == 3
    assert put(tech, "--keep-both")["added"] == 3
    assert [put(rows)["unchanged"] for rows in (sport, tech)] == [3, 3]
    assert len(stored()) == 6 and stored()["0"] == "Sport 0"


@pytest.mark.usefixtures("any_batch_size")
def test_a_repeated_id_keeps_its_last_row_or_all_of_them(put):
    rows = [{"id": "x", "text": f"Wording {number}"} for number in range(3)]
    report = put(rows, "--update")
    assert (report["added"], report["skipped"], stored(), Body.objects.count()) == (1, 2, {"x": "Wording 2"}, 1)
    assert put(rows, "--keep-both")["articles"] == 3


def test_work_grows_in_step_with_the_rows_that_share_an_id(put):
    def lines_run(rows):
        lines, before = itertools.count(), sys.gettrace()

        def trace(*_):
            next(lines)
            return trace

        sys.settrace(trace)
        try:
            put([{"id": rows, "text": f"Text {number}"} for number in range(rows)], "--update")
        finally:
            sys.settrace(before)
        return next(lines)

    put([WHOLE])
    assert lines_run(3000) < 4 * lines_run(1000)
    assert stored("text")["3000"] == "Text 2999"


@pytest.mark.usefixtures("any_batch_size")
def test_a_withdrawn_article_stays_out_with_its_copies_until_it_is_restored(put, api, triangle, admin):
    rows = [WHOLE, {"id": "copy", "text": "OLD words"}, {"id": "2", "text": "Other"}]
    put(rows)
    api("DELETE", "corpora/c/articles/1")
    assert put(rows, "--update")["withdrawn"] == api("POST", "corpora/c/articles", [WHOLE])["withdrawn"] == 1
    assert [row.article_id for row in showable_revisions(corpus_named("c"))] == ["2"]
    assert triangle("corpus", "withdrawn", "c")["articles"] == [{"id": "1", "title": "Budget"}]
    assert api("GET", "corpora/c/withdrawn")["count"] == 1
    assert "Budget" in admin.get(f"{corpus_named('c').get_absolute_url()}withdrawn/").text
    assert [triangle("corpus", "restore", "c", "1")["restored"] for _ in range(2)] == [1, 0]
    assert api("POST", "corpora/c/withdrawn/1") == {"restored": "1"}
    assert stored("tags")["1"] == ["tax"] and showable_revisions(corpus_named("c")).count() == 3
    assert sorted(stored("is_copy").values()) == [False, False, True] and corpus_named("c").article_count == 3


def test_a_stale_page_withdraws_and_restores_the_article_and_says_what_happened(put, admin):
    put([WHOLE])
    page = revision("1").get_absolute_url()
    put([{"id": "1", "text": "New words"}], "--update")
    assert "is withdrawn" in admin.post(f"{page}withdraw/", follow=True).text
    assert "was already withdrawn" in admin.post(f"{page}withdraw/", follow=True).text
    assert "Restore it first" in admin.post(f"{page}edit/", {"text": "Mine"}).text
    assert "is restored" in admin.post(f"{page}restore/", follow=True).text
    assert stored() == {"1": "New words"}


def test_the_preview_shows_hand_edits_and_the_reply_covers_only_what_it_showed(put, admin, run_jobs, tmp_path):
    put([WHOLE, {"id": "2", "text": "Second"}])
    edit_article(revision("1"), {"text": "Corrected by hand"})
    (file := tmp_path / "a.csv").write_text("id,title,text\n1,Budget day,Old words\n2,Two,Second\n3,Three,Third\n")
    asking = admin.post("/corpora/upload/", {"name": "c", "file": file.open()}).url
    run_jobs()
    page = admin.get(asking).text
    for said in ("2 stored articles", "hand edits of 1 article", "Corrected by hand", "1 new article", "Keep both"):
        assert said in page
    assert "--update" not in page
    edit_article(revision("2"), {"text": "Edited after the preview"})
    admin.post(f"{asking}retry/", {"answer": "keep-edits"})
    assert run_jobs()[-1].result["changed_meanwhile"] == 1
    assert stored() == {"1": "Corrected by hand", "2": "Edited after the preview", "3": "Third"}
    assert stored("title")["1"] == "Budget day"
    assert put([WHOLE], "--update")["hand_edits_replaced"] == 1


def test_a_stale_edit_page_saves_only_its_own_changes_even_after_pruning(put, admin):
    put([WHOLE | {"published": "2024-03-04T10:00:00.5Z"}])
    path = f"{revision('1').get_absolute_url()}edit/?corpus=c&id=1"
    shown = {field.name: field.value() for field in admin.get(path).context["form"]}
    for title in ("Theirs", "Theirs again"):
        put([{"id": "1", "title": title}], "--update")
    assert Revision.objects.count() == 2
    mine = {"tags": "tax\r\nWashington, D.C.", "url": "https://example.org/budget"}
    assert admin.post(path, shown | mine).status_code == 302
    saved = revision("1")
    assert (saved.title, saved.tags, saved.hand_edits) == ("Theirs again", ["tax", "Washington, D.C."], ["tags", "url"])
    assert "Somebody has changed this" in admin.post(path, shown | {"title": "Mine"}).text
    assert "under embargo" in admin.post(path, shown | {"published": "2099-01-01T09:00"}, follow=True).text


def test_edits_of_tags_store_no_text_again_and_unused_revisions_go_with_their_vectors(triangle, spaces, put, run_jobs):
    from triangle_app.spaces.models import Placement

    ids = list(stored(corpus="news"))
    triangle("corpus", "withdraw", "news", ids[-1])
    for round in range(5):
        edit_article(revision(ids[0], "news"), {"tags": [f"round {round}"]})
        run_jobs()
    assert Body.objects.count() == 120
    prune(corpus_named("news"))
    # Besides the trained revisions: the present one, and the one that the last change replaced.
    assert (Revision.objects.count(), Placement.objects.count()) == (122, 2 * len(spaces))
    assert triangle("recommend", "lda-3", ids[0])["recommendations"]
    assert triangle("corpus", "restore", "news", ids[-1])["restored"] == 1


def test_pruning_keeps_the_wording_that_a_study_showed(triangle, spaces, run_jobs):
    from triangle_app.studies.models import Question

    ids = list(stored(corpus="news"))

    def retag(tag):
        for id in ids[:60]:
            edit_article(revision(id, "news"), {"tags": [tag]})
        run_jobs()

    retag("shown")
    triangle("study", "create", "s", "--corpus", "news", "--models", "lda-3,lda-8", "--design", "graded")
    retag("later")
    prune(corpus_named("news"))
    asked = {text for question in Question.objects.all() for text in question.text_ids}
    kept = {row.pk for row in Revision.objects.all() if row.tags == ["shown"]}
    assert len(kept & asked) > 0 and len(kept - asked) <= 1


@pytest.mark.parametrize("field", ["title", "summary", "category", "image", "url", "language"])
def test_a_post_of_one_field_never_becomes_the_text(put, api, field):
    put([WHOLE])
    value = "A long run of prose that could pass for an article, with many words in it. " * 2 + "The end."
    api("POST", "corpora/c/articles", [{"id": "1", field: value}])
    assert (stored(), stored(field)) == ({"1": "Old words"}, {"1": value})


def test_a_column_option_is_not_forced_on_a_file_that_lacks_the_column(triangle, tmp_path):
    (tmp_path / "a.csv").write_text("id,left,right\n1,Not this,But this\n")
    (tmp_path / "b.csv").write_text("id,text\n2,Plain\n")
    triangle("corpus", "import", "c", tmp_path / "a.csv", tmp_path / "b.csv", "--text-column", "right")
    assert stored() == {"1": "But this", "2": "Plain"}


def test_a_posted_vector_places_its_article_in_an_imported_model(put, api, triangle, tmp_path):
    import numpy as np

    put([{"id": id, "text": f"Story {id}"} for id in "ab"])
    np.savez(tmp_path / "v.npz", ids=np.array(["a", "b"]), vectors=np.eye(2))
    triangle("model", "import", "c", "outside", tmp_path / "v.npz", "--distance", "cosine")
    for wrong in ([1, 2, 3], ["1", "2"], {"other": [1, 0]}):
        api("POST", "corpora/c/articles", [{"id": "new", "text": "Fresh", "vector": wrong}], status=400)
    assert "new" not in stored()
    api("POST", "corpora/c/articles", [{"id": "new", "text": "Fresh", "vector": [1, 0.1]}])
    assert api.ids("models/outside/recommendations?article=new") == ["a", "b"]
    api("POST", "corpora/c/articles", [{"id": "new", "vector": {"outside": [0.1, 1]}}])
    assert api.ids("models/outside/recommendations?article=new") == ["b", "a"]


def test_keeping_both_neither_revives_a_withdrawn_story_nor_lifts_an_embargo(put, triangle):
    put(
        [
            {"id": "1", "text": "Soon", "published": "2099-01-01"},
            {"id": "2", "text": "Wrong"},
            {"id": "3", "text": "Fine"},
        ]
    )
    triangle("corpus", "withdraw", "c", "2")
    assert put([{"id": "1", "text": "Soon!"}, {"id": "2", "text": "Wrong!"}], "--keep-both")["added"] == 1
    assert [row.article_id for row in showable_revisions(corpus_named("c"))] == ["3"]
