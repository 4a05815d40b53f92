"""What an analysis finds. The names of the fields are the keys of the results' JSON, so they are public."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from evaluation.statistics.agreement import SCOPE_MEANINGS, CorrectedTest, PaperFigures
from evaluation.statistics.thresholds import Threshold
from evaluation.statistics.verdict import Comparison, Verdict
from triangle_app.studies.analysis.formats import number, p_value, share, share_range
from triangle_app.tables import Table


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


@dataclass(frozen=True, kw_only=True)
class Agreement:
    """A share of answers, with its corrected test against chance."""

    agreement: float | None = None
    interval: Sequence[float] | None = None
    p: float | None = None
    scope: str | None = None
    scope_meaning: str | None = None
    better_than_chance: bool = False
    design_effect: float | None = None
    chi2_corrected: float | None = None
    df: float | None = None

    @staticmethod
    def of(test: CorrectedTest) -> "Agreement":
        return Agreement(
            agreement=test.mean,
            interval=test.interval,
            p=test.p,
            scope=test.scope,
            scope_meaning=SCOPE_MEANINGS[test.scope],
            better_than_chance=test.better_than_chance,
            design_effect=test.design_effect,
            chi2_corrected=test.chi2,
            df=test.df,
        )

    def estimate(self, label: str, dots: list[float]) -> Estimate:
        interval = None if self.scope == "too few" else self.interval
        return Estimate(label=label, value=self.agreement, interval=interval, dots=dots)


@dataclass(frozen=True, kw_only=True)
class ModelFigures(Agreement):
    name: str
    label: str  # A metric's is its usual name. A model's is its own.
    space: int | None
    added_afterwards: bool
    tuned_here: bool
    same_as: str | None = None
    in_verdict: bool = False
    unjudged: int = 0  # Answers to questions whose texts it cannot place.
    threshold: Threshold | None = None
    # As in the paper.
    per_evaluator: dict[str, float] = field(default_factory=dict)
    mean_per_evaluator: float | None = None
    variance: float | None = None
    chi2: float | None = None
    p_pooled: float | None = None
    log10_perfect_by_chance: float | None = None

    def scored(self, test: CorrectedTest, paper: PaperFigures, evaluators: Sequence[str]) -> "ModelFigures":
        return replace(
            self,
            **vars(Agreement.of(test)),
            per_evaluator={evaluators[person]: score for person, score in paper.per_evaluator.items()},
            mean_per_evaluator=paper.mean,
            variance=paper.variance,
            chi2=paper.chi2,
            p_pooled=paper.p,
            log10_perfect_by_chance=paper.log10_perfect_by_chance,
        )


@dataclass(frozen=True, kw_only=True)
class Findings:
    """What every protocol reports. Each extends it with its own figures, charts and lines for the terminal."""

    chance: float
    models: Sequence[ModelFigures]
    comparisons: Sequence[Comparison] = ()
    verdict: Verdict
    opening: str = ""  # What to say even before the verdict.
    next_step: str = ""
    e_value_needed: float | None = None
    stopping_p: float | None = None
    contradicted: Sequence[int] = ()  # The questions, from 1, on which people most go against the leader.

    def charts(self) -> Iterator[Chart]:
        """Those without estimates are not shown."""
        raise NotImplementedError

    def details(self) -> Iterator[str | Table]:
        """What the terminal prints under the verdict."""
        raise NotImplementedError

    @property
    def labels(self) -> dict[str | None, str]:
        return {model.name: model.label for model in self.models}

    def agreement_chart(self, title: str, axis: str, ceiling: float | None = None) -> Chart:
        scored = [model for model in self.models if model.per_evaluator]
        estimates = [model.estimate(model.label, list(model.per_evaluator.values())) for model in scored]
        return RowChart(
            name="agreement", title=title, axis=axis, chance=self.chance, ceiling=ceiling, estimates=estimates
        )

    def agreement_table(self, heading: str) -> Iterator[str | Table]:
        rows = [
            [
                model.label + (" (added afterwards)" if model.added_afterwards else ""),
                share(model.agreement),
                share_range(model.interval),
                p_value(model.p),
                model.scope,
                share(model.mean_per_evaluator),
                number(model.variance),
                number(model.chi2),
                p_value(model.p_pooled),
            ]
            for model in self.models
            if model.per_evaluator
        ]
        if rows:
            yield Table(
                ["Model", heading, "95% interval", "p", "Scope", "Mean*", "Variance*", "Chi²*", "Pooled p*"], rows
            )
            yield "* As in the paper: on the questions asked, answers treated as independent. These never decide."

    def threshold_charts(self, axis: str, vertical_axis: str, level: float) -> Iterator[Chart]:
        for place, model in enumerate(self.models, start=1):
            if found := model.threshold:
                yield CurveChart(
                    name=f"threshold-{place}",
                    title=f"The just noticeable difference of {model.label}",
                    axis=axis,
                    vertical_axis=vertical_axis,
                    chance=self.chance,
                    estimates=[
                        Estimate(at=part.centre, value=part.share, interval=part.interval) for part in found.bins
                    ],
                    curve=found.curve,
                    threshold=(found.value, level) if found.value else None,
                )

    def threshold_lines(self) -> Iterator[str]:
        return (f"{model.label}: {model.threshold.text}" for model in self.models if model.threshold)
