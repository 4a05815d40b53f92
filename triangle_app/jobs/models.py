from typing import Any

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone


class Job(models.Model):
    """The state of a piece of background work. A broker only ever carries this row's id."""

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    # The name under which its task is registered.
    kind = models.CharField(max_length=80)
    title = models.TextField()
    arguments = models.JSONField(default=dict)
    # Quick jobs have their own slots in a worker, so they never wait for long ones.
    quick = models.BooleanField(default=False)
    # Only one job with a given key waits at a time, and only one runs.
    key = models.CharField(max_length=120, blank=True)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, null=True, on_delete=models.SET_NULL, related_name="+")
    admins_only = models.BooleanField(default=False)
    from_command = models.BooleanField(default=False)
    # Where its page leads once it is done, if it is one step of a longer path.
    next_url = models.TextField(blank=True, db_default="")

    state = models.CharField(max_length=12, choices=State, default=State.QUEUED, db_index=True)
    attempts = models.PositiveSmallIntegerField(default=0)
    # Its change is visible, so it is too late to cancel it.
    committed = models.BooleanField(default=False, db_default=False)
    # Some of its steps are visible, and stay so if the rest is cancelled.
    partly_done = models.BooleanField(default=False, db_default=False)
    step = models.TextField(blank=True)
    done = models.BigIntegerField(default=0)
    total = models.BigIntegerField(default=0)
    result = models.JSONField(default=dict)
    error = models.TextField(blank=True)
    # The job that tried this one again, and the reply to its question if it asked one. Each happens once.
    successor = models.ForeignKey("self", null=True, on_delete=models.CASCADE, related_name="+")
    reply = models.TextField(blank=True, db_default="")

    created_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(default=timezone.now)
    heartbeat_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["key", "state"],
                condition=models.Q(state__in=["queued", "running"]) & ~models.Q(key=""),
                name="one_job_waits_and_one_runs_per_key",
            )
        ]

    def get_absolute_url(self) -> str:
        return reverse("jobs:job", args=[self.pk])

    @property
    def is_active(self) -> bool:
        return self.state in (Job.State.QUEUED, Job.State.RUNNING)

    @property
    def question(self) -> dict[str, Any] | None:
        return self.result.get("ask")

    @property
    def can_run_again(self) -> bool:
        stopped = self.state in (Job.State.FAILED, Job.State.CANCELLED)
        return stopped and not (self.from_command or self.committed or self.successor_id or "erased" in self.arguments)

    @property
    def outcome(self) -> str:
        """How it ended, in a sentence or two."""
        if self.is_active or self.state == Job.State.DONE:
            return self.result.get("message", "")
        cause = self.question["question"] if self.question else self.error or "This was cancelled before it finished."
        return f"{cause} What it had saved by then stays." if self.committed or self.partly_done else cause


class Worker(models.Model):
    """A worker's heartbeat, so that pages can say when nobody is there to run jobs."""

    name = models.CharField(max_length=200, primary_key=True)
    seen_at = models.DateTimeField()
