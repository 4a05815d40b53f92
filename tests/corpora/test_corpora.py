import threading
import unicodedata

import pytest
from django.db import connection

from evaluation.errors import Refusal
from tests.support import news
from triangle_app.corpora.merging import OnConflict
from triangle_app.corpora.models import Revision
from triangle_app.corpora.selectors import corpus_named, current_revisions, visible_corpora
from triangle_app.corpora.services import article_from_mapping, store_articles
from triangle_app.corpora.versions import VERSIONS_AHEAD
from triangle_app.files.articles import ArticleRecord

COUNTS = ("added", "updated", "duplicates", "skipped", "articles")


@pytest.fixture
def load(triangle, tmp_path):
    def run(rows, *options, name="c"):
        report = triangle("corpus", "import", name, news.write_jsonl(tmp_path / "in.jsonl", rows), *options)
        return tuple(report[count] for count in COUNTS)

    return run


def texts(name="c"):
    return dict(current_revisions(corpus_named(name)).values_list("article_id", "text"))


def test_copies_are_stored_and_flagged_and_a_second_import_changes_nothing(load):
    rows = [
        {"text": "Rain all day"},
        {"text": "rain  ALL\nday"},
        {"text": "Rain all day"},
        {"text": ""},
        {"text": "Sun"},
    ]
    assert load(rows) == (4, 0, 2, 1, 4)
    assert load(rows) == (0, 0, 0, 1, 4)
    assert corpus_named("c").version == 1


def test_a_known_id_gets_a_new_text_only_when_told(load):
    load([{"id": 1, "text": "Old words"}])
    edit = [{"id": 2, "text": "Another"}, {"id": 1, "text": "New words"}]
    with pytest.raises(Refusal, match=r"row 2, gives the id “1”.*--update"):
        load(edit)
    assert Revision.objects.count() == 1
    assert load(edit, "--update") == (1, 1, 0, 0, 2)
    assert texts() == {"1": "New words", "2": "Another"}
    assert Revision.objects.filter(text="Old words").exists()


def test_one_id_for_two_texts_of_a_file_is_refused_and_no_corpus_appears(load):
    rows = [{"id": "x", "text": "One text"}, {"id": "x", "text": "Another text"}]
    with pytest.raises(Refusal, match="than an earlier row"):
        load(rows)
    assert not visible_corpora().exists()
    assert load(rows, "--update") == (1, 0, 0, 1, 1)
    assert texts() == {"x": "Another text"}


def test_a_failure_after_many_batches_undoes_them_all(load):
    load([{"id": 0, "text": "Kept"}])

    def articles():
        yield from (ArticleRecord(id=str(number), text=f"Text {number}") for number in range(2500))
        assert Revision.objects.count() > 1000
        assert texts() == {"0": "Kept"}
        raise Refusal("A bad row.")

    with pytest.raises(Refusal, match="A bad row"):
        store_articles("c", articles(), on_conflict=OnConflict.REPLACE)
    assert list(Revision.objects.values_list("text", "removed_in")) == [("Kept", None)]


@pytest.mark.django_db(transaction=True)
def test_two_imports_at_once_both_arrive_whole():
    def write(prefix):
        articles = (ArticleRecord(id=f"{prefix}{n}", text=f"{prefix} {n}") for n in range(2000))
        store_articles("c", articles, progress=lambda *_: None)
        connection.close()

    threads = [threading.Thread(target=write, args=[prefix]) for prefix in "ab"]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    assert (len(texts()), corpus_named("c").article_count, corpus_named("c").version) == (
        4000,
        4000,
        2 * VERSIONS_AHEAD,
    )


def test_withdrawing_an_original_promotes_its_copy(triangle, load):
    load([{"id": name, "text": "Same words"} for name in "abc"])
    with pytest.raises(Refusal, match="no article “z”"):
        triangle("corpus", "withdraw", "c", "a", "z")
    triangle("corpus", "withdraw", "c", "a")
    left = current_revisions(corpus_named("c")).order_by("pk").values_list("article_id", "is_copy")
    assert list(left) == [("b", False), ("c", True)]


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ("МОСКВА", ["ru"]),
        ("天气", ["zh"]),
        (unicodedata.normalize("NFD", "éTÉ"), ["fr"]),
        ("rain 100%", ["en"]),
        ('"all rain"', []),
        ("%", []),
        ("[é*' \\", []),
        ("zh", ["zh"]),
    ],
)
def test_search_takes_any_script_and_no_wildcards(triangle, load, query, ids):
    sayings = {"ru": "Москва сегодня", "zh": "今天天气很好", "fr": "Un Été chaud", "en": "Rain all day, 100% sure"}
    load([{"id": id, "text": text} for id, text in sayings.items()])
    assert [found["id"] for found in triangle("corpus", "search", "c", query)["articles"]] == ids


@pytest.mark.parametrize("file", ["out.jsonl", "out.csv"])
def test_an_export_imports_back_unchanged(triangle, load, tmp_path, file):
    odd = {
        "id": "007",
        "title": "=1+1",
        "text": "<p>Use &lt;b&gt; for bold&lt;/b&gt;\x00 \ud83d</p>",
        "tags": ["a, b", "c"],
    }
    load([*news.articles(5), odd | {"author": "Desk"}])
    triangle("corpus", "export", "c", tmp_path / file)
    assert triangle("corpus", "import", "c", tmp_path / file, "--update")["unchanged"] == 6


def test_a_corpus_that_a_model_rests_on_is_not_deleted(triangle, spaces):
    with pytest.raises(Refusal, match="used by the model “lda-"):
        triangle("corpus", "delete", "news", "--yes")
    for space in spaces:
        triangle("model", "delete", space.name)
    triangle("corpus", "delete", "news", "--yes")
    assert not Revision.objects.exists()


def test_the_page_reports_skipped_rows_and_asks_before_replacing(admin, run_jobs, tmp_path):
    def upload(content):
        (file := tmp_path / "a.csv").write_text(content)
        path = admin.post("/corpora/upload/", {"name": "c", "file": file.open()}).url
        run_jobs()
        return path

    assert "It has no text" in admin.get(upload("id,text\n1,Old words\n2,\n")).text
    asking = upload("id,text\n1,New words\n")
    assert "Replace those articles" in admin.get(asking).text
    admin.post(f"{asking}retry/", {"answer": "replace"})
    run_jobs()
    assert texts() == {"1": "New words"}


def test_an_admin_edits_an_article_by_page(admin, load):
    load([{"id": 1, "text": "Old words", "tags": ["kept"]}])
    old = Revision.objects.get().get_absolute_url()
    assert "kept" in admin.post(f"{old}edit/", {"text": "New\r\nwords"}, follow=True).text
    assert texts() == {"1": "New\nwords"}
    assert "earlier wording" in admin.get(old).text


@pytest.mark.parametrize(
    ("item", "cause"),
    [({}, "no “text”"), ({"id": 3}, "no (“text”|text)"), ({"text": "Rain", "published": "03/04/2024"}, "2024-04-03")],
)
def test_an_api_item_is_refused_without_naming_a_commands_options(item, cause):
    with pytest.raises(Refusal, match=cause):
        article_from_mapping(item)
