"""Storing a feed's entries. A feed changes only what it sent itself, and only when that has changed."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from evaluation.errors import Refusal
from triangle_app.corpora.identity import second_id, url_digest
from triangle_app.corpora.merging import in_batches
from triangle_app.corpora.selectors import latest_revisions, revisions_to_look_up
from triangle_app.corpora.storing import FIELDS, Draft, Writer
from triangle_app.corpora.versions import small_change
from triangle_app.feeds.models import Entry, Feed
from triangle_app.files.articles import ArticleRecord
from triangle_app.files.formats.feeds import shared_link_id


def store_entries(feed: Feed, records: list[ArticleRecord]) -> Counter[str]:
    """Counts the entries as new, edited, overruled, withdrawn or repeated. It never waits for an import."""
    # A feed lists the newest first, so the first of one guid is its latest state.
    listed: dict[str, ArticleRecord] = {}
    # A link that was once shared names no item, even when it is listed alone.
    guids = feed.entries.filter(guid__regex="#[0-9a-f]{12}$").values_list("guid", flat=True)
    shared = {guid.rpartition("#")[0] for guid in guids}
    for record in records:
        if record.id in shared:
            record = replace(
                record, id=shared_link_id(record.id, record.title or record.text, record.published), url=""
            )
        listed.setdefault(record.id or record.content_id(), record)
    counts = Counter(repeated=len(records) - len(listed))
    links = Counter(url_digest(record.url) for record in listed.values())
    lone_links = {digest for digest, count in links.items() if digest and count == 1}
    for batch in in_batches(replace(record, id=guid) for guid, record in listed.items()):
        with small_change(feed.corpus) as version:
            if not Feed.objects.select_for_update().filter(pk=feed.pk).first():
                raise Refusal("The feed has been removed. Add it again to poll it.")
            counts += _Batch(feed, Writer(feed.corpus, version), batch, lone_links).store()
    return counts


class _Batch:
    def __init__(self, feed: Feed, writer: Writer, drafts: list[Draft], lone_links: set[int]) -> None:
        self.feed, self.writer, self.drafts = feed, writer, drafts
        guids = [draft.record.id for draft in drafts]
        self.entries = {entry.guid: entry for entry in feed.entries.filter(guid__in=guids)}
        unmet = [draft for draft in drafts if draft.record.id not in self.entries]
        self.at_link = writer.at_urls(lone_links.intersection(url_digest(draft.record.url) for draft in unmet))
        twins = latest_revisions(feed.corpus).filter(digest__in=[draft.digest for draft in unmet])
        self.with_text = dict(twins.values_list("digest", "article_id"))
        self.articles = writer.with_ids(
            [entry.article_id for entry in self.entries.values()]
            + [article_id for draft in unmet for article_id in (draft.record.id, self._second_id(draft))]
            + [holder.record.id for holder in self.at_link.values()]
            + list(self.with_text.values())
        )
        senders = Entry.objects.filter(feed__corpus=feed.corpus_id, article_id__in=list(self.articles))
        pairs = list(senders.values_list("article_id", "feed"))
        self.from_any_feed = {article_id for article_id, _ in pairs}
        self.from_this_feed = {article_id for article_id, sender in pairs if sender == feed.pk}

    def store(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        writes: dict[str, Draft] = {}
        entries = []
        for draft in self.drafts:
            guid, sent = draft.record.id, _digests(draft.record)
            entry = self.entries.get(guid) or self._first_entry(draft)
            article = self.articles.get(entry.article_id)
            if article is None:
                counts["new"] += 1
                draft.record.id, draft.id_is_provisional = entry.article_id, True
                writes[entry.article_id] = draft
            elif article.is_withdrawn:
                counts["withdrawn"] += 1
                continue
            else:
                sent = {name: digest for name, digest in sent.items() if not _garbles(name, draft.record, article)}
                changes, overruled = _three_way(entry.sent, sent, draft.record, article)
                counts["edited"] += bool(changes)
                counts["overruled"] += overruled
                if changes:
                    writes[entry.article_id] = self.articles[entry.article_id] = article.changed(changes)
            if not entry.pk or entry.sent != entry.sent | sent:
                entries.append(Entry(feed=self.feed, guid=guid, article_id=entry.article_id, sent=entry.sent | sent))
        self.writer.write(writes.values())
        Entry.objects.bulk_create(
            entries, update_conflicts=True, unique_fields=["feed", "guid"], update_fields=["sent"]
        )
        return counts

    def _first_entry(self, draft: Draft) -> Entry:
        """For a guid that is new to this feed. Finding its article in the corpus is no reason to change that."""
        guid = draft.record.id
        if not (article := next(self._same_story(draft), None)):
            return Entry(article_id=self._second_id(draft) if guid in self.articles else guid, sent={})
        article_id = article.record.id
        self.from_this_feed.add(article_id)
        revisions = revisions_to_look_up(self.feed.corpus_id).filter(article_id=article_id)
        as_it_was_sent = self.feed.has_unrecorded_entries and article_id == guid and revisions.count() == 1
        return Entry(article_id=article_id, sent=_digests((article if as_it_was_sent else draft).record))

    def _same_story(self, draft: Draft) -> Iterator[Draft]:
        record, link = draft.record, url_digest(draft.record.url)
        if article := self.articles.get(self._second_id(draft)):
            yield article
        if article := self.articles.get(record.id):
            # A feed that was removed and added again has lost its entries too.
            lost = article.id_is_provisional or self.feed.has_unrecorded_entries
            may_be_ours = lost and record.id not in self.from_any_feed and article.record.title == record.title
            their_link = url_digest(article.record.url)
            if article.digest == draft.digest or (link == their_link and (link or may_be_ours)):
                yield article
        if link and (article := self.at_link.get(link)) and article.record.id not in self.from_this_feed:
            yield article
        # Two guids of one feed are two articles, unless the feed has only changed an entry's guid.
        twin = self.articles.get(self.with_text.get(draft.digest, ""))
        if twin and twin.record.id in self.from_this_feed and _same_heading(twin.record, record):
            yield twin

    def _second_id(self, draft: Draft) -> str:
        return second_id(draft.record.id, self.feed.url)


def _same_heading(a: ArticleRecord, b: ArticleRecord) -> bool:
    return (a.title, a.published) == (b.title, b.published)


def _garbles(name: str, entry: ArticleRecord, article: Draft) -> bool:
    """A broken byte in one download must not replace a text that was stored whole."""
    stored = getattr(article.record, name)
    return bool(stored) and str(getattr(entry, name)).count("\ufffd") > str(stored).count("\ufffd")


def _three_way(
    sent_before: dict[str, str], sent: dict[str, str], entry: ArticleRecord, article: Draft
) -> tuple[dict[str, Any], bool]:
    """The fields to change, and whether the feed has changed others that somebody else had set."""
    stored = _digests(article.record)
    news = [name for name, digest in sent.items() if digest not in (sent_before.get(name), stored.get(name))]
    own = [name for name in news if stored.get(name) == sent_before.get(name) and name not in article.hand_edits]
    return {name: getattr(entry, name) for name in own}, own != news


def _digests(record: ArticleRecord) -> dict[str, str]:
    """Of the fields that have a value. An entry that lacks one never erases it."""
    values = {name: getattr(record, name) for name in FIELDS}
    values["published"] = record.published and record.published.timestamp()
    return {name: hashlib.sha256(str(value).encode()).hexdigest()[:16] for name, value in values.items() if value}
