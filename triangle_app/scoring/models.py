from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone


class ScoreReport(models.Model):
    """The scores of one uploaded file."""

    name = models.TextField()
    keyphrases = models.BooleanField()
    count = models.PositiveIntegerField()
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, null=True, on_delete=models.SET_NULL, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    # A stored file with one line of JSON per item: its texts, its scores and what matched.
    details_key = models.CharField(max_length=200, unique=True)
    # What the command prints with --json, except for the items.
    summary = models.JSONField()

    def get_absolute_url(self) -> str:
        return reverse("scoring:report", args=[self.pk])
