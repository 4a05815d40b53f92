import json
from dataclasses import asdict
from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.core.files import File
from django.core.files.base import ContentFile
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from triangle_app.accounts.access import signed_in
from triangle_app.files.writing import csv_chunks
from triangle_app.jobs.views import start_job
from triangle_app.scoring import services, tables
from triangle_app.scoring.forms import KeyphraseForm, RougeForm, ScoringForm, TrialForm
from triangle_app.scoring.highlights import item_context
from triangle_app.scoring.models import ScoreReport
from triangle_app.scoring.options import Trial
from triangle_app.storage import save_upload
from triangle_app.web.forms import refusals_shown_on
from triangle_app.web.responses import download, page_of, render_form

QUICK_BYTES = 100_000  # ROUGE on so small a file need not wait behind a model's training.


def summaries(request: HttpRequest) -> HttpResponse:
    return _score(request, RougeForm)


def keyphrases(request: HttpRequest) -> HttpResponse:
    return _score(request, KeyphraseForm)


def _score(request: HttpRequest, form_class: type[ScoringForm]) -> HttpResponse:
    form = form_class(request.POST, request.FILES) if request.method == "POST" else form_class()
    result: dict[str, Any] = {}
    if form.is_valid():
        with refusals_shown_on(form):
            form.schemas[0](**form.values())  # Refuses a bad option before a job is made.
            if upload := form.cleaned_data["file"]:
                return _score_in_a_job(request, form, upload)
            item = form.item()
            if form.values().get("embedding"):  # It may be a large download, and need torch.
                row = json.dumps({"predictions": item.output, "references": item.references})
                return _score_in_a_job(request, form, ContentFile(row.encode(), "pasted.jsonl"))
            from triangle_app.scoring.reports import score_items

            scored = score_items([item], form.keyphrases, form.values())
            result = item_context(scored.summary, next(scored.details())) | {"warnings": scored.summary["warnings"]}
    return render_form(request, "scoring/score.html", form, **result)


def _score_in_a_job(request: HttpRequest, form: ScoringForm, upload: "File[Any]") -> HttpResponse:
    owner = signed_in(request)
    arguments = {"keyphrases": form.keyphrases, "settings": form.values(), "owner_id": owner.pk}
    quick = not form.keyphrases and upload.size < QUICK_BYTES
    title = f"Score {upload.name}"
    return start_job(request, "scoring.score_upload", title, arguments | {"upload": save_upload(upload)}, quick=quick)


def report_list(request: HttpRequest) -> HttpResponse:
    reports = ScoreReport.objects.defer("summary").select_related("owner").order_by("-pk")
    return render(request, "scoring/reports.html", {"page": page_of(request, reports)})


def report_page(request: HttpRequest, pk: int) -> HttpResponse:
    report = get_object_or_404(ScoreReport, pk=pk)
    summary = report.summary
    metric = tables.chosen_metric(summary, request.GET.get("metric"))
    page = page_of(request, range(report.count), 25)
    start = page.start_index()
    items = enumerate(services.stored_items(report, start - 1, page.end_index()), start)
    context = {
        "report": report,
        "page": page,
        "metric": metric,
        "metrics": [(name, tables.label(name)) for name in summary["metrics"]],
        "settings": tables.described(summary),
        "warnings": tables.remarks(summary),
        "means": tables.means(summary),
        "items": [(position, item, tables.headline_scores(summary, item["scores"])) for position, item in items],
        "may_delete": _may_delete(request, report),
    }
    if summary["systems"]:
        many = len(summary["systems"]) > tables.FEW_SYSTEMS
        context |= {
            "verdict": tables.verdict(summary, metric),
            "ranking": tables.ranking(summary, metric),
            "tests": tables.paired_tests(summary, metric, leader_only=many),
            "all_tests": many and tables.paired_tests(summary, metric, leader_only=False),
            "analyses": tables.analyses(summary),
        }
    return render(request, "scoring/report.html", context)


def item_page(request: HttpRequest, pk: int, position: int) -> HttpResponse:
    report = get_object_or_404(ScoreReport, pk=pk)
    if not 1 <= position <= report.count:
        raise Http404
    (item,) = services.stored_items(report, position - 1, position)
    return render(
        request, "scoring/item.html", item_context(report.summary, item) | {"report": report, "position": position}
    )


def report_csv(request: HttpRequest, pk: int) -> StreamingHttpResponse:
    report = get_object_or_404(ScoreReport, pk=pk)
    return download(csv_chunks(*tables.spreadsheet(report.summary, services.stored_items(report))), f"scores-{pk}.csv")


def report_json(request: HttpRequest, pk: int) -> StreamingHttpResponse:
    return download(
        services.json_chunks(get_object_or_404(ScoreReport, pk=pk)), f"scores-{pk}.json", "application/json"
    )


def _may_delete(request: HttpRequest, report: ScoreReport) -> bool:
    return signed_in(request).is_admin or report.owner_id == signed_in(request).pk


@require_POST
def delete_report(request: HttpRequest, pk: int) -> HttpResponse:
    report = get_object_or_404(ScoreReport, pk=pk)
    if not _may_delete(request, report):
        raise PermissionDenied("Only the person who scored this file, or an admin, can delete it. Ask one of them.")
    services.delete_report(report)
    messages.success(request, f"The scores of {report.name} were deleted.")
    return redirect("scoring:reports")


def new_trial(request: HttpRequest) -> HttpResponse:
    form = TrialForm(request.POST, request.FILES) if request.method == "POST" else TrialForm()
    if form.is_valid():
        from triangle_app.scoring.trials import checked

        with refusals_shown_on(form):
            trial, owner = checked(Trial(name=form.cleaned_data["name"], **form.values())), signed_in(request)
            arguments = {"upload": save_upload(form.cleaned_data["file"]), "trial": asdict(trial), "owner_id": owner.pk}
            return start_job(request, "scoring.judge_metrics", f"Create the study {trial.name}", arguments)
    return render_form(request, "scoring/trial.html", form)
