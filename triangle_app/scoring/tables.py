"""A report in words and tables, for the terminal and the page alike."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from evaluation.errors import Refusal
from evaluation.metrics.names import KEYPHRASE_METRICS
from evaluation.metrics.rouge_settings import type_label
from triangle_app.studies.analysis.formats import p_value
from triangle_app.tables import Table

PARTS = ("precision", "recall", "f")
SIGNIFICANT = 0.05
FEW_SYSTEMS = 4  # With more, every pair is too long a table to lead with.

Summary = dict[str, Any]


def label(metric: str) -> str:
    return KEYPHRASE_METRICS.get(metric) or type_label(metric)


def is_keyphrases(summary: Summary) -> bool:
    return "embedding" in summary


def figure(value: float | None, interval: Sequence[float] | None = None) -> str:
    if value is None:
        return "unavailable"
    return f"{value:z.3f} ({interval[0]:z.3f} to {interval[1]:z.3f})" if interval else f"{value:z.3f}"


def described(summary: Summary) -> str:
    """The settings, in a sentence."""
    chosen = summary["settings"]
    if is_keyphrases(summary):
        return f"Embedding: {chosen['embedding'] or 'none'}; k = {chosen['k']}; language: {chosen['language']}."
    weight = f"; weight: {chosen['weight']:g}" if "rougeW" in chosen["types"] else ""
    return (
        f"Tokenizer: {chosen['tokenizer']}; language: {chosen['language']}; {'' if chosen['stem'] else 'not '}stemmed; "
        f"sentences: {chosen['sentences']}; beta: {chosen['beta']:g}{weight}."
    )


def remarks(summary: Summary) -> list[str]:
    if not (count := summary["empty"]):
        return summary["warnings"]
    rows = ", ".join(map(str, summary["empty_rows"][:10])) + (" and more" if count > 10 else "")
    which = f"1 item is empty (row {rows})" if count == 1 else f"{count:,} items are empty (rows {rows})"
    return [f"{which}. An item with no words on one side scores 0, and counts in the means.", *summary["warnings"]]


def score_rows(summary: Summary, scores: dict[str, Any], intervals: dict[str, Any] | None = None) -> Table:
    ends = intervals or {}
    if is_keyphrases(summary):
        rows = [[label(name), figure(scores[name], ends.get(name))] for name in KEYPHRASE_METRICS]
        return Table(["Metric", "Score"], rows, "Scores")
    rows = [
        [label(name), *(figure(scores[name][part], ends.get(name, {}).get(part)) for part in PARTS)]
        for name in summary["metrics"]
    ]
    return Table(["Metric", "Precision", "Recall", "F"], rows, "Scores")


def means(summary: Summary) -> Table:
    found = score_rows(summary, summary["mean"], summary["interval"])
    if summary["count"] == 1:
        return found
    return replace(found, title=f"Means of {summary['count']:,} items", note="With 95% bootstrap intervals.")


def chosen_metric(summary: Summary, wanted: str | None) -> str:
    if wanted and wanted not in summary["metrics"]:
        raise Refusal(f"“{wanted}” was not scored here: compare systems on {', '.join(summary['metrics'])}.")
    return wanted or summary["metrics"][0]


def ranking(summary: Summary, metric: str) -> Table:
    """Every system on every metric, best first on one."""
    others = [name for name in summary["metrics"] if name != metric]
    rows = [
        [
            system["name"],
            f"{system['documents']:,}",
            figure(system["mean"][metric], (system["interval"] or {}).get(metric)),
            *(figure(system["mean"][name]) for name in others),
        ]
        for system in _best_first(summary, metric)
    ]
    note = f"Mean {'scores' if is_keyphrases(summary) else 'F'}, with a 95% interval for {label(metric)}."
    if not _share_all_documents(summary):
        note += (
            " The systems have different documents, so the means cannot be compared; the order is that on shared ones."
        )
    return Table(["System", "Documents", *map(label, [metric, *others])], rows, "Systems", note)


def verdict(summary: Summary, metric: str) -> str:
    if not summary["comparisons"]:
        return "The systems have no document in common, so none can be called better."
    leader, *rivals = (system["name"] for system in _best_first(summary, metric))
    beaten = {pair["b"] for pair in _pairs(summary, metric) if pair["a"] == leader and pair["p"] < SIGNIFICANT}
    alike = _share_all_documents(summary)
    if unbeaten := [name for name in rivals if name not in beaten]:
        leads = f"has the highest mean {label(metric)}" if alike else f"leads on {label(metric)} on shared documents"
        return f"{leader} {leads}, but is not shown to be ahead of {', '.join(unbeaten)}."
    others = rivals[0] if len(rivals) == 1 else "every other system"
    return f"{leader} is ahead of {others} on {label(metric)}{'' if alike else ', on the documents that they share'}."


def paired_tests(summary: Summary, metric: str, *, leader_only: bool) -> Table:
    rank = {system["name"]: place for place, system in enumerate(_best_first(summary, metric))}
    rows = [
        [
            f"{pair['a']} − {pair['b']}",
            f"{pair['documents']:,}",
            figure(pair["difference"], pair["interval"]),
            p_value(pair["p"]),
        ]
        for pair in sorted(_pairs(summary, metric), key=lambda pair: (rank[pair["a"]], rank[pair["b"]]))
        if not leader_only or 0 in (rank[pair["a"]], rank[pair["b"]])
    ]
    note = "On the documents that both systems have. Each p allows for all the pairs (Holm); the intervals do not."
    title = f"{'The leader against the rest' if leader_only else 'Paired tests'} on {label(metric)}"
    return Table(["Pair", "Documents", "Difference", "p"], rows, title, note)


def analyses(summary: Summary) -> list[Table]:
    if not (found := summary.get("analyses")):
        return []
    by_k, related, loadings = found["semrp_by_k"], found["rank_correlations"], found["factor_loadings"]
    ks = sorted(next(iter(by_k.values()), ()), key=int)
    names = [name for name in summary["metrics"] if name in related]
    factors = range(1, len(next(iter(loadings.values()), ())) + 1)
    sections = [
        Table(
            ["System", *(f"k = {k}" for k in ks)],
            [[system, *(figure(by_k[system][k]) for k in ks)] for system in sorted(by_k)],
            "Semantic R-Precision by k",
            "An inexact prediction earns its mean cosine with the k nearest references.",
        ),
        Table(
            ["Metric", "Share of variance"],
            [[label(name), f"{found['variance_explained'][name]:.1%}"] for name in names],
            "Variance explained by system",
            "Eta squared. The higher it is, the better the metric tells these systems apart.",
        ),
        Table(
            ["Metric", *map(label, names)],
            [[label(name), *(f"{related[name][other]:z.2f}" for other in names)] for name in names],
            "Rank correlation between metrics",
            "Spearman's, over all items.",
        ),
        Table(
            ["Metric", *(f"Factor {factor}" for factor in factors)],
            [[label(name), *(f"{value:z.2f}" for value in loadings[name])] for name in names if loadings],
            "Factor loadings",
            "Principal axes with varimax rotation. Metrics that load on the same factor measure much the same thing.",
        ),
    ]
    return [section for section in sections if section.rows]


def headline_scores(summary: Summary, scores: dict[str, Any]) -> list[str]:
    """One figure per metric: for ROUGE, its F."""
    return [figure(scores[name] if is_keyphrases(summary) else scores[name]["f"]) for name in summary["metrics"]]


def spreadsheet(summary: Summary, details: Iterable[dict[str, Any]]) -> tuple[list[str], Iterator[list[Any]]]:
    """The header and rows of every item's unrounded scores."""
    labels, metrics = ["id", "document", "system", "empty"], summary["metrics"]
    if is_keyphrases(summary):
        header = [*metrics, "embedding"]

        def cells(scores: dict[str, Any]) -> list[Any]:
            return [*(scores[name] for name in metrics), summary["embedding"]]
    else:
        header = [f"{name}_{part}" for name in metrics for part in PARTS]

        def cells(scores: dict[str, Any]) -> list[Any]:
            return [scores[name][part] for name in metrics for part in PARTS]

    rows = ([item["number"], *(item[key] for key in labels), *cells(item["scores"])] for item in details)
    return ["row", *labels, *header], rows


def _best_first(summary: Summary, metric: str) -> list[dict[str, Any]]:
    """By wins less losses on shared documents. Means would favour whoever was given the easy ones."""
    lead: Counter[str] = Counter()
    for pair in _pairs(summary, metric):
        if pair["difference"]:
            lead.update({pair["a"]: 1, pair["b"]: -1})
    return sorted(summary["systems"], key=lambda system: (-lead[system["name"]], -system["mean"][metric]))


def _share_all_documents(summary: Summary) -> bool:
    counts = {each["documents"] for each in [*summary["systems"], *summary["comparisons"]]}
    pairs = {frozenset((pair["a"], pair["b"])) for pair in summary["comparisons"]}
    return len(counts) == 1 and len(pairs) == math.comb(len(summary["systems"]), 2)


def _pairs(summary: Summary, metric: str) -> list[dict[str, Any]]:
    return [pair for pair in summary["comparisons"] if pair["metric"] == metric]
