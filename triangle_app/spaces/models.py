from django.db import models
from django.urls import reverse
from django.utils import timezone

from triangle_app.corpora.models import Corpus
from triangle_app.names import MAX_NAME


class Space(models.Model):
    """A model: a way to place articles so that they have distances."""

    name = models.CharField(max_length=MAX_NAME, unique=True)
    corpus = models.ForeignKey(Corpus, on_delete=models.PROTECT, related_name="spaces")
    kind = models.CharField(max_length=20)
    distance = models.CharField(max_length=20)
    ready = models.BooleanField(default=False)
    # The name of the study whose answers this model learned from. Those answers cannot also crown it.
    tuned_on = models.CharField(max_length=MAX_NAME, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    def get_absolute_url(self) -> str:
        return reverse("spaces:space", args=[self.pk])
