import secrets
import tempfile
from typing import Any

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.urls import reverse
from django.utils import timezone

from evaluation.errors import Refusal
from evaluation.progress import Progress
from triangle_app.recommendations import feeds
from triangle_app.recommendations.models import Feed
from triangle_app.spaces.selectors import ready_spaces
from triangle_app.storage import UPLOADS


def export_key(name: str) -> str:
    """Among the uploads, which workers delete after a week."""
    return f"{UPLOADS}/export-{name}.csv"


def export(progress: Progress, space_id: int, n: int, use_rules: bool) -> dict[str, Any]:
    from triangle_app.recommendations.exporting import Export

    if (space := ready_spaces().filter(pk=space_id).first()) is None:
        raise Refusal("The model has been deleted. Choose another.")
    rows, name = Export(space, n=n, use_rules=use_rules, progress=progress), secrets.token_hex(12)
    with tempfile.TemporaryFile(dir=settings.TRIANGLE_HOME) as draft:
        draft.writelines(rows.csv())
        default_storage.save(export_key(name), File(draft))
    message = f"The recommendations for {rows.articles:,} articles are ready, and are kept for a week."
    return {"message": message, "url": reverse("recommendations:exported", args=[name])}


def poll_feed(progress: Progress, feed_id: int) -> dict[str, Any]:
    if (feed := Feed.objects.filter(pk=feed_id).first()) is None:
        raise Refusal("The feed has been removed. Add it again to poll it.")
    feeds.poll(feed, progress)
    if feed.failures:
        raise Refusal(feed.outcome)
    return {"message": feed.outcome, "url": reverse("recommendations:feeds")}


def poll_due_feeds(progress: Progress) -> dict[str, Any]:
    due = list(Feed.objects.filter(due_at__lte=timezone.now()).order_by("due_at").values_list("pk", flat=True))
    for done, pk in enumerate(due):
        progress("Polling the feeds", done, len(due))
        if feed := Feed.objects.filter(pk=pk).first():
            feeds.poll(feed, progress)
    return {"polled": len(due)}
