from datetime import datetime
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest
from ninja import Body, Field, Query, Router
from pydantic import BaseModel

from evaluation.errors import Refusal
from triangle_app.api.access import WRITE
from triangle_app.api.shapes import Page, Paging, page
from triangle_app.corpora.models import Corpus, Revision
from triangle_app.corpora.selectors import corpus_named, current_revisions, known_articles, visible_corpora
from triangle_app.recommendations.selectors import no_such_article

router = Router(tags=["Corpora and articles"])

MOST_ARTICLES_AT_ONCE = 10_000


class CorpusFacts(BaseModel):
    name: str
    articles: int
    version: int = Field(description="Rises with every change.")
    live_model: str | None


class ArticleFacts(BaseModel):
    id: str
    title: str
    url: str
    published: datetime | None
    category: str
    tags: list[str]
    is_copy: bool = Field(description="It has another article's text.")


class Article(ArticleFacts):
    text: str


class NewArticle(BaseModel):
    text: str
    id: str = Field("", description="A known id edits that article. Without one, it gets an id from its content.")
    title: str = ""
    url: str = ""
    published: str = Field("", description="ISO 8601. It is not recommended before then.")
    category: str = ""
    tags: list[str] = []


class Stored(BaseModel):
    added: int
    updated: int
    duplicates: int
    skipped: int
    articles: int = Field(description="In the corpus now.")


class Withdrawn(BaseModel):
    withdrawn: str


def _corpora() -> QuerySet[Corpus]:
    return visible_corpora().select_related("serving__live")


def _corpus_facts(corpus: Corpus) -> dict[str, Any]:
    live = corpus.serving.live if hasattr(corpus, "serving") else None
    facts = {"name": corpus.name, "articles": corpus.article_count, "version": corpus.version}
    return facts | {"live_model": live.name if live else None}


def _article_facts(revision: Revision) -> dict[str, Any]:
    names = [name for name in ArticleFacts.model_fields if name != "id"]
    return {"id": revision.article_id} | {name: getattr(revision, name) for name in names}


@router.get("/corpora", response=Page[CorpusFacts], summary="List the corpora")
def list_corpora(request: HttpRequest, paging: Query[Paging]) -> dict[str, Any]:
    return page(request, paging, _corpora(), _corpus_facts)


@router.get("/corpora/{corpus}", response=CorpusFacts, summary="One corpus")
def get_corpus(request: HttpRequest, corpus: str) -> dict[str, Any]:
    return _corpus_facts(corpus_named(corpus))


@router.get("/corpora/{corpus}/articles", response=Page[ArticleFacts], summary="List the articles, without their text")
def list_articles(request: HttpRequest, corpus: str, paging: Query[Paging]) -> dict[str, Any]:
    found = corpus_named(corpus)
    # Put this way, the database walks the keys in order. Otherwise it sorts the whole corpus for every page.
    rows = Revision.objects.filter(Exists(current_revisions(found, by_lookup=True).filter(pk=OuterRef("pk"))))
    return page(request, paging, rows.defer("text", "extra"), _article_facts, found.article_count)


@router.post(
    "/corpora/{corpus}/articles",
    response=Stored,
    auth=WRITE,
    summary="Publish or edit articles",
    # The items go to the reader of files, which accepts more spellings than a schema could list.
    openapi_extra={
        "requestBody": {"content": {"application/json": {"schema": {"items": NewArticle.model_json_schema()}}}}
    },
)
def store(
    request: HttpRequest,
    corpus: str,
    body: Body[list[dict[str, Any]]],
    create: bool = Query(False, description="Make the corpus if there is none of that name."),
) -> dict[str, Any]:
    """Takes a list, and stores all of it or none. Sending it twice changes nothing."""
    from triangle_app.corpora.services import article_from_mapping, store_articles

    if not 1 <= len(body) <= MOST_ARTICLES_AT_ONCE:
        raise Refusal(f"Send 1 to {MOST_ARTICLES_AT_ONCE:,} articles at a time, not {len(body):,}.")
    articles = []
    for number, item in enumerate(body, 1):
        try:
            articles.append(article_from_mapping(item))
        except Refusal as refusal:
            raise Refusal(f"Nothing was stored, because of item {number}. {refusal}") from None
    report = store_articles(corpus if create else corpus_named(corpus).name, articles, update=True)
    return {name: getattr(report, name) for name in Stored.model_fields}


@router.get("/corpora/{corpus}/articles/{path:article}", response=Article, summary="One article")
def get_article(request: HttpRequest, corpus: str, article: str) -> dict[str, Any]:
    found = corpus_named(corpus)
    known = known_articles(found.pk, found.version, [article])
    if (key := known.get(article)) is None:
        raise no_such_article(found, article, withdrawn=bool(known))
    revision = Revision.objects.get(pk=key)
    return _article_facts(revision) | {"text": revision.text}


@router.delete("/corpora/{corpus}/articles/{path:article}", response=Withdrawn, auth=WRITE, summary="Withdraw it")
def withdraw(request: HttpRequest, corpus: str, article: str) -> dict[str, Any]:
    """It is never recommended again, unless it is sent again. Withdrawing it twice changes nothing."""
    from triangle_app.corpora.services import withdraw_articles

    found = corpus_named(corpus)
    if not (known := known_articles(found.pk, found.version, [article])):
        raise no_such_article(found, article)
    if known[article]:
        withdraw_articles(found, [article])
    return {"withdrawn": article}
