from functools import cached_property
from typing import Any

from django.db import models
from django.urls import reverse
from django.utils import timezone

from triangle_app.names import MAX_NAME


class Corpus(models.Model):
    name = models.CharField(max_length=MAX_NAME, unique=True)
    # Every published change raises this. At 0 the first import has not finished, and nobody sees the corpus.
    version = models.PositiveIntegerField(default=0)
    # The later version that a large import is writing.
    pending_version = models.PositiveIntegerField(null=True)
    # When a worker should look for earlier revisions that nothing needs.
    prune_at = models.DateTimeField(null=True)
    article_count = models.PositiveIntegerField(default=0)
    # An unlisted corpus holds the uploaded texts of one study, such as summaries or rewrites.
    listed = models.BooleanField(default=True)
    created_at = models.DateTimeField(default=timezone.now)

    def get_absolute_url(self) -> str:
        return reverse("corpora:corpus", args=[self.pk])


class Body(models.Model):
    """An article's text, which its revisions share until an edit changes it."""

    text = models.TextField()


class RevisionManager(models.Manager["Revision"]):
    def get_queryset(self) -> models.QuerySet[Any]:
        """With ``text``. It is a subquery because a join would stay in queries that select only other columns."""
        text = Body.objects.filter(pk=models.OuterRef("body")).values("text")
        return super().get_queryset().annotate(text=models.Subquery(text))  # type: ignore[no-redef]


class Revision(models.Model):
    """One state of an article. What readers see of it never changes, so questions and vectors can point at it."""

    corpus = models.ForeignKey(Corpus, on_delete=models.CASCADE, related_name="revisions", db_index=False)
    article_id = models.CharField(max_length=500)
    # The id came from a feed or from the content, so the publisher's own system knows the article by another.
    id_is_provisional = models.BooleanField(default=False)
    title = models.TextField(blank=True)
    body = models.ForeignKey(Body, on_delete=models.DO_NOTHING, related_name="revisions")
    url = models.TextField(blank=True)
    published = models.DateTimeField(null=True)
    category = models.TextField(blank=True)
    tags = models.JSONField(default=list)
    # As its source spelled it. Empty where that gave none.
    language = models.TextField(blank=True, db_default="")
    summary = models.TextField(blank=True, db_default="")
    image = models.TextField(blank=True, db_default="")
    extra = models.JSONField(default=dict)
    # The names of the fields whose values were typed on the Edit page.
    hand_edits = models.JSONField(default=list)
    # Equal for texts that differ only in case and whitespace.
    digest = models.BigIntegerField()
    # Equal for addresses of one page.
    url_digest = models.BigIntegerField(null=True)
    is_copy = models.BooleanField(default=False)
    # The revision is part of the corpus from version added_in up to, but not including, removed_in.
    added_in = models.PositiveIntegerField()
    removed_in = models.PositiveIntegerField(null=True)
    # Set on an article's last revision for as long as the article is withdrawn.
    withdrawn = models.BooleanField(default=False)
    # Its words are in the search index.
    indexed = models.BooleanField(default=False)

    objects = RevisionManager()

    class Meta:
        indexes = [
            models.Index(fields=["article_id", "corpus"], name="revision_by_article"),
            models.Index(fields=["corpus", "added_in"], name="revision_by_version"),
            models.Index(fields=["digest"], name="revision_by_text"),
            models.Index(fields=["url_digest"], condition=models.Q(url_digest__isnull=False), name="revision_by_url"),
            models.Index(
                fields=["corpus", "removed_in"],
                condition=models.Q(removed_in__isnull=False),
                name="revision_by_removal",
            ),
            models.Index(
                fields=["corpus", "removed_in"], condition=models.Q(withdrawn=True), name="revision_withdrawn"
            ),
            models.Index(fields=["corpus", "added_in"], condition=models.Q(indexed=False), name="revision_not_indexed"),
        ]

    def get_absolute_url(self) -> str:
        return reverse("corpora:article", args=[self.pk])

    @cached_property
    def text(self) -> str:
        """Loaded here only for a revision that was reached through a foreign key."""
        return self.body.text

    @property
    def is_embargoed(self) -> bool:
        return self.published is not None and self.published > timezone.now()


class SearchEntry(models.Model):
    """A revision's words in the database's full-text index: an FTS5 table, or a tsvector under a GIN index."""

    revision_id = models.BigIntegerField(primary_key=True, db_column="rowid")
    words = models.TextField()

    class Meta:
        managed = False
