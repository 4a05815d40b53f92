import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import copy
from typing import Any

from django import forms
from django.forms.renderers import TemplatesSetting

from evaluation.errors import OptionRefusal, Refusal


class PlainLabel(forms.BoundField):
    def label_tag(self, contents: Any = None, attrs: Any = None, label_suffix: Any = None, tag: Any = None) -> Any:
        return super().label_tag(contents, attrs, "", tag)


class Renderer(TemplatesSetting):
    form_template_name = "parts/form.html"
    field_template_name = "parts/field.html"
    bound_field_class = PlainLabel


@contextmanager
def refusals_shown_on(form: forms.BaseForm) -> Iterator[None]:
    """Show a service's refusal on the form, beside the option that it names if any, so that what was typed is kept."""
    try:
        yield
    except Refusal as refusal:
        named = refusal.option if isinstance(refusal, OptionRefusal) else None
        form.add_error(named if named in form.fields else None, str(refusal))


class ByName(forms.ModelChoiceField):
    def label_from_instance(self, obj: Any) -> str:
        return obj.name


class EditForm(forms.Form):
    """Edits something that others may be editing too.

    Give it what is stored now as ``initial``, also on POST, and save ``changes()`` in the same transaction. A page
    remembers what it showed, so only what its user changed is saved. Where somebody else has changed that same field,
    the form says so, and sending it again overrules them. Templates must include ``{{ form.seen }}``.
    """

    seen = forms.CharField(widget=forms.HiddenInput, required=False)

    def get_initial_for_field(self, field: forms.Field, field_name: str) -> Any:
        return json.dumps(self._stored()) if field_name == "seen" else super().get_initial_for_field(field, field_name)

    def clean(self) -> dict[str, Any]:
        super().clean()
        stored = self._stored()
        seen = dict(stored)
        with suppress(TypeError, ValueError):
            seen.update(json.loads(self.cleaned_data.pop("seen", "")))
        sent = {name: _digest(self.fields[name], self[name].data) for name in stored}
        self._edited = [name for name in stored if sent[name] not in (seen[name], stored[name])]
        for name in self._edited:
            if seen[name] != stored[name]:
                now = str(self.fields[name].prepare_value(self[name].initial) or "")
                self.add_error(
                    name, f"Somebody has changed this meanwhile, to “{now[:2000]}”. Save again to replace that."
                )
                seen[name] = stored[name]
        self.data = copy(self.data)
        self.data[self.add_prefix("seen")] = json.dumps(seen)  # type: ignore[index]
        return self.cleaned_data

    def changes(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in self._edited}

    def _stored(self) -> dict[str, str]:
        return {
            name: _digest(field, field.prepare_value(self[name].initial))
            for name, field in self.fields.items()
            if name != "seen"
        }


def _digest(field: forms.Field, shown: Any) -> str:
    """Equal for a stored value and for the same value as a browser sends it back."""
    with suppress(forms.ValidationError):
        shown = field.to_python(shown)
    shown = shown.pk if isinstance(field, forms.ModelChoiceField) and hasattr(shown, "pk") else shown
    text = str(sorted(shown) if isinstance(shown, list) else shown).replace("\r\n", "\n")
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
