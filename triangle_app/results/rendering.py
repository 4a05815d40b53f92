"""A result as the sections of the dashboard, the report, a chart, or index arrays."""

import io
import json
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from django.contrib.staticfiles import finders
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone

from evaluation.errors import Refusal
from triangle_app.results.selectors import describe_tunings, is_stale, snapshot_of
from triangle_app.studies.judges import judge_of
from triangle_app.studies.models import Study
from triangle_app.studies.protocols import protocol_of

CHART_TYPES = {"svg": "image/svg+xml", "png": "image/png", "pdf": "application/pdf"}
STYLESHEETS = ("css/app.css", "css/results.css")


MAX_ROWS = 25  # Of a table that could run to thousands. The JSON has them all.
FEW_PAIRS = 6  # With more, those without the leader are folded away.


def sections_context(study: Study, document: dict[str, Any], charts: dict[str, str]) -> dict[str, Any]:
    leader = document["verdict"]["leader"]
    models = document["models"]
    curves = {f"threshold-{number}": model for number, model in enumerate(models, start=1)}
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
        "thresholds": [(name, model) for name, model in curves.items() if name in charts and not model["same_as"]],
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


def report_page(study: Study, nonce: str = "") -> str:
    """One page that needs no other file. Served, its styles need a ``nonce`` to pass the content security policy."""
    if (snapshot := snapshot_of(study)) and not is_stale(snapshot, study):
        document, charts = json.loads(snapshot.document), snapshot.charts
    else:
        from triangle_app.results.chart_rendering import inline_svgs
        from triangle_app.results.result import result_of

        result = result_of(study)
        document, charts = result.to_dict(), inline_svgs(result.charts())
    context = sections_context(study, document, charts) | {
        "report": True,
        "nonce": nonce,
        "styles": "\n".join(Path(str(finders.find(name))).read_text("utf-8") for name in STYLESHEETS),
        "written_at": timezone.now(),
    }
    return render_to_string("results/report.html", context)


def chart_bytes(study: Study, name: str, kind: str) -> bytes:
    from triangle_app.results.chart_rendering import chart_file
    from triangle_app.results.result import result_of

    if kind not in CHART_TYPES:
        raise Refusal("A chart is saved as .svg, .png or .pdf. End the file's name with one of those.")
    if not (charts := {chart.name: chart for chart in result_of(study).charts()}):
        raise Refusal(f"“{study.name}” has no charts yet. Wait for some answers.")
    if name and name not in charts:
        raise Refusal(f"“{study.name}” has no chart named “{name}”; choose from {', '.join(charts)}.")
    return chart_file(charts[name or next(iter(charts))], kind)


def index_arrays(study: Study) -> tuple[bytes, int]:
    """The counted choices as an .npz file, and how many there are.

    ``anchor``, ``chosen`` and ``other`` index ``ids``. ``triplets`` has them as its columns, as cblearn reads them.
    """
    import numpy as np

    from triangle_app.results.result import load_analysis
    from triangle_app.studies.analysis.loading import revision_column

    choices = load_analysis(study).triplets()
    answers = choices.answers
    columns = np.column_stack([np.zeros_like(answers.choice), 1 + answers.choice, 2 - answers.choice])
    revisions, index = np.unique(choices.texts[answers.question[:, None], columns], return_inverse=True)
    triplets, ids = index.reshape(-1, 3), revision_column("article_id", revisions)
    people, person = answers.people
    packed = io.BytesIO()
    np.savez_compressed(
        packed,
        ids=np.array([ids[revision] for revision in revisions.tolist()], dtype=str),
        anchor=triplets[:, 0],
        chosen=triplets[:, 1],
        other=triplets[:, 2],
        triplets=triplets,
        evaluators=np.array([choices.data.names[number] for number in people], dtype=str),
        evaluator=person,
        weight=np.full(len(answers), np.nan) if answers.weights is None else answers.weights,
        derived=np.array(choices.derived),
    )
    return packed.getvalue(), len(answers)
