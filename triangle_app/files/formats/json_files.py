"""JSON Lines, JSON lists, and lists inside the envelopes that news APIs put round them. All are streamed."""

import json
import re
from collections.abc import Generator, Iterator
from itertools import chain, islice
from typing import IO, Any

from evaluation.errors import Refusal
from triangle_app.files import limits
from triangle_app.files.columns import Names
from triangle_app.files.file import File
from triangle_app.files.records import Batch, Row, batched
from triangle_app.files.values import clean_text, clean_value

SUFFIXES = {".json", ".jsonl", ".ndjson"}
BLOCK_CHARACTERS = 2**20
ENVELOPES = {
    *("articles", "items", "results", "data", "docs", "documents", "posts", "stories", "news", "entries"),
    *("response", "hits", "records", "rows", "value", "answers", "edges"),
}
# Not strict, so that a raw line break or NUL inside a string is read rather than refused.
_DECODER = json.JSONDecoder(strict=False)
_SPACE = re.compile(r"[\s\ufeff]*")


def matches(file: File) -> bool:
    if file.source.inside and file.suffix not in SUFFIXES:
        return False
    return file.is_plain and (file.suffix in SUFFIXES or bool(re.match(r'\{\s*"|\[\s*[{\]]', file.start)))


def read(file: File) -> Iterator[Batch]:
    rows = (json_row(file.name, number, item) for number, item in numbered_items(file, file.names))
    first = list(islice(rows, 2))
    # Files of one record each are one table, so that their contents can show which field is which.
    return batched(chain(first, rows), "single records" if len(first) == 1 else file.name)


def numbered_items(file: File, names: Names) -> Iterator[tuple[int, Any]]:
    """Each record with its line or position. A line that is not JSON gives its error instead."""
    if _is_json_lines(file.sample, file.suffix):
        file.check_lines()
        yield from _line_items(file, names)
        return
    if file.sample.count("{") > len(file.sample) / 800:  # Short enough for the file to hold too many.
        file.check_rows(lambda: sum(1 for _ in islice(_items(file, names), limits.MAX_ROWS + 1)), "{")
    yield from enumerate(_items(file, names), 1)


def _items(file: File, names: Names) -> Iterator[Any]:
    with file.text() as text:
        stream = _Stream(file.name, text)
        while stream.peek():
            yield from _top_level_items(stream, names)


def _is_json_lines(sample: str, suffix: str) -> bool:
    """Whether whole objects stand on lines of their own, which lets a bad line be told from the rest."""
    lines = [line for line in sample.split("\n", 20)[:20] if line.strip()]
    if not lines or lines[0].strip() == "{" or lines[0].lstrip().startswith("["):
        return False
    whole = [line.startswith("{") and line.rstrip().endswith("}") for line in lines]
    return (whole[0] and (len(lines) > 1 or suffix != ".json")) or (suffix != ".json" and any(whole))


def _line_items(file: File, names: Names) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(file.lines(), 1):
        if line.isspace() or line.startswith("```"):
            continue
        try:
            value = _DECODER.decode(line.removeprefix("\ufeff"))
        except (ValueError, RecursionError) as error:
            value = error
        # A line may be a whole page of an API's results.
        for item in _enveloped(value, names):
            yield number, item


def json_row(file: str, number: int, item: Any) -> Row:
    if isinstance(item, Exception):
        return Row(file, number, {}, f"it is not valid JSON ({_cause(item)})")
    if isinstance(item, str):
        item = {"text": item}
    if not isinstance(item, dict):
        return Row(file, number, {}, "it is not a JSON object")
    try:
        return Row(file, number, _flattened(item))
    except RecursionError:
        return Row(file, number, {}, "it is nested too deeply")


def _flattened(item: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    cells = {}
    for key, value in item.items():
        name = prefix + (key if key.isidentifier() else clean_text(key))
        if type(value) is str:  # Nearly every value, so worth the short cut.
            cells[name] = clean_text(value)
        elif isinstance(value, dict):
            cells.update(_flattened(value, name + "."))
        else:
            cells[name] = clean_value(value)
    return cells


class _Stream:
    """Takes JSON values one at a time from text of any length. The standard library decodes each of them.

    ijson is no quicker, refuses the NaN that Python writes, and turns half an emoji into a question mark. json-stream
    takes four times as long, and refuses half an emoji.
    """

    def __init__(self, file: str, text: IO[str]) -> None:
        self._file, self._text = file, text
        self._buffer, self._at, self._lines_before = "", 0, 0

    def peek(self) -> str:
        """The next character that is not a space, or "" at the end."""
        while True:
            if space := _SPACE.match(self._buffer, self._at):
                self._at = space.end()
            if self._at < len(self._buffer) or not self._read_more():
                return self._buffer[self._at : self._at + 1]

    def take(self, expected: str) -> None:
        if self.peek() != expected:
            raise self._invalid(f"expecting “{expected}”", self._at)
        self._at += 1

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._buffer, self._at)
            except json.JSONDecodeError as error:
                ran_out = error.pos > len(self._buffer) - 16 or error.msg.startswith("Unterminated")
                if not (ran_out and self._read_more()):
                    raise self._invalid(_cause(error), error.pos) from error
            except (ValueError, RecursionError) as error:
                raise self._invalid(_cause(error), self._at) from error
            else:
                # A number near the end of the buffer may go on in the next block.
                if end < len(self._buffer) - 16 or not self._read_more():
                    self._at = end
                    return value

    def members(self, opening: str, closing: str) -> Iterator[None]:
        """Stop before each member of a list or an object, for the caller to take it."""
        self.take(opening)
        while self.peek() != closing:
            yield
            if self.peek() != closing:
                self.take(",")
        self.take(closing)

    def _read_more(self) -> bool:
        pending = len(self._buffer) - self._at
        limits.check_size(f"One value in {self._file}", pending, limits.MAX_WHOLE_BYTES)
        block = self._text.read(max(BLOCK_CHARACTERS, pending))
        if block:
            self._lines_before += self._buffer.count("\n", 0, self._at)
            self._buffer, self._at = self._buffer[self._at :] + block, 0
        return bool(block)

    def _invalid(self, cause: str, position: int) -> Refusal:
        line = self._lines_before + self._buffer.count("\n", 0, position) + 1
        return Refusal(f"{self._file} is not valid JSON at line {line} ({cause}); mend it, or export it again.")


def _cause(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return error.msg.removesuffix(" at").removesuffix(" starting").lower()
    return "it is nested too deeply" if isinstance(error, RecursionError) else "a number is too long"


def _top_level_items(stream: _Stream, names: Names) -> Iterator[Any]:
    if stream.peek() == "[":
        for _ in stream.members("[", "]"):
            yield from _enveloped(stream.value(), names)
    elif (whole := (yield from _stream_envelope(stream, names))) is not None:
        yield from _items_of_object(whole, names)


def _stream_envelope(stream: _Stream, names: Names, depth: int = 0) -> Generator[Any, None, dict[str, Any] | None]:
    """Yield the list that an object holds under a usual name. If it holds none, return the object."""
    held: dict[str, Any] = {}
    streamed = is_record = False
    for _ in stream.members("{", "}"):
        key = str(stream.value())
        stream.take(":")
        may_hold = key.lower() in ENVELOPES and not (is_record or "columns" in held) and depth < 4
        if may_hold and stream.peek() == "[":
            for _ in stream.members("[", "]"):
                streamed = True
                yield stream.value()
            held[key] = []
        elif may_hold and stream.peek() == "{":
            held[key] = yield from _stream_envelope(stream, names, depth + 1)
            streamed |= held[key] is None
        else:
            held[key] = stream.value()
            is_record |= names.is_required(key) and isinstance(held[key], str)
    return None if streamed else held


def _enveloped(value: Any, names: Names, depth: int = 0) -> list[Any]:
    """The records in a value that is already in memory: usually just itself."""
    if isinstance(value, dict) and depth < 4 and not ENVELOPES.isdisjoint(value):
        is_record = _is_record(value, names)
        for key in sorted(ENVELOPES.intersection(value)):
            inner = value[key]
            if _are_records(inner, names):
                return inner
            if is_record:
                continue
            if isinstance(inner, list) and all(isinstance(item, dict) for item in inner):
                return inner
            if isinstance(inner, dict) and (items := _enveloped(inner, names, depth + 1)) != [inner]:
                return items
    return [value]


def _is_record(value: dict[str, Any], names: Names) -> bool:
    return any(isinstance(cell, str) and names.is_required(key) for key, cell in value.items())


def _are_records(value: Any, names: Names) -> bool:
    """Whether this is a list of whole records, rather than, say, the paragraphs of one."""
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(first, dict) and _is_record(first, names) and names.count_known(first) > 1


def _items_of_object(whole: dict[str, Any], names: Names) -> list[Any]:
    """The records in a top-level object that was no usual envelope."""
    if isinstance(whole.get("columns"), list) and isinstance(whole.get("data"), list):  # pandas, orient="split"
        header = [str(name) for name in whole["columns"]]
        return [dict(zip(header, row, strict=False)) if isinstance(row, list) else row for row in whole["data"]]
    if not whole or _is_record(whole, names):
        return _enveloped(whole, names)
    values = list(whole.values())
    inner = [value for outer in values if isinstance(outer, dict) for value in outer.values()]
    if lists := [value for value in values + inner if _are_records(value, names)]:
        return [item for items in lists for item in items]
    has_required = any(map(names.is_required, whole))
    if all(isinstance(value, dict) for value in values):
        same_keys = all(value.keys() == values[0].keys() for value in values)
        if same_keys and (has_required or all(map(str.isdigit, values[0]))):  # pandas' default
            return [{name: column[index] for name, column in whole.items()} for index in values[0]]
        if not has_required and ENVELOPES.isdisjoint(whole):
            return [item if "id" in item else {"id": key, **item} for key, item in whole.items()]
    # A list for each column. Where several columns are required, each may be a list within one record instead.
    lengths = {len(value) if isinstance(value, list) else 0 for value in values}
    if has_required and len(names.required) == 1 and len(lengths) == 1 and 0 not in lengths:
        return [dict(zip(whole, row, strict=True)) for row in zip(*values, strict=True)]
    lists = [value for value in values if isinstance(value, list) and value and isinstance(value[0], dict)]
    return [item for items in lists for item in items] if lists and not has_required else [whole]
