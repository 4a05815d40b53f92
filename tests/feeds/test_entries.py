"""A feed changes only what it sent itself, and only when that has changed."""

from datetime import timedelta

import pytest
from django.utils import timezone
from django.utils.http import http_date

from tests.corpora.stored import revision, stored
from tests.feeds.items import LINK, item
from triangle_app.corpora.selectors import corpus_named, current_revisions
from triangle_app.corpora.services import edit_article, store_articles
from triangle_app.feeds import services
from triangle_app.feeds.models import Feed
from triangle_app.files.articles import ArticleRecord


def test_a_hand_correction_outlasts_other_entries_and_the_entrys_own_changes(poll):
    poll(item("a", "A tpyo."))
    edit_article(revision("a"), {"text": "A typo."})
    assert poll(item("b", "Next."), item("a", "A tpyo.")) == "Listed 2: 1 new and 0 edited."
    assert "kept as edited here" in poll(item("a", "A tpyo, and more.", title="Better"))
    assert (revision("a").title, revision("a").text) == ("Better", "A typo.")


def test_a_guid_means_nothing_outside_its_feed(poll):
    for round in range(2):
        for path in ("/one", "/two"):
            poll(item("101", f"{path} {round}"), item("7", f"Seven {path} {round}"), path=path)
    assert sorted(stored().values()) == ["/one 1", "/two 1", "Seven /one 1", "Seven /two 1", "The whole post."]
    assert stored()["101"] == "The whole post."


def test_a_teaser_neither_doubles_nor_replaces_the_whole_post(poll):
    for teaser in ("The whole…", "The whole p…"):
        poll(item("https://example.org/?p=101", teaser, f"{LINK}?utm_source=rss", more="<category>x</category>"))
    assert (stored(), revision("101").tags) == ({"101": "The whole post."}, ["kept"])


def test_a_feed_that_is_added_again_finds_its_articles(poll):
    entries = item("101", "Unrelated."), item("a", "A tpyo.")
    poll(*entries)
    edit_article(revision("a"), {"text": "A typo."})
    Feed.objects.all().delete()
    assert poll(*entries) == "Listed 2: 0 new and 0 edited."


def test_a_feed_from_before_entries_were_recorded_keeps_its_articles(poll, publisher):
    store_articles("c", [ArticleRecord(id=id, title="News", text=f"Sent {id}.") for id in "ab"])
    edit_article(revision("b"), {"text": "Corrected."})
    services.add_feed(corpus_named("c"), f"{publisher.url}/rss")
    Feed.objects.update(has_unrecorded_entries=True)
    poll(item("a", "Sent again."), item("b", "Sent b."))
    assert stored() == {"101": "The whole post.", "a": "Sent again.", "b": "Corrected."}


def test_entries_are_counted_and_kept_apart_and_links_are_made_whole(poll, publisher):
    first = item("", "First post.", "/live", title="One")
    poll(first)
    categories = "<category>sport</category><category>betting</category>"
    outcome = poll(
        item("", "Second post.", "/live", title="Two"), first, item("e", ""), item("f", "F.", "/f", more=categories)
    )
    assert outcome == "Listed 4: 2 new and 0 edited. Skipped 1: it has no text."
    assert revision("f").url == f"{publisher.url}/f" and "betting" in revision("f").tags


@pytest.mark.parametrize("as_date", [False, True])
def test_a_server_that_asks_for_a_pause_gets_it(poll, publisher, as_date):
    pause = timedelta(hours=3)
    asked = http_date((timezone.now() + pause).timestamp()) if as_date else pause.seconds
    publisher.pages["/rss"] = (429, {"Retry-After": asked}, b"")
    services.poll(feed := services.add_feed(corpus_named("c"), f"{publisher.url}/rss"))
    assert abs(feed.due_at - feed.polled_at - pause) < timedelta(minutes=1) and "asked for a pause" in feed.outcome


def test_a_feed_is_not_called_failing_while_it_is_polled(poll, admin, monkeypatch):
    pages = []
    monkeypatch.setattr(services, "_store", lambda *_: pages.append(admin.get("/serving/feeds/").text) or "Done.")
    poll()
    assert "Being polled" in pages[0] and "Failing" not in pages[0]
    Feed.objects.update(polling_since=timezone.now() - timedelta(hours=1))
    assert "did not finish" in admin.get("/serving/feeds/").text


def test_a_link_that_items_once_shared_never_names_one_of_them(poll):
    flood, final = (item("", f"{title} story.", "https://example.org/live", title) for title in ("Flood", "Final"))
    for items in ([flood], [final, flood], [final]):
        poll(*items)
    titles = current_revisions(corpus_named("c")).values_list("title", flat=True)
    assert sorted(titles) == ["Final", "Flood", "Ours"]


def test_a_broken_byte_does_not_replace_a_text_that_was_stored_whole(poll):
    poll(item("a", "At the café."))
    assert "0 edited" in poll(item("a", "At the caf\ufffd."))
    assert "1 edited" in poll(item("a", "At the new café."))
