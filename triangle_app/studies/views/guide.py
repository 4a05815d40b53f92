"""“Compare with what I run now”: articles, today's lists, challengers, people, and so to the links.

Each step carries the earlier choices in its address, so nothing is stored until a step starts a job.
"""

from dataclasses import replace
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from evaluation.errors import Refusal
from triangle_app.accounts.access import admin_required
from triangle_app.corpora.forms import UploadForm
from triangle_app.corpora.models import Corpus
from triangle_app.corpora.selectors import visible_corpora
from triangle_app.corpora.views import start_import
from triangle_app.jobs.views import start_job
from triangle_app.names import MAX_NAME, clean_name
from triangle_app.recommendations.models import Serving
from triangle_app.spaces import job_requests
from triangle_app.spaces.models import LISTS, Space
from triangle_app.spaces.selectors import ready_spaces
from triangle_app.storage import save_upload
from triangle_app.studies.building import unused_name
from triangle_app.studies.forms import model_names, ticks
from triangle_app.studies.planner import advise, questions_in
from triangle_app.studies.recipe import HEAD_TO_HEAD, MAX_EVALUATORS, Recipe
from triangle_app.studies.views.designing import plan_context, start_creating
from triangle_app.web.forms import refusals_shown_on
from triangle_app.web.responses import render_form

STEPS = ("Articles", "Today's links", "Challengers", "People", "Links")
# Few, because every further model takes a share of the answers.
CHALLENGERS = {
    "hybrid": "words and meaning together, usually the strongest",
    "tfidf": "shared words, which is quick and hard to beat",
    "lda-50": "topics, as in the published study",
}


class CurrentListsForm(forms.Form):
    file = forms.FileField(
        label="Its lists",
        help_text="CSV, Excel or JSON. Either a link on each row (article, recommended and perhaps rank), or an "
        "article on each row (id, rec_1, rec_2 and so on). Articles go by id or by URL.",
    )


class PanelSizeForm(forms.Form):
    people = forms.IntegerField(label="How many people?", initial=12, min_value=1, max_value=MAX_EVALUATORS)
    minutes = forms.IntegerField(label="For how many minutes each?", initial=20, min_value=1, max_value=240)


def _step(request: HttpRequest, template: str, number: int, form: forms.BaseForm, **context: Any) -> HttpResponse:
    return render_form(request, f"studies/guide/{template}.html", form, steps=STEPS, step=number, **context)


def _address(step: str, corpus: Corpus, **choices: Any) -> str:
    return reverse(f"studies:compare_{step}", args=[corpus.pk], query={k: v for k, v in choices.items() if v})


def _baseline(request: HttpRequest, corpus: Corpus) -> str:
    return name if (name := request.GET.get("baseline", "")) in model_names(corpus) else ""


def articles(request: HttpRequest) -> HttpResponseBase:
    corpora = list(visible_corpora())
    if chosen := [corpus for corpus in corpora if corpus.name == request.GET.get("corpus")]:
        return redirect(_address("lists", chosen[0]))
    if request.method == "POST":
        return _upload_articles(request)
    return _step(request, "articles", 1, UploadForm(initial={"name": "" if corpora else "news"}), corpora=corpora)


@admin_required
def _upload_articles(request: HttpRequest) -> HttpResponse:
    form = UploadForm(request.POST, request.FILES)
    if form.is_valid():
        with refusals_shown_on(form):
            name = clean_name(form.cleaned_data["name"], "corpus")
            following = reverse("studies:compare", query={"corpus": name})
            return start_import(request, name, form.cleaned_data["file"], following)
    return _step(request, "articles", 1, form, corpora=visible_corpora())


def lists(request: HttpRequest, pk: int) -> HttpResponse:
    corpus = get_object_or_404(visible_corpora(), pk=pk)
    form = CurrentListsForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        with refusals_shown_on(form):
            name = unused_name(f"{corpus.name[: MAX_NAME - 12]}-current", Space)
            job = job_requests.import_request(corpus, name, save_upload(form.cleaned_data["file"]), lists=True)
            following = _address("challengers", corpus, baseline=name)
            return start_job(request, *job, next_url=following)
    live = Serving.objects.filter(corpus=corpus).exclude(live=None).values_list("live__name", flat=True)
    imported = ready_spaces().filter(corpus=corpus, kind=LISTS).values_list("name", flat=True)
    return _step(request, "lists", 2, form, corpus=corpus, live=live.first(), imported=imported)


def challengers(request: HttpRequest, pk: int) -> HttpResponse:
    corpus = get_object_or_404(visible_corpora(), pk=pk)
    baseline, trained = _baseline(request, corpus), model_names(corpus)
    names = job_requests.suggested_names(corpus)
    suggested = {names[key]: key for key in CHALLENGERS}
    labels = {
        name: f"{name}: {CHALLENGERS[key]}{'' if name in trained else ' (to be trained)'}"
        for name, key in suggested.items()
    }
    labels |= {name: name for name in trained if name not in labels}
    labels.pop(baseline, None)
    form = forms.Form(request.POST if request.method == "POST" else None, initial={"models": list(suggested)})
    form.fields["models"] = ticks("Challengers", choices=list(labels.items()))
    if form.is_valid():
        with refusals_shown_on(form):
            chosen = form.cleaned_data["models"]
            if len(chosen) + bool(baseline) < 2:
                raise Refusal(f"Tick at least {'one challenger' if baseline else 'two models'}.")
            following = _address("people", corpus, baseline=baseline, models=chosen)
            missing = [suggested[name] for name in chosen if name not in trained]
            if not (job := missing and job_requests.suggested_request(corpus, only=missing)):
                return redirect(following)
            return start_job(request, *job, next_url=following)
    return _step(request, "challengers", 3, form, corpus=corpus, baseline=baseline)


def people(request: HttpRequest, pk: int) -> HttpResponse:
    corpus = get_object_or_404(visible_corpora(), pk=pk)
    baseline, asked = _baseline(request, corpus), request.GET.getlist("models")
    models = [name for name in model_names(corpus) if name in asked and name != baseline]
    if len(models) + bool(baseline) < 2:
        return redirect(_address("challengers", corpus, baseline=baseline))
    form, plan = PanelSizeForm(request.POST or None), {}
    if form.is_valid():
        with refusals_shown_on(form):
            name = unused_name(f"{corpus.name[:80]} head to head")
            recipe = Recipe(name=name, corpus=corpus.name, models=models, baseline=baseline, design=HEAD_TO_HEAD)
            each = questions_in(form.cleaned_data["minutes"], corpus, recipe)
            recipe = replace(
                recipe, evaluators=form.cleaned_data["people"], questions=each, draft="draft" in request.POST
            )
            if "plan" not in request.POST:
                return start_creating(request, recipe)
            plan = plan_context(advise(corpus, recipe))
    if "HX-Request" in request.headers:
        return render(request, "studies/plan.html", {"form": form, **plan})
    return _step(request, "people", 4, form, corpus=corpus, baseline=baseline, models=models, **plan)
