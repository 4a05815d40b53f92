"""Options as a command's arguments."""

import shlex
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Collection
from typing import Any

from evaluation.errors import OptionRefusal
from evaluation.options import REQUIRED, Option, Options
from triangle_app.files.options import Ambiguity, Choice

MOST_WAYS = 60


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def comma_separated(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def percentage(text: str) -> float:
    return float(text) / 100


def add_options(parser: ArgumentParser, schema: type[Options], *, without: Collection[str] = ()) -> None:
    for name, option in schema.declared().items():
        if name not in without:
            help, required = _help(option).replace("%", "%%"), option.default is REQUIRED
            parser.add_argument(flag(name), default=None, help=help, required=required, **_parsing(option))


def given_options(args: Namespace, schema: type[Options]) -> dict[str, Any]:
    """Those that the command line set. The others are left to their defaults."""
    return {name: value for name in schema.declared() if (value := getattr(args, name, None)) is not None}


def advice(refusal: OptionRefusal) -> str:
    """How to set, on a command line, the option that a refusal names."""
    if isinstance(refusal, Ambiguity):
        return f"Pass {' or '.join(_way(refusal.option, choice) for choice in refusal.choices[:MOST_WAYS])}."
    if refusal.value is None:
        return f"The option is {flag(refusal.option)}."
    value = "" if refusal.value is True else f" {shlex.quote(str(refusal.value))}"
    return f"{refusal.label}: pass {flag(refusal.option)}{value}."


def _way(option: str, choice: Choice) -> str:
    # The name of an encoding says little without the text that it gives.
    preview = f" (“{choice.examples[-1]}”)" if option == "encoding" and choice.examples else ""
    return f"{flag(option)} {shlex.quote(choice.value)}{preview}"


def _parsing(option: Option) -> dict[str, Any]:
    if option.is_list:
        return {"type": comma_separated, "metavar": "A,B"}
    if option.value_type is bool:
        return {"action": "store_true" if option.default is False else BooleanOptionalAction}
    if option.choices:
        return {"choices": [value for value in option.allowed if value]}
    metavar = "PERCENT" if option.percent else "TEXT" if option.value_type is str else "N"
    return {"type": percentage if option.percent else option.value_type, "metavar": metavar}


def _help(option: Option) -> str:
    sentences = [f"{option.label.rstrip('.')}.", option.help]
    for other, values in option.conditions.items():
        if named := " or ".join(str(value) for value in values if value and value is not True):
            sentences.append(f"With {flag(other)} {named}.")
    if option.is_list and option.default not in (REQUIRED, ()):
        sentences.append(f"Default: {','.join(option.default)}.")
    elif option.value_type is not bool and option.default not in (REQUIRED, None, "", ()):
        sentences.append(f"Default: {f'{option.default * 100:g}' if option.percent else option.default}.")
    return " ".join(filter(None, sentences))
