from django.db import models
from django.utils import timezone

from triangle_app.studies.models import Study


class Snapshot(models.Model):
    """A study's results as a worker last computed them. Pages read this, and never the answers."""

    study = models.ForeignKey(Study, on_delete=models.CASCADE, related_name="snapshots", db_index=False)
    # What it was computed from, to tell when it is stale: see ``stamp_of``.
    stamp = models.CharField(max_length=100)
    answers = models.PositiveIntegerField()
    computed_at = models.DateTimeField(default=timezone.now)
    cpu_seconds = models.FloatField(default=0)
    # Text, because Postgres would reorder the keys of a JSON column.
    document = models.TextField()
    charts = models.JSONField(default=dict)  # SVG by chart name.
    # A NumPy file with a row for each question, which the study's protocol fills and reads.
    tallies = models.BinaryField(default=b"")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study"], name="one_snapshot_per_study")]


class Conclusion(models.Model):
    """Something that was concluded from the answers of certain people."""

    # The ids of the evaluators whose answers counted, and of those who were excluded.
    counted = models.JSONField(default=list)
    excluded = models.JSONField(default=list)

    class Meta:
        abstract = True

    def holds_for(self, counted: set[int]) -> bool:
        """Whether nobody has been excluded, included or erased since, given the ids of those who count now."""
        return counted.issuperset(self.counted) and counted.isdisjoint(self.excluded)


class Decision(Conclusion):
    """The verdict on which a sequential study closed itself. Answers that were on their way cannot undo it."""

    study = models.ForeignKey(Study, on_delete=models.CASCADE, related_name="decisions")
    closed_at = models.DateTimeField()
    answers = models.PositiveIntegerField()
    verdict = models.JSONField()
    owner_told = models.BooleanField(default=False)


class Tuning(Conclusion):
    """How a model that learned from a study's answers did on those that it had not seen."""

    class Method(models.TextChoices):
        BLEND = "blend", "A blend: one weight for each model"
        TOPICS = "topics", "A weight for each topic of the topic models"
        BOTH = "both", "Both at once"

    study = models.ForeignKey(Study, on_delete=models.CASCADE, related_name="tunings")
    space = models.OneToOneField("Space", on_delete=models.CASCADE, related_name="+")
    method = models.CharField(max_length=8, choices=Method, default=Method.BLEND)
    outcome = models.JSONField()
    created_at = models.DateTimeField(default=timezone.now)


class TrainingPairs(models.Model):
    """The pairs of texts that a tuned model learned from. It outlives the study, whose export may come back."""

    space = models.OneToOneField("Space", on_delete=models.CASCADE, related_name="+")
    pairs = models.BinaryField()  # Sorted little-endian 64-bit keys; see ``pair_keys``.
