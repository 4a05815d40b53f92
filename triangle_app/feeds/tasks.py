from typing import Any

from django.urls import reverse
from django.utils import timezone

from evaluation.errors import Refusal
from evaluation.progress import Progress
from triangle_app.feeds import services
from triangle_app.feeds.models import Feed
from triangle_app.jobs.commit import in_steps
from triangle_app.jobs.registry import task
from triangle_app.jobs.services import enqueue
from triangle_app.names import get_or_refuse


@task("feeds.poll_feed")
def poll_feed(progress: Progress, feed_id: int) -> dict[str, Any]:
    feed = get_or_refuse(
        Feed.objects.select_related("corpus"), "The feed has been removed. Add it again to poll it.", pk=feed_id
    )
    with in_steps():
        services.poll(feed)
    if feed.failures:
        raise Refusal(feed.outcome)
    return {"message": feed.outcome, "url": reverse("feeds:list")}


@task("feeds.poll_due_feeds")
def poll_due_feeds(progress: Progress) -> dict[str, Any]:
    due = list(Feed.objects.filter(due_at__lte=timezone.now()).order_by("due_at").values_list("pk", flat=True))
    for done, pk in enumerate(due):
        progress("Polling the feeds", done, len(due))
        if feed := Feed.objects.select_related("corpus").filter(pk=pk).first():
            with in_steps():
                services.poll(feed)
    return {"polled": len(due)}


def enqueue_due_polls() -> None:
    """All feeds share one job, so that slow servers can hold up only one of a worker's threads."""
    if Feed.objects.filter(due_at__lte=timezone.now()).exists():
        enqueue("feeds.poll_due_feeds", "Poll the feeds", {}, quick=True, key="feeds", admins_only=True)
