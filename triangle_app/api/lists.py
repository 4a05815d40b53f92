from typing import Any

import orjson
from django.core.files.base import ContentFile
from django.http import HttpRequest
from ninja import Field, Router, Status

from triangle_app.api import jobs
from triangle_app.api.access import WRITE
from triangle_app.api.shapes import Request
from triangle_app.corpora.selectors import corpus_named
from triangle_app.storage import save_upload

router = Router(tags=["Models"])


class RankedList(Request):
    article: str | int = Field(description="Its id or URL.")
    recommended: list[str | int] = Field(max_length=1000, description="Ids or URLs, best first.")


class Lists(Request):
    name: str
    lists: list[RankedList] = Field(min_length=1, description="About 3,000 lists of ten fit in one request.")


@router.post("/corpora/{corpus}/lists", response={202: jobs.Job}, auth=WRITE, summary="Import ranked lists as a model")
def import_lists(request: HttpRequest, corpus: str, body: Lists) -> Status[Any]:
    """The job's message and the model's record give the coverage, and the ids that the corpus lacks."""
    from triangle_app.spaces.job_requests import import_request

    found = corpus_named(corpus)
    lines = b"\n".join(
        orjson.dumps({"article": str(one.article), "recommended": list(map(str, one.recommended))})
        for one in body.lists
    )
    return jobs.started(*import_request(found, body.name, save_upload(ContentFile(lines, "lists.jsonl")), lists=True))
