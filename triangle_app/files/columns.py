"""Which of a file's columns is which of the caller's."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

from evaluation.errors import Refusal
from triangle_app.files.options import NO_COLUMN, Choice, ReadOptions, flag, shortened
from triangle_app.files.records import Column, Row

# How APIs nest one value: {"title": {"rendered": ...}} and {"fields": {"body": ...}}.
_INNER_NAMES = {"rendered", "name", "main", "text", "value", "original", "html", "plain", "oid", "date", "title"}
_OUTER_NAMES = {"fields", "attributes", "properties", "_source", "data", "node", "article", "meta", "metadata", "row"}


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """A column name without its letter case, accents, spaces and punctuation.

    >>> plain_name(" Título_Principal "), plain_name("fields.bodyText"), plain_name("source.id")
    ('tituloprincipal', 'bodytext', 'sourceid')
    """
    parts = name.split(".")
    while len(parts) > 1 and parts[0] in _OUTER_NAMES:
        del parts[0]
    if len(parts) == 2 and parts[1].lstrip("$") in _INNER_NAMES:
        del parts[1]
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKD", "".join(parts)).casefold())


class Names:
    """The names under which each wanted column may appear."""

    def __init__(self, columns: Sequence[Column], options: ReadOptions) -> None:
        self.columns, self.options = columns, options
        self._meanings: dict[str, tuple[str, int]] = {}
        for column in columns:
            for rank, synonym in enumerate(column.synonyms, 1):
                self._meanings.setdefault(plain_name(synonym), (column.name, rank))
        self._meanings |= {plain_name(column.name): (column.name, 0) for column in columns}
        self._given = {plain_name(name): column for column, name in options.columns.items() if not name.isdigit()}
        self.required = {column.name for column in columns if column.required}

    def meaning(self, name: str) -> str:
        """The wanted column that goes by this name, or ""."""
        if len(name) > 80:
            return ""
        plain = plain_name(name)
        return self._given.get(plain) or self._meanings.get(plain, ("", 0))[0]

    def count_known(self, names: Iterable[str]) -> int:
        return len({self.meaning(name) for name in names} - {""})

    def is_required(self, name: str) -> bool:
        return self.meaning(name) in self.required

    def called(self, column: str, names: Iterable[str]) -> list[str]:
        """Those of a file's names that mean this column, best first."""
        ranked = []
        for name in names:
            meaning, rank = self._meanings.get(plain_name(name), ("", 0))
            if meaning == column:
                ranked.append((rank, name != column, name))
        return [name for *_, name in sorted(ranked)]

    def given(self, names: Sequence[str], file: str) -> dict[str, str | None]:
        """The columns that the user pointed out; None where they said that there is none."""
        found: dict[str, str | None] = {}
        for column, wanted in self.options.columns.items():
            alike = [name for name in names if plain_name(name) == plain_name(wanted)]
            if wanted in names or alike:
                found[column] = wanted if wanted in names else alike[0]
            elif wanted.isdecimal() and 1 <= int(wanted) <= len(names):
                found[column] = names[int(wanted) - 1]
            elif wanted == NO_COLUMN and column not in self.required:
                found[column] = None
            else:
                raise Refusal(
                    f"{file} has no column “{wanted}”; give {flag(column + '_column')} one of {listed(names)}."
                )
        return found

    def match(self, names: Sequence[str], settled: dict[str, str | None]) -> dict[str, str]:
        """Map wanted columns to a file's names: those settled already, and the rest by name."""
        found = {column: name for column, name in settled.items() if name is not None and name in names}
        free = [name for name in names if name not in found.values()]
        for column in self.columns:
            if column.name not in found and settled.get(column.name, "") is not None:
                for name in self.called(column.name, free)[:1]:
                    found[column.name] = name
        return found


def names_in(rows: Iterable[Row]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row.cells))


def listed(names: Sequence[str]) -> str:
    return ", ".join(f"“{shortened(name, 30)}”" for name in names[:12]) + (", …" if len(names) > 12 else "")


def column_choices(names: Iterable[str], rows: Sequence[Row]) -> list[Choice]:
    def examples(name: str) -> list[str]:
        return [shortened(row.cells[name], 300) for row in rows if row.cells.get(name, "") != ""][:3]

    return [Choice(name, name, examples(name)) for name in names]
