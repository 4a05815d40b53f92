import pytest
from django.db import connection

from tests.corpora.stored import revision
from triangle_app.corpora import search as searching
from triangle_app.corpora.search import excerpt, search, search_headlines, terms_of
from triangle_app.corpora.selectors import corpus_named
from triangle_app.corpora.services import edit_article, store_articles
from triangle_app.corpora.tasks import enqueue_maintenance
from triangle_app.database import fetch_rows
from triangle_app.files.articles import ArticleRecord

# A text, what people type to find it, and what is then marked in it.
FINDS = [
    ("The president’s plan", "president's", "president’s"),
    ("La economía crece", "ECONOMIA", "economía"),
    ("Prime\xa0Minister speaks", '"prime minister"', "Prime Minister"),
    ("Die Straße in Łódź", "lodz", "Łódź"),
    ("Große Wahl\xadkampf", "wahlkampf", "Wahl\xadkampf"),
    ("Ο καιρός σήμερα", "ΚΑΙΡΟΣ", "καιρός"),
    ("今天北京天气很好", "北京天气", "北京天气"),
    ("東京で雨が降る", "雨", "雨"),
    ("서울에서 열린 회의", "서울", "서울"),
    ("รัฐบาลไทยประกาศ", "ไทย", "ไทย"),
    ("قررت الحُكومة اليوم", "حكومة", "حُكومة"),
    ("भारत की सरकार", "सरकार", "सरकार"),
    ("Parliamentary elections", "parliam", "Parliam"),
]


def ids(query, **only):
    return [article.article_id for article in search(corpus_named("c"), query, limit=50, **only).articles]


def test_it_finds_what_people_type_in_every_script(put):
    put([{"id": f"a{number}", "text": text} for number, (text, _, _) in enumerate(FINDS)])
    for number, (text, query, marked) in enumerate(FINDS):
        assert ids(query) == [f"a{number}"], query
        assert [piece for piece, matches in excerpt(text, terms_of(query)) if matches] == [marked]
    for query in ('"minister prime"', "京北", "' | !:* & (", "plan OR crece", "\0", "§the", "¶1"):
        assert ids(query) == ([] if query != "§the" else ["a0"]), query


def test_results_are_counted_paged_and_kept_to_their_corpus_and_category(put, admin, monkeypatch):
    store_articles("other", [ArticleRecord(text="Rain elsewhere")])
    search(corpus_named("other"), "rain", limit=1)
    put([{"id": f"a{n}", "text": f"Rain {n}", "category": "odd" if n % 2 else "even"} for n in range(30)])
    page = f"{corpus_named('c').get_absolute_url()}?q=rain"
    assert "30 articles found" in admin.get(page).text and admin.get(f"{page}&page=2").text.count('"hit"') == 5
    assert ids("rain", category="odd") == [f"a{n}" for n in range(29, 0, -2)]
    monkeypatch.setattr(searching, "MOST_COUNTED", 10)
    found = search(corpus_named("c"), "rain", start=2, limit=2)
    assert (str(found), [row.article_id for row in found.articles]) == ("More than 10 articles found.", ["a27", "a26"])


@pytest.mark.parametrize("elsewhere", [2, 30])
def test_another_corpus_adds_nothing_to_a_count_whatever_its_size(put, monkeypatch, elsewhere):
    put([{"id": f"a{n}", "text": f"Rain {n}"} for n in range(9)])
    store_articles("other", [ArticleRecord(text=f"Rain elsewhere {n}") for n in range(elsewhere)])
    search(corpus_named("other"), "rain", limit=1)
    monkeypatch.setattr(searching, "MOST_COUNTED", 10)
    assert str(search(corpus_named("c"), "rain", limit=1)) == "9 articles found."


def entries_with(word):
    table = "triangle_app_searchentry"
    condition = "words @@ %s::tsquery" if connection.vendor == "postgresql" else f"{table} MATCH %s"
    return len(fetch_rows(f"SELECT rowid FROM {table} WHERE {condition}", [word]))


def test_the_newest_matches_of_a_common_phrase_have_its_words_in_order(put, monkeypatch):
    put([{"id": f"a{n}", "text": f"{'Heavy rain' if n % 3 else 'Rain heavy'} {n}"} for n in range(30)])
    monkeypatch.setattr(searching, "MOST_COUNTED_OF_A_PHRASE", 5)
    found = search(corpus_named("c"), '"heavy rain"', limit=4)
    assert found.there_are_more and [row.article_id for row in found.articles] == ["a29", "a28", "a26", "a25"]


def test_it_follows_edits_withdrawals_pruning_and_deletion(put, triangle):
    put([{"id": "a", "text": "Rain"}, {"id": "b", "text": "Rain again"}])
    assert ids("rain") == ["b", "a"]
    edit_article(revision("a"), {"text": "Snow"})
    triangle("corpus", "withdraw", "c", "b")
    assert (ids("rain"), ids("snow")) == ([], ["a"])
    put([{"id": "a", "tags": ["cold"]}], "--update")
    of_corpus = f"¶{corpus_named('c').pk}"
    assert ids("snow") == ["a"] and entries_with("rain") == 1 and entries_with(of_corpus)
    triangle("corpus", "delete", "c", "--yes")
    assert not entries_with(of_corpus)


def test_a_large_import_is_indexed_by_a_worker_and_the_page_says_so_until_then(put, admin, run_jobs, monkeypatch):
    monkeypatch.setattr(searching, "INDEXED_BY_A_SEARCH", 10)
    put([{"id": number, "text": "Rain"} for number in range(700)])
    page = f"{corpus_named('c').get_absolute_url()}?q=rain"
    assert "300 newly imported articles are still being indexed" in admin.get(page).text
    enqueue_maintenance()
    run_jobs()
    assert "700 articles found" in admin.get(page).text
    enqueue_maintenance()
    assert run_jobs() == []


def test_a_very_long_text_is_found_by_a_word_near_its_end(put):
    put([{"id": "long", "text": " ".join(f"w{number}" for number in range(20_000)) + " zebra"}])
    assert ids("zebra w1") == ["long"]
    put([{"id": "longer", "text": "yak " + " ".join(f"word{number}" for number in range(150_000))}])
    assert ids("yak") == ["longer"]


@pytest.mark.parametrize(("typed", "found"), [("bank r", ["a"]), ("b", ["b", "a"]), ("shares", []), ("", [])])
def test_a_headline_is_found_as_it_is_typed(put, typed, found):
    put([{"id": "a", "title": "Bank raises rates", "text": "Shares fell"}, {"id": "b", "title": "Sun", "text": "Bank"}])
    assert [article.article_id for article in search_headlines(corpus_named("c"), typed)] == found
