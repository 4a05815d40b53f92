"""The pages on which researchers promote models, set rules and try the result."""

from typing import Any
from urllib.parse import quote

from django.contrib import messages
from django.core.files.storage import default_storage
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from evaluation.errors import Refusal
from triangle_app.accounts.access import signed_in
from triangle_app.addresses import site_url
from triangle_app.corpora.selectors import visible_corpora
from triangle_app.jobs.services import enqueue
from triangle_app.recommendations import selectors, services
from triangle_app.recommendations.models import Serving
from triangle_app.recommendations.tasks import export_key
from triangle_app.serving import forms, promotion
from triangle_app.serving.wording import rules_in_words
from triangle_app.spaces.selectors import parts_of, ready_spaces
from triangle_app.web.forms import refusals_shown_on
from triangle_app.web.responses import page_of, render_form


def _serving(pk: int) -> Serving:
    corpus = get_object_or_404(visible_corpora(), pk=pk)
    serving = selectors.serving_of(corpus)
    serving.corpus = corpus
    return serving


def _frame(serving: Serving) -> dict[str, Any]:
    models = ready_spaces().filter(corpus=serving.pk)
    return {"serving": serving, "corpus": serving.corpus, "models": list(models)}


def overview(request: HttpRequest) -> HttpResponse:
    return render(request, "serving/list.html", {"corpora": visible_corpora().select_related("serving__live")})


def corpus(request: HttpRequest, pk: int) -> HttpResponse:
    serving = _serving(pk)
    context = {
        "address": f"{site_url()}/api/corpora/{quote(serving.corpus.name)}/recommendations",
        "rules": rules_in_words(serving),
        "undoable": next(iter(selectors.standing_promotions(serving.corpus)), None),
        "page": page_of(request, serving.corpus.promotions.all(), 20),
    }
    return render(request, "serving/corpus.html", _frame(serving) | context)


def promote(request: HttpRequest) -> HttpResponse:
    given = request.POST if request.method == "POST" else request.GET
    # The link from a results page names both in its address, and may be posted to as it is.
    values = {name: given.get(name, request.GET.get(name, "")) for name in ("model", "study", "note")}
    form: Any = forms.PromoteForm(values)
    form.is_valid()
    if (space := form.cleaned_data.get("model")) is None:
        raise Http404
    form.fields["study"].queryset = form.fields["study"].queryset.filter(judges__space=space)
    study, evidence = form.cleaned_data.get("study"), ""
    with refusals_shown_on(form):
        if request.method == "POST" and form.is_valid():
            who, note = signed_in(request).username, form.cleaned_data["note"]
            messages.success(request, promotion.announcement(promotion.promote(space, who=who, study=study, note=note)))
            return redirect("serving:corpus", space.corpus_id)
        evidence = promotion.evidence_for(space, study) if study else ""
    return render_form(
        request,
        "serving/promote.html",
        form,
        space=space,
        study=study,
        evidence=evidence,
        live=selectors.serving_of(space.corpus_id).live,
        places_text=not any(part.space.is_imported for part in parts_of(space)),
    )


@require_POST
def roll_back(request: HttpRequest, pk: int) -> HttpResponse:
    undoing = request.POST.get("undoing", "")
    switch = promotion.roll_back(
        _serving(pk).corpus, who=signed_in(request).username, undoing=int(undoing) if undoing.isdecimal() else None
    )
    messages.success(request, promotion.announcement(switch))
    return redirect("serving:corpus", pk)


@require_POST
def stop(request: HttpRequest, pk: int) -> HttpResponse:
    switch = promotion.stop_serving(_serving(pk).corpus, who=signed_in(request).username)
    messages.success(request, promotion.announcement(switch))
    return redirect("serving:corpus", pk)


def rules(request: HttpRequest, pk: int) -> HttpResponse:
    serving = _serving(pk)
    form = forms.RulesForm(serving, request.POST or None)
    preview = forms.PreviewForm(serving, request.POST or None)
    if "save" in request.POST and form.is_valid():
        with refusals_shown_on(form):
            judge = form.cleaned_data["near_duplicate_model"]
            services.change_rules(serving.corpus, form.changes(), near_duplicate_model=judge)
            messages.success(request, "The rules are saved, and apply from now on.")
            return redirect(serving)
    context = _frame(serving) | {"preview": preview}
    if request.method == "POST":
        context |= _preview(serving, form, preview)
    if request.headers.get("HX-Request"):
        return render(request, "serving/preview.html", context)
    return render_form(request, "serving/rules.html", form, **context)


def _preview(serving: Serving, form: forms.RulesForm, preview: forms.PreviewForm) -> dict[str, Any]:
    from triangle_app.serving.previewing import preview_rules

    for checked in (form, preview):
        for name, errors in checked.errors.items():
            return {"fault": f"{checked[name].label}: {errors[0]}" if name in checked.fields else errors[0]}
    try:
        trial = services.changed_rules(serving, form.changes(), form.cleaned_data["near_duplicate_model"])
        return preview_rules(preview.cleaned_data["model"], *trial, preview.cleaned_data["article"])
    except Refusal as refusal:
        return {"fault": str(refusal)}


@require_POST
def near_duplicates(request: HttpRequest) -> HttpResponse:
    form = forms.NearDuplicatesForm(request.POST)
    if not form.is_valid():
        raise Refusal("The near-duplicate rule needs a model of a corpus and a distance of 0 or more.")
    space, distance = form.cleaned_data["model"], form.cleaned_data["distance"]
    serving = services.change_rules(space.corpus, {"near_duplicate_distance": distance}, near_duplicate_model=space)
    messages.success(request, f"Articles within {distance:.3g} under “{space.name}” now count as near-duplicates.")
    return redirect(serving)


def try_out(request: HttpRequest, pk: int) -> HttpResponse:
    """The form is posted, although nothing changes, to keep texts and reading histories out of addresses."""
    serving = _serving(pk)
    form, shown = forms.TryForm(serving, request.POST or request.GET or None), {}
    if form.is_valid():
        from triangle_app.serving.previewing import try_model

        with refusals_shown_on(form):
            shown = try_model(**form.cleaned_data)
    return render_form(request, "serving/try.html", form, **_frame(serving), **shown)


def export(request: HttpRequest, pk: int) -> HttpResponse:
    serving = _serving(pk)
    form = forms.ExportForm(serving, request.POST or None)
    if form.is_valid():
        space = form.cleaned_data["model"]
        arguments = {"space_id": space.pk, "n": form.cleaned_data["n"], "use_rules": form.cleaned_data["use_rules"]}
        title = f"Export the recommendations of {space.name}"
        return redirect(enqueue("recommendations.export", title, arguments, owner=signed_in(request)))
    return render_form(request, "serving/export.html", form, **_frame(serving))


def exported(request: HttpRequest, name: str) -> FileResponse:
    if not default_storage.exists(export_key(name)):
        raise Http404
    return FileResponse(default_storage.open(export_key(name)), as_attachment=True, filename="recommendations.csv")
