from datetime import timedelta

from django.db import models
from django.utils import timezone

from triangle_app.corpora.models import Corpus

LONGEST_POLL = timedelta(minutes=5)


class Feed(models.Model):
    corpus = models.ForeignKey(Corpus, on_delete=models.CASCADE, related_name="feeds")
    url = models.CharField(max_length=2000)
    minutes = models.PositiveIntegerField()
    due_at = models.DateTimeField(default=timezone.now)
    polled_at = models.DateTimeField(null=True)
    # Set while a poll runs, and left so by one that was killed.
    polling_since = models.DateTimeField(null=True)
    # It was polled before entries were recorded, so the corpus may hold articles of its own that have none.
    has_unrecorded_entries = models.BooleanField(default=False)
    etag = models.TextField(blank=True)
    last_modified = models.TextField(blank=True)
    outcome = models.TextField(blank=True)
    # In a row. The wait doubles with each.
    failures = models.PositiveIntegerField(default=0)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["corpus", "url"], name="one_feed_per_address")]

    @property
    def is_being_polled(self) -> bool:
        return self.polling_since is not None and timezone.now() - self.polling_since < LONGEST_POLL


class Entry(models.Model):
    """What a feed last sent under one guid, and which article that is. A guid means nothing outside its feed."""

    feed = models.ForeignKey(Feed, on_delete=models.CASCADE, related_name="entries", db_index=False)
    guid = models.CharField(max_length=500)
    article_id = models.CharField(max_length=500, db_index=True)
    # A digest of each field's value.
    sent = models.JSONField(default=dict)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["feed", "guid"], name="one_entry_per_guid")]
