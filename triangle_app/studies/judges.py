"""The kinds of judge: anything that predicts which text people will choose."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from triangle_app.studies.models import StudyJudge


class Judge:
    kind: str
    has_vectors = False  # It can rank a whole corpus, and be tuned or served.
    has_links = False  # It has a list of links for an article, so it can compete head to head.

    def __init__(self, row: StudyJudge) -> None:
        self.row = row


class ModelJudge(Judge):
    kind = "model"
    has_vectors = has_links = True


class ListsJudge(Judge):
    kind = "lists"
    has_links = True


class MetricJudge(Judge):
    kind = "metric"


JUDGES: dict[str, type[Judge]] = {judge.kind: judge for judge in (MetricJudge, ListsJudge, ModelJudge)}


def judge_of(row: StudyJudge) -> Judge:
    return JUDGES[row.kind](row)
