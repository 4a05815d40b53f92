from datetime import timedelta

import pytest

from evaluation.errors import Refusal
from triangle_app.corpora.selectors import corpus_named, current_revisions
from triangle_app.corpora.services import withdraw_articles
from triangle_app.feeds.models import Feed
from triangle_app.feeds.tasks import enqueue_due_polls


def rss(**texts):
    items = "".join(
        f'<item><guid isPermaLink="false">{id}</guid><title>News</title><description>{text}</description></item>'
        for id, text in texts.items()
    )
    return f'<?xml version="1.0"?><rss version="2.0"><channel><title>Ours</title>{items}</channel></rss>'.encode()


def fed_texts():
    return dict(current_revisions(corpus_named("news")).filter(title="News").values_list("article_id", "text"))


@pytest.fixture
def feed(triangle, corpus, publisher, settings):
    settings.FEEDS_MAY_BE_PRIVATE = True
    publisher.pages["/rss"] = (200, {"ETag": '"1"'}, rss(a="Storm and rain.", b="Goal and match."))
    triangle("feed", "add", "news", f"{publisher.url}/rss")
    return Feed.objects.get()


def test_a_due_feed_is_polled_once_and_then_asked_only_for_changes(triangle, feed, publisher, run_jobs):
    for _ in range(2):
        enqueue_due_polls()
        run_jobs()
    assert fed_texts() == {"a": "Storm and rain.", "b": "Goal and match."} and len(publisher.requests) == 1
    assert "Not changed" in triangle("feed", "poll", "news")["feeds"][0]["outcome"]


def test_a_feed_edits_articles_but_does_not_bring_back_a_withdrawn_one(triangle, feed, publisher):
    triangle("feed", "poll", "news")
    withdraw_articles(corpus_named("news"), ["b"])
    publisher.pages["/rss"] = (200, {"ETag": '"2"'}, rss(a="Storm and snow.", b="Goal and match."))
    triangle("feed", "poll", "news")
    assert fed_texts() == {"a": "Storm and snow."}


def test_an_answer_that_is_no_feed_stores_nothing_and_slows_the_polling(triangle, feed, publisher):
    publisher.pages["/rss"] = (200, {"ETag": '"1"'}, b'{"text": "The service is down for maintenance tonight."}')
    with pytest.raises(Refusal, match="RSS or Atom"):
        triangle("feed", "poll", "news")
    feed.refresh_from_db()
    assert (feed.etag, feed.due_at - feed.polled_at) == ("", timedelta(minutes=10))
    assert corpus_named("news").article_count == 120


def test_private_addresses_are_refused_by_default(triangle, corpus, publisher):
    triangle("feed", "add", "news", f"{publisher.url}/rss")
    with pytest.raises(Refusal, match="private address"):
        triangle("feed", "poll", "news")
    assert publisher.requests == []
