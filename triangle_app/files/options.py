"""What a reader can be told about a file, and how it asks when the file leaves doubt."""

from argparse import ArgumentParser
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from evaluation.errors import OptionRefusal
from evaluation.progress import Progress, quietly

FORMATS = ("csv", "json", "document", "lines")
DATE_ORDERS = ("day-first", "month-first")
NO_COLUMN = "none"
_COLUMN_SUFFIX = "_column"


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Whatever is left empty is worked out from the file."""

    format: str = ""
    encoding: str = ""
    delimiter: str = ""
    quote: str = ""
    sheet: str = ""
    date_order: str = ""
    split: str = ""
    columns: Mapping[str, str] = field(default_factory=dict)  # Column.name -> the file's name for it, or its position.
    # Answers that hold for part of an upload only: for one file, or for the tables that share a header.
    scoped: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    shared: bool = False  # They are for several files, so one may lack the column or sheet that they name.

    def answered(self, key: str, value: str) -> Self:
        """These options, with the answer to the `Ambiguity` that has this key."""
        key, _, scope = key.partition("@")
        if scope:
            return replace(self, scoped={**self.scoped, scope: {**self.scoped.get(scope, {}), key: value}})
        if key.endswith(_COLUMN_SUFFIX):
            return replace(self, columns={**self.columns, key.removesuffix(_COLUMN_SUFFIX): value})
        change: dict[str, Any] = {key: value}
        return replace(self, **change)

    def within(self, scope: str) -> Self:
        options = self
        for key, value in self.scoped.get(scope, {}).items():
            options = options.answered(key, value)
        return options

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any]) -> Self:
        """Collect what `add_read_arguments` added to a command."""
        options = cls()
        for key, value in arguments.items():
            if value and key.startswith("read_"):
                options = options.answered(key.removeprefix("read_"), value)
        return options


UNAIDED = ReadOptions()


@dataclass(frozen=True)
class Upload:
    """A file, an archive or a folder to read, with what its owner calls it and has said about it."""

    path: Path
    name: str
    options: ReadOptions = UNAIDED
    progress: Progress = quietly

    @classmethod
    def at(cls, path: str | Path, options: ReadOptions = UNAIDED) -> Self:
        return cls(Path(path), Path(path).name, options)


def add_read_arguments(parser: ArgumentParser, columns: Iterable[str]) -> None:
    """Give a command every option that a reader's refusal may name."""
    group = parser.add_argument_group("reading the file (needed only where it leaves doubt)")

    def add(key: str, help: str, **details: Any) -> None:
        group.add_argument("--" + key.replace("_", "-"), dest=f"read_{key}", help=help, **details)

    for column in columns:
        add(column + _COLUMN_SUFFIX, f"the name or position of the {column} column", metavar="COLUMN")
    add("date_order", "how to read 03/04/2024", choices=DATE_ORDERS)
    add("sheet", "the sheet of a workbook, or “all”", metavar="NAME")
    add("split", "whether to split a document that seems to hold several articles", choices=("yes", "no"))
    add("encoding", "such as utf-8 or cp1252", metavar="NAME")
    add("delimiter", "what separates the cells: a character, or “tab”", metavar="CHARACTER")
    add("quote", "what encloses a cell: a character, or “none”", metavar="CHARACTER")
    add("format", "how to read a text file; “lines” is one record a line", choices=FORMATS)


@dataclass(frozen=True)
class Choice:
    value: str
    label: str
    examples: Sequence[str] = ()  # What the file gives if this is chosen.


class Ambiguity(OptionRefusal):
    """The file can be read in more than one way.

    A command names the option to pass. A page shows the question and each choice with its examples, then reads again
    with `options.answered(key, choice.value)`, which applies the answer within `scope` only.
    """

    def __init__(self, question: str, option: str, choices: Sequence[Choice], scope: str = "") -> None:
        super().__init__(question, option)
        self.question, self.choices, self.scope = question, list(choices), scope

    @property
    def key(self) -> str:
        return f"{self.option}@{self.scope}" if self.scope else self.option

    def to_json(self) -> dict[str, Any]:
        return {"question": self.question, "key": self.key, "choices": [asdict(choice) for choice in self.choices]}


def shortened(value: object, length: int = 60) -> str:
    """A value as it is quoted in a message or a preview: on one line, and printable."""
    text = " ".join(str(value)[: length * 4].split())
    text = "".join(character for character in text if character.isprintable())
    return text if len(text) <= length else text[: length - 1] + "…"
