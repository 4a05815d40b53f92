"""What the API's resources share: strict requests and pages."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar
from urllib.parse import urlencode

from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Field, Schema
from pydantic import BaseModel, ConfigDict

Item = TypeVar("Item")

MOST_PER_PAGE = 1000
LARGEST_KEY = 2**62


class Request(BaseModel):
    """A misspelt field is refused, where ignoring it would quietly do something else."""

    model_config = ConfigDict(extra="forbid")


class Paging(Schema):
    limit: int = Field(100, ge=1, le=MOST_PER_PAGE, description="How many items to give.")
    offset: int = Field(0, ge=0, le=LARGEST_KEY, description="How many to skip.")
    after: int = Field(0, ge=0, le=LARGEST_KEY, description="Set by “next”, which is faster than a large offset.")


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    count: int = Field(description="On all pages together.")
    next: str | None = Field(description="The path of the next page.")


def page(
    request: HttpRequest,
    paging: Paging,
    rows: QuerySet[Any],
    describe: Callable[[Any], dict[str, Any]],
    count: int | None = None,
) -> dict[str, Any]:
    """Oldest first, so that rows which arrive meanwhile do not shift the pages."""
    found = list(rows.filter(pk__gt=paging.after).order_by("pk")[paging.offset : paging.offset + paging.limit + 1])
    shown, following = found[: paging.limit], None
    if len(found) > paging.limit:
        kept = {name: value for name, value in request.GET.items() if name != "offset"}
        following = f"{request.get_full_path().partition('?')[0]}?{urlencode(kept | {'after': shown[-1].pk})}"
    return {"items": list(map(describe, shown)), "count": rows.count() if count is None else count, "next": following}
