"""A feed brings a post, and the publishing system then sends it under its own id."""

import pytest

from tests.corpora.stored import revision, stored
from tests.feeds.items import item
from triangle_app.corpora.merging import OnConflict
from triangle_app.corpora.selectors import corpus_named, showable_revisions
from triangle_app.corpora.services import (
    article_from_mapping,
    edit_article,
    restore_articles,
    store_articles,
    withdraw_articles,
)

LINK = "https://example.org/flood"


@pytest.fixture(autouse=True)
def teaser(poll):
    def send(text="The river…"):
        return poll(item("guid", text, f"{LINK}?utm_source=rss"))

    send()
    return send


def publish(**fields):
    return store_articles("c", [article_from_mapping(fields)], on_conflict=OnConflict.REPLACE, strict=True)


def shown():
    return set(showable_revisions(corpus_named("c")).values_list("article_id", flat=True)) - {"101"}


def test_they_stay_copies_through_every_kind_of_edit(teaser):
    def texts():
        return [stored()[id] for id in ("7", "guid")]

    publish(id="7", url=LINK, text="The river rose.")
    assert texts() == ["The river rose."] * 2 and (revision("7").is_copy, revision("guid").is_copy) == (False, True)
    assert publish(id="7", url=LINK, text="The river rose.").updated == 0
    publish(id="7", text="The river fell.")
    teaser("The river f…")
    assert texts() == ["The river fell."] * 2
    edit_article(revision("guid"), {"text": "The river froze."})
    assert texts() == ["The river froze."] * 2
    publish(id="7", published="2999-01-01")
    assert not shown()


@pytest.mark.parametrize("withdrawn", ["7", "guid"])
def test_it_is_withdrawn_and_restored_under_both(teaser, withdrawn):
    publish(id="7", url=LINK, text="The river rose.")
    assert withdraw_articles(corpus_named("c"), [withdrawn]) == 2
    teaser("Another teaser")
    assert publish(id="7", text="The river fell.").withdrawn == 1
    assert not shown()
    assert restore_articles(corpus_named("c"), ["7"]) == 2
    assert shown() == {"7", "guid"}


def test_a_withdrawn_post_does_not_return_under_its_own_id():
    withdraw_articles(corpus_named("c"), ["guid"])
    assert publish(id="7", url=LINK, text="The river rose.").withdrawn == 1
    assert not shown()


def test_two_that_already_differ_are_withdrawn_together_but_never_overwritten():
    publish(id="7", text="The river rose.")
    publish(id="7", url=LINK)
    publish(id="7", text="The river fell.")
    assert stored()["guid"] == "The river…"
    withdraw_articles(corpus_named("c"), ["7"])
    assert not shown()
    restore_articles(corpus_named("c"), ["7"])
    assert shown() == {"7"}


@pytest.mark.parametrize("ids", [("7", "8"), ("urn:7", "urn:8")])
def test_articles_with_ids_of_their_own_may_share_an_address(ids):
    for id in ids:
        publish(id=id, url="https://example.org/live", text=f"Post {id}")
    withdraw_articles(corpus_named("c"), ids[:1])
    assert (shown(), stored()[ids[1]]) == ({"guid", ids[1]}, f"Post {ids[1]}")
