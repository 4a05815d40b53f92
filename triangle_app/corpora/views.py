from functools import lru_cache
from typing import Any

from django.contrib import messages
from django.db.models import Count
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from triangle_app.accounts.access import admin_required
from triangle_app.corpora.deletion import dependants
from triangle_app.corpora.exporting import export_chunks
from triangle_app.corpora.forms import ArticleForm, UploadForm
from triangle_app.corpora.models import Corpus, Revision
from triangle_app.corpora.search import excerpt, search, search_headlines, terms_of
from triangle_app.corpora.selectors import (
    current_revisions,
    is_storable,
    latest_revisions,
    published_revisions,
    visible_corpora,
    withdrawn_revisions,
)
from triangle_app.jobs.views import start_job
from triangle_app.names import clean_name
from triangle_app.storage import save_upload
from triangle_app.web.forms import refusals_shown_on
from triangle_app.web.responses import download, page_of, render_form, whole_number

PAGE_SIZE = 25
MOST_CATEGORIES = 300


def corpus_list(request: HttpRequest) -> HttpResponse:
    return render(request, "corpora/list.html", {"corpora": visible_corpora()})


@admin_required
def upload(request: HttpRequest) -> HttpResponse:
    form = UploadForm(request.POST or None, request.FILES or None, initial={"name": request.GET.get("name", "")})
    if form.is_valid():
        with refusals_shown_on(form):
            return start_import(request, clean_name(form.cleaned_data["name"], "corpus"), form.cleaned_data["file"])
    return render_form(request, "corpora/upload.html", form)


def start_import(request: HttpRequest, name: str, files: list[Any], next_url: str = "") -> HttpResponse:
    arguments = {"corpus": name, "files": [save_upload(file) for file in files]}
    job = "corpora.import_files", f"Import articles into “{name}”", arguments
    return start_job(request, *job, admins_only=True, next_url=next_url)


def corpus_page(request: HttpRequest, pk: int) -> HttpResponse:
    corpus = get_object_or_404(visible_corpora(), pk=pk)
    query, category, page = (request.GET.get(key, "") for key in ("q", "category", "page"))
    number = whole_number(page) or 1
    only = ({"category": category} if category else {}) | ({"is_copy": True} if "copies" in request.GET else {})
    found = search(corpus, query, start=(number - 1) * PAGE_SIZE, limit=PAGE_SIZE, **only)
    categories, copies = _contents(corpus, corpus.version, corpus.created_at)
    context = {
        "corpus": corpus,
        "query": query,
        "category": category,
        "categories": categories,
        "copies": copies,
        "withdrawn": withdrawn_revisions(corpus).count(),
        "is_filtered": bool(query.strip() or only),
        "found": found,
        "hits": [(article, excerpt(article.text, terms_of(query))) for article in found.articles],
        "previous": number - 1,
        "next": number + 1 if found.count > number * PAGE_SIZE else 0,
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


def suggest_headlines(request: HttpRequest, corpus: Corpus) -> HttpResponse:
    """For the id field that is being typed in."""
    typed = next(filter(None, request.GET.dict().values()), "")
    return render(request, "corpora/headlines.html", {"articles": search_headlines(corpus, typed[:200])})


def withdrawn_list(request: HttpRequest, pk: int) -> HttpResponse:
    corpus = get_object_or_404(visible_corpora(), pk=pk)
    page = page_of(request, withdrawn_revisions(corpus).order_by("-removed_in", "pk"))
    return render(request, "corpora/withdrawn.html", {"corpus": corpus, "page": page})


def _latest(corpus: Corpus, article_id: str) -> Revision:
    if not is_storable(article_id):
        raise Http404
    return get_object_or_404(latest_revisions(corpus), article_id=article_id)


def _article_to_change(request: HttpRequest, pk: int) -> Revision:
    """The article as it is now. A page may stay open until its revision is pruned, so links name the article too."""
    if shown := published_revisions().filter(pk=pk, corpus__listed=True).first():
        return _latest(shown.corpus, shown.article_id)
    return _latest(get_object_or_404(visible_corpora(), name=request.GET.get("corpus")), request.GET.get("id", ""))


def article(request: HttpRequest, pk: int) -> HttpResponse:
    revision = get_object_or_404(published_revisions(), pk=pk)
    twins = latest_revisions(revision.corpus).filter(digest=revision.digest).exclude(article_id=revision.article_id)
    context = {
        "article": revision,
        "latest": _latest(revision.corpus, revision.article_id),
        "twins": list(twins.order_by("-withdrawn", "pk")[:20]),
        "url_is_safe": revision.url.lower().startswith(("http://", "https://")),
    }
    return render(request, "corpora/article.html", context)


@admin_required
def edit(request: HttpRequest, pk: int) -> HttpResponse:
    from triangle_app.corpora.services import edit_article

    revision = _article_to_change(request, pk)
    form = ArticleForm(request.POST or None, initial=vars(revision) | {"tags": "\n".join(revision.tags)})
    if form.is_valid():
        with refusals_shown_on(form):
            edit_article(revision, form.changes())
            messages.success(request, "The article is saved." if form.changes() else "You changed nothing.")
            return redirect(_latest(revision.corpus, revision.article_id))
    return render_form(request, "corpora/edit.html", form, article=revision)


@admin_required
@require_POST
def withdraw(request: HttpRequest, pk: int) -> HttpResponse:
    from triangle_app.corpora.services import withdraw_articles

    revision = _article_to_change(request, pk)
    count = withdraw_articles(revision.corpus, [revision.article_id])
    messages.success(request, f"The article {'is' if count else 'was already'} withdrawn, until somebody restores it.")
    return redirect(_latest(revision.corpus, revision.article_id))


@admin_required
@require_POST
def restore(request: HttpRequest, pk: int) -> HttpResponse:
    from triangle_app.corpora.services import restore_articles

    revision = _article_to_change(request, pk)
    count = restore_articles(revision.corpus, [revision.article_id])
    messages.success(request, f"The article {'is' if count else 'was already'} restored.")
    return redirect(_latest(revision.corpus, revision.article_id))


def export(request: HttpRequest, pk: int) -> HttpResponseBase:
    corpus, as_csv = get_object_or_404(visible_corpora(), pk=pk), request.GET.get("format") == "csv"
    if as_csv:
        return download(export_chunks(corpus, as_csv=True), f"{corpus.name}.csv")
    return download(export_chunks(corpus, as_csv=False), f"{corpus.name}.jsonl", "application/jsonl")


@admin_required
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    corpus = get_object_or_404(visible_corpora(), pk=pk)
    if request.method == "POST" and "sure" in request.POST:
        title = f"Delete “{corpus.name}”"
        return start_job(request, "corpora.delete", title, {"corpus": pk}, admins_only=True)
    return render(request, "corpora/delete.html", {"corpus": corpus, "dependants": dependants(corpus)})
