from django.db import models
from django.utils import timezone

from triangle_app.names import MAX_NAME


class Token(models.Model):
    """A key to the API. Only its hash is kept."""

    name = models.CharField(max_length=MAX_NAME, unique=True)
    digest = models.CharField(max_length=64, unique=True)
    can_write = models.BooleanField(default=False)
    created_by = models.CharField(max_length=200)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["name"]
