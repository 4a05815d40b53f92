from django.db import models
from django.utils import timezone

from triangle_app.corpora.models import Corpus


class Feed(models.Model):
    corpus = models.ForeignKey(Corpus, on_delete=models.CASCADE, related_name="feeds")
    url = models.CharField(max_length=2000)
    minutes = models.PositiveIntegerField()
    due_at = models.DateTimeField(default=timezone.now)
    polled_at = models.DateTimeField(null=True)
    etag = models.TextField(blank=True)
    last_modified = models.TextField(blank=True)
    outcome = models.TextField(blank=True)
    # In a row. The wait doubles with each.
    failures = models.PositiveIntegerField(default=0)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["corpus", "url"], name="one_feed_per_address")]
