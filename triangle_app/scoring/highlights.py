"""One scored item, laid out to show what matched."""

from typing import Any

from evaluation.metrics.rouge_settings import RougeSettings
from triangle_app.scoring import tables

MOST_SHOWN_TYPES = 6
MOST_SHOWN_CHARACTERS = 400_000


def item_context(summary: dict[str, Any], item: dict[str, Any]) -> dict[str, Any]:
    context = {
        "item": item,
        "scores": tables.score_rows(summary, item["scores"]),
        "settings": tables.described(summary),
    }
    if tables.is_keyphrases(summary):
        found = {reference for _, kind, reference, *_ in item["matches"] if kind == "exact"}
        return context | {
            "keyphrases": True,
            "references": [(text, text.strip() in found) for text in item["references"]],
        }
    return context | {"views": _rouge_views(summary, item)}


def _rouge_views(summary: dict[str, Any], item: dict[str, Any]) -> list[dict[str, Any]]:
    from evaluation.metrics.matches import can_show, what_matched

    settings = RougeSettings(**{name: value for name, value in summary["settings"].items() if name != "seed"})
    shown = [(name, best) for name, best in zip(summary["metrics"], item["matches"], strict=True) if can_show(name)]
    views = []
    for name, best in shown[:MOST_SHOWN_TYPES]:
        candidate, reference = item["output"], item["references"][best]
        if len(candidate) + len(reference) <= MOST_SHOWN_CHARACTERS:
            spans = what_matched(candidate, reference, name, settings)
            views.append(
                {
                    "label": tables.label(name),
                    "reference_number": best + 1,
                    "candidate": pieces(candidate, spans.candidate),
                    "reference": pieces(reference, spans.reference),
                }
            )
    return views


def pieces(text: str, spans: list[tuple[int, int]]) -> list[tuple[str, bool]]:
    """The whole text in order, each piece with whether it matched. Neighbouring matches are joined into one."""
    cuts = [0]
    for start, end in spans:
        if len(cuts) > 1 and not text[cuts[-1] : start].strip(" "):
            cuts[-1] = end
        else:
            cuts += [start, end]
    parts = [text[start:end] for start, end in zip(cuts, [*cuts[1:], len(text)], strict=True)]
    return [(part, position % 2 == 1) for position, part in enumerate(parts) if part]
