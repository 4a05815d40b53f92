from django.db import models
from django.urls import reverse
from django.utils import timezone

from triangle_app.names import MAX_NAME


class Corpus(models.Model):
    name = models.CharField(max_length=MAX_NAME, unique=True)
    # Every published change raises this by one. At 0 the first import has not finished, and nobody sees the corpus.
    version = models.PositiveIntegerField(default=0)
    article_count = models.PositiveIntegerField(default=0)
    # An unlisted corpus holds the uploaded texts of one study, such as summaries or rewrites.
    listed = models.BooleanField(default=True)
    created_at = models.DateTimeField(default=timezone.now)

    def get_absolute_url(self) -> str:
        return reverse("corpora:corpus", args=[self.pk])


class Revision(models.Model):
    """One wording of an article. It never changes, so questions and vectors can point at it."""

    corpus = models.ForeignKey(Corpus, on_delete=models.CASCADE, related_name="revisions", db_index=False)
    article_id = models.CharField(max_length=500)
    title = models.TextField(blank=True)
    url = models.TextField(blank=True)
    published = models.DateTimeField(null=True)
    category = models.TextField(blank=True)
    tags = models.JSONField(default=list)
    # As its source spelled it. Empty where that gave none.
    language = models.TextField(blank=True, db_default="")
    summary = models.TextField(blank=True, db_default="")
    image = models.TextField(blank=True, db_default="")
    # Equal for texts that differ only in case and whitespace.
    digest = models.BigIntegerField()
    is_copy = models.BooleanField(default=False)
    # The revision is part of the corpus from version added_in up to, but not including, removed_in.
    added_in = models.PositiveIntegerField()
    removed_in = models.PositiveIntegerField(null=True)
    extra = models.JSONField(default=dict)
    # Last, so that SQLite reads the other columns without walking through it.
    text = models.TextField()

    class Meta:
        indexes = [
            models.Index(fields=["article_id", "corpus"], name="revision_by_article"),
            models.Index(fields=["corpus", "added_in"], name="revision_by_version"),
            models.Index(fields=["digest"], name="revision_by_text"),
            models.Index(
                fields=["corpus", "removed_in"],
                condition=models.Q(removed_in__isnull=False),
                name="revision_by_removal",
            ),
        ]

    def get_absolute_url(self) -> str:
        return reverse("corpora:article", args=[self.pk])
