"""The names that people give to corpora, models and studies, and counts of things in words."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

from django.db import models

from evaluation.errors import Refusal

Row = TypeVar("Row", bound=models.Model)

MAX_NAME = 100


class UnknownName(Refusal):
    """Nothing goes by the name that was asked for."""


def clean_name(name: str, kind: str) -> str:
    """Names appear in URLs and in comma-separated options, so they hold neither slashes nor commas."""
    name = re.sub(" +", " ", unicodedata.normalize("NFC", name.strip()))  # A page would show two spaces as one.
    if not name.strip(".") or len(name) > MAX_NAME:
        raise Refusal(f"A {kind} needs a name of 1 to {MAX_NAME} characters.")
    if any(letter in "/\\," or unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
        raise Refusal(f"The name of a {kind} cannot hold slashes, commas or control characters. Choose another.")
    return name


def named(rows: models.QuerySet[Row], name: str, kind: str) -> Row:
    """Find a row by its name, or say which names there are."""
    name = unicodedata.normalize("NFC", name.strip())
    for spelling in (name, re.sub(" +", " ", name)):
        if name.isprintable() and (row := rows.filter(name=spelling).first()):
            return row
    known = list(rows.order_by("name").values_list("name", flat=True))
    if not known:
        raise UnknownName(f"There is no {kind} named “{name}”, nor any other yet: create one first.")
    nearest = difflib.get_close_matches(name, known, n=8, cutoff=0)
    raise UnknownName(f"There is no {kind} named “{name}”; choose from {', '.join(nearest)}.")


def get_or_refuse(rows: models.QuerySet[Row], sentence: str, **lookup: Any) -> Row:
    if (row := rows.filter(**lookup).first()) is None:
        raise UnknownName(sentence)
    return row


def in_words(kind: str, names: Iterable[str]) -> list[str]:
    """A name has a slash only while its row is hidden."""
    return [f"a {kind} that is being made or deleted" if "/" in name else f"the {kind} “{name}”" for name in names]


def first_few(entries: Sequence[str], most: int = 8) -> str:
    return ", ".join(entries[:most]) + (f" and {len(entries) - most:,} more" if len(entries) > most else "")


def count_of(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def worded_counts(counts: Mapping[str, int]) -> list[str]:
    return [count_of(number, plural.removesuffix("s")) for plural, number in counts.items()]
