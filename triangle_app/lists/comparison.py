"""Scoring models on the links that somebody picked: a free first cut, before anybody is asked."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evaluation.errors import Refusal
from evaluation.metrics.systems import Difference, compare_systems
from evaluation.progress import Progress, quietly
from evaluation.recommending.keys import MISSING, Keys
from evaluation.recommending.retrieval import recall_and_ndcg
from evaluation.statistics.agreement import ALPHA
from triangle_app.corpora.selectors import showable_revisions
from triangle_app.recommendations.links import top_links
from triangle_app.scoring.tables import figure
from triangle_app.spaces.lists import stored_lists
from triangle_app.spaces.models import Space
from triangle_app.studies.analysis.formats import p_value
from triangle_app.tables import Table

# More would narrow the intervals by less than a point.
MOST_ANCHORS = 5000
_LABELS = {"recall": "Recall", "ndcg": "nDCG"}


@dataclass(frozen=True, kw_only=True)
class ModelScores:
    name: str
    recall: float
    ndcg: float
    recall_interval: tuple[float, float] | None
    ndcg_interval: tuple[float, float] | None


@dataclass(frozen=True, kw_only=True)
class ListScores:
    against: str
    top: int
    anchors: int
    left_out: int  # Articles with picked links, for which some model has no list.
    models: list[ModelScores]  # Best nDCG first.
    comparisons: list[Difference]

    @property
    def text(self) -> str:
        leader, *rivals = self.models
        found = f"{leader.name} shows {leader.recall:.0%} of the links of {self.against} in its top {self.top}"
        beaten = {p.b for p in self.comparisons if p.metric == "ndcg" and p.a == leader.name and p.p < ALPHA}
        if unbeaten := [rival.name for rival in rivals if rival.name not in beaten]:
            return f"{found}. It has the highest nDCG, but is not shown to be ahead of {', '.join(unbeaten)}."
        return f"{found}." + f" By nDCG it is ahead of {', '.join(rival.name for rival in rivals)}." * bool(rivals)


def compare_against(spaces: Sequence[Space], against: Space, top: int, progress: Progress = quietly) -> ListScores:
    """On the articles for which every model has a list. The corpus's rules apply to both sides; pins do not."""
    lists = stored_lists(against)
    articles = list(showable_revisions(against.corpus).order_by("pk").values_list("pk", "digest", "article_id"))
    keys, digests = (np.array([article[column] for article in articles], dtype=np.int64) for column in (0, 1))
    # Copies count as one article, both as anchors and as links.
    _, texts = np.unique(digests, return_inverse=True)
    listed = np.flatnonzero([article_id in lists for *_, article_id in articles])
    listed = listed[np.unique(texts[listed], return_index=True)[1]]
    anchors = np.sort(np.random.default_rng(0).permutation(keys[listed])[:MOST_ANCHORS])

    def links_of(space: Space, count: int) -> np.ndarray:
        rows = Keys(keys).rows_of(top_links(space, anchors, count, progress))
        return np.where(rows == MISSING, MISSING, texts[rows])

    picked = links_of(against, max(map(len, lists.values())))
    shown = [links_of(space, top) for space in spaces]
    has_picks = (picked != MISSING).any(axis=1)
    usable = has_picks & np.logical_and.reduce([(links != MISSING).any(axis=1) for links in shown])
    if not (count := int(usable.sum())):
        raise Refusal(f"No article has both links in “{against.name}” and a list from every model. Leave a model out.")
    recall, ndcg = np.hstack([recall_and_ndcg(links[usable], picked[usable]) for links in shown])
    names = [space.name for space in spaces for _ in range(count)]
    found = compare_systems({"recall": recall, "ndcg": ndcg}, names, list(range(count)) * len(spaces))
    models = [
        ModelScores(
            name=system.name,
            recall=system.mean["recall"],
            ndcg=system.mean["ndcg"],
            recall_interval=(system.interval or {}).get("recall"),
            ndcg_interval=(system.interval or {}).get("ndcg"),
        )
        for system in found.systems
    ]
    return ListScores(
        against=against.name,
        top=top,
        anchors=count,
        left_out=int(has_picks.sum()) - count,
        models=sorted(models, key=lambda model: -model.ndcg),
        comparisons=found.differences,
    )


def sections(found: ListScores) -> list[Table]:
    """For the page and the terminal alike."""
    left_out = f" Left out because a model has no list for them: {found.left_out:,}." if found.left_out else ""
    scores = Table(
        ["Model", *_LABELS.values()],
        [[m.name, figure(m.recall, m.recall_interval), figure(m.ndcg, m.ndcg_interval)] for m in found.models],
        f"The top {found.top} against {found.against}",
        f"Means over {found.anchors:,} articles, with 95% intervals.{left_out} Recall is the share of their links that "
        "a model shows; nDCG also rewards showing them first. A link that nobody picked may still be a good one.",
    )
    pairs = Table(
        ["Pair", "Score", "Difference", "p"],
        [
            [f"{d.a} − {d.b}", _LABELS[d.metric], figure(d.difference, d.interval), p_value(d.p)]
            for d in found.comparisons
        ],
        "Paired differences",
        "On the same articles. Each p allows for all the pairs (Holm); the intervals do not.",
    )
    return [scores, pairs] if pairs.rows else [scores]
