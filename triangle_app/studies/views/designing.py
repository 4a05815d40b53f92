"""From an idea to a study."""

import tempfile
from pathlib import Path
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from evaluation.errors import Refusal
from triangle_app.accounts.access import signed_in
from triangle_app.corpora.models import Corpus
from triangle_app.corpora.selectors import corpus_named, visible_corpora
from triangle_app.files.options import Upload
from triangle_app.jobs.views import start_job
from triangle_app.storage import save_upload
from triangle_app.studies.building import free_name
from triangle_app.studies.forms import AnswersFileForm, StudyForm
from triangle_app.studies.job_requests import study_job
from triangle_app.studies.judging import checked_recipe
from triangle_app.studies.models import Answer
from triangle_app.studies.planner import Advice, advise
from triangle_app.studies.recipe import Recipe
from triangle_app.studies.selectors import visible_studies
from triangle_app.web.forms import refusals_shown_on
from triangle_app.web.responses import page_of, render_form


def study_list(request: HttpRequest) -> HttpResponse:
    page = page_of(request, visible_studies().select_related("corpus"))
    answers = dict(Answer.objects.filter(study__in=list(page)).values_list("study").annotate(Count("pk")).order_by())
    return render(request, "studies/list.html", {"page": page, "rows": [(row, answers.get(row.pk, 0)) for row in page]})


def _chosen_corpus(request: HttpRequest) -> Corpus | None:
    corpora = list(visible_corpora())
    chosen = [corpus for corpus in corpora if str(corpus.pk) == request.GET.get("corpus")] or corpora
    return chosen[0] if len(chosen) == 1 else None


def _ask_for_corpus(request: HttpRequest, title: str) -> HttpResponse:
    return render(request, "studies/choose_corpus.html", {"corpora": visible_corpora(), "title": title})


def new_study(request: HttpRequest) -> HttpResponse:
    if (corpus := _chosen_corpus(request)) is None:
        return _ask_for_corpus(request, "New study")
    asked = {"models": request.GET.getlist("models"), "baseline": request.GET.get("baseline")}
    initial = {name: value for name, value in asked.items() if value}
    form = StudyForm(request.POST or None, request.FILES or None, corpus=corpus, initial=initial)
    planning = "plan" in request.POST
    form.fields["name"].required = not planning
    plan: dict[str, Any] = {}
    if form.is_valid():
        with refusals_shown_on(form):
            recipe, file = form.recipe(draft="launch" not in request.POST), form.cleaned_data["file"]
            if not planning:
                return start_creating(request, recipe, file)
            plan = plan_context(_advice(corpus, recipe, file))
    if planning and "HX-Request" in request.headers:
        return render(request, "studies/plan.html", {"form": form, **plan})
    form.fields["name"].required = True
    return render_form(request, "studies/new.html", form, corpus=corpus, **plan)


def start_creating(request: HttpRequest, recipe: Recipe, file: "UploadedFile[Any] | None" = None) -> HttpResponse:
    checked, owner = checked_recipe(recipe, drawn=not file).to_json(), signed_in(request).pk
    return start_job(request, *study_job("create", recipe=checked, owner=owner, file=file and save_upload(file)))


def _advice(corpus: Corpus, recipe: Recipe, file: "UploadedFile[Any] | None") -> Advice:
    """A file that is only planned for is not kept."""
    with tempfile.NamedTemporaryFile() as copy:
        copy.writelines(file.chunks() if file else [])
        copy.flush()
        return advise(corpus, recipe, Upload(Path(copy.name), file.name or "upload") if file else None)


def plan_context(advice: Advice) -> dict[str, Any]:
    """With the power curve in the coordinates of its picture: 300 across, 100 up."""
    if not advice.curve or not advice.answers:
        return {"advice": advice}
    largest = advice.curve[-1][0]
    points = " ".join(f"{300 * answers / largest:.1f},{100 - 100 * power:.1f}" for answers, power in advice.curve)
    mark = f"{300 * advice.answers / largest:.1f}"
    return {"advice": advice, "curve": {"points": points, "largest": largest, "mark": mark, "rows": advice.curve[4::5]}}


@require_POST
def published_study(request: HttpRequest) -> HttpResponse:
    corpus = corpus_named(request.POST.get("corpus", ""))
    return start_job(request, *study_job("create_published", corpus=corpus.name, owner=signed_in(request).pk))


def import_study(request: HttpRequest) -> HttpResponse:
    if (corpus := _chosen_corpus(request)) is None:
        return _ask_for_corpus(request, "Import answers")
    form = AnswersFileForm(request.POST or None, request.FILES or None, corpus=corpus)
    if form.is_valid():
        with refusals_shown_on(form):
            name, owner = free_name(form.cleaned_data["name"]), signed_in(request)
            if not form.judges:
                raise Refusal("Tick at least one model to score on these answers.")
            arguments = {"name": name, "corpus": corpus.name, "models": form.judges, "owner": owner.pk}
            arguments |= {"note": form.cleaned_data["note"], "file": save_upload(form.cleaned_data["file"])}
            return start_job(request, *study_job("import_file", None, **arguments))
    return render_form(request, "studies/import.html", form, corpus=corpus)
