from django.db import models
from django.urls import reverse
from django.utils import timezone

from evaluation.spaces import KINDS, Kind
from evaluation.spaces.settings import DISTANCE_LABELS
from triangle_app.corpora.models import Corpus, Revision
from triangle_app.names import MAX_NAME

# The kinds that are not trained on text.
IMPORTED = "imported"
BLEND = "blend"
LISTS = "lists"
_UNTRAINED = {
    name: Kind(label, "", "", counts_words=False)
    for name, label in {IMPORTED: "Imported vectors", BLEND: "Blend", LISTS: "Imported lists"}.items()
}


class Space(models.Model):
    """A model: a way to place articles so that they have distances. Its row is written only once its files are."""

    name = models.CharField(max_length=MAX_NAME, unique=True)
    corpus = models.ForeignKey(Corpus, on_delete=models.PROTECT, related_name="spaces")
    kind = models.CharField(max_length=20)
    distance = models.CharField(max_length=20)
    # Nobody sees a model that is not ready, such as one whose deletion was cut short.
    ready = models.BooleanField(default=False)
    # The name, at that time, of the study whose answers this model learned from. `learned_from` identifies it.
    tuned_on = models.CharField(max_length=MAX_NAME, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    # Where its files are in storage. A blend has none.
    folder = models.CharField(max_length=100, blank=True)
    # How it was made: settings (with the seed), library versions, corpus version and fingerprint, and sizes.
    record = models.JSONField(default=dict)
    # The idempotency key of the job that made it, by which a rerun recognises its own work.
    ticket = models.CharField(max_length=32, blank=True)
    # Every article of the corpus, as of this version, is in the trained matrix or has a Placement.
    placed_version = models.PositiveIntegerField(default=0)
    # Rises with each batch of placements, in the same transaction, so that a reader can ask for what it lacks.
    edition = models.PositiveIntegerField(default=0)

    def get_absolute_url(self) -> str:
        return reverse("spaces:space", args=[self.pk]) + ("lists/" if self.is_lists else "")

    @property
    def learned_from(self) -> set[int]:
        """The keys of all studies whose answers shaped it, directly or through a blend that it took in."""
        return set(self.record.get("learned_from_ids", []))

    @property
    def is_blend(self) -> bool:
        return self.kind == BLEND

    @property
    def is_imported(self) -> bool:
        return self.kind == IMPORTED

    @property
    def is_lists(self) -> bool:
        return self.kind == LISTS

    @property
    def traits(self) -> Kind:
        return KINDS.get(self.kind) or _UNTRAINED[self.kind]

    @property
    def is_topic_model(self) -> bool:
        return self.traits.is_topic_model

    @property
    def has_topics(self) -> bool:
        return self.traits.has_topics

    @property
    def language(self) -> str:
        """The code of the language that it read its whole corpus in, if there is one."""
        is_unclear = self.record.get("language") == "none" or self.record.get("other_languages")
        return "" if is_unclear else self.record.get("language", "")

    @property
    def kind_label(self) -> str:
        return self.traits.label

    @property
    def distance_label(self) -> str:
        return "Weighted sum" if self.is_blend else DISTANCE_LABELS.get(self.distance, "None")


class Placement(models.Model):
    """The vector of a revision that is not in its model's trained matrix."""

    space = models.ForeignKey(Space, on_delete=models.CASCADE, related_name="placements", db_index=False)
    revision = models.ForeignKey(Revision, on_delete=models.CASCADE, related_name="placements")
    edition = models.PositiveIntegerField()
    # The model had nothing to go on, so the vector means nothing.
    empty = models.BooleanField()
    # Set, with no bytes in `vector`, where an edit left alone the text that has this row of the trained matrix.
    trained_row = models.PositiveIntegerField(null=True)
    vector = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["space", "revision"], name="one_placement_per_revision")]
        indexes = [models.Index(fields=["space", "edition"], name="placement_by_edition")]


class BlendPart(models.Model):
    """One term of a blend's sum of distances. Its model is never itself a blend."""

    blend = models.ForeignKey(Space, on_delete=models.CASCADE, related_name="parts")
    space = models.ForeignKey(Space, on_delete=models.PROTECT, related_name="blended_in")
    weight = models.FloatField()
    topic_weights = models.JSONField(null=True)

    class Meta:
        ordering = ["pk"]
