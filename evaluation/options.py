"""Options declared once, as the fields of a dataclass. Forms, commands and the API are made from the declaration.

Examples
--------
>>> @dataclass(frozen=True, kw_only=True)
... class Tea(Options):
...     leaf: str = option("black", "Leaf", choices={"black": "Black", "green": "Green"})
...     milk: float = option(0.0, "Milk", limits=(0, 0.5), when={"leaf": ["black"]})
>>> Tea(leaf="green", milk=0.1)
Traceback (most recent call last):
evaluation.errors.OptionRefusal: “Milk” applies only where “Leaf” is black. Leave it out, or change that.
>>> Tea.applicable({"leaf": "green", "milk": 0.1})
{'leaf': 'green'}
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import MISSING, dataclass, field, fields, replace
from functools import cache, partial
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

from evaluation.errors import OptionRefusal

# The default of an option that has none.
REQUIRED: Any = MISSING

_TYPES: dict[type, tuple[type, str]] = {
    bool: (bool, "true or false"),
    int: (Integral, "a whole number"),
    float: (Real, "a number"),
    str: (str, "text"),
}


@dataclass(frozen=True)
class Option:
    label: str
    help: str = ""
    # The lowest and highest number, or for a list its fewest and most entries.
    limits: tuple[float, float] | None = None
    # Each value with its description. A function is called when they are needed, so that a registry can be read late.
    choices: Mapping[str, str] | Callable[[], Mapping[str, str]] | None = None
    # It applies only while each of these other options has one of these values.
    when: Mapping[str, Collection[Any] | Callable[[], Collection[Any]]] = field(default_factory=dict)
    # A share that people type in hundredths, on pages and in commands. Code and the API keep the share.
    percent: bool = False
    # Few people need it, so a page folds it away.
    advanced: bool = False

    # These come from the dataclass.
    name: str = ""
    default: Any = None
    value_type: type = str
    is_list: bool = False
    may_be_none: bool = False

    @property
    def allowed(self) -> Mapping[str, str]:
        return self.choices() if callable(self.choices) else self.choices or {}

    @property
    def conditions(self) -> dict[str, list[Any]]:
        return {name: list(values() if callable(values) else values) for name, values in self.when.items()}

    def is_default(self, value: Any) -> bool:
        return not value if self.is_list else value == self.default

    def check(self, value: Any) -> None:
        if (self.is_default(value) and not self.is_list) or (value is None and self.may_be_none):
            return
        if self.is_list and not isinstance(value, list | tuple):
            raise self._refusal("a list", repr(value))
        kind, in_words = _TYPES[self.value_type]
        for entry in value if self.is_list else [value]:
            if not isinstance(entry, kind) or (isinstance(entry, bool) and kind is not bool):
                raise self._refusal(in_words, repr(entry))
            if self.choices and entry not in self.allowed:
                raise self._refusal(f"one of {', '.join(filter(None, self.allowed))}", f"“{entry}”")
        if self.limits and not self.limits[0] <= (size := len(value) if self.is_list else value) <= self.limits[1]:
            low, high, given = (self._number(number) for number in (*self.limits, size))
            raise self._refusal(
                f"a list of {low} to {high} entries" if self.is_list else f"from {low} to {high}", given
            )

    def _number(self, number: Any) -> str:
        return f"{number * 100:g}%" if self.percent else f"{number:,}" if isinstance(number, int) else f"{number:g}"

    def _refusal(self, wanted: str, given: str) -> OptionRefusal:
        return OptionRefusal(f"“{self.label}” must be {wanted}, not {given[:80]}.", self.name, label=self.label)


def option(default: Any, label: str, help: str = "", **details: Any) -> Any:
    """Declare a field of an ``Options`` dataclass. ``details`` are those of ``Option``."""
    return field(default=default, metadata={Option: Option(label, help, **details)})


advanced_option = partial(option, advanced=True)


class Options:
    """The base of a dataclass of options, which checks them when it is made. Plain fields are left alone."""

    def __post_init__(self) -> None:
        values, declared = vars(self), self.declared()
        for name, one in declared.items():
            one.check(values[name])
        for name, one in declared.items():
            if not one.is_default(values[name]) and (other := self._unmet(one, values)):
                needed = ["on" if value is True else str(value) for value in one.conditions[other] if value]
                where = f"“{declared[other].label}” is {' or '.join(needed) or 'not set'}"
                sentence = f"“{one.label}” applies only where {where}. Leave it out, or change that."
                raise OptionRefusal(sentence, name, label=one.label)

    @classmethod
    def declared(cls) -> dict[str, Option]:
        return _declared(cls)  # type: ignore[arg-type]

    @classmethod
    def applicable(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """Without the options that the other values give no meaning to."""
        declared = cls.declared()
        return {
            name: value
            for name, value in values.items()
            if name not in declared or not cls._unmet(declared[name], values)
        }

    @classmethod
    def _unmet(cls, one: Option, values: Mapping[str, Any]) -> str:
        """The name of another option whose value rules this one out. One that does not apply has its default."""
        for name, wanted in one.conditions.items():
            other = cls.declared()[name]
            if (other.default if cls._unmet(other, values) else values.get(name, other.default)) not in wanted:
                return name
        return ""


@cache
def _declared(schema: type) -> dict[str, Option]:
    hints, found = get_type_hints(schema), {}
    for one in fields(schema):
        if Option in one.metadata:
            kinds = get_args(hints[one.name]) if get_origin(hints[one.name]) is UnionType else (hints[one.name],)
            entry = get_args(kinds[0])
            found[one.name] = replace(
                one.metadata[Option],
                name=one.name,
                default=one.default,
                value_type=entry[0] if entry else kinds[0],
                is_list=bool(entry),
                may_be_none=NoneType in kinds,
            )
    return found
