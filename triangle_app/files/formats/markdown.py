"""Markdown, with the YAML, TOML or JSON front matter of Jekyll, Hugo and their like."""

import json
import re
import tomllib
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from evaluation.errors import Refusal
from triangle_app.files import limits
from triangle_app.files.dates import parse_date
from triangle_app.files.file import File
from triangle_app.files.formats.documents import document_batches, likely_parts, titled
from triangle_app.files.markup import html_to_text
from triangle_app.files.records import Batch

SUFFIXES = {".md", ".markdown", ".mdx"}
_FENCED = re.compile(r"\s*(---|\+\+\+)[ \t]*\n(.{0,100000}?)^(?:\1|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_BRACED = re.compile(r'\s*()(\{\s*".{0,100000}?^\})', re.DOTALL | re.MULTILINE)
# Pelican and MultiMarkdown put “Key: value” lines first, with no fence.
_UNFENCED = re.compile(r"\s*((?=Title:)(?:[A-Za-z][\w-]{1,30}:.*\n){2,50})", re.IGNORECASE)
_FIRST_KEY = re.compile(r"\s*(---|\+\+\+)[ \t]*\n\s*[\w-]+ ?[:=]")
_TEMPLATE_TAG = re.compile(r"\{\{[^{}]*\}\}|\{[%:][^{}]*\}|^import .* from ['\"].*$", re.MULTILINE)


def matches(file: File) -> bool:
    is_post = file.suffix in (".txt", ".html") and _FIRST_KEY.match(file.start) and _FENCED.match(file.start)
    return not file.container and (file.suffix in SUFFIXES or bool(is_post))


def read(file: File) -> Iterator[Batch]:
    content, path = file.whole_text.replace("\x00", ""), file.source.path
    limits.check_size(file.name, len(content), limits.MAX_CELL_CHARACTERS)
    front = _FENCED.match(content) or _BRACED.match(content)
    cells = _cells(file, _parsed(file, front[1], front[2])) if front else {}
    if not front and (front := _UNFENCED.match(content)):
        cells = _cells(file, {key: value.strip() for key, value in re.findall(r"(?m)^(.*?):(.*)", front[1])})
    body = content[front.end() :] if front else content
    if dated := re.match(r"\d{4}-\d\d-\d\d(?=-)", path.name):
        cells.setdefault("published", dated[0])
    if "_drafts" in path.parts:
        cells["draft"] = True
    if path.stem == "_index":
        cells["status"] = "section"
    if path.stem == "index" or path.parent.name.startswith("_"):  # Its folder is the post's own, or the generator's.
        cells.setdefault("category", path.parent.parent.name)
    parts = [] if front else [part | {"text": _rendered(part["text"])} for part in likely_parts(body)]
    text = _rendered(body)
    if "title" in cells:
        cells["text"] = text.removeprefix(f"{cells['title']}\n")
    else:
        cells |= titled(text)
    return document_batches(file, cells | {"text_format": "plain"}, parts)


def _rendered(markdown: str) -> str:
    from markdown_it import MarkdownIt

    return html_to_text(MarkdownIt().enable(["table", "strikethrough"]).render(_TEMPLATE_TAG.sub("", markdown)))


def _parsed(file: File, fence: str, source: str) -> dict[str, Any]:
    import yaml

    try:
        # The base loader leaves every value as text: the title “No” is not false.
        found = yaml.load(source, yaml.BaseLoader) if fence == "---" else (tomllib if fence else json).loads(source)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        line = f" at line {mark.line + 2}" if (mark := getattr(error, "problem_mark", None)) else ""
        raise Refusal(f"The front matter of {file.name} is not valid{line}; mend it, or take the file out.") from error
    return found if isinstance(found, dict) else {}


def _cells(file: File, found: dict[str, Any]) -> dict[str, Any]:
    found |= found["taxonomies"] if isinstance(found.get("taxonomies"), dict) else {}
    values = {key: flat for key, value in found.items() if (flat := _flat(value))}
    hidden = str(values.get("published")).lower() in ("false", "no")
    if hidden or str(values.get("published")).lower() in ("true", "yes"):  # Jekyll's switch, not a date.
        del values["published"]
    cells = {column: values[key] for column, key in file.names.match(list(values), {}).items()}
    if (expiry := parse_date(values.get("expiryDate") or values.get("expirydate", ""))) and expiry < datetime.now(UTC):
        cells["status"] = "expired"
    return cells | ({"draft": True} if hidden else {})


def _flat(value: Any, depth: int = 0) -> Any:
    """Text, or a list of texts. Nothing deeper is followed, since YAML's aliases can make it vast."""
    if isinstance(value, dict):
        return _flat(value.get("name") or value.get("src") or value.get("path"), 2) if depth < 2 else ""
    if isinstance(value, list):
        return [] if depth else [str(_flat(item, 1) or "")[:200] for item in value[:1000]]
    return "" if value in (None, "null", "~") else str(value)
