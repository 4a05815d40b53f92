"""A study that exists: reviewing and launching its draft, and closing, copying or deleting it."""

from dataclasses import replace

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from evaluation.errors import Refusal
from evaluation.metrics.judges import METRIC_JUDGES, default_judges
from triangle_app.accounts.access import signed_in
from triangle_app.corpora.models import Revision
from triangle_app.jobs.views import start_job
from triangle_app.studies import services
from triangle_app.studies.building import free_name
from triangle_app.studies.forms import CopyForm, DraftForm, model_names
from triangle_app.studies.job_requests import study_job
from triangle_app.studies.judges import judge_of
from triangle_app.studies.models import Study
from triangle_app.studies.protocols import protocol_of
from triangle_app.studies.recipe import recipe_of
from triangle_app.studies.selectors import DRAFT_PAGE, visible_studies
from triangle_app.web.forms import refusals_shown_on
from triangle_app.web.responses import page_of, render_form


def _study(pk: int) -> Study:
    return get_object_or_404(visible_studies(), pk=pk)


def study_home(request: HttpRequest, pk: int) -> HttpResponse:
    study = _study(pk)
    return redirect(study.get_absolute_url() + ("draft/" if study.state == Study.State.DRAFT else "results/"))


def draft(request: HttpRequest, pk: int) -> HttpResponse:
    study = _study(pk)
    if study.state != Study.State.DRAFT:
        if request.method == "POST":
            messages.warning(request, f"“{study.name}” has been launched meanwhile, so it was not changed.")
        return redirect(study)
    recipe, protocol = recipe_of(study), protocol_of(study)
    stored = {"name": study.name, "evaluators": recipe.evaluators, "questions": recipe.each}
    form = DraftForm(request.POST or None, initial=stored)
    if form.is_valid():
        with refusals_shown_on(form):
            if not (changes := form.changes()):
                return redirect("studies:draft", pk)
            replace(recipe, **changes)  # Refuses a size that its other options rule out.
            if "name" in changes:
                free_name(changes["name"])
            return start_job(request, *study_job("edit_draft", study, **changes))
    page = page_of(request, study.questions.filter(is_check=False).order_by("number"), DRAFT_PAGE)
    revisions = Revision.objects.in_bulk({text for question in page for text in question.text_ids})
    return render_form(
        request,
        "studies/draft.html",
        form,
        study=study,
        page=page,
        questions=[(one, [revisions[text] for text in protocol.for_review(one.text_ids)]) for one in page],
        judges=study.judges.values_list("name", flat=True),
        protocol=protocol,
        recipe=recipe,
        outdated=services.count_outdated(study),
    )


@require_POST
def replace_question(request: HttpRequest, pk: int, number: int) -> HttpResponse:
    return start_job(request, *study_job("replace_question", _study(pk), number=number), quick=True)


@require_POST
def launch(request: HttpRequest, pk: int) -> HttpResponse:
    study = _study(pk)
    if study.state != Study.State.DRAFT:
        messages.info(request, f"“{study.name}” had been launched already, and is {study.state}.")
    elif services.count_outdated(study):
        return start_job(request, *study_job("launch", study))
    else:
        services.open_draft(study)
    return redirect("studies:links", pk)


def manage(request: HttpRequest, pk: int) -> HttpResponse:
    study = _study(pk)
    form = CopyForm(request.POST or None, study=study, also=request.GET.getlist("add"))
    if form.is_valid():
        with refusals_shown_on(form):
            choices = form.cleaned_data | {"name": free_name(form.cleaned_data["name"]), "draft": True}
            return start_job(request, *study_job("copy", study, owner=signed_in(request).pk, **choices))
    judges, protocol = list(study.judges.defer("packed_distances")), protocol_of(study)
    metrics = [] if protocol.compares_links else default_judges(study.material == Study.Material.KEYPHRASES)
    addable = [name for name in model_names(study.corpus) + metrics if name not in {judge.name for judge in judges}]
    labels = {name: METRIC_JUDGES[name].label for name in metrics}
    warn = services.warning_before_closing if study.state == Study.State.OPEN else services.warning_before_more_answers
    context = {"study": study, "protocol": protocol, "warning": warn(study)}
    context["judges"] = list(map(judge_of, judges))
    context["addable"] = [(name, labels.get(name, name)) for name in addable]
    return render_form(request, "studies/manage.html", form, **context)


@require_POST
def close(request: HttpRequest, pk: int) -> HttpResponse:
    services.close_study(study := _study(pk))
    return redirect(study)


@require_POST
def reopen(request: HttpRequest, pk: int) -> HttpResponse:
    services.reopen_study(_study(pk))
    return redirect("studies:links", pk)


@require_POST
def add_model(request: HttpRequest, pk: int) -> HttpResponse:
    study, model = _study(pk), request.POST.get("model", "")
    if not model.isprintable():
        raise Refusal("Go back and choose one of the models.")
    return start_job(request, *study_job("add_model", study, model=model))


def delete(request: HttpRequest, pk: int) -> HttpResponse:
    study, sent = _study(pk), request.method == "POST"
    # A page shows any run of spaces as one.
    if sent and request.POST.get("name", "").split() == study.name.split():
        return start_job(request, *study_job("delete", study))
    return render(request, "studies/delete.html", {"study": study, "mistyped": sent}, status=400 if sent else 200)
