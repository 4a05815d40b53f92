import json
from datetime import UTC, datetime

import pytest

from triangle_app.files.articles import feed_articles, read_articles
from triangle_app.files.records import Report

TEXT = "It rained all day in the hills."


def read(saved, *objects, report=None):
    return list(read_articles(saved("news.jsonl", "\n".join(map(json.dumps, objects))), report=report))


def test_an_empty_field_is_carried_and_a_missing_one_is_not(saved):
    first, second = read(saved, {"id": 1, "text": TEXT, "title": None}, {"id": 2, "text": TEXT, "tags": []})
    assert (first.carried, second.carried) == ({"text", "title"}, {"text", "tags"})


def test_a_file_may_carry_details_without_texts(saved):
    (article,) = read_articles(saved("news.csv", "id,url\n1,https://example.org/1\n"))
    assert (article.id, article.carried) == ("1", {"url"})


def test_language_summary_and_image_are_read(saved):
    (article,) = read(saved, {"text": TEXT, "lang": "en", "standfirst": "Wet.", "urlToImage": "https://example.org/i"})
    assert (article.language, article.summary, article.image) == ("en", "Wet.", "https://example.org/i")


def test_a_summary_is_the_text_where_there_is_no_other(saved):
    (article,) = read(saved, {"id": 1, "description": TEXT})
    assert (article.text, article.summary) == (TEXT, "")


@pytest.mark.parametrize(
    "dates",
    [
        {"publish_at": "2031-01-01"},
        {"published": "", "publish_at": "2031-01-01"},
        {"published": True, "date": "2031-01-01"},
        {"embargoed": "2031-01-01", "date": "n/a"},
        {"date": "2024-01-01", "embargo_until": "2031-01-01"},
    ],
)
def test_an_embargo_by_any_name_dates_the_article(saved, dates):
    (article,) = read(saved, {"text": TEXT, **dates})
    assert (article.published, "published" in article.carried) == (datetime(2031, 1, 1, tzinfo=UTC), True)


@pytest.mark.parametrize("dates", [{"date": "next Tuesday"}, {"date": "31/02/2999"}, {"embargoed": True}])
def test_a_date_that_cannot_be_read_keeps_its_article_out(saved, dates):
    report = Report()
    assert [a.id for a in read(saved, {"id": 1, "text": TEXT, **dates}, {"id": 2, "text": TEXT}, report=report)] == [
        "2"
    ]
    assert "may mean an embargo" in report.skipped.listed[0].reason


def test_an_unreadable_date_of_a_past_year_leaves_the_stored_date(saved):
    (article,) = read(saved, {"text": TEXT, "date": "spring 2020"})
    assert article.carried == {"text"}


def test_a_feed_entry_keeps_all_its_categories():
    item = f"<item><description>{TEXT}</description><category>a</category><category>b</category></item>"
    (article,) = feed_articles(f"<rss><channel>{item}</channel></rss>".encode(), address="", report=Report())
    assert (article.category, article.tags) == ("a", ["a", "b"])
    assert "title" not in article.carried


def test_a_published_column_of_yes_and_no_keeps_drafts_out(saved):
    assert [a.id for a in read(saved, *({"id": n, "text": TEXT, "published": bool(n)} for n in (0, 1)))] == ["1"]


def test_a_date_alone_amends_an_article(saved):
    (article,) = read(saved, {"id": 1, "publish_at": "2031-01-01", "views": 12})
    assert (article.carried, article.published.year) == ({"published"}, 2031)
