"""A comparison in tables, for the page and the terminal alike."""

from typing import TYPE_CHECKING

from triangle_app.scoring.tables import figure
from triangle_app.studies.analysis.formats import p_value
from triangle_app.tables import Table

if TYPE_CHECKING:
    from triangle_app.lists.comparison import Comparison

_LABELS = {"recall": "Recall", "ndcg": "nDCG"}


def sections(found: "Comparison") -> list[Table]:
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
