from datetime import datetime
from functools import partial
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest
from ninja import Body, Field, Query, Router
from pydantic import BaseModel, FiniteFloat, TypeAdapter, ValidationError

from evaluation.errors import Refusal
from triangle_app.api.access import WRITE, token_of
from triangle_app.api.shapes import Page, Paging, page
from triangle_app.corpora.models import Corpus, Revision
from triangle_app.corpora.selectors import (
    corpus_named,
    current_revisions,
    known_articles,
    showable_revisions,
    visible_corpora,
    withdrawn_revisions,
)
from triangle_app.names import clean_name
from triangle_app.recommendations.selectors import no_such_article

router = Router(tags=["Corpora and articles"])

MOST_ARTICLES_AT_ONCE = 10_000

Vector = list[FiniteFloat] | dict[str, list[FiniteFloat]]
_VECTOR: TypeAdapter[Vector] = TypeAdapter(Vector)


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
    language: str
    summary: str
    image: str
    is_copy: bool = Field(description="It has another article's text.")


class Article(ArticleFacts):
    text: str


class NewArticle(BaseModel):
    id: str = Field("", description="A known id edits that article: only the fields that are sent change.")
    text: str = Field("", description="Needed for a new article.")
    title: str = ""
    url: str = Field("", description="Without an id, this says which article is meant.")
    published: str = Field("", description="ISO 8601. It is under embargo until then.")
    category: str = ""
    tags: list[str] = []
    language: str = ""
    summary: str = ""
    image: str = Field("", description="A URL.")
    vector: Vector = Field([], description="For the corpus's imported model. If it has several, one by each name.")


class Stored(BaseModel):
    added: int
    updated: int
    duplicates: int
    skipped: int
    withdrawn: int = Field(description="Left out, because they are withdrawn. Restore them first.")
    articles: int = Field(description="In the corpus now.")


class Withdrawn(BaseModel):
    withdrawn: str


class Restored(BaseModel):
    restored: str


def _corpora() -> QuerySet[Corpus]:
    return visible_corpora().select_related("serving__live")


def _count_articles(request: HttpRequest, corpus: Corpus) -> int:
    return corpus.article_count if token_of(request).can_write else showable_revisions(corpus).count()


def _corpus_facts(request: HttpRequest, corpus: Corpus) -> dict[str, Any]:
    live = corpus.serving.live if hasattr(corpus, "serving") else None
    facts = {"name": corpus.name, "articles": _count_articles(request, corpus), "version": corpus.version}
    return facts | {"live_model": live.name if live else None}


def _article_facts(revision: Revision) -> dict[str, Any]:
    names = [name for name in ArticleFacts.model_fields if name != "id"]
    return {"id": revision.article_id} | {name: getattr(revision, name) for name in names}


def _readable(request: HttpRequest, corpus: Corpus) -> QuerySet[Revision]:
    """A read-only token may be in a reader's hands, so it gets only what readers may see."""
    return (current_revisions if token_of(request).can_write else showable_revisions)(corpus, by_lookup=True)


def _vector(sent: Any, article_id: str) -> Vector:
    if not article_id:
        raise Refusal("It has a “vector”, so it needs an “id” too.")
    try:
        return _VECTOR.validate_python(sent, strict=True)
    except ValidationError:
        raise Refusal("Its “vector” must be a list of numbers, or an object with one for each model.") from None


def _check_known(corpus: Corpus, article: str) -> None:
    if not known_articles(corpus.pk, corpus.version, [article]):
        raise no_such_article(corpus, article)


@router.get("/corpora", response=Page[CorpusFacts], summary="List the corpora")
def list_corpora(request: HttpRequest, paging: Query[Paging]) -> dict[str, Any]:
    return page(request, paging, _corpora(), partial(_corpus_facts, request))


@router.get("/corpora/{corpus}", response=CorpusFacts, summary="One corpus")
def get_corpus(request: HttpRequest, corpus: str) -> dict[str, Any]:
    return _corpus_facts(request, corpus_named(corpus))


@router.get("/corpora/{corpus}/articles", response=Page[ArticleFacts], summary="List the articles, without their text")
def list_articles(request: HttpRequest, corpus: str, paging: Query[Paging]) -> dict[str, Any]:
    found = corpus_named(corpus)
    # Put this way, the database walks the keys in order. Otherwise it sorts the whole corpus for every page.
    # The base manager does not load the texts.
    rows = Revision._base_manager.filter(Exists(_readable(request, found).filter(pk=OuterRef("pk"))))
    return page(request, paging, rows, _article_facts, _count_articles(request, found))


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
    from triangle_app.corpora.merging import OnConflict
    from triangle_app.corpora.services import article_from_mapping, store_articles

    if not 1 <= len(body) <= MOST_ARTICLES_AT_ONCE:
        raise Refusal(f"Send 1 to {MOST_ARTICLES_AT_ONCE:,} articles at a time, not {len(body):,}.")
    articles, vectors = [], {}
    for number, item in enumerate(body, 1):
        try:
            articles.append(article := article_from_mapping(item))
            if item.get("vector") is not None:
                vectors[article.id] = _vector(item["vector"], article.id)
        except Refusal as refusal:
            raise Refusal(f"Nothing was stored, because of item {number}. {refusal}") from None
    found = visible_corpora().filter(name=clean_name(corpus, "corpus")).first() if create else corpus_named(corpus)
    if vectors:
        from triangle_app.spaces import given_vectors

        checked = given_vectors.check(found, vectors)
    report = store_articles(found or corpus, articles, on_conflict=OnConflict.REPLACE, strict=True)
    if vectors:
        given_vectors.store(report.corpus, checked)
    return {name: getattr(report, name) for name in Stored.model_fields}


@router.get("/corpora/{corpus}/articles/{path:article}", response=Article, summary="One article")
def get_article(request: HttpRequest, corpus: str, article: str) -> dict[str, Any]:
    found = corpus_named(corpus)
    known = known_articles(found.pk, found.version, [article])
    if not (revision := _readable(request, found).filter(pk=known.get(article) or 0).first()):
        raise no_such_article(found, article, withdrawn=known == {article: None})
    return _article_facts(revision) | {"text": revision.text}


@router.delete("/corpora/{corpus}/articles/{path:article}", response=Withdrawn, auth=WRITE, summary="Withdraw it")
def withdraw(request: HttpRequest, corpus: str, article: str) -> dict[str, Any]:
    """It stays withdrawn, even if it is sent again, until it is restored. Withdrawing it twice changes nothing."""
    from triangle_app.corpora.services import withdraw_articles

    _check_known(found := corpus_named(corpus), article)
    withdraw_articles(found, [article])
    return {"withdrawn": article}


@router.get("/corpora/{corpus}/withdrawn", response=Page[ArticleFacts], auth=WRITE, summary="List withdrawn articles")
def list_withdrawn(request: HttpRequest, corpus: str, paging: Query[Paging]) -> dict[str, Any]:
    return page(request, paging, withdrawn_revisions(corpus_named(corpus)), _article_facts)


@router.post("/corpora/{corpus}/withdrawn/{path:article}", response=Restored, auth=WRITE, summary="Restore it")
def restore(request: HttpRequest, corpus: str, article: str) -> dict[str, Any]:
    """Brings a withdrawn article back as it was. Restoring it twice changes nothing."""
    from triangle_app.corpora.services import restore_articles

    _check_known(found := corpus_named(corpus), article)
    restore_articles(found, [article])
    return {"restored": article}
