"""Changing, copying, exporting and deleting a study."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from evaluation.errors import Refusal
from evaluation.metrics.judges import default_judges
from triangle_app.accounts.access import signed_in
from triangle_app.jobs.services import enqueue
from triangle_app.spaces.selectors import ready_spaces
from triangle_app.studies import services
from triangle_app.studies.building import free_name
from triangle_app.studies.exporting import answers_csv
from triangle_app.studies.forms import CopyForm, WordingForm
from triangle_app.studies.models import Study
from triangle_app.studies.selectors import visible_studies
from triangle_app.studies.wording import set_wording
from triangle_app.web.forms import refusals_shown_on
from triangle_app.web.responses import download, render_form


def manage(request: HttpRequest, pk: int) -> HttpResponse:
    study, owner = get_object_or_404(visible_studies(), pk=pk), signed_in(request)
    form = CopyForm(request.POST or None, initial={"name": f"{study.name} 2"})
    if form.is_valid():
        with refusals_shown_on(form):
            name = free_name(form.cleaned_data["name"])
            arguments = form.cleaned_data | {"study": pk, "owner": owner.pk, "draft": True}
            return redirect(enqueue("studies.copy", f"Copy “{study.name}” as “{name}”", arguments, owner=owner))
    judges = list(study.judges.defer("packed_distances"))
    spaces = ready_spaces().filter(corpus=study.corpus) if study.corpus.listed else ready_spaces()
    names = [*spaces.values_list("name", flat=True), *default_judges(study.material == Study.Material.KEYPHRASES)]
    addable = [name for name in names if name not in {judge.name for judge in judges}]
    return render_form(request, "studies/manage.html", form, study=study, judges=judges, addable=addable)


def wording(request: HttpRequest, pk: int) -> HttpResponse:
    study = get_object_or_404(visible_studies(), pk=pk)
    form = WordingForm(request.POST or None, study=study)
    if form.is_valid():
        with refusals_shown_on(form):
            set_wording(study, form.cleaned_data)
            messages.success(request, "The wording is saved, and evaluators see it from now on.")
            return redirect("studies:wording", pk)
    return render_form(request, "studies/wording.html", form, study=study)


@require_POST
def close(request: HttpRequest, pk: int) -> HttpResponse:
    study = get_object_or_404(visible_studies(), pk=pk)
    services.close_study(study)
    return redirect(study)


@require_POST
def reopen(request: HttpRequest, pk: int) -> HttpResponse:
    services.reopen_study(get_object_or_404(visible_studies(), pk=pk))
    return redirect("studies:links", pk)


@require_POST
def add_model(request: HttpRequest, pk: int) -> HttpResponse:
    study, model = get_object_or_404(visible_studies(), pk=pk), request.POST.get("model", "")
    if not model.isprintable():
        raise Refusal("Go back and choose one of the models.")
    title, arguments = f"Add “{model}” to “{study.name}”", {"study": pk, "model": model}
    return redirect(enqueue("studies.add_model", title, arguments, owner=signed_in(request)))


def export(request: HttpRequest, pk: int) -> HttpResponseBase:
    study = get_object_or_404(visible_studies(), pk=pk)
    return download(answers_csv(study), f"{study.name} answers.csv")


def delete(request: HttpRequest, pk: int) -> HttpResponse:
    study = get_object_or_404(visible_studies(), pk=pk)
    if request.method == "POST" and request.POST.get("name", "").strip() == study.name:
        return redirect(enqueue("studies.delete", f"Delete “{study.name}”", {"study": pk}, owner=signed_in(request)))
    mistyped = request.method == "POST"
    return render(
        request, "studies/delete.html", {"study": study, "mistyped": mistyped}, status=400 if mistyped else 200
    )
