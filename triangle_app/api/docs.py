"""The OpenAPI document, and a page drawn from it that needs no script."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render

from triangle_app.addresses import site_url
from triangle_app.api.access import READ, WriteToken
from triangle_app.api.root import api, unauthenticated

Node = dict[str, Any]


@cache
def _document() -> Node:
    return api.get_openapi_schema(path_prefix="/api/")


@login_not_required
def openapi(request: HttpRequest) -> HttpResponse:
    return JsonResponse(_document()) if request.user.is_authenticated or READ(request) else unauthenticated(request)


def reference(request: HttpRequest) -> HttpResponse:
    operations = [
        _operation(method, path, operation)
        for path, methods in _document()["paths"].items()
        for method, operation in methods.items()
    ]
    return render(request, "serving/api.html", {"operations": operations, "site": site_url()})


def _operation(method: str, path: str, operation: Node) -> Node:
    query = [
        _field(parameter["name"], parameter["schema"], parameter["required"])
        for parameter in operation["parameters"]
        if parameter["in"] == "query"
    ]
    status, answer = next(iter(operation["responses"].items()))
    return operation | {
        "method": method.upper(),
        "path": path,
        "tag": operation["tags"][0],
        "writes": any(WriteToken.__name__ in scheme for scheme in operation["security"]),
        "tables": [
            ("Query", query),
            ("Body", list(_fields(_json_schema(operation.get("requestBody", {})), mark_required=True))),
            (f"Answer ({status})", list(_fields(_json_schema(answer)))),
        ],
    }


def _json_schema(message: Node) -> Node:
    return message.get("content", {}).get("application/json", {}).get("schema", {})


def _resolved(schema: Node) -> Node:
    """What a reference points at, or the first of several choices."""
    if "$ref" in schema:
        return _document()["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
    return _resolved(schema["anyOf"][0]) if "anyOf" in schema else schema


def _fields(schema: Node, prefix: str = "", *, mark_required: bool = False) -> Iterator[Node]:
    schema = _resolved(schema)
    if "items" in schema:
        yield from _fields(schema["items"], f"{prefix}[]", mark_required=mark_required)
    for name, inner in schema.get("properties", {}).items():
        path = f"{prefix}.{name}" if prefix else name
        yield _field(path, inner, mark_required and name in schema.get("required", ()))
        yield from _fields(inner, path, mark_required=mark_required)


def _field(name: str, schema: Node, required: bool) -> Node:
    default = schema.get("default")
    return {
        "name": name,
        "type": " or ".join(_resolved(choice).get("type", "any") for choice in schema.get("anyOf", [schema])),
        "description": schema.get("description", ""),
        "default": "" if default in (None, [], {}) else str(default).lower(),
        "required": required,
    }
