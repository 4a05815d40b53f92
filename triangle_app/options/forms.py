"""Options as the fields of a form."""

import json
from collections.abc import Collection
from typing import Any

from django import forms

from evaluation.options import REQUIRED, Option, Options

MOST_RADIO_BUTTONS = 10


class Lines(forms.CharField):
    """A list with an entry on each line, since ids and tags may hold commas."""

    def __init__(self, *, required: bool = False, **details: Any) -> None:
        super().__init__(required=required, widget=forms.Textarea({"rows": 2, "dir": "auto"}), **details)

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list | tuple) else value

    def clean(self, value: Any) -> Any:
        return [line.strip() for line in super().clean(value).split("\n") if line.strip()]


class Number(forms.FloatField):
    """Shows 30 for 30.0, and a share in hundredths if ``percent``."""

    def __init__(self, *, percent: bool, **details: Any) -> None:
        self.scale = 100 if percent else 1
        super().__init__(**details)

    def prepare_value(self, value: Any) -> Any:
        return f"{value * self.scale:.12g}" if isinstance(value, int | float) else value

    def clean(self, value: Any) -> Any:
        return None if (number := super().clean(value)) is None else number / self.scale


class OptionsForm(forms.Form):
    """Has a field for each option of ``schemas``, except those in ``without`` and those that a subclass declares.

    static/js/options.js hides the fields that do not apply, and whatever they hold is ignored here.
    """

    schemas: tuple[type[Options], ...] = ()
    without: Collection[str] = ()

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.options = {
            name: option
            for schema in self.schemas
            for name, option in schema.declared().items()
            if name not in self.without
        }
        for name, option in self.options.items():
            field = self.fields.setdefault(name, _field(option))
            conditions = {other: values for other, values in option.conditions.items() if other in self.options}
            if conditions:
                defaults = {other: self.options[other].default for other in conditions}
                vars(field)["when"] = json.dumps([[other, conditions[other], defaults[other]] for other in conditions])
        self.order_fields(self.field_order)

    def clean(self) -> dict[str, Any]:
        for schema in self.schemas:
            applicable = schema.applicable(dict.fromkeys(self.errors) | self.values(schema))
            for name in (schema.declared().keys() & self.options.keys()) - applicable.keys():
                self.errors.pop(name, None)
                self.cleaned_data[name] = None
        return self.cleaned_data

    def values(self, schema: type[Options] | None = None) -> dict[str, Any]:
        """The options that were filled in and apply. The others are left to their defaults."""
        names = (schema or self.schemas[0]).declared()
        return {name: value for name in names if (value := self.cleaned_data.get(name)) not in (None, "")}

    def usual_fields(self) -> list[forms.BoundField]:
        return [self[name] for name, option in self.options.items() if not option.advanced]

    def advanced_fields(self) -> list[forms.BoundField]:
        return [self[name] for name, option in self.options.items() if option.advanced]


def _field(option: Option) -> forms.Field:
    required = option.default is REQUIRED
    details: dict[str, Any] = {"label": option.label, "help_text": option.help, "required": required}
    details["initial"] = None if required else option.default
    if choices := list(option.allowed.items()):
        if option.is_list:
            return forms.MultipleChoiceField(choices=choices, widget=forms.CheckboxSelectMultiple, **details)
        widget = forms.RadioSelect if len(choices) <= MOST_RADIO_BUTTONS else forms.Select
        return forms.ChoiceField(choices=choices, widget=widget, **details)
    if option.is_list:
        return Lines(**details)
    if option.value_type is str:
        return forms.CharField(widget=forms.TextInput({"dir": "auto"}), **details)
    if option.value_type is bool and option.may_be_none:
        three_ways = forms.Select(choices=[("", "Automatic"), (True, "Yes"), (False, "No")])
        return forms.NullBooleanField(widget=three_ways, **details)
    if option.value_type is bool:
        return forms.BooleanField(**details)
    if option.limits:
        low, high = (round(limit * 100, 10) if option.percent else limit for limit in option.limits)
        details |= {"min_value": low, "max_value": high}
    return forms.IntegerField(**details) if option.value_type is int else Number(percent=option.percent, **details)
