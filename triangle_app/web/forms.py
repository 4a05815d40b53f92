from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.forms.renderers import TemplatesSetting

from evaluation.errors import Refusal


class PlainLabel(forms.BoundField):
    def label_tag(self, contents: Any = None, attrs: Any = None, label_suffix: Any = None, tag: Any = None) -> Any:
        return super().label_tag(contents, attrs, "", tag)


class Renderer(TemplatesSetting):
    form_template_name = "parts/form.html"
    field_template_name = "parts/field.html"
    bound_field_class = PlainLabel


@contextmanager
def refusals_shown_on(form: forms.BaseForm) -> Iterator[None]:
    """Show a service's refusal above the form, so that what was typed is kept."""
    try:
        yield
    except Refusal as refusal:
        form.add_error(None, str(refusal))


class ByName(forms.ModelChoiceField):
    def label_from_instance(self, obj: Any) -> str:
        return obj.name
