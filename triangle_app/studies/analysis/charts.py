"""What a chart shows, apart from how it is drawn."""

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Estimate:
    label: str = ""
    value: float | None
    interval: Sequence[float] | None = None
    at: float = 0  # Its place along the horizontal axis of a curve.
    dots: list[float] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Chart:
    name: str  # Made of safe characters: it appears in addresses and file names.
    title: str
    axis: str
    estimates: list[Estimate]
    chance: float | None = None


@dataclass(frozen=True, kw_only=True)
class RowChart(Chart):
    """A row for each estimate, with a box plot where it has dots."""

    limits: tuple[float, float] = (0, 1)
    percent: bool = True
    chance_label: str = "chance"
    ceiling: float | None = None


@dataclass(frozen=True, kw_only=True)
class CurveChart(Chart):
    """Shares of answers against a model's distances, with the fitted curve and its threshold."""

    vertical_axis: str
    curve: Sequence[Sequence[float]]
    threshold: tuple[float, float] | None
