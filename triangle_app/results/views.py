"""Pages that read a study's snapshot. Only downloads compute anything."""

import json
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import wraps
from typing import Any

from csp.constants import NONCE, SELF
from csp.decorators import csp_update
from django import forms
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_safe

from triangle_app.corpora.models import Revision
from triangle_app.jobs.views import start_job
from triangle_app.names import MAX_NAME
from triangle_app.results import rendering
from triangle_app.results.models import Snapshot, Tuning
from triangle_app.results.rendering import sections_context
from triangle_app.results.selectors import is_stale, refresh_failure, snapshot_heads, snapshot_of, stamp_of
from triangle_app.results.services import current_results
from triangle_app.spaces.services import free_names
from triangle_app.studies.judges import judge_of
from triangle_app.studies.models import Study
from triangle_app.studies.protocols import protocol_of
from triangle_app.studies.selectors import evaluator_progress, visible_studies
from triangle_app.studies.services import warning_before_closing, warning_before_more_answers
from triangle_app.web.forms import refusals_shown_on
from triangle_app.web.responses import download, page_of, render_form

QUESTIONS_PER_PAGE = 20

Context = dict[str, Any]


class TuneForm(forms.Form):
    name = forms.CharField(label="Name of the new model", max_length=MAX_NAME)
    method = forms.ChoiceField(
        label="What to learn",
        choices=Tuning.Method.choices,
        initial=Tuning.Method.BLEND,
        widget=forms.RadioSelect,
        help_text="A blend needs the fewest answers. Weights on topics need many, on many different articles.",
    )
    models = forms.MultipleChoiceField(label="Models to learn from", widget=forms.CheckboxSelectMultiple)

    def __init__(self, *args: Any, study: Study, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        judges = [judge for judge in study.judges.select_related("space") if judge_of(judge).has_vectors]
        names = [judge.name for judge in judges if judge.space and study.pk not in judge.space.learned_from]
        self.fields["models"].choices = [(name, name) for name in names]  # type: ignore[attr-defined]
        self.initial = {"name": f"{study.name[: MAX_NAME - 6]}-tuned", "models": names}


def _study(pk: int) -> Study:
    return get_object_or_404(visible_studies().select_related("corpus"), pk=pk)


def live_page(template: str) -> Callable[[Callable[..., Context]], Callable[..., HttpResponseBase]]:
    """A page made from the snapshot. It polls with the version that it shows, and gets 204 until there is another."""

    def decorate(fill: Callable[..., Context]) -> Callable[..., HttpResponseBase]:
        @require_safe
        @wraps(fill)
        def view(request: HttpRequest, pk: int, **arguments: Any) -> HttpResponseBase:
            study = _study(pk)
            if study.state == Study.State.DRAFT:
                return redirect(study)
            head = snapshot_heads().filter(study=study).first()
            stale = head is None or is_stale(head, study)
            failure = refresh_failure(study) if stale else ""
            version = f"{head.computed_at.timestamp() if head else 0}-{stale:d}{bool(failure):d}-{stamp_of(study)}"
            if request.headers.get("X-Shown") == version:
                return HttpResponse(status=204)
            context = {
                "study": study,
                "protocol": protocol_of(study),
                "stale": stale,
                "failure": failure,
                "version": version,
            }
            if snapshot := snapshot_of(study):
                context |= {"computed_at": snapshot.computed_at} | fill(request, study, snapshot, **arguments)
            return render(request, template, context)

        return view

    return decorate


@live_page("results/dashboard.html")
def dashboard(request: HttpRequest, study: Study, snapshot: Snapshot) -> Context:
    return sections_context(study, json.loads(snapshot.document), snapshot.charts)


@live_page("results/questions.html")
def questions(request: HttpRequest, study: Study, snapshot: Snapshot) -> Context:
    from triangle_app.results.questions import describe_questions, unpack_tallies

    document, tallies = json.loads(snapshot.document), unpack_tallies(snapshot.tallies)
    shown = request.GET.get("show", "")
    lists = {"contradicted": document["contradicted"], "broken": document["reported_broken"]}
    page = page_of(request, lists.get(shown, protocol_of(study).analysis.asked(tallies)), QUESTIONS_PER_PAGE)
    return {
        "results": document,
        "shown": shown if shown in lists else "",
        "page": page,
        "questions": describe_questions(study, page.object_list, tallies),  # type: ignore[arg-type]
    }


@live_page("results/question.html")
def question(request: HttpRequest, study: Study, snapshot: Snapshot, number: int) -> Context:
    from triangle_app.results.questions import describe_questions, unpack_tallies

    tallies = unpack_tallies(snapshot.tallies)
    if not 1 <= number <= len(tallies):
        raise Http404
    (shown,) = describe_questions(study, [number], tallies)
    revisions = Revision.objects.in_bulk([option.revision for option in (shown.anchor, *shown.options) if option])
    asked = protocol_of(study).analysis.asked(tallies)
    before, after = bisect_left(asked, number), bisect_right(asked, number)
    return {
        "question": shown,
        "anchor_text": shown.anchor and revisions[shown.anchor.revision],
        "options": [(option, revisions[option.revision]) for option in shown.options],
        "previous": asked[before - 1] if before else None,
        "next": asked[after] if after < len(asked) else None,
    }


@live_page("results/evaluators.html")
def evaluators(request: HttpRequest, study: Study, snapshot: Snapshot) -> Context:
    document = json.loads(snapshot.document)
    records = {person["id"]: person for person in document["people"]}
    rows: list[Context] = []
    for evaluator in evaluator_progress(study):
        record = records.get(evaluator.pk, {})
        # From the evaluator's own row, so that the page answers its form before a worker has.
        screened_out = record.get("screened") and not evaluator.kept_despite_screening
        if evaluator.started_at or evaluator.answered or evaluator.excluded_at or not evaluator.via_open_link:
            rows.append({"evaluator": evaluator, "record": record, "excluded": evaluator.excluded_at or screened_out})
    marked = [row for row in rows if row["excluded"] or row["record"].get("flags") or row["record"].get("screened")]
    unfinished = [row for row in rows if row["evaluator"].answered < row["evaluator"].assigned]
    # Including somebody who has not finished seeks more answers, and excluding the last such person ends the study.
    if study.state == Study.State.OPEN:
        awaited = [row for row in unfinished if not (row["evaluator"].excluded_at or row["evaluator"].dropped_out_at)]
        on_including, on_excluding = warning_before_more_answers(study), warning_before_closing(study)
        for row in unfinished:
            row["warning"] = on_including if row["excluded"] else on_excluding if awaited == [row] else ""
    only_marked = request.GET.get("show") == "flagged"
    return {
        "results": document,
        "page": page_of(request, marked if only_marked else rows),
        "marked": len(marked),
        "only_marked": only_marked,
    }


def tune(request: HttpRequest, pk: int) -> HttpResponseBase:

    study = _study(pk)
    form = TuneForm(request.POST or None, study=study)
    if form.is_valid():
        with refusals_shown_on(form):
            (name,) = free_names([form.cleaned_data["name"]])
            arguments = form.cleaned_data | {"study_id": study.pk, "name": name}
            return start_job(request, "results.tune", f"Tune {name}", arguments)
    return render_form(request, "results/tune.html", form, study=study)


@require_safe
@csp_update({"style-src": [SELF, NONCE]})  # type: ignore[arg-type]
def report(request: HttpRequest, pk: int) -> HttpResponseBase:
    study = _study(pk)
    page = rendering.report_page(study, str(request.csp_nonce))  # type: ignore[attr-defined]
    if "download" in request.GET:
        return download([page.encode()], f"{study.name} report.html", "text/html; charset=utf-8")
    return HttpResponse(page)


@require_safe
def chart(request: HttpRequest, pk: int, name: str, kind: str) -> HttpResponseBase:
    study = _study(pk)
    return download(
        [rendering.chart_bytes(study, name, kind)], f"{study.name} {name}.{kind}", rendering.CHART_TYPES[kind]
    )


@require_safe
def arrays(request: HttpRequest, pk: int) -> HttpResponseBase:
    study = _study(pk)
    return download([rendering.index_arrays(study)[0]], f"{study.name} triplets.npz", "application/octet-stream")


@require_safe
def figures(request: HttpRequest, pk: int) -> HttpResponseBase:
    study = _study(pk)
    return download([json.dumps(current_results(study)).encode()], f"{study.name} results.json", "application/json")
