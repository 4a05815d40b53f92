"""Scoring items, and the document that commands print and pages show."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from evaluation.encoders import DEFAULT_ENCODER, EncoderUnavailable, load_encoder
from evaluation.errors import Refusal
from evaluation.metrics.checks import ItemRefusal
from evaluation.metrics.keyphrases import KeyphraseResult, score_keyphrases
from evaluation.metrics.names import KEYPHRASE_METRICS
from evaluation.metrics.rouge import Score, rouge
from evaluation.progress import Progress, quietly
from triangle_app.scoring.items import Item, lookalike_systems

NO_EMBEDDING = "none"


@dataclass(frozen=True)
class Scored:
    summary: dict[str, Any]
    items: Sequence[Item]
    scores: list[dict[str, Any]]
    matches: list[Any]  # For each item, the best reference of each ROUGE type, or how each keyphrase fared.
    empty: list[bool]

    def document(self) -> dict[str, Any]:
        return self.summary | {"items": self.scores}

    def details(self) -> Iterator[dict[str, Any]]:
        """Each item with its texts and scores."""
        for item, scores, matches, empty in zip(self.items, self.scores, self.matches, self.empty, strict=True):
            yield asdict(item) | {"scores": scores, "matches": matches, "empty": empty}


def score_items(
    items: Sequence[Item], keyphrases: bool, settings: dict[str, Any], progress: Progress = quietly
) -> Scored:
    """`settings` are the options of `rouge` or of `score_keyphrases`, and the bootstrap's `seed`."""
    settings = dict(settings)
    seed = settings.pop("seed", 0)
    if seed < 0:
        raise Refusal(f"The seed must be 0 or more, not {seed}.")
    try:
        return (_keyphrases if keyphrases else _summaries)(items, settings, seed, progress)
    except ItemRefusal as refusal:
        raise Refusal(f"Row {items[refusal.item].number} {refusal.problem}") from None


def _summaries(items: Sequence[Item], settings: dict[str, Any], seed: int, progress: Progress) -> Scored:
    result = rouge([item.output for item in items], [item.references for item in items], progress=progress, **settings)
    ends = result.intervals(seed)
    summary = {
        "mean": {name: score._asdict() for name, score in result.mean.items()},
        "interval": None if ends is None else {name: _by_part(*pair) for name, pair in ends.items()},
        "metrics": list(result.scores),
        "settings": asdict(result.settings) | {"seed": seed},
        **_counts(items, result.empty),
        **_systems(items, {name: values[:, 2] for name, values in result.scores.items()}, seed, list(result.warnings)),
    }
    scores = [{name: score._asdict() for name, score in result[row].items()} for row in range(len(items))]
    best = np.column_stack(list(result.best_reference.values())).tolist()
    return Scored(summary, items, scores, best, result.empty.tolist())


def _by_part(low: Score, high: Score) -> dict[str, tuple[float, float]]:
    return dict(zip(Score._fields, zip(low, high, strict=True), strict=True))


def _keyphrases(items: Sequence[Item], settings: dict[str, Any], seed: int, progress: Progress) -> Scored:
    name, warnings, encoder = settings.pop("embedding", ""), [], None
    if name.lower() != NO_EMBEDDING:
        progress("Loading the embedding", 0, 0)
        try:
            encoder = load_encoder(name or DEFAULT_ENCODER)
        except EncoderUnavailable as refusal:
            if name:  # Somebody who names an embedding wants its scores, not a report without them.
                raise
            warnings.append(f"{refusal} Until then the semantic scores are unavailable.")
    outputs, references = [item.output for item in items], [item.references for item in items]
    result = score_keyphrases(outputs, references, embedding=encoder, progress=progress, **settings)
    ends = result.intervals(seed)
    summary = {
        "mean": result.mean,
        "interval": ends and dict.fromkeys(KEYPHRASE_METRICS) | ends,
        "metrics": list(result.scores),
        "embedding": result.embedding,
        "settings": {"embedding": result.embedding, "k": result.k, "language": result.language, "seed": seed},
        **_counts(items, result.empty),
        **_systems(items, result.scores, seed, [*warnings, *result.warnings]),
    }
    if summary["systems"]:
        summary["analyses"] = _analyses(result, items)
    return Scored(summary, items, [result[row] for row in range(len(items))], result.matches, result.empty.tolist())


def _counts(items: Sequence[Item], empty: np.ndarray) -> dict[str, Any]:
    rows = [items[row].number for row in np.flatnonzero(empty).tolist()]
    return {"count": len(items), "empty": len(rows), "empty_rows": rows}


def _system_names(items: Sequence[Item]) -> list[str]:
    return [item.system or "(unnamed)" for item in items]


def _systems(items: Sequence[Item], scores: dict[str, np.ndarray], seed: int, warnings: list[str]) -> dict[str, Any]:
    found: dict[str, Any] = {"systems": [], "comparisons": [], "warnings": warnings}
    names = _system_names(items)
    warnings += lookalike_systems(names)
    if len(set(names)) < 2:
        return found
    from evaluation.metrics.systems import compare_systems

    # Without a document column, rows that have the same references are about the same document.
    documents = [item.document or frozenset(item.references) for item in items]
    try:
        comparison = compare_systems(scores, names, documents, seed)
    except Refusal as refusal:
        warnings.append(str(refusal))
        return found
    if not comparison.differences:
        warnings.append("No two systems have a document in common, so there is no paired test. Check the document ids.")
    return found | {
        "systems": list(map(asdict, comparison.systems)),
        "comparisons": list(map(asdict, comparison.differences)),
    }


def _analyses(result: KeyphraseResult, items: Sequence[Item]) -> dict[str, Any]:
    from evaluation.metrics.analyses import analyse

    found = analyse(result, _system_names(items))
    by_k = {system: {str(k): mean for k, mean in means.items()} for system, means in found.semrp_by_k.items()}
    return asdict(found) | {"semrp_by_k": by_k}
