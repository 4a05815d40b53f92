"""Candidates rated from 0 to 100 against a reference. The ratings imply triplets, which give the verdict."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest

import numpy as np

from evaluation.statistics.ratings import (
    CANDIDATE,
    HIDDEN_REFERENCE,
    LOW_ANCHOR,
    Mean,
    Ratings,
    candidate_means,
    derive_triplets,
    mean_of,
    mean_rating,
    rank_correlation,
    screen_evaluators,
    top_pick_ratings,
)
from triangle_app.studies.analysis.base import Breakdown, TextTally
from triangle_app.studies.analysis.choice_analysis import ChoiceAnalysis, ChoiceFindings
from triangle_app.studies.analysis.choices import Choices
from triangle_app.studies.analysis.findings import Chart, Estimate, ModelFigures, RowChart
from triangle_app.studies.analysis.formats import number, number_range
from triangle_app.studies.analysis.loading import revision_column
from triangle_app.studies.models import Question, Study
from triangle_app.tables import Table

TOP = 5


@dataclass(frozen=True, kw_only=True)
class RatedModel(ModelFigures):
    rank_correlation: Mean | None


@dataclass(frozen=True, kw_only=True)
class RoleMean(Mean):
    role: str


@dataclass(frozen=True, kw_only=True)
class CandidateMean(RoleMean):
    id: str


@dataclass(frozen=True, kw_only=True)
class ScreenMeans:
    question: int  # From 1.
    reference: str
    candidates: list[CandidateMean]


@dataclass(frozen=True, kw_only=True)
class TopPicks:
    """How people rated the articles that a model puts nearest, on their own scale. Intervals are over references."""

    name: str
    first: Mean
    top_five: Mean | None
    behind: Mean | None  # The best model's first pick less this one's, on the same references.


@dataclass(frozen=True, kw_only=True)
class RatingFindings(ChoiceFindings):
    models: Sequence[RatedModel]
    derived: bool = True
    derived_triplets: int
    roles: list[RoleMean]
    screens: list[ScreenMeans]
    scale: Sequence[float]
    top_picks: list[TopPicks]  # The best first. Only imported ratings cover enough articles to have them.

    def charts(self) -> Iterator[Chart]:
        yield from super().charts()
        yield RowChart(
            name="correlations",
            title="Rank correlation with the ratings",
            axis="Spearman's correlation",
            chance=0,
            limits=(-1, 1),
            percent=False,
            estimates=[
                Estimate(label=model.name, value=found.mean, interval=found.interval)
                for model in self.models
                if (found := model.rank_correlation)
            ],
        )

    def details(self) -> Iterator[str | Table]:
        rows = []
        for picks in self.top_picks:
            first = number(picks.first.mean), number_range(picks.first.interval)
            rows.append([picks.name, *first, number(picks.top_five.mean if picks.top_five else None)])
        yield Table(["Model", "First pick", "95% interval", "Top five"], rows)
        yield from super().details()
        for role in self.roles:
            yield f"Mean rating, {role.role}: {number(role.mean)} ({number_range(role.interval)})"
        for model in self.models:
            if found := model.rank_correlation:
                yield f"Rank correlation, {model.name}: {number(found.mean)} ({number_range(found.interval)})"


class Analysis(ChoiceAnalysis):
    """Here a rating's screen is its question's number, and its candidate indexes that question's texts."""

    template = "results/analyses/ratings.html"
    task = (
        "People rated how close texts are to a reference. Wherever one person rated two candidates differently, "
        "that was taken as a choice of the higher one; nobody was asked those choices."
    )
    detail = "ratings"
    models_heading = "Ranked"

    @cached_property
    def screens(self) -> list[list[int]]:
        return [question.text_ids for question in self.data.study.questions.order_by("number")]

    @cached_property
    def texts(self) -> np.ndarray:
        return _padded(self.screens, 0).astype(np.int64)

    @cached_property
    def all_ratings(self) -> Ratings:
        rows = self.data.first_answers
        values = _padded(json.loads(f"[{','.join(rows.detail)}]"), np.nan)
        row, column = np.nonzero(~np.isnan(values))
        screen = rows.question[row]
        sizes = np.array([len(texts) for texts in self.screens], dtype=np.int64)
        return Ratings(
            evaluator=rows.person[row],
            screen=screen,
            candidate=column,
            value=values[row, column],
            role=_roles(self.data.study, column, sizes[screen]),
        )

    @cached_property
    def screened(self) -> dict[int, str]:
        return {
            person: record.reason for person, record in screen_evaluators(self.all_ratings).items() if record.reason
        }

    @property
    def scale(self) -> Sequence[float]:
        """The raters' own. What is stored runs from 0 to 100."""
        return self.data.study.pool.get("scale", (0, 100))

    def _ratings(self, excluded: np.ndarray) -> Ratings:
        return self.all_ratings.where(~excluded[self.all_ratings.evaluator])

    def _distances(self, ratings: Ratings, name: str) -> np.ndarray:
        """A model's distance for each rating. The hidden reference, in column 0, is at no distance."""
        return np.pad(self.data.distances[name], ((0, 0), (1, 0)))[ratings.screen, ratings.candidate]

    def choices(self, excluded: np.ndarray) -> Choices:
        ratings = self._ratings(excluded)
        low, high = self.scale
        # Less a little, so that rescaling cannot round a difference of exactly the minimum to under it.
        derived = derive_triplets(ratings, 100 * self.data.study.pool.get("min_difference", 0) / (high - low) - 1e-6)
        screen = ratings.screen[derived.rows[:, 0]]
        anchors = self.texts[screen, 0]
        return Choices(
            data=self.data,
            answers=replace(derived.answers, anchors=anchors),
            texts=np.column_stack([anchors, self.texts[screen[:, None], ratings.candidate[derived.rows]]]),
            number=screen,
            distances={name: derived.distances(self._distances(ratings, name)) for name in self.data.distances},
            derived=True,
        )

    def triplets(self) -> Choices:
        return self.counted

    def methods(self) -> Iterator[str]:
        if _has_controls(self.data.study):
            yield "Evaluators were screened on a hidden reference and an unrelated article, after ITU-R BS.1534-3."
        yield from super().methods()

    @cached_property
    def means(self) -> dict[tuple[int, int], Mean]:
        return candidate_means(self._ratings(self.excluded))

    def tallies(self) -> np.ndarray:
        tallies = np.full((*self.texts.shape, 4), np.nan)
        for place, mean in self.means.items():
            tallies[place] = mean.mean, *(mean.interval or (np.nan, np.nan)), mean.count
        return tallies

    def findings(self) -> RatingFindings:
        ratings, derived = self._ratings(self.excluded), super().findings()
        top_picks = [] if _has_controls(self.data.study) else self._top_picks(ratings, *self.scale)
        models, opening = (
            [self._rated(model, ratings) for model in derived.models],
            _opening(top_picks, derived, self.scale),
        )
        return RatingFindings(
            **vars(replace(derived, models=models, opening=opening)),
            scale=self.scale,
            top_picks=top_picks,
            derived_triplets=len(self.counted.answers),
            roles=[
                RoleMean(role=role, **vars(overall))
                for role in (HIDDEN_REFERENCE, CANDIDATE, LOW_ANCHOR)
                if (overall := mean_rating(ratings.where(ratings.role == role)))
            ],
            screens=self._screen_means(),
        )

    def _rated(self, model: ModelFigures, ratings: Ratings) -> RatedModel:
        distances = self._distances(ratings, model.name)
        judged = ~np.isnan(distances)
        correlation = None if model.tuned_here else rank_correlation(ratings.where(judged), distances[judged])
        return RatedModel(**vars(model), rank_correlation=correlation)

    def _top_picks(self, ratings: Ratings, low: float, high: float) -> list[TopPicks]:
        """Among the rated articles that every model can place."""
        names = [judge.name for judge in self.counted.compared if not judge.tuned]
        if not names:
            return []
        distances = np.array([self._distances(ratings, name) for name in names])
        placed = ~np.isnan(distances).any(axis=0)
        rated = replace(ratings, value=low + (high - low) * ratings.value / 100).where(placed)
        first, five = ([top_pick_ratings(rated, own[placed], picks) for own in distances] for picks in (1, TOP))
        ranking = np.argsort([-own.sum() for own in first], kind="stable")
        return [
            TopPicks(
                name=names[model],
                first=mean,
                top_five=mean_of(five[model], (low, high)),
                behind=mean_of(first[ranking[0]] - first[model], (low - high, high - low)) if place else None,
            )
            for place, model in enumerate(ranking)
            if (mean := mean_of(first[model], (low, high)))
        ]

    def _screen_means(self) -> list[ScreenMeans]:
        ids = revision_column("article_id", self.texts)
        screens: dict[int, ScreenMeans] = {}
        for (row, column), mean in self.means.items():
            texts = self.screens[row]
            role = _roles(self.data.study, np.array(column), np.array(len(texts))).item()
            screen = screens.setdefault(row, ScreenMeans(question=row + 1, reference=ids[texts[0]], candidates=[]))
            screen.candidates.append(CandidateMean(id=ids[texts[column]], role=role, **vars(mean)))
        return list(screens.values())

    @staticmethod
    def breakdown(study: Study, question: Question, tally: np.ndarray, distances: dict[str, np.ndarray]) -> Breakdown:
        texts = question.text_ids
        roles = _roles(study, np.arange(len(texts)), np.array(len(texts)))
        real = np.flatnonzero(roles == CANDIDATE)[0 if _has_controls(study) else 1 :]
        options = []
        for column in sorted(
            range(0 if _has_controls(study) else 1, len(texts)), key=lambda at: -_or_last(tally[at, 0])
        ):
            mean, low, high, _ = tally[column]
            ranks = [
                f"{name}: {1 + (row[real - 1] < row[column - 1]).sum()}"
                for name, row in distances.items()
                if column in real and not np.isnan(row[column - 1])
            ]
            spread = "" if np.isnan(low) else f" ({low:.0f} to {high:.0f})"
            options.append(
                TextTally(
                    revision=texts[column],
                    role="" if roles[column] == CANDIDATE else roles[column].capitalize(),
                    people="" if np.isnan(mean) else f"{mean:.0f}{spread}",
                    share=None if np.isnan(mean) else mean / 100,
                    models=ranks,
                )
            )
        return Breakdown(anchor=TextTally(revision=texts[0], role="Reference"), options=options)


def _opening(top_picks: list[TopPicks], derived: ChoiceFindings, scale: Sequence[float]) -> str:
    if len(top_picks) < 2:
        return ""
    best, second, *_ = top_picks
    text = (
        f"People rated {best.name}'s first pick highest: {number(best.first.mean)} on a scale of {scale[0]:g} to "
        f"{scale[1]:g}, against {number(second.first.mean)} for {second.name}'s"
    )
    clear = all(picks.behind and picks.behind.interval and picks.behind.interval[0] > 0 for picks in top_picks[1:])
    text += "." if clear else ", though not every rival is clearly behind."
    if (leader := derived.verdict.leader) not in (None, best.name):
        text += f" Over all the pairs {leader} agrees with them more, but readers see only the top picks."
    return text


def _has_controls(study: Study) -> bool:
    return study.design != Study.Design.IMPORTED


def _roles(study: Study, column: np.ndarray, screen_size: np.ndarray) -> np.ndarray:
    if not _has_controls(study):
        return np.full(column.shape, CANDIDATE)
    return np.select([column == 0, column == screen_size - 1], [HIDDEN_REFERENCE, LOW_ANCHOR], CANDIDATE)


def _padded(rows: list[list], filler: float) -> np.ndarray:
    """Lists of unequal length as the rows of an array, with None as NaN."""
    return np.array(list(zip_longest(*rows, fillvalue=filler)) or [[]], dtype=float).T


def _or_last(mean: float) -> float:
    return -1 if np.isnan(mean) else mean
