"""Candidates rated from 0 to 100 against a reference. The ratings imply triplets, which give the verdict."""

import json
from dataclasses import asdict, replace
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
    mean_rating,
    rank_correlation,
    screen_evaluators,
)
from triangle_app.results.choices import Choices
from triangle_app.results.findings import choice_findings
from triangle_app.results.loading import revision_column
from triangle_app.results.protocols.base import Breakdown, Document, Option, Protocol
from triangle_app.studies.models import Question, Study

DERIVED = "These choices are derived from ratings: of two candidates, a person is taken to choose the one rated higher."


class Rating(Protocol):
    """Here a rating's screen is its question's number, and its candidate indexes that question's texts."""

    detail = "ratings"
    models_heading = "Ranked"

    @cached_property
    def screens(self) -> list[list[int]]:
        return [question.text_ids for question in self.data.study.questions.order_by("number")]

    @cached_property
    def texts(self) -> np.ndarray:
        return _padded(self.screens, 0).astype(np.int64)

    @cached_property
    def everybodys(self) -> Ratings:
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
        return {person: record.reason for person, record in screen_evaluators(self.everybodys).items() if record.reason}

    def _ratings(self, excluded: np.ndarray) -> Ratings:
        return self.everybodys.where(~excluded[self.everybodys.evaluator])

    def _distances(self, ratings: Ratings, name: str) -> np.ndarray:
        """A model's distance for each rating. The hidden reference, in column 0, is at no distance."""
        return np.pad(self.data.distances[name], ((0, 0), (1, 0)))[ratings.screen, ratings.candidate]

    def _choices(self, ratings: Ratings) -> Choices:
        derived = derive_triplets(ratings)
        number = ratings.screen[derived.rows[:, 0]]
        anchors = self.texts[number, 0]
        return Choices(
            data=self.data,
            answers=replace(derived.answers, anchors=anchors),
            texts=np.column_stack([anchors, self.texts[number[:, None], ratings.candidate[derived.rows]]]),
            number=number,
            distances={name: derived.distances(self._distances(ratings, name)) for name in self.data.distances},
            remarks=(DERIVED,),
        )

    def triplets(self) -> Choices:
        return self._choices(self._ratings(self.excluded))

    def verdict(self, excluded: np.ndarray) -> Document:
        return self._choices(self._ratings(excluded)).verdict

    def findings(self) -> tuple[Document, np.ndarray]:
        ratings = self._ratings(self.excluded)
        choices = self._choices(ratings)
        document = choice_findings(choices)
        for model in document["models"]:
            distances = self._distances(ratings, model["name"])
            judged = ~np.isnan(distances)
            correlation = None if model["tuned_here"] else rank_correlation(ratings.where(judged), distances[judged])
            model["rank_correlation"] = _described(correlation)

        means = candidate_means(ratings)
        tallies = np.full((*self.texts.shape, 4), np.nan)
        for place, mean in means.items():
            tallies[place] = mean.mean, *(mean.interval or (np.nan, np.nan)), mean.count
        return document | {
            "derived": True,
            "derived_triplets": len(choices.answers),
            "roles": [
                {"role": role} | asdict(overall)
                for role in (HIDDEN_REFERENCE, CANDIDATE, LOW_ANCHOR)
                if (overall := mean_rating(ratings.where(ratings.role == role)))
            ],
            "screens": self._described_screens(means),
        }, tallies

    def _described_screens(self, means: dict[tuple[int, int], Mean]) -> list[Document]:
        ids = revision_column("article_id", self.texts)
        screens: dict[int, Document] = {}
        for (number, column), mean in means.items():
            texts = self.screens[number]
            role = _roles(self.data.study, np.array(column), np.array(len(texts))).item()
            screen = screens.setdefault(number, {"question": number + 1, "reference": ids[texts[0]], "candidates": []})
            screen["candidates"].append({"id": ids[texts[column]], "role": role} | vars(mean))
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
                Option(
                    revision=texts[column],
                    role="" if roles[column] == CANDIDATE else roles[column].capitalize(),
                    people="" if np.isnan(mean) else f"{mean:.0f}{spread}",
                    share=None if np.isnan(mean) else mean / 100,
                    models=ranks,
                )
            )
        return Breakdown(anchor=Option(revision=texts[0], role="Reference"), options=options)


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


def _described(mean: Mean | None) -> Document | None:
    return asdict(mean) if mean else None
