"""Pages that show what a model has learnt. They load the numerical libraries only when one is opened."""

from typing import Any, TypeVar

from django.db.models import Model, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_safe

from triangle_app.corpora.selectors import published_revisions
from triangle_app.corpora.views import suggest_headlines
from triangle_app.spaces import presenting
from triangle_app.spaces.forms import PairForm
from triangle_app.spaces.models import BLEND
from triangle_app.spaces.selectors import anchor_ids, article_matching, main_model, studies_of, vector_spaces
from triangle_app.web.forms import refusals_shown_on
from triangle_app.web.responses import page_of, render_form, whole_number

Row = TypeVar("Row", bound=Model)


def _number(request: HttpRequest, parameter: str) -> int | None:
    if (number := whole_number(value := request.GET.get(parameter))) is None and value:
        raise Http404
    return number


def _chosen(request: HttpRequest, parameter: str, rows: QuerySet[Row]) -> Row | None:
    pk = _number(request, parameter)
    return None if pk is None else get_object_or_404(rows, pk=pk)


@require_safe
def topics(request: HttpRequest, pk: int) -> HttpResponse:
    from triangle_app.spaces import inspecting

    space = get_object_or_404(vector_spaces(), pk=pk)
    run = _number(request, "run") or 1
    of_run = [topic for topic in inspecting.topics(space) if topic["run"] == run - 1]
    if not of_run:
        raise Http404
    order = "coherence" if request.GET.get("order") == "coherence" else "share"
    page = page_of(request, sorted(of_run, key=lambda topic: -topic[order]), 100)
    inspecting.add_typical_articles(space, list(page), 2)
    context = {
        "space": space,
        "page": page,
        "order": order,
        "run": run,
        "runs": range(1, space.record["settings"]["runs"] + 1),
        "largest": max(topic["share"] for topic in of_run),
        "coherence": sum(topic["coherence"] for topic in of_run) / len(of_run),
    }
    return render(request, "spaces/topics.html", context)


@require_safe
def topic(request: HttpRequest, pk: int, number: int) -> HttpResponse:
    from triangle_app.spaces import inspecting

    space = get_object_or_404(vector_spaces(), pk=pk)
    every = inspecting.topics(space, 25)
    if not 1 <= number <= len(every):
        raise Http404
    found = every[number - 1]
    inspecting.add_typical_articles(space, [found], 15)
    words = list(zip(found["words"], found["weights"], strict=True))
    return render(request, "spaces/topic.html", {"space": space, "topic": found, "number": number, "words": words})


@require_safe
def article(request: HttpRequest, pk: int) -> HttpResponse:
    from triangle_app.spaces import inspecting

    revision = inspecting.as_it_stands(get_object_or_404(published_revisions(), pk=pk))
    if revision.pk != pk:
        return redirect(reverse("spaces:article", args=[revision.pk], query=request.GET))
    of_corpus = vector_spaces().filter(corpus=revision.corpus_id)
    spaces = list(of_corpus.exclude(kind=BLEND))
    context: dict[str, Any] = {"revision": revision, "spaces": spaces}
    if space := _chosen(request, "model", of_corpus) or max(spaces, key=lambda one: one.is_topic_model, default=None):
        space = main_model(space)
        reading = inspecting.read_article(space, revision)
        body = presenting.highlighted(revision, reading["salient"], [topic["index"] for topic in reading["topics"]])
        context |= {"space": space, "reading": reading, "body": body}
    return render(request, "spaces/article.html", context)


@require_safe
def why(request: HttpRequest, pk: int) -> HttpResponse:
    from triangle_app.spaces import inspecting

    space = get_object_or_404(vector_spaces(), pk=pk)
    revisions = published_revisions().filter(corpus=space.corpus_id)
    linked = {field: _chosen(request, key, revisions) for field, key in (("first", "a"), ("second", "b"))}
    typed = {field: revision.article_id for field, revision in linked.items() if revision}
    form = PairForm(typed if len(typed) == 2 else request.GET if "first" in request.GET else None, initial=typed)
    context: dict[str, Any] = {"space": space, "explainer": main_model(space)}
    if form.is_valid():
        with refusals_shown_on(form):
            pair = [
                inspecting.as_it_stands(revision) if revision else article_matching(space, form.cleaned_data[field])
                for field, revision in linked.items()
            ]
            comparison = inspecting.compare(space, *pair)
            marked = [inspecting.shared_spans(space, revision, comparison) for revision in pair]
            shared = [topic["index"] for topic in comparison["topics"]]
            texts = [(one, presenting.highlighted(one, spans, shared)) for one, spans in zip(pair, marked, strict=True)]
            context |= {"comparison": comparison, "texts": texts}
    return render_form(request, "spaces/why.html", form, **context)


def headlines(request: HttpRequest, pk: int) -> HttpResponse:
    return suggest_headlines(request, get_object_or_404(vector_spaces(), pk=pk).corpus)


@require_safe
def corpus_map(request: HttpRequest, pk: int) -> HttpResponse:
    from triangle_app.spaces import inspecting, mapping

    space = get_object_or_404(vector_spaces(), pk=pk)
    if space.is_blend:
        return redirect(f"{main_model(space).get_absolute_url()}map/?{request.GET.urlencode()}")
    study, layout = _chosen(request, "study", studies_of(space)), mapping.map_of(space)
    every_anchor = anchor_ids(study) if study else []
    anchors = mapping.locate(space, layout, every_anchor)
    regions = mapping.summarise(layout, anchors)
    if (number := _number(request, "region")) and number > len(regions):
        raise Http404
    page = page_of(request, layout.revision_ids[layout.members(number - 1)].tolist() if number else list(anchors), 20)
    region_of = {title["id"]: layout.regions[anchors[key]] + 1 for key, title in inspecting.headlines(anchors).items()}
    shown = inspecting.headlines(inspecting.present_revisions(space.corpus, page) if number else page)
    listed = [title | {"region": region_of.get(title["id"])} for title in shown.values()]
    context = {
        "space": space,
        "study": study,
        "studies": studies_of(space).values("pk", "name"),
        "drawing": presenting.drawing(layout, anchors),
        "regions": regions,
        "region": regions[number - 1] if number else None,
        "mapped": len(layout.revision_ids),
        "anchors": len(anchors),
        "unmapped_anchors": len(every_anchor) - len(anchors),
        "page": page,
        "listed": listed,
    }
    return render(request, "spaces/map.html", context)
