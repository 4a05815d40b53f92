"""Results as files: the report, a chart, and index arrays."""

import io
import json
from pathlib import Path

from django.contrib.staticfiles import finders
from django.template.loader import render_to_string
from django.utils import timezone

from evaluation.errors import Refusal
from triangle_app.results.presenting import sections_context
from triangle_app.results.selectors import is_stale, snapshot_of
from triangle_app.studies.models import Study
from triangle_app.studies.protocols import protocol_of

CHART_TYPES = {"svg": "image/svg+xml", "png": "image/png", "pdf": "application/pdf"}
STYLESHEETS = ("css/app.css", "css/results.css")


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
        derived=np.array(protocol_of(study).rates),
    )
    return packed.getvalue(), len(answers)
