"""From an idea to a launched study."""

from typing import Any

from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from evaluation.errors import Refusal
from triangle_app.accounts.access import signed_in
from triangle_app.corpora.models import Corpus, Revision
from triangle_app.corpora.selectors import visible_corpora
from triangle_app.jobs.services import enqueue
from triangle_app.spaces.selectors import ready_spaces
from triangle_app.storage import save_upload
from triangle_app.studies.building import free_name
from triangle_app.studies.forms import ImportForm, StudyForm
from triangle_app.studies.models import Answer, Study
from triangle_app.studies.planner import Advice, advise
from triangle_app.studies.protocols import PROTOCOLS
from triangle_app.studies.selectors import DRAFT_PAGE, visible_studies
from triangle_app.studies.services import launch_study
from triangle_app.web.forms import refusals_shown_on
from triangle_app.web.responses import page_of, render_form


def study_list(request: HttpRequest) -> HttpResponse:
    page = page_of(request, visible_studies().select_related("corpus"))
    answers = dict(Answer.objects.filter(study__in=list(page)).values_list("study").annotate(Count("pk")).order_by())
    return render(request, "studies/list.html", {"page": page, "rows": [(row, answers.get(row.pk, 0)) for row in page]})


def study_home(request: HttpRequest, pk: int) -> HttpResponse:
    study = get_object_or_404(visible_studies(), pk=pk)
    return redirect(study.get_absolute_url() + ("draft/" if study.state == Study.State.DRAFT else "results/"))


def _chosen_corpus(request: HttpRequest) -> Corpus | None:
    corpora = list(visible_corpora())
    chosen = [corpus for corpus in corpora if str(corpus.pk) == request.GET.get("corpus")] or corpora
    return chosen[0] if len(chosen) == 1 else None


def _ask_for_corpus(request: HttpRequest, title: str) -> HttpResponse:
    return render(request, "studies/choose_corpus.html", {"corpora": visible_corpora(), "title": title})


def new_study(request: HttpRequest) -> HttpResponse:
    if (corpus := _chosen_corpus(request)) is None:
        return _ask_for_corpus(request, "New study")
    form = StudyForm(request.POST or None, request.FILES or None, corpus=corpus)
    planning = "plan" in request.POST
    form.fields["name"].required = not planning
    plan: dict[str, Any] = {}
    if form.is_valid():
        with refusals_shown_on(form):
            recipe = form.recipe(draft="launch" not in request.POST)
            if planning:
                advice = advise(corpus, list(ready_spaces().filter(name__in=form.cleaned_data["models"])), recipe)
                plan = {"advice": advice, "curve": _curve(advice)}
            else:
                free_name(recipe.name)
                file = form.cleaned_data["file"]
                if not file:
                    recipe.for_drawing(
                        spaces=len(form.cleaned_data["models"]), metrics=len(form.cleaned_data["metrics"])
                    )
                owner = signed_in(request)
                arguments = {"recipe": recipe.to_json(), "owner": owner.pk, "file": file and save_upload(file)}
                return redirect(enqueue("studies.create", f"Create the study “{recipe.name}”", arguments, owner=owner))
    if planning and "HX-Request" in request.headers:
        return render(request, "studies/plan.html", {"form": form, **plan})
    form.fields["name"].required = True
    return render_form(request, "studies/new.html", form, corpus=corpus, **plan)


def _curve(advice: Advice) -> dict[str, Any] | None:
    """The power curve in the coordinates of its picture: 300 across, 100 up."""
    if not advice.curve or not advice.answers:
        return None
    largest = advice.curve[-1][0]
    points = " ".join(f"{300 * answers / largest:.1f},{100 - 100 * power:.1f}" for answers, power in advice.curve)
    return {
        "points": points,
        "largest": largest,
        "mark": f"{300 * advice.answers / largest:.1f}",
        "rows": advice.curve[4::5],
    }


def import_study(request: HttpRequest) -> HttpResponse:
    if (corpus := _chosen_corpus(request)) is None:
        return _ask_for_corpus(request, "Import answers")
    form = ImportForm(request.POST or None, request.FILES or None, corpus=corpus)
    if form.is_valid():
        with refusals_shown_on(form):
            name, owner = free_name(form.cleaned_data["name"]), signed_in(request)
            if not form.judges:
                raise Refusal("Tick at least one model to score on these answers.")
            arguments = {"name": name, "corpus": corpus.name, "models": form.judges, "owner": owner.pk}
            arguments |= {"note": form.cleaned_data["note"], "file": save_upload(form.cleaned_data["file"])}
            return redirect(enqueue("studies.import_file", f"Import the answers of “{name}”", arguments, owner=owner))
    return render_form(request, "studies/import.html", form, corpus=corpus)


def draft(request: HttpRequest, pk: int) -> HttpResponse:
    study = get_object_or_404(visible_studies(), pk=pk)
    if study.state != Study.State.DRAFT:
        return redirect(study)
    page = page_of(request, study.questions.filter(is_check=False).order_by("number"), DRAFT_PAGE)
    revisions = Revision.objects.in_bulk({text for question in page for text in question.text_ids})
    context = {
        "study": study,
        "page": page,
        "questions": [(question, [revisions[text] for text in question.text_ids]) for question in page],
        "judges": study.judges.values_list("name", flat=True),
        "has_anchor": PROTOCOLS[study.protocol].shows_anchor,
    }
    return render(request, "studies/draft.html", context)


@require_POST
def replace_question(request: HttpRequest, pk: int, number: int) -> HttpResponse:
    study = get_object_or_404(visible_studies(), pk=pk)
    title, arguments = f"Replace question {number} of “{study.name}”", {"study": pk, "number": number}
    return redirect(enqueue("studies.replace_question", title, arguments, owner=signed_in(request), quick=True))


@require_POST
def launch(request: HttpRequest, pk: int) -> HttpResponse:
    launch_study(get_object_or_404(visible_studies(), pk=pk))
    return redirect("studies:links", pk)
