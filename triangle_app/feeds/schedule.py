from django.utils import timezone

from triangle_app.feeds.models import Feed
from triangle_app.jobs.services import enqueue


def check() -> None:
    """All feeds share one job, so that slow servers can hold up only one of a worker's threads."""
    if Feed.objects.filter(due_at__lte=timezone.now()).exists():
        enqueue("feeds.poll_due_feeds", "Poll the feeds", {}, quick=True, key="feeds", admins_only=True)
