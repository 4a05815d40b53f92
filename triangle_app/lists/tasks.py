from dataclasses import asdict
from typing import Any

from evaluation.progress import Progress
from triangle_app.jobs.registry import task
from triangle_app.lists.comparison import compare_against, sections
from triangle_app.lists.options import ComparisonOptions


@task("lists.compare")
def compare(progress: Progress, models: list[str], against: str, top: int) -> dict[str, Any]:
    spaces, lists = ComparisonOptions(models=models, against=against, top=top).spaces()
    found = compare_against(spaces, lists, top, progress)
    return {
        "comparison": asdict(found),
        "message": found.text,
        "sections": list(map(asdict, sections(found))),
        "corpus_id": lists.corpus_id,
        "template": "lists/comparison.html",
    }
