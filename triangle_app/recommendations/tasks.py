import secrets
import tempfile
from typing import Any

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.urls import reverse

from evaluation.progress import Progress
from triangle_app.jobs.registry import task
from triangle_app.names import count_of, get_or_refuse
from triangle_app.spaces.selectors import ready_spaces
from triangle_app.storage import UPLOADS


def export_key(name: str) -> str:
    """Among the uploads, which workers delete after a week."""
    return f"{UPLOADS}/export-{name}.csv"


@task("recommendations.export")
def export(progress: Progress, space_id: int, n: int, use_rules: bool) -> dict[str, Any]:
    from triangle_app.recommendations.exporting import Export

    space = get_or_refuse(ready_spaces(), "The model has been deleted. Choose another.", pk=space_id)
    rows, name = Export(space, n=n, use_rules=use_rules, progress=progress), secrets.token_hex(12)
    with tempfile.TemporaryFile(dir=settings.TRIANGLE_HOME) as draft:
        draft.writelines(rows.csv())
        default_storage.save(export_key(name), File(draft))
    message = f"The recommendations for {count_of(rows.articles, 'article')} are ready, and are kept for a week."
    return {"message": message, "url": reverse("serving:exported", args=[name])}
