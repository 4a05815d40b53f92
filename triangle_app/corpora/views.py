from functools import lru_cache

from django.contrib import messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from evaluation.errors import Refusal
from triangle_app.accounts.access import admin_required, signed_in
from triangle_app.corpora.exporting import export_chunks
from triangle_app.corpora.forms import EditForm, UploadForm
from triangle_app.corpora.models import Corpus, Revision
from triangle_app.corpora.search import excerpt, search, terms_of
from triangle_app.corpora.selectors import current_revisions, published_revisions, visible_corpora
from triangle_app.jobs.services import enqueue
from triangle_app.names import clean_name
from triangle_app.storage import save_upload
from triangle_app.web.forms import refusals_shown_on
from triangle_app.web.responses import download, render_form

PAGE_SIZE = 25
MOST_CATEGORIES = 300


def corpus_list(request: HttpRequest) -> HttpResponse:
    return render(request, "corpora/list.html", {"corpora": visible_corpora()})


@admin_required
def upload(request: HttpRequest) -> HttpResponse:
    form = UploadForm(request.POST or None, request.FILES or None, initial={"name": request.GET.get("name", "")})
    if form.is_valid():
        with refusals_shown_on(form):
            name = clean_name(form.cleaned_data["name"], "corpus")
            arguments = {"corpus": name, "files": [save_upload(file) for file in form.cleaned_data["file"]]}
            title = f"Import articles into “{name}”"
            return redirect(
                enqueue("corpora.import_files", title, arguments, owner=signed_in(request), admins_only=True)
            )
    return render_form(request, "corpora/upload.html", form)


def corpus_page(request: HttpRequest, pk: int) -> HttpResponse:
    corpus = get_object_or_404(visible_corpora(), pk=pk)
    query, category, page = (request.GET.get(key, "") for key in ("q", "category", "page"))
    number = max(1, int(page)) if page.isdecimal() and len(page) < 8 else 1
    matches = search(corpus, query, category)
    if "copies" in request.GET:
        matches = matches.filter(is_copy=True)
    # One more than fits says whether there is a next page; counting them all would read the whole corpus.
    found = list(matches[(number - 1) * PAGE_SIZE : number * PAGE_SIZE + 1])
    categories, copies = _contents(corpus, corpus.version, corpus.created_at)
    context = {
        "corpus": corpus,
        "query": query,
        "category": category,
        "categories": categories,
        "copies": copies,
        "found": [(article, excerpt(article.text, terms_of(query))) for article in found[:PAGE_SIZE]],
        "previous": number - 1,
        "next": number + 1 if len(found) > PAGE_SIZE else 0,
        "model_count": corpus.spaces.filter(ready=True).count(),
    }
    return render(request, "corpora/corpus.html", context)


@lru_cache(maxsize=32)
def _contents(corpus: Corpus, version: int, created_at: object) -> tuple[list[str], int]:
    """The commonest categories and the number of copies, which change only with the version."""
    groups = list(
        current_revisions(corpus).values_list("category", "is_copy").annotate(size=Count("pk")).order_by("-size")
    )
    names = list(dict.fromkeys(name for name, _, _ in groups if name))
    return sorted(names[:MOST_CATEGORIES]), sum(size for _, is_copy, size in groups if is_copy)


def _present(revision: Revision) -> Revision | None:
    return current_revisions(revision.corpus, by_lookup=True).filter(article_id=revision.article_id).first()


def article(request: HttpRequest, pk: int) -> HttpResponse:
    revision = get_object_or_404(published_revisions(), pk=pk)
    twins = current_revisions(revision.corpus, by_lookup=True).filter(digest=revision.digest)
    context = {
        "article": revision,
        "present": _present(revision),
        "twins": twins.exclude(article_id=revision.article_id).defer("text")[:20],
        "url_is_safe": revision.url.lower().startswith(("http://", "https://")),
    }
    return render(request, "corpora/article.html", context)


@admin_required
def edit(request: HttpRequest, pk: int) -> HttpResponse:
    from triangle_app.corpora.services import edit_article

    revision = get_object_or_404(published_revisions(), pk=pk, corpus__listed=True)
    form = EditForm(request.POST or None, initial=vars(revision))
    if form.is_valid():
        with refusals_shown_on(form):
            if _present(revision) != revision:
                raise Refusal("The article has changed since you opened it. Open its present wording, and edit that.")
            edit_article(revision, **form.cleaned_data)
            revision.corpus.refresh_from_db()
            return redirect(_present(revision) or revision)
    return render_form(request, "corpora/edit.html", form, article=revision)


@admin_required
@require_POST
def withdraw(request: HttpRequest, pk: int) -> HttpResponse:
    from triangle_app.corpora.services import withdraw_articles

    revision = get_object_or_404(published_revisions(), pk=pk, corpus__listed=True)
    withdraw_articles(revision.corpus, [revision.article_id])
    messages.success(request, "The article is withdrawn. Importing it again brings it back.")
    return redirect(revision)


def export(request: HttpRequest, pk: int) -> HttpResponseBase:
    corpus, as_csv = get_object_or_404(visible_corpora(), pk=pk), request.GET.get("format") == "csv"
    if as_csv:
        return download(export_chunks(corpus, as_csv=True), f"{corpus.name}.csv")
    return download(export_chunks(corpus, as_csv=False), f"{corpus.name}.jsonl", "application/jsonl")


@admin_required
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    from triangle_app.corpora.services import dependants

    corpus = get_object_or_404(visible_corpora(), pk=pk)
    if request.method == "POST" and "sure" in request.POST:
        title = f"Delete “{corpus.name}”"
        return redirect(enqueue("corpora.delete", title, {"corpus": pk}, owner=signed_in(request), admins_only=True))
    return render(request, "corpora/delete.html", {"corpus": corpus, "dependants": dependants(corpus)})
