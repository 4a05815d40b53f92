"""What the API's resources share: strict requests, options as bodies, and pages."""

from collections.abc import Callable, Collection
from typing import Any, Generic, Literal, TypeVar
from urllib.parse import urlencode

from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Schema
from pydantic import BaseModel, ConfigDict, Field, create_model

from evaluation.options import REQUIRED, Option, Options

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


def request_model(name: str, *schemas: type[Options], without: Collection[str] = ()) -> Any:
    """Options as a body. ``body.model_dump(exclude_unset=True)`` gives those that were sent."""
    fields: dict[str, Any] = {
        key: _field(option) for schema in schemas for key, option in schema.declared().items() if key not in without
    }
    return create_model(name, __base__=Request, **fields)


def _field(option: Option) -> tuple[Any, Any]:
    kind: Any = Literal[tuple(option.allowed)] if option.choices else option.value_type
    kind = list[kind] if option.is_list else kind
    bounds: dict[str, Any] = {}
    if option.limits:
        bounds = dict(zip(("min_length", "max_length") if option.is_list else ("ge", "le"), option.limits, strict=True))
    when = [f"Where {other} is {' or '.join(map(repr, values))}." for other, values in option.conditions.items()]
    description = " ".join(filter(None, [f"{option.label.rstrip('.')}.", option.help, *when]))
    default = ... if option.default is REQUIRED else list(option.default) if option.is_list else option.default
    return kind | None if option.may_be_none else kind, Field(default, description=description, **bounds)
