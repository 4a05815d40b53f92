"""Arranging a results document for the dashboard and the report."""

from typing import Any
from urllib.parse import urlencode

from django.urls import reverse

from triangle_app.results.selectors import describe_tunings
from triangle_app.studies.judges import judge_of
from triangle_app.studies.models import Study
from triangle_app.studies.protocols import protocol_of

MAX_ROWS = 25  # Of a table that could run to thousands. The JSON has them all.
FEW_PAIRS = 6  # With more, those without the leader are folded away.


def sections_context(study: Study, document: dict[str, Any], charts: dict[str, str]) -> dict[str, Any]:
    leader = document["verdict"]["leader"]
    models = [model | {"chart": f"threshold-{number}"} for number, model in enumerate(document["models"], start=1)]
    scored = [model for model in models if model["per_evaluator"]]
    people = document["people"]
    comparisons = sorted(map(_higher_first, document["comparisons"]), key=lambda pair: not _involves(pair, leader))
    foremost = sum(_involves(pair, leader) for pair in comparisons) if len(comparisons) > FEW_PAIRS else FEW_PAIRS
    judges = study.judges.defer("packed_distances")
    with_vectors = {judge.name: judge.space_id for judge in judges if judge_of(judge).has_vectors}
    with_links = [judge.name for judge in judges if judge_of(judge).has_links]
    prefilled = urlencode({"corpus": study.corpus_id, "models": with_links}, doseq=True)
    return {
        "study": study,
        "results": document,
        "verdict": document["verdict"],
        "charts": charts,
        "max_rows": MAX_ROWS,
        "models": models,
        "scored": scored,
        "thresholds": [model for model in models if model["chart"] in charts and not model["same_as"]],
        "per_evaluator": [
            {"name": name, "scores": [model["per_evaluator"].get(name) for model in scored]}
            for name in list(dict.fromkeys(name for model in scored for name in model["per_evaluator"]))[:MAX_ROWS]
        ],
        "comparisons": comparisons[:foremost],
        "other_comparisons": comparisons[foremost:],
        # Not from the document, so that a model shows as soon as it is tuned, and no longer than it exists.
        "tunings": describe_tunings(study, {person["id"] for person in people if not person["excluded"]}),
        "excluded": [person for person in people if person["excluded"]],
        "flagged": sum(bool(person["flags"]) and not person["excluded"] for person in people),
        "leading": next((model for model in models if model["name"] == leader), None),
        "promotable": leader in with_vectors and leader != study.baseline,
        "mapped": with_vectors.get(leader) or next(iter(with_vectors.values()), None),
        "head_to_head": f"{reverse('studies:new')}?{prefilled}" if leader and len(with_links) > 1 else "",
        "protocol": protocol_of(study),
    }


def _involves(pair: dict[str, Any], name: str | None) -> bool:
    return name in (pair["a"], pair["b"])


def _higher_first(pair: dict[str, Any]) -> dict[str, Any]:
    if pair["difference"] >= 0:
        return pair
    interval = pair["interval"] and [-end for end in reversed(pair["interval"])]
    turned = {"a": pair["b"], "b": pair["a"], "difference": -pair["difference"], "interval": interval}
    if "a_preferred" in pair:
        shares = interval and [(1 + end) / 2 for end in interval]
        turned |= {"a_preferred": 1 - pair["a_preferred"], "a_preferred_interval": shares}
    return pair | turned
