"""Feeds that add articles to a corpus as they are published."""

from collections import Counter
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.utils import timezone

from evaluation.errors import Refusal
from triangle_app.corpora.models import Corpus
from triangle_app.database import interactive_transaction
from triangle_app.feeds import fetching
from triangle_app.feeds.models import Feed
from triangle_app.files.records import Report

USUAL_MINUTES = 5
MOST_MINUTES = 7 * 24 * 60
LONGEST_ADDRESS = 2000
# However often a feed has failed, it is tried again this soon, unless it is set to be polled less often.
_LONGEST_BACK_OFF_MINUTES = 60
_REMARKS = {
    "overruled": "Changed in the feed, but kept as edited here or sent by another source",
    "withdrawn": "Withdrawn here",
    "repeated": "Listed twice",
}


def add_feed(corpus: Corpus, url: str, minutes: int = USUAL_MINUTES) -> Feed:
    """Adding an address again changes how often it is polled."""
    url = url.strip()
    fetching.web_address(url)
    if len(url) > LONGEST_ADDRESS:
        raise Refusal(f"A feed's address can have at most {LONGEST_ADDRESS:,} characters. Use a shorter one.")
    if not 1 <= minutes <= MOST_MINUTES:
        raise Refusal(f"A feed is polled every 1 to {MOST_MINUTES:,} minutes, not {minutes}.")
    with interactive_transaction():
        fields = {"minutes": minutes, "due_at": timezone.now()}
        return Feed.objects.update_or_create(corpus=corpus, url=url, defaults=fields)[0]


def remove_feed(feed: Feed) -> None:
    with interactive_transaction():
        feed.delete()


def poll(feed: Feed) -> None:
    """Fetch a feed and store its articles. What happened goes into its `outcome` and `failures`."""
    # The next poll is put off first, so that a feed which kills its poll does not come round again at once.
    _save(feed, polling_since=timezone.now(), due_at=timezone.now() + _wait(feed, feed.failures + 1))
    try:
        found = fetching.download(
            feed.url, etag=feed.etag, last_modified=feed.last_modified, allow_private=settings.FEEDS_MAY_BE_PRIVATE
        )
        outcome = _store(feed, found) if found else "Not changed since the last poll."
    except Refusal as refusal:
        asked = refusal.wait if isinstance(refusal, fetching.AskedToWait) else timedelta()
        _finish(feed, max(asked, _wait(feed, feed.failures + 1)), failures=feed.failures + 1, outcome=str(refusal))
        return
    if found:
        # Only now, or a feed whose articles were not stored would be taken as read.
        _save(feed, etag=found.etag, last_modified=found.last_modified, has_unrecorded_entries=False)
    _finish(feed, _wait(feed, 0), failures=0, outcome=outcome)


def _wait(feed: Feed, failures: int) -> timedelta:
    return timedelta(minutes=max(feed.minutes, min(feed.minutes * 2 ** min(failures, 10), _LONGEST_BACK_OFF_MINUTES)))


def _finish(feed: Feed, wait: timedelta, **fields: Any) -> None:
    now = timezone.now()
    _save(feed, polling_since=None, polled_at=now, due_at=now + wait, **fields)


def _save(feed: Feed, **fields: Any) -> None:
    with interactive_transaction():
        Feed.objects.filter(pk=feed.pk).update(**fields)
    vars(feed).update(fields)


def _store(feed: Feed, found: fetching.Download) -> str:
    from triangle_app.feeds.entries import store_entries
    from triangle_app.files.articles import feed_articles

    report = Report()
    articles = feed_articles(found.content, address=found.url, content_type=found.content_type, report=report)
    if not (listed := len(articles) + report.skipped.count):
        return "It lists no articles."
    counts = store_entries(feed, articles)
    said = [f"Listed {listed:,}: {counts['new']:,} new and {counts['edited']:,} edited."]
    said += [f"{label}: {counts[name]:,}." for name, label in _REMARKS.items() if counts[name]]
    reasons = Counter(remark.reason for remark in report.skipped.listed).most_common(3)
    said += [f"Skipped {count:,}: {reason}." for reason, count in reasons]
    return " ".join([*said, *report.notes])
