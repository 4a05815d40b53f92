"""The pages on which researchers promote models, set rules and try the result."""

from typing import Any
from urllib.parse import quote

from django.contrib import messages
from django.core.files.storage import default_storage
from django.db.models import Q
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from evaluation.errors import Refusal
from triangle_app.accounts.access import signed_in
from triangle_app.addresses import site_url
from triangle_app.corpora.selectors import visible_corpora
from triangle_app.corpora.views import suggest_headlines
from triangle_app.jobs.views import start_job
from triangle_app.recommendations import selectors, services
from triangle_app.recommendations.models import Promotion, Serving
from triangle_app.recommendations.tasks import export_key
from triangle_app.serving import forms, promotion, retraining, wording
from triangle_app.spaces.models import Space
from triangle_app.spaces.retraining import obstacle
from triangle_app.spaces.selectors import parts_of, vector_spaces
from triangle_app.studies.models import Study
from triangle_app.studies.protocols import protocol_of
from triangle_app.web.forms import refusals_shown_on
from triangle_app.web.responses import page_of, render_form, whole_number


def _serving(pk: int) -> Serving:
    return selectors.serving_of(get_object_or_404(visible_corpora(), pk=pk))


def _frame(serving: Serving) -> dict[str, Any]:
    return {"serving": serving, "corpus": serving.corpus, "models": list(vector_spaces().filter(corpus=serving.pk))}


def _switched(request: HttpRequest, switch: Promotion) -> HttpResponse:
    messages.success(request, promotion.announcement(switch))
    return redirect("serving:corpus", switch.corpus_id)


def overview(request: HttpRequest) -> HttpResponse:
    servings = [selectors.serving_of(corpus) for corpus in visible_corpora()]
    rows = [(serving, retraining.freshness_of(serving)["stale"]) for serving in servings]
    return render(request, "serving/list.html", {"rows": rows})


def corpus(request: HttpRequest, pk: int) -> HttpResponse:
    serving = _serving(pk)
    context: dict[str, Any] = {
        "address": f"{site_url()}/api/corpora/{quote(serving.corpus.name)}/recommendations",
        "rules": wording.rules_in_words(serving),
        "idle": list(wording.idle_rules(serving)),
        "undoable": selectors.standing_promotions(serving.corpus).first(),
        "earlier": selectors.rollback_target(serving.corpus),
        "page": page_of(request, serving.corpus.promotions.all(), 20),
    }
    if serving.live:
        context |= {
            "freshness": (freshness := retraining.freshness_of(serving)),
            "freshness_in_words": wording.freshness_in_words(freshness),
            "obstacle": obstacle(serving.live),
            "retraining_job": retraining.retraining_job(serving.corpus),
            "schedule_form": forms.ScheduleForm(initial={"days": serving.retrain_days}),
        }
    return render(request, "serving/corpus.html", _frame(serving) | context)


def promote(request: HttpRequest) -> HttpResponse:
    # The link from a results page names both in its address, and may be posted to as it is.
    form: Any = forms.PromoteForm(request.GET.dict() | request.POST.dict())
    form.is_valid()
    if (space := form.cleaned_data.get("model")) is None:
        raise Http404
    selectors.check_has_vectors(space)
    studies = form.fields["study"].queryset
    form.fields["study"].queryset = studies.filter(Q(judges__space=space) | Q(pk__in=space.learned_from)).distinct()
    study, evidence = form.cleaned_data.get("study"), ""
    with refusals_shown_on(form):
        evidence = promotion.evidence_for(space, study) if study else ""
        if request.method == "POST" and form.is_valid():
            chosen = {name: form.cleaned_data[name] for name in ("study", "note", "replacing")}
            return _switched(request, promotion.promote(space, who=signed_in(request).username, **chosen))
    live = selectors.serving_of(space.corpus_id).live
    form.data["replacing"] = live.pk if live else promotion.NO_MODEL
    return render_form(
        request,
        "serving/promote.html",
        form,
        space=space,
        study=study,
        evidence=evidence,
        live=live,
        head_to_head=study and _head_to_head_address(space, study, live),
        places_text=not any(part.space.is_imported for part in parts_of(space)),
    )


def _head_to_head_address(space: Space, study: Study, live: Space | None) -> str:
    """A new study of these models' links, if this one has not tested them."""
    if protocol_of(study).compares_links and study.pk not in space.learned_from:
        return ""
    judged = study.judges.filter(space__corpus=space.corpus_id).values_list("space__name", flat=True)
    baseline = {"baseline": live.name} if live and live != space else {}
    names = list(dict.fromkeys([space.name, *judged, *baseline.values()]))
    return reverse("studies:new", query={"corpus": space.corpus_id, "models": names, **baseline})


@require_POST
def roll_back(request: HttpRequest, pk: int) -> HttpResponse:
    who, undoing = signed_in(request).username, whole_number(request.POST.get("undoing"))
    return _switched(request, promotion.roll_back(_serving(pk).corpus, who=who, undoing=undoing))


@require_POST
def stop(request: HttpRequest, pk: int) -> HttpResponse:
    who, replacing = signed_in(request).username, whole_number(request.POST.get("replacing"))
    return _switched(request, promotion.stop_serving(_serving(pk).corpus, who=who, replacing=replacing))


@require_POST
def retrain(request: HttpRequest, pk: int) -> HttpResponse:
    user = signed_in(request)
    return start_job(request, *retraining.retraining_request(_serving(pk).corpus, user.username))


@require_POST
def schedule(request: HttpRequest, pk: int) -> HttpResponse:
    if not (form := forms.ScheduleForm(request.POST)).is_valid():
        raise Refusal(f"Retraining can be every 1 to {retraining.MOST_DAYS} days, or never.")
    serving = retraining.set_schedule(_serving(pk).corpus, form.cleaned_data["days"])
    messages.success(request, wording.schedule_in_words(serving))
    return redirect(serving)


def rules(request: HttpRequest, pk: int) -> HttpResponse:
    serving = _serving(pk)
    form = forms.RulesForm(serving, request.POST or None)
    preview = forms.PreviewForm(serving, request.POST or None)
    if "save" in request.POST and form.is_valid():
        with refusals_shown_on(form):
            changes, judge = form.edits()
            services.change_rules(serving.corpus, changes, near_duplicate_model=judge, edition=serving.edition)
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
        trial = services.checked_rules(serving, *form.edits())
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
    return render_form(request, "serving/try.html", form, **_frame(serving), **shown, pin_form=forms.PinForm())


@require_POST
def pin(request: HttpRequest, pk: int) -> HttpResponse:
    corpus, form = _serving(pk).corpus, forms.PinForm(request.POST)
    if not form.is_valid():
        raise Refusal("Say which article to pin under which story.")
    story, unpin = form.cleaned_data["story"], form.cleaned_data["unpin"]
    article = forms.article_id_for(corpus, form.cleaned_data["link"])
    services.set_story_pin(corpus, story, article, pinned=not unpin)
    messages.success(request, f"“{article}” is {'no longer' if unpin else 'now'} pinned under “{story}”.")
    for sentence in wording.idle_rules(selectors.serving_of(corpus)):
        messages.warning(request, sentence)
    asked = {"model": request.POST.get("model", ""), "article": story}
    return redirect(reverse("serving:try", args=[pk], query=asked))


def headlines(request: HttpRequest, pk: int) -> HttpResponse:
    return suggest_headlines(request, _serving(pk).corpus)


def export(request: HttpRequest, pk: int) -> HttpResponse:
    serving = _serving(pk)
    form = forms.ExportForm(serving, request.POST or None)
    if form.is_valid():
        space = form.cleaned_data["model"]
        arguments = {"space_id": space.pk, "n": form.cleaned_data["n"], "use_rules": form.cleaned_data["use_rules"]}
        title = f"Export the recommendations of {space.name}"
        return start_job(request, "recommendations.export", title, arguments)
    return render_form(request, "serving/export.html", form, **_frame(serving))


def exported(request: HttpRequest, name: str) -> FileResponse:
    if not default_storage.exists(export_key(name)):
        raise Http404
    return FileResponse(default_storage.open(export_key(name)), as_attachment=True, filename="recommendations.csv")
