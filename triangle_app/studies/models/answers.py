"""Who takes part in a study, what each is shown, and what they answer."""

import re

from django.db import models
from django.urls import reverse
from django.utils import timezone

from triangle_app.studies.models.study import Question, Study, new_token


class Evaluator(models.Model):
    study = models.ForeignKey(Study, on_delete=models.CASCADE, related_name="evaluators", db_index=False)
    name = models.CharField(max_length=200)
    token = models.CharField(max_length=32, unique=True, default=new_token)
    email = models.EmailField(blank=True)
    group = models.CharField(max_length=200, blank=True)
    # A place on the open link is free until somebody starts in it.
    via_open_link = models.BooleanField(default=False)
    participant_id = models.CharField(max_length=200, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    invited_at = models.DateTimeField(null=True)
    reminded_at = models.DateTimeField(null=True)
    started_at = models.DateTimeField(null=True)
    # The study no longer waits for them, and their place is free. They can still answer.
    dropped_out_at = models.DateTimeField(null=True)
    excluded_at = models.DateTimeField(null=True)
    exclusion_reason = models.TextField(blank=True)
    # The owner overruled the screening of a rating study, which otherwise excludes by itself.
    kept_despite_screening = models.BooleanField(default=False)

    # Filled in by evaluator_progress.
    assigned = 0
    answered = 0

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["study", "name"], name="one_evaluator_per_name"),
            models.UniqueConstraint(
                fields=["study", "participant_id"],
                condition=~models.Q(participant_id=""),
                name="one_place_per_participant",
            ),
        ]

    def get_absolute_url(self) -> str:
        return reverse("studies:questionnaire", args=[self.token])

    @property
    def is_unnamed(self) -> bool:
        return bool(re.fullmatch(r"e\d+", self.name))


class Assignment(models.Model):
    """One screen of one evaluator's questionnaire."""

    evaluator = models.ForeignKey(Evaluator, on_delete=models.CASCADE, related_name="assignments", db_index=False)
    # Where questions are shared out, this is empty until the evaluator gets here.
    question = models.ForeignKey(Question, null=True, on_delete=models.CASCADE, related_name="assignments")
    position = models.PositiveIntegerField()  # From 1.
    # For each place on the screen, a digit that indexes the question's text_ids: "21" has b on the left, in any script.
    arrangement = models.CharField(max_length=10)
    is_repeat = models.BooleanField(default=False)
    # It should get a question that one other person has had, to measure how far people agree.
    second_opinion = models.BooleanField(default=False, db_default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["evaluator", "position"], name="one_assignment_per_position"),
            models.UniqueConstraint(fields=["evaluator", "question", "is_repeat"], name="one_showing_per_question"),
        ]


class Answer(models.Model):
    """Never edited. It repeats what its assignment says, so that results read one table and imports need no other."""

    class Skip(models.TextChoices):
        UNSURE = "unsure", "Can't tell"
        BROKEN = "broken", "Reported as broken"
        TIE = "tie"
        NEITHER = "neither", "Neither is related"
        WITHDRAWN = "withdrawn", "Not shown, as an article was withdrawn"

    study = models.ForeignKey(Study, on_delete=models.CASCADE, related_name="answers")
    evaluator = models.ForeignKey(Evaluator, on_delete=models.CASCADE, related_name="answers")
    question = models.ForeignKey(Question, on_delete=models.CASCADE, related_name="answers")
    assignment = models.ForeignKey(
        Assignment, null=True, on_delete=models.CASCADE, related_query_name="answer", db_index=False
    )
    # Indexes the question's text_ids: in a triplet, 1 is a and 2 is b. None for skips and ratings.
    choice = models.SmallIntegerField(null=True)
    # Where the chosen text stood: 0 is left, or first.
    place = models.SmallIntegerField(null=True)
    arrangement = models.CharField(max_length=10, blank=True, default="", db_default="")
    # One number from 0 to 100 for each of the question's text_ids, or None where that text was not rated.
    ratings = models.JSONField(null=True)
    skip = models.CharField(max_length=12, choices=Skip, blank=True, default="", db_default="")
    note = models.TextField(blank=True, default="", db_default="")
    is_repeat = models.BooleanField(default=False, db_default=False)
    # It came after the verdict was final, from somebody who was allowed to finish. It is kept, and not counted.
    is_late = models.BooleanField(default=False, db_default=False)
    position = models.PositiveIntegerField(null=True)
    seconds = models.FloatField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            # This makes a double click or a second tab harmless. Imported answers have no place in its index.
            models.UniqueConstraint(
                fields=["assignment"], condition=models.Q(assignment__isnull=False), name="one_answer_per_assignment"
            )
        ]
