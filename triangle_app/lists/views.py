from dataclasses import asdict
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from triangle_app.corpora.models import Revision
from triangle_app.corpora.selectors import known_articles, visible_corpora
from triangle_app.jobs.views import start_job
from triangle_app.lists.options import ComparisonOptions
from triangle_app.names import MAX_NAME
from triangle_app.options.forms import OptionsForm
from triangle_app.spaces.forms import CorpusField
from triangle_app.spaces.job_requests import import_request
from triangle_app.spaces.models import LISTS, Space
from triangle_app.spaces.selectors import ready_spaces
from triangle_app.storage import save_upload
from triangle_app.web.forms import refusals_shown_on
from triangle_app.web.responses import render_form

EXAMPLES = 5


class ListsForm(forms.Form):
    corpus = CorpusField()
    name = forms.CharField(max_length=MAX_NAME, help_text="Such as “current” or “editors”.")
    file = forms.FileField(
        help_text="CSV, Excel or JSON. Either a link on each row (article, recommended and perhaps rank), "
        "or an article on each row (id, rec_1, rec_2 and so on). Articles go by id or by URL."
    )


class ComparisonForm(OptionsForm):
    schemas = (ComparisonOptions,)
    without = ("against",)

    def __init__(self, data: Any, lists: Space) -> None:
        super().__init__(data)
        names = list(ready_spaces().filter(corpus=lists.corpus_id).exclude(pk=lists.pk).values_list("name", flat=True))
        self.has_models = bool(names)
        self.fields["models"] = forms.MultipleChoiceField(
            label=self.fields["models"].label,
            choices=[(name, name) for name in names],
            initial=names[:10],
            widget=forms.CheckboxSelectMultiple,
        )


def upload(request: HttpRequest) -> HttpResponse:
    form = ListsForm(request.POST or None, request.FILES or None, initial={"corpus": request.GET.get("corpus")})
    if form.is_valid():
        with refusals_shown_on(form):
            data = form.cleaned_data
            job = import_request(data["corpus"], data["name"], save_upload(data["file"]), lists=True)
            return start_job(request, *job)
    return render_form(request, "lists/upload.html", form, has_corpora=visible_corpora().exists())


def overview(request: HttpRequest, pk: int) -> HttpResponse:
    from triangle_app.spaces.lists import coverage_report

    space = get_object_or_404(ready_spaces(), pk=pk, kind=LISTS)
    form = ComparisonForm(request.POST or None, space)
    if form.is_valid():
        with refusals_shown_on(form):
            options = ComparisonOptions(against=space.name, **form.values())
            title = f"Score models on {space.name}"
            return start_job(request, "lists.compare", title, asdict(options))
    context = {"space": space, "report": coverage_report(space), "examples": _examples(space)}
    return render_form(request, "lists/overview.html", form, **context)


def _examples(space: Space) -> list[tuple[Revision, list[Revision]]]:
    """The first few lists by headline, so that a file which was read wrongly shows it."""
    from triangle_app.spaces.lists import listed_links, stored_lists

    first = known_articles(space.corpus_id, space.corpus.version, list(stored_lists(space))[:EXAMPLES])
    anchors = sorted(filter(None, first.values()))
    lists = [links[:EXAMPLES] for links in listed_links(space, anchors)]
    articles = Revision.objects.only("article_id", "title").in_bulk(
        {*anchors, *(key for links in lists for key in links)}
    )
    return [(articles[anchor], [articles[key] for key in links]) for anchor, links in zip(anchors, lists, strict=True)]
