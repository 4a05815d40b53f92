"""Options as the body of an API request."""

from collections.abc import Collection
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, create_model

from evaluation.options import REQUIRED, Option, Options


def request_model(name: str, *schemas: type[Options], without: Collection[str] = ()) -> Any:
    """A pydantic model, to use or to extend. ``body.model_dump(exclude_unset=True)`` gives the options that were sent.

    A misspelt field is refused, where ignoring it would quietly do something else.
    """
    fields: dict[str, Any] = {
        key: _field(option) for schema in schemas for key, option in schema.declared().items() if key not in without
    }
    model: type[BaseModel] = create_model(name, __config__=ConfigDict(extra="forbid"), **fields)
    return model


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
