"""A command's arguments, made from the signature of the function that carries it out.

Keyword-only parameters are options, and the others are positional. A study, corpus or model is given by its name.
``Annotated`` adds a parameter's help, an `Argument` with further details, or an `ArgumentGroup` that fills it.
"""

import inspect
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Collection, Sequence
from functools import cache, partial
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, NamedTuple, get_args, get_origin

from evaluation.options import Options
from triangle_app.corpora.models import Corpus
from triangle_app.corpora.selectors import corpus_named
from triangle_app.files.options import ReadOptions, add_read_arguments
from triangle_app.files.records import Column
from triangle_app.options.arguments import add_options, comma_separated, flag, given_options
from triangle_app.spaces.models import Space
from triangle_app.spaces.selectors import space_named
from triangle_app.studies.models import Study
from triangle_app.studies.selectors import study_named

_FOUND_BY_NAME: dict[Any, Callable[[str], Any]] = {Corpus: corpus_named, Space: space_named, Study: study_named}


class Argument:
    """The details that `add_argument` takes. Of a command's ``exclusive`` options, only one may be given."""

    def __init__(self, help: str = "", *, flags: Sequence[str] = (), exclusive: bool = False, **details: Any) -> None:
        self.flags, self.exclusive = flags, exclusive
        self.details: dict[str, Any] = details | ({"help": help} if help else {})


class ArgumentGroup(NamedTuple):
    """Several options that make one value."""

    add: Callable[[ArgumentParser], object]
    read: Callable[[Namespace], Any]


def options_of(schema: type[Options], without: Collection[str] = ()) -> ArgumentGroup:
    """Gives a dict of those that were set."""
    return ArgumentGroup(partial(add_options, schema=schema, without=without), partial(given_options, schema=schema))


def reading(*columns: Column | str) -> ArgumentGroup:
    """Gives `ReadOptions` as JSON, for a file with these columns."""
    names = dict.fromkeys(column if isinstance(column, str) else column.name for column in columns)
    return ArgumentGroup(
        partial(add_read_arguments, columns=names), lambda args: ReadOptions.from_arguments(vars(args)).to_json()
    )


NameList = Annotated[Sequence[str], Argument(type=comma_separated, metavar="M1,M2")]
HowMany = Annotated[int, Argument("how many (default: %(default)s)", flags=["-n"])]
NoRules = Annotated[bool, "ignore the corpus's rules"]
WantsJson = Annotated[bool, ArgumentGroup(lambda parser: None, lambda args: args.json)]


def add_signature(parser: ArgumentParser, function: Callable[..., Any]) -> Callable[[Namespace], Any]:
    """Give the parser the function's arguments. Returns what calls the function with those that it has parsed."""
    readers, exclusive = {}, cache(parser.add_mutually_exclusive_group)
    for name, parameter in inspect.signature(function).parameters.items():
        kind, *notes = (
            get_args(parameter.annotation) if get_origin(parameter.annotation) is Annotated else [parameter.annotation]
        )
        if notes and isinstance(notes[0], ArgumentGroup):
            notes[0].add(parser)
            readers[name] = notes[0].read
            continue
        kind = get_args(kind)[0] if isinstance(kind, UnionType) else kind
        arguments = [note if isinstance(note, Argument) else Argument(note) for note in notes] or [Argument()]
        details = _details(parameter, kind) | {key: value for one in arguments for key, value in one.details.items()}
        names = arguments[-1].flags or [flag(name) if parameter.kind is parameter.KEYWORD_ONLY else name]
        (exclusive() if arguments[-1].exclusive else parser).add_argument(*names, **details)
        readers[name] = partial(_value, name, kind)
    return lambda args: function(**{name: read(args) for name, read in readers.items()})


def _details(parameter: inspect.Parameter, kind: Any) -> dict[str, Any]:
    required = parameter.default is parameter.empty
    details: dict[str, Any] = {"default": None if required else parameter.default}
    if parameter.kind is parameter.KEYWORD_ONLY:
        details |= {"dest": parameter.name, "required": required}
    else:
        details |= {"metavar": parameter.name.upper(), "nargs": None if required else "?"}
    if kind is bool:
        return details | {"action": "store_true"}
    return details | ({"nargs": "+"} if kind == list[str] else {"type": kind} if kind in (int, float, Path) else {})


def _value(name: str, kind: Any, args: Namespace) -> Any:
    given = getattr(args, name)
    return _FOUND_BY_NAME[kind](given) if kind in _FOUND_BY_NAME and given is not None else given
