"""Feeds that add articles to a corpus as they are published."""

import re
import tempfile
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.utils import timezone

from evaluation.errors import Refusal
from evaluation.progress import Progress, quietly
from triangle_app.corpora.models import Corpus
from triangle_app.corpora.selectors import known_articles
from triangle_app.database import interactive_transaction
from triangle_app.feeds import fetching
from triangle_app.feeds.models import Feed

USUAL_MINUTES = 5
MOST_MINUTES = 7 * 24 * 60
LONGEST_ADDRESS = 2000
# However often a feed has failed, it is tried again this soon, unless it is set to be polled less often.
_LONGEST_BACK_OFF_MINUTES = 60
_FEED_START = re.compile(rb"<(\w+:)?(rss|feed|RDF)[\s>]")
_ENTRY = re.compile(rb"<(\w+:)?(item|entry)[\s>]")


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


def poll(feed: Feed, progress: Progress = quietly) -> None:
    """Fetch a feed and store its articles. What happened goes into its `outcome` and `failures`."""
    # Counted as a failure first, so that a feed which crashes its poll does not come round again at once.
    earlier_failures = feed.failures
    _record(feed, failures=earlier_failures + 1, outcome="The poll has begun, and has not finished.")
    try:
        found = fetching.download(
            feed.url, etag=feed.etag, last_modified=feed.last_modified, allow_private=settings.FEEDS_MAY_BE_PRIVATE
        )
        outcome = _store(feed, found.content, progress) if found else "Not changed since the last poll."
    except Refusal as refusal:
        _record(feed, failures=earlier_failures + 1, outcome=str(refusal))
        return
    # Only now, or a feed whose articles were not stored would be taken as read.
    validators = {"etag": found.etag, "last_modified": found.last_modified} if found else {}
    _record(feed, failures=0, outcome=outcome, **validators)


def _record(feed: Feed, *, failures: int, **fields: Any) -> None:
    minutes = max(feed.minutes, min(feed.minutes * 2 ** min(failures, 10), _LONGEST_BACK_OFF_MINUTES))
    now = timezone.now()
    fields |= {"failures": failures, "polled_at": now, "due_at": now + timedelta(minutes=minutes)}
    with interactive_transaction():
        Feed.objects.filter(pk=feed.pk).update(**fields)
    vars(feed).update(fields)


def _store(feed: Feed, content: bytes, progress: Progress) -> str:
    from triangle_app.corpora.services import store_articles
    from triangle_app.files.articles import read_articles

    # The reader takes any format, and would make an article of an error page.
    markup = content.replace(b"\0", b"")
    if not _FEED_START.search(markup[:20_000]):
        raise Refusal("The address does not give an RSS or Atom feed. Check it in a browser.")
    if not _ENTRY.search(markup):
        return "It lists no articles."
    with tempfile.NamedTemporaryFile(dir=settings.TRIANGLE_HOME) as file:
        file.write(content)
        file.flush()
        articles = list(read_articles(file.name, name="feed.xml", progress=progress))
    corpus = Corpus.objects.get(pk=feed.corpus_id)
    ids = [article.id or article.content_id() for article in articles]
    known = known_articles(corpus.pk, corpus.version, ids)
    # A feed goes on listing an article for a while after an editor has withdrawn it here.
    wanted = [article for id, article in zip(ids, articles, strict=True) if id not in known or known[id]]
    if not wanted:
        return "It lists only articles that were withdrawn."
    report = store_articles(corpus.name, wanted, update=True, progress=progress)
    return f"Listed {len(articles):,}: {report.added:,} new and {report.updated:,} edited."


def describe_feed(feed: Feed) -> dict[str, Any]:
    return {name: getattr(feed, name) for name in ("url", "minutes", "polled_at", "due_at", "outcome", "failures")}
