"""Charts as SVG, PNG and PDF.

A chart is drawn small, so that its lettering is readable on a phone. The SVG uses attributes where matplotlib writes
styles, which lets it stand inside a page under our content security policy; results.css recolours it in the dark.
"""

import io
import threading
import warnings
from typing import Any
from xml.etree import ElementTree

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from triangle_app.studies.analysis.findings import Chart, CurveChart, Estimate, RowChart

INK, MUTED, RULE, ACCENT, WASH, PAPER = "#1d2228", "#585f68", "#ddd7ca", "#14568c", "#f1ede3", "#ffffff"
WIDTH = 4.0  # Inches, as are the other lengths.
MAX_DOTS = 150
MAX_LABEL = 36
STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # A dollar sign in a model's name is a dollar sign.
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
    "font.size": 10,
    "text.color": INK,
    "axes.edgecolor": MUTED,
    "axes.labelcolor": MUTED,
    "axes.facecolor": "none",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "grid.color": RULE,
    "grid.linewidth": 0.6,
}
SVG, XLINK = "http://www.w3.org/2000/svg", "http://www.w3.org/1999/xlink"
ElementTree.register_namespace("", SVG)

# Matplotlib's settings are global, and it is not safe in two threads at once.
_drawing = threading.Lock()


def inline_svgs(charts: list[Chart]) -> dict[str, str]:
    """For a page, which supplies the titles and the background."""
    return {chart.name: _without_styles(_render(chart, "svg", alone=False), chart.title) for chart in charts}


def chart_file(chart: Chart, kind: str) -> bytes:
    """A file to use elsewhere: titled, on white."""
    content = _render(chart, kind, alone=True)
    return _without_styles(content, chart.title).encode() if kind == "svg" else content


def _render(chart: Chart, kind: str, *, alone: bool) -> bytes:
    with _drawing, matplotlib.rc_context(STYLE | {"svg.hashsalt": chart.name}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # In SVG the viewer's own fonts set the text.
        figure = _curve(chart) if isinstance(chart, CurveChart) else _rows(chart)  # type: ignore[arg-type]
        if alone:
            figure.text(0.02, 1.01, _shortened(chart.title, 70), va="bottom", weight="bold")
        content = io.BytesIO()
        figure.savefig(
            content, format=kind, dpi=300, facecolor=PAPER if alone else "none", bbox_inches="tight" if alone else None
        )
    return content.getvalue()


def _axes(height: float, *, left: float, top: float) -> tuple[Figure, Axes]:
    right, bottom = 0.24, 0.5
    whole = height + top + bottom
    figure = Figure(figsize=(WIDTH, whole))
    return figure, figure.add_axes((left / WIDTH, bottom / whole, 1 - (left + right) / WIDTH, height / whole))


def _rows(chart: RowChart) -> Figure:
    boxed = any(estimate.dots for estimate in chart.estimates)
    figure, axes = _axes(len(chart.estimates) * (0.74 if boxed else 0.46), left=0.18, top=0.22)
    low, high = chart.limits
    axes.set(xlim=(low, high), ylim=(len(chart.estimates), 0), yticks=[], xlabel=chart.axis)
    axes.set_xticks(np.linspace(low, high, 5))
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    if chart.percent:
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    for place, label, dashes in ((chart.chance, chart.chance_label, "--"), (chart.ceiling, "ceiling", ":")):
        # A ceiling at chance level has no room for its label, and the table gives it.
        if place is not None and (label != "ceiling" or place > (chart.chance or 0) + 0.14):
            axes.axvline(place, color=MUTED, linestyle=dashes, linewidth=1, clip_on=False)
            axes.text(place, -0.06, label, color=MUTED, ha="center", va="bottom")
    for row, estimate in enumerate(chart.estimates):
        axes.axhline(row, color=RULE, linewidth=0.6, zorder=0)
        middle = row + (0.19 if boxed else 0.3)
        axes.text(low, middle, _shortened(estimate.label), va="center", weight="bold")
        if estimate.dots:
            _box_and_dots(axes, np.sort(estimate.dots), row + 0.5)
        _interval(axes, estimate, row + (0.81 if boxed else 0.7))
    return figure


def _box_and_dots(axes: Axes, values: np.ndarray, y: float) -> None:
    line = {"color": MUTED, "linewidth": 0.8, "clip_on": False}
    axes.boxplot(
        values,
        positions=[y],
        orientation="horizontal",
        widths=0.3,
        manage_ticks=False,
        showfliers=False,
        patch_artist=True,
        boxprops={"facecolor": WASH, "edgecolor": MUTED, "linewidth": 0.8},
        medianprops=line | {"linewidth": 1.6},
        whiskerprops=line,
        capprops=line,
    )
    # A crowd is shown by evenly spaced ranks. The golden ratio spreads equal values apart, the same way each time.
    shown = values[np.linspace(0, len(values) - 1, min(len(values), MAX_DOTS)).round().astype(int)]
    spread = ((np.arange(len(shown)) * 0.618 + 0.5) % 1 - 0.5) * 0.26
    size = 4 if len(shown) <= 30 else 2.6
    axes.plot(
        shown, y + spread, "o", color=INK, markersize=size, markeredgewidth=0, alpha=0.55, clip_on=False, zorder=3
    )


def _interval(axes: Axes, estimate: Estimate, y: float) -> None:
    if estimate.interval:
        axes.plot(estimate.interval, [y, y], color=ACCENT, linewidth=2.2, solid_capstyle="butt")
    if estimate.value is not None:
        axes.plot(estimate.value, y, "D", color=ACCENT, markersize=5.5, clip_on=False)


def _curve(chart: CurveChart) -> Figure:
    figure, axes = _axes(2.0, left=0.68, top=0.12)
    axes.set(ylim=(0, 1), xlabel=chart.axis, ylabel=chart.vertical_axis)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set_yticks(np.linspace(0, 1, 5))
    axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.grid(axis="y")
    if chart.chance is not None:
        axes.axhline(chart.chance, color=MUTED, linestyle="--", linewidth=1)
        axes.text(1, chart.chance - 0.02, "chance", color=MUTED, ha="right", va="top", transform=axes.transAxes)
    if chart.curve:
        axes.plot(*np.transpose(chart.curve), color=INK, linewidth=1.2)
    for point in chart.estimates:
        if point.interval:
            axes.plot([point.at] * 2, point.interval, color=ACCENT, linewidth=1.6, solid_capstyle="butt")
        axes.plot(point.at, point.value or 0, "D", color=ACCENT, markersize=5, clip_on=False)
    if chart.threshold:
        distance, level = chart.threshold
        axes.plot([distance] * 2, [0, level], color=INK, linestyle=":", linewidth=1.2)
        side = 1 if distance < 0.6 * axes.get_xlim()[1] else -1
        axes.annotate(
            "threshold", (distance, 0.03), (4 * side, 0), textcoords="offset points", ha="left" if side > 0 else "right"
        )
    axes.set_xlim(left=min(0, *(point.at for point in chart.estimates)))
    return figure


def _shortened(text: str, length: int = MAX_LABEL) -> str:
    """Cut in the middle, since names that differ often do so at their end."""
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    return text if len(text) <= length else f"{text[: length // 2]}…{text[1 - length // 2 :]}"


def _without_styles(content: bytes, title: str) -> str:
    root = ElementTree.fromstring(content)
    for parent in list(root.iter()):
        parent[:] = [child for child in parent if child.tag not in (f"{{{SVG}}}style", f"{{{SVG}}}metadata")]
        for declaration in filter(str.strip, parent.attrib.pop("style", "").split(";")):
            name, value = map(str.strip, declaration.split(":", 1))
            parent.set(name, "system-ui, sans-serif" if name == "font-family" else value)
        if parent.tag == f"{{{SVG}}}g":
            parent.attrib.pop("id", None)  # They would clash with those of a page's other charts.
        if link := parent.attrib.pop(f"{{{XLINK}}}href", None):
            parent.set("href", link)
    root.attrib |= {"role": "img", "aria-label": _shortened(title, 200), "stroke-linejoin": "round"}
    return ElementTree.tostring(root, encoding="unicode")
