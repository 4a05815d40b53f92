"""What a study asks, and what its judges predict."""

import io
import secrets
from typing import TYPE_CHECKING

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from triangle_app.corpora.models import Corpus, Revision
from triangle_app.names import MAX_NAME
from triangle_app.spaces.models import Space

if TYPE_CHECKING:
    import numpy as np


def new_token() -> str:
    return secrets.token_hex(16)


class Study(models.Model):
    class State(models.TextChoices):
        BUILDING = "building"  # Its rows are still being written, and nobody sees it.
        DRAFT = "draft"
        OPEN = "open"
        CLOSED = "closed"

    class Design(models.TextChoices):
        HEAD_TO_HEAD = "head-to-head", "Head to head"
        CONTESTED = "contested"
        GRADED = "graded"
        UPLOADED = "uploaded"  # The questions came from a file.
        IMPORTED = "imported"  # So did the answers.

    class Rule(models.TextChoices):
        FIXED = "fixed"
        SEQUENTIAL = "sequential"

    class Material(models.TextChoices):
        ARTICLES = "articles"
        # For these two, a candidate's category is the name of the system that wrote it.
        SUMMARIES = "summaries"
        KEYPHRASES = "keyphrases"

    name = models.CharField(max_length=MAX_NAME, unique=True)
    corpus = models.ForeignKey(Corpus, on_delete=models.PROTECT, related_name="studies")
    corpus_version = models.PositiveIntegerField(default=0)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, null=True, on_delete=models.SET_NULL, related_name="+")
    state = models.CharField(max_length=12, choices=State, default=State.BUILDING)
    protocol = models.CharField(max_length=16, default="triplet")  # A key of PROTOCOLS.
    material = models.CharField(max_length=12, choices=Material, default=Material.ARTICLES)
    design = models.CharField(max_length=12, choices=Design, default=Design.CONTESTED)
    rule = models.CharField(max_length=12, choices=Rule, default=Rule.FIXED)
    # Places times questions for each, without repeats and attention checks.
    planned_answers = models.PositiveIntegerField(default=0)
    # The owner ended it with under 90% of those, which they may have done because its leader looked good.
    cut_short = models.BooleanField(default=False)
    # The primary key of the last answer in the first verdict that could be read, if the study then went on.
    last_answer_read = models.BigIntegerField(null=True)
    close_when_decided = models.BooleanField(default=False)
    # Head to head: the name of the judge that the others must beat.
    baseline = models.CharField(max_length=MAX_NAME, blank=True)
    # Says where answers came from when nobody gave them here, and whether they were derived from ratings.
    provenance = models.TextField(blank=True)

    seed = models.BigIntegerField(default=0)
    # Its options, settled; see Recipe.
    recipe = models.JSONField(default=dict)
    # What the pool of triplets showed: "contested_share", "disagreement" (a matrix over the names in "judges") and
    # "identical" (groups of those names). Head to head: "judges", "identical", "overlap" (a matrix: the share of links
    # that both show) and "coverage" (the share of articles for which every judge has a list).
    pool = models.JSONField(default=dict)

    wording = models.JSONField(default=dict)
    open_token = models.CharField(max_length=32, unique=True, default=new_token)
    participant_parameter = models.CharField(max_length=60, default="PROLIFIC_PID")
    completion_code = models.CharField(max_length=200, blank=True)
    completion_url = models.URLField(max_length=1000, blank=True)

    # Rises with every change, other than a new answer, that results depend on.
    edition = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)
    launched_at = models.DateTimeField(null=True)
    closed_at = models.DateTimeField(null=True)

    def get_absolute_url(self) -> str:
        return reverse("studies:study", args=[self.pk])

    def counts(self) -> dict[str, int]:
        return {kind: getattr(self, kind).count() for kind in ("answers", "evaluators", "questions")}

    @property
    def contested_share(self) -> float | None:
        """The share of all triplets that the contested questions stand for, or None if answers need no weights."""
        weighted = self.design in (Study.Design.CONTESTED, Study.Design.IMPORTED)
        return self.pool.get("contested_share") if weighted else None

    @property
    def drawn_as(self) -> str:
        """Its design, or for imported answers the design that they show."""
        was_head_to_head = self.design == Study.Design.IMPORTED and "overlap" in self.pool
        return Study.Design.HEAD_TO_HEAD if was_head_to_head else self.design

    @property
    def first_round(self) -> int:
        """The key of the study that it is a copy of, at any remove, or else its own."""
        return self.recipe.get("first_round", self.pk)

    @property
    def reopened(self) -> bool:
        """Whether answers have followed a verdict that could be read."""
        last = self.last_answer_read
        return last is not None and self.answers.filter(pk__gt=last, is_late=False).exists()

    @property
    def is_sequential(self) -> bool:
        """Also true of a fixed study that was stopped early, or continued after its verdict (optional stopping)."""
        return self.rule == Study.Rule.SEQUENTIAL or self.cut_short or self.reopened


class StudyJudge(models.Model):
    """A model or a text metric, with its frozen prediction for every question of one study."""

    study = models.ForeignKey(Study, on_delete=models.CASCADE, related_name="judges")
    name = models.CharField(max_length=MAX_NAME)
    kind = models.CharField(max_length=12, default="model")  # A key of JUDGES.
    # Keeps the model that stands behind the judge, if there is one, from being deleted.
    space = models.ForeignKey(Space, null=True, on_delete=models.PROTECT, related_name="judges")
    added_afterwards = models.BooleanField(default=False)
    packed_distances = models.BinaryField()

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["study", "name"], name="one_judge_per_name")]

    @property
    def distances(self) -> "np.ndarray":
        """A float64 row per question number. Each protocol's ``predictions`` says what the columns are."""
        import numpy as np

        return np.load(io.BytesIO(self.packed_distances), allow_pickle=False)

    @distances.setter
    def distances(self, values: "np.ndarray") -> None:
        import numpy as np

        packed = io.BytesIO()
        np.save(packed, np.asarray(values, dtype=np.float64), allow_pickle=False)
        self.packed_distances = packed.getvalue()


class Question(models.Model):
    """Some texts to compare. Choices, ratings and arrangements all index ``text_ids``.

    triplet        the anchor, then candidates a and b
    odd-one-out    the two texts of the pair; either may be the one that is shown twice
    odd-of-three   three different articles
    rating         the reference, then the candidates. Unless the ratings were imported, the reference is also rated,
                   as the hidden copy, and the last candidate is the unrelated low anchor.
    """

    study = models.ForeignKey(Study, on_delete=models.CASCADE, related_name="questions", db_index=False)
    # From 0 and without gaps: the question's row in each judge's distances.
    number = models.PositiveIntegerField()
    anchor = models.ForeignKey(Revision, on_delete=models.PROTECT, related_name="+")
    a = models.ForeignKey(Revision, on_delete=models.PROTECT, related_name="+")
    b = models.ForeignKey(Revision, null=True, on_delete=models.PROTECT, related_name="+")
    more = models.JSONField(null=True)
    # Head to head: the judges whose links a and b are, as indexes into the study's pool["judges"].
    judge_a = models.PositiveSmallIntegerField(null=True)
    judge_b = models.PositiveSmallIntegerField(null=True)
    # How many people hold it or have answered it. The least used is assigned next.
    uses = models.PositiveIntegerField(default=0, db_default=0)
    contested = models.BooleanField(default=False)
    # In an attention check, candidate a is the anchor's own text.
    is_check = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "number"], name="one_question_per_number")]
        indexes = [
            models.Index(
                fields=["study", "judge_a", "judge_b", "uses", "number"],
                name="question_by_pair",
            )
        ]

    @property
    def text_ids(self) -> list[int]:
        return self.join_text_ids(self.anchor_id, self.a_id, self.b_id, self.more)

    @staticmethod
    def join_text_ids(anchor: int, a: int, b: int | None, more: list[int] | None) -> list[int]:
        """``text_ids`` from the four columns, for readers that build no instances."""
        return [anchor, a, *([b] if b else []), *(more or [])]
