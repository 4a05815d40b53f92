from django.db import models
from django.urls import reverse
from django.utils import timezone

from evaluation.recommending.rules import Rules
from triangle_app.corpora.models import Corpus
from triangle_app.names import MAX_NAME
from triangle_app.spaces.models import Space


class Serving(models.Model):
    """How one corpus is served."""

    corpus = models.OneToOneField(Corpus, primary_key=True, on_delete=models.CASCADE, related_name="serving")
    live = models.ForeignKey(Space, null=True, on_delete=models.PROTECT, related_name="+")
    stored_rules = models.JSONField(default=dict)
    # A distance means something under one model only, so this one keeps judging whichever model is live.
    near_duplicate_model = models.ForeignKey(Space, null=True, on_delete=models.PROTECT, related_name="+")
    # Rises when the rules change, which tells every web process to read them again.
    edition = models.PositiveIntegerField(default=0)
    # How often the live model is retrained, if at all, and when next.
    retrain_days = models.PositiveIntegerField(null=True)
    retrain_due_at = models.DateTimeField(null=True)

    def get_absolute_url(self) -> str:
        return reverse("serving:corpus", args=[self.pk])

    @property
    def rules(self) -> Rules:
        return Rules.from_json(self.stored_rules)


class Promotion(models.Model):
    """One switch of a corpus's live model. It keeps names, so that the record outlasts what it mentions."""

    corpus = models.ForeignKey(Corpus, on_delete=models.CASCADE, related_name="promotions")
    # Blank when the switch left no model live.
    model_name = models.CharField(max_length=MAX_NAME, blank=True)
    space = models.ForeignKey(Space, null=True, on_delete=models.SET_NULL, related_name="+")
    previous_name = models.CharField(max_length=MAX_NAME, blank=True)
    is_rollback = models.BooleanField(default=False)
    undone = models.BooleanField(default=False)
    who = models.CharField(max_length=200)
    study_name = models.CharField(max_length=MAX_NAME, blank=True)
    # The study's verdict at that moment.
    evidence = models.TextField(blank=True)
    note = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-pk"]
