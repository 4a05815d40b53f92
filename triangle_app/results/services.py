"""Computing a study's results, for whoever asks now and for the dashboard."""

import io
import time
from typing import Any

from django.utils import timezone

from triangle_app.jobs.commit import committing
from triangle_app.results.models import Snapshot
from triangle_app.results.selectors import stamp_of
from triangle_app.studies.models import Study


def current_results(study: Study) -> dict[str, Any]:
    """The results of every answer committed so far, computed on the spot, as their JSON has them."""
    from triangle_app.results.result import result_of

    return result_of(study).to_dict()


def refresh_snapshot(study: Study) -> None:
    """Store the results for the pages to read, and close the study if it was to close on a winner."""
    import numpy as np

    from triangle_app.results.chart_rendering import inline_svgs
    from triangle_app.results.decisions import close_if_decided, tell_owner
    from triangle_app.results.result import compute_result, load_analysis

    started = time.thread_time()
    analysis = load_analysis(study)
    result = compute_result(analysis)
    if close_if_decided(analysis.data.study, result):
        analysis = load_analysis(study)
        result = compute_result(analysis)
    tell_owner(study)

    packed = io.BytesIO()
    np.save(packed, analysis.tallies(), allow_pickle=False)
    values = {
        "stamp": stamp_of(analysis.data.study),
        "answers": len(analysis.data.answers),
        "document": result.to_json().decode(),
        "charts": inline_svgs(result.charts()),
        "tallies": packed.getvalue(),
        "computed_at": timezone.now(),
        "cpu_seconds": time.thread_time() - started,
    }
    with committing():
        # Results of a study that has changed meanwhile may name somebody who has just been erased.
        current = Study.objects.select_for_update(no_key=True).filter(pk=study.pk).first()
        if current is None or stamp_of(current) != values["stamp"]:
            return
        if not Snapshot.objects.filter(study=study).update(**values):
            Snapshot.objects.create(study=study, **values)
