"""Pages that list, make, export and delete models."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from evaluation.errors import Refusal
from evaluation.spaces import SUGGESTED_CANDIDATES, Preprocessing
from triangle_app.accounts.access import signed_in
from triangle_app.corpora.selectors import visible_corpora
from triangle_app.jobs.views import start_job
from triangle_app.spaces import job_requests, presenting, retraining, services
from triangle_app.spaces.forms import ModelFileForm, RetrainForm, SuggestedForm, TrainForm
from triangle_app.spaces.selectors import making_jobs, names_in_the_making, parts_of, ready_spaces
from triangle_app.spaces.usage import uses_of
from triangle_app.storage import save_upload
from triangle_app.web.forms import refusals_shown_on
from triangle_app.web.responses import download, page_of, render_form

form_page = require_http_methods(["GET", "HEAD", "POST"])


@require_safe
def space_list(request: HttpRequest) -> HttpResponse:
    page = page_of(request, ready_spaces().select_related("corpus__serving").order_by("corpus__name", "name"), 100)
    context = {"page": page, "jobs": making_jobs(), "has_corpora": visible_corpora().exists()}
    return render(request, "spaces/list.html", context)


@form_page
def train(request: HttpRequest) -> HttpResponse:
    user, initial = signed_in(request), {"corpus": request.GET.get("corpus")}
    posted, one_click = request.method == "POST", "suggested" in request.POST
    quick = SuggestedForm(request.POST if one_click else None, initial=initial, auto_id="suggested_%s")
    form = TrainForm(*((request.POST, request.FILES) if posted and not one_click else ()), initial=initial)
    if quick.is_valid():
        with refusals_shown_on(quick):
            corpus = quick.cleaned_data["corpus"]
            if not (job := job_requests.suggested_request(corpus)):
                raise Refusal(f"“{corpus.name}” has these models already. Start a study to compare them.")
            _refuse_repeats([model["name"] for model in job.arguments["models"]])
            return start_job(request, *job)
    if form.is_valid():
        with refusals_shown_on(form):
            wanted = form.wanted(is_admin=user.is_admin)
            _refuse_repeats([name for name, _ in wanted])
            upload = save_upload(form.upload)["key"] if form.upload else ""
            return start_job(request, *job_requests.training_request(form.cleaned_data["corpus"], wanted, upload))
    context = {
        "quick": quick,
        "form": form,
        "word_options": Preprocessing.declared(),
        "count": len(SUGGESTED_CANDIDATES),
        "has_corpora": visible_corpora().exists(),
    }
    return render(request, "spaces/train.html", context, status=400 if posted else 200)


@form_page
def import_vectors(request: HttpRequest) -> HttpResponse:
    form = ModelFileForm(request.POST or None, request.FILES or None, initial={"corpus": request.GET.get("corpus")})
    if form.is_valid():
        with refusals_shown_on(form):
            data = form.cleaned_data
            _refuse_repeats([data["name"]])
            choices = form.values()
            job = job_requests.import_request(data["corpus"], data["name"], save_upload(data["file"]), **choices)
            return start_job(request, *job)
    return render_form(request, "spaces/import.html", form, has_corpora=visible_corpora().exists())


@form_page
def retrain(request: HttpRequest, pk: int) -> HttpResponse:
    space = get_object_or_404(ready_spaces(), pk=pk)
    form = RetrainForm(request.POST or None, initial={"name": retraining.next_name(space)})
    if form.is_valid():
        with refusals_shown_on(form):
            _refuse_repeats([form.cleaned_data["name"]])
            job = job_requests.retraining_request(space, form.cleaned_data["name"])
            return start_job(request, *job)
    return render_form(request, "spaces/retrain.html", form, space=space, obstacle=retraining.obstacle(space))


def _refuse_repeats(names: list[str]) -> None:
    """A second request for a name would otherwise be trained in full, only to fail at the end."""
    if busy := names_in_the_making(making_jobs().filter(from_command=False)) & set(services.free_names(names)):
        raise Refusal(f"“{min(busy)}” is already being made. Follow it under Jobs, or choose another name.")


@require_safe
def overview(request: HttpRequest, pk: int) -> HttpResponse:
    from triangle_app.spaces import freshness, inspecting

    space = get_object_or_404(ready_spaces(), pk=pk)
    if space.is_lists:
        return redirect(space)
    page = page_of(request, inspecting.empty_revision_ids(space), 20)
    context = {
        "space": space,
        "facts": presenting.facts(space),
        "provenance": presenting.provenance(space),
        "parts": parts_of(space) if space.is_blend else [],
        "placed_since": space.placements.filter(empty=False, trained_row=None).count(),
        "can_retrain": not retraining.obstacle(space),
        "freshness": freshness.unknown_share(space),
        "judges": space.judges.exclude(study__state="building").values("study_id", "study__name"),
        "page": page,
        "empty": inspecting.headlines(page).values(),
    }
    return render(request, "spaces/overview.html", context)


@require_safe
def export(request: HttpRequest, pk: int, as_csv: bool) -> StreamingHttpResponse:
    from triangle_app.spaces.exporting import VectorExport

    space = get_object_or_404(ready_spaces(), pk=pk)
    vectors = VectorExport.of(space)
    if as_csv:
        return download(vectors.csv(), f"{space.name}.csv")
    return download(vectors.npz(), f"{space.name}.npz", "application/octet-stream")


@form_page
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    space = get_object_or_404(ready_spaces(), pk=pk)
    if request.method != "POST":
        uses = {"users": uses_of(space, blocking=True), "losses": uses_of(space, blocking=False)}
        return render(request, "spaces/delete.html", {"space": space} | uses)
    services.delete_space(space, force="force" in request.POST)
    messages.success(request, f"Deleted the model “{space.name}”.")
    return redirect("spaces:list")
