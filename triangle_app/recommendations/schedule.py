from django.utils import timezone

from triangle_app.jobs.services import enqueue
from triangle_app.recommendations.models import Feed


def check() -> None:
    """All feeds share one job, so that slow servers can hold up only one of a worker's threads."""
    if Feed.objects.filter(due_at__lte=timezone.now()).exists():
        enqueue("recommendations.poll_due_feeds", "Poll the feeds", {}, quick=True, key="feeds", admins_only=True)
