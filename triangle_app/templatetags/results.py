"""Filters for figures, and the charts of a results page."""

from typing import Any

from django import template
from django.utils.safestring import mark_safe

from triangle_app.studies.analysis import formats

register = template.Library()

for write in (
    formats.share,
    formats.share_range,
    formats.points,
    formats.points_range,
    formats.number,
    formats.number_range,
    formats.p_value,
    formats.p_equals,
    formats.one_in,
):
    register.filter(write)


@register.filter
def evidence(e_value: float) -> str:
    return "over a million" if e_value > 1e6 else formats.number(e_value)


@register.filter
def label(name: str, results: dict[str, Any]) -> str:
    return next(model["label"] for model in results["models"] if model["name"] == name)


@register.filter
def largest_first(values: dict[str, float]) -> list[tuple[str, float]]:
    """Not ``values.items``, which a template would read as the entry of a model named "items"."""
    return sorted(values.items(), key=lambda entry: -entry[1])


@register.inclusion_tag("results/parts/chart.html", takes_context=True)
def chart(context: template.Context, name: str, caption: str) -> dict[str, Any]:
    # We drew it ourselves, and its XML serialiser has escaped every name in it.
    svg = mark_safe(context["charts"].get(name, ""))
    return {
        "svg": svg,
        "name": name,
        "caption": caption,
        "study": context["study"],
        "report": context.get("report"),
    }
