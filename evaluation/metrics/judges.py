"""Metrics as judges: each turns its score into a distance, to be tested against people as a model's would be."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from evaluation.errors import Refusal
from evaluation.metrics.names import BERTSCORE_METRICS, KEYPHRASE_METRICS, LEXICAL_METRICS
from evaluation.metrics.rouge_settings import type_label
from evaluation.progress import Progress, quietly

if TYPE_CHECKING:
    import numpy as np

    from evaluation.encoders import Encoder

_ROUGE_TYPES = ("rouge1", "rouge2", "rougeL", "rougeLsum", "rougeW", "rougeS4", "rougeSU4")
_PARTS = {"precision": 0, "recall": 1, "": 2}


class TextMetric(NamedTuple):
    label: str
    keyphrases: bool  # Otherwise it judges summaries and articles.
    default: bool = True  # Whether forms offer it.


METRIC_JUDGES = {
    **{name: TextMetric(type_label(name), keyphrases=False) for name in _ROUGE_TYPES},
    **{
        f"{name}-{part}": TextMetric(f"{type_label(name)} {part}", keyphrases=False, default=False)
        for name in _ROUGE_TYPES
        for part in ("precision", "recall")
    },
    **{name: TextMetric(label, keyphrases=True) for name, label in KEYPHRASE_METRICS.items()},
}


def default_judges(keyphrases: bool = False) -> list[str]:
    """ROUGE's F-scores, or all the keyphrase metrics."""
    return [name for name, judge in METRIC_JUDGES.items() if judge.default and judge.keyphrases == keyphrases]


def contrasting_judges(keyphrases: bool = False) -> list[str]:
    """Metrics that often differ, so that a small study can tell them apart. Against an article, F follows recall."""
    if keyphrases:
        return ["semrp", "f1_at_m", "r_precision", "semf1", "bertscore_f"]
    return ["rouge1", "rouge2", "rougeL", "rouge1-precision"]


def check_judges(names: Sequence[str], keyphrases: bool = False) -> None:
    """Refuse a name that is not a metric for this kind of text."""
    for name in names:
        if name not in METRIC_JUDGES or METRIC_JUDGES[name].keyphrases != keyphrases:
            kind = "keyphrases" if keyphrases else "summaries and articles"
            also = "" if keyphrases else ", each with -precision or -recall if you wish"
            raise Refusal(f"“{name}” is not a metric for {kind}: use {', '.join(default_judges(keyphrases))}{also}.")


def metric_distances(
    names: Sequence[str],
    anchors: Sequence[str | list[str]],
    candidates: Sequence[str],
    *,
    keyphrases: bool = False,
    language: str = "en",
    stem: bool = False,
    embedding: "Encoder | str" = "",
    progress: Progress = quietly,
) -> "dict[str, np.ndarray]":
    """By metric, 1 minus the score of each candidate against its anchor, so that smaller is closer.

    For ROUGE, an anchor is a text or a list of references, of which the best counts. For keyphrases, a list is a text
    with one phrase a line (an anchor may also be a list of phrases), and a blank `embedding` means the default one.

    Examples
    --------
    >>> metric_distances(["rouge1", "rouge1-recall"], ["rain all day"], ["rain"])["rouge1"]
    array([0.5])
    """
    import numpy as np

    check_judges(names, keyphrases)
    if not names or not (len(anchors) or len(candidates)):
        return {name: np.zeros(0) for name in names}
    if keyphrases:
        from evaluation.metrics.keyphrases import score_keyphrases

        result = score_keyphrases(
            [candidate.split("\n") for candidate in candidates],
            [anchor.split("\n") if isinstance(anchor, str) else anchor for anchor in anchors],
            language=language,
            embedding=None if set(names) <= set(LEXICAL_METRICS) else embedding,
            bertscore=not set(names).isdisjoint(BERTSCORE_METRICS),
            progress=progress,
        )
        return {name: 1 - result.scores[name] for name in names}

    from evaluation.metrics.rouge import rouge

    wanted = {name: name.partition("-") for name in names}
    types = [rouge_type for rouge_type, _, _ in wanted.values()]
    scores = rouge(candidates, anchors, types, language=language, stem=stem, progress=progress).scores
    return {name: 1 - scores[rouge_type][:, _PARTS[part]] for name, (rouge_type, _, part) in wanted.items()}
