"""Which of a file's columns is which of the caller's."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

from triangle_app.files.options import NO_COLUMN, Ambiguity, Choice, ReadOptions, shortened
from triangle_app.files.records import Column, Row

Settled = dict[str, str | None]  # The file's name for a wanted column, or None if it is not to be read.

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
        self._synonyms = {column.name: set(map(plain_name, column.synonyms)) for column in columns}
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

    def given(self, sample: Sequence[Row], *, among_others: bool = False) -> Settled:
        """The columns that the user pointed out. Among other files, one that lacks such a column is read unaided."""
        names, found = names_in(sample), Settled()
        for column, wanted in self.options.within(_header_scope(sample)).columns.items():
            alike = [name for name in names if plain_name(name) == plain_name(wanted)]
            if column not in self._synonyms:
                continue
            if wanted in names or alike:
                found[column] = wanted if wanted in names else alike[0]
            elif wanted.isdecimal() and 1 <= int(wanted) <= len(names):
                found[column] = names[int(wanted) - 1]
            elif wanted == NO_COLUMN and column not in self.required:
                found[column] = None
            elif not (among_others or self.options.shared):
                question = f"{sample[0].file} has no column “{wanted}”. Which of its columns is “{column}”?"
                raise column_question(question, column, names, sample)
        return found

    def match(self, names: Sequence[str], settled: Settled) -> dict[str, str]:
        """Map wanted columns to a file's names: those settled already, and the rest by name."""
        found = {column: name for column, name in settled.items() if name is not None and name in names}
        free = [name for name in names if name not in found.values()]
        for column in self.columns:
            if column.name not in found and settled.get(column.name, "") is not None:
                for name in self.called(column.name, free)[:1]:
                    found[column.name] = name
        # As a last resort, a name that two wanted columns go by serves both.
        for missing in self.required - found.keys():
            for name in [name for name in names if plain_name(name) in self._synonyms[missing]][:1]:
                found[missing] = name
        return found


def names_in(rows: Iterable[Row]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row.cells))


def listed(names: Sequence[str]) -> str:
    return ", ".join(f"“{shortened(name, 30)}”" for name in names[:12]) + (", …" if len(names) > 12 else "")


def column_question(question: str, column: str, names: Iterable[str], sample: Sequence[Row]) -> Ambiguity:
    def examples(name: str) -> list[str]:
        return [shortened(row.cells[name], 300) for row in sample[:20] if row.cells.get(name, "") != ""][:3]

    choices = [Choice(name, name, examples(name)) for name in list(dict.fromkeys(names))[:1000]]
    return Ambiguity(question, f"{column}_column", choices, _header_scope(sample))


def _header_scope(sample: Sequence[Row]) -> str:
    """An answer about a column holds for every table with the same header, and for no other."""
    return hashlib.sha256("\n".join(names_in(sample)).encode(errors="replace")).hexdigest()[:12]
