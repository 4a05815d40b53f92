"""What a chart shows, apart from how it is drawn."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Estimate:
    label: str = ""
    value: float | None
    interval: list[float] | None = None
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
    curve: list[list[float]]
    threshold: tuple[float, float] | None


def charts_of(document: dict[str, Any]) -> list[Chart]:
    """The charts that a results document has something to show in."""
    charts = [_agreement(document), _gaps(document), _correlations(document), _pairs(document)]
    charts += [_threshold(document, number, model) for number, model in enumerate(document["models"], start=1)]
    return [chart for chart in charts if chart.estimates]


def _agreement(document: dict[str, Any]) -> Chart:
    people = document.get("between_people")
    return RowChart(
        name="agreement",
        title="Agreement with people",
        axis="Share of answers predicted",
        chance=document["chance"],
        ceiling=people["ceiling"] if people and not people["rough"] else None,
        estimates=[
            Estimate(
                label=model["name"],
                value=model["agreement"],
                interval=model["interval"] if model["scope"] != "too few" else None,
                dots=list(model["per_evaluator"].values()),
            )
            for model in document["models"]
            if model["per_evaluator"]
        ],
    )


def _gaps(document: dict[str, Any]) -> Chart:
    leader, estimates = document["verdict"]["leader"], []
    for pair in document["comparisons"]:
        if leader in (pair["a"], pair["b"]):
            points, rival = (100, pair["b"]) if pair["a"] == leader else (-100, pair["a"])
            interval = pair["interval"] and sorted(points * end for end in pair["interval"])
            estimates.append(Estimate(label=f"over {rival}", value=points * pair["difference"], interval=interval))
    ends = [abs(end) for estimate in estimates for end in estimate.interval or [estimate.value or 0]]
    reach = next(step for step in (2, 4, 10, 20, 40, 60, 100) if step >= min(100, max(ends, default=0)))
    return RowChart(
        name="gaps",
        title=f"The lead of {leader}",
        axis="The leader's lead, in points",
        chance=0,
        chance_label="no gap",
        limits=(-reach, reach),
        percent=False,
        estimates=estimates,
    )


def _correlations(document: dict[str, Any]) -> Chart:
    return RowChart(
        name="correlations",
        title="Rank correlation with the ratings",
        axis="Spearman's correlation",
        chance=0,
        limits=(-1, 1),
        percent=False,
        estimates=[
            Estimate(label=model["name"], value=correlation["mean"], interval=correlation["interval"])
            for model in document["models"]
            if (correlation := model.get("rank_correlation"))
        ],
    )


def _pairs(document: dict[str, Any]) -> Chart:
    pairs = document.get("pairs", [])
    overall = document.get("correct", {})
    estimate = Estimate(
        label="All pairs",
        value=overall.get("agreement"),
        interval=overall.get("interval") if overall.get("scope") != "too few" else None,
        dots=[pair["correct"] / pair["people"] for pair in pairs],
    )
    return RowChart(
        name="pairs",
        title="Picking the odd text",
        axis="Share of answers that were right",
        chance=document["chance"],
        estimates=[estimate] if pairs else [],
    )


def _threshold(document: dict[str, Any], number: int, model: dict[str, Any]) -> Chart:
    threshold = model["threshold"] or {"bins": [], "curve": [], "value": None}
    by_distance = "pairs" in document
    return CurveChart(
        name=f"threshold-{number}",
        title=f"The just noticeable difference of {model['name']}",
        axis="Distance between the two texts" if by_distance else "Margin between the two distances",
        vertical_axis="Picked the odd text" if by_distance else "Agreed with the model",
        chance=document["chance"],
        estimates=[
            Estimate(at=part["centre"], value=part["share"], interval=part["interval"]) for part in threshold["bins"]
        ],
        curve=threshold["curve"],
        threshold=threshold["value"] and (threshold["value"], 2 / 3 if by_distance else 3 / 4),
    )
