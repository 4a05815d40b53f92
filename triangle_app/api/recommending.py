import orjson
from django.http import HttpRequest, HttpResponse
from ninja import Field, Query, Router
from pydantic import BaseModel

from triangle_app.api.access import token_of
from triangle_app.api.express import json_response
from triangle_app.api.shapes import Request
from triangle_app.corpora.selectors import corpus_named
from triangle_app.recommendations.lookups import stamp_for_token
from triangle_app.recommendations.selectors import MOST_EXPLAINED, MOST_READ, MOST_RECOMMENDATIONS, live_model
from triangle_app.spaces.selectors import space_named

router = Router(tags=["Recommendations"])


class Asking(BaseModel):
    article: str | None = Field(None, description="The id of the article that is being read.")
    text: str | None = Field(None, description="Or any text, which is not stored.")
    n: int = Field(10, description=f"1 to {MOST_RECOMMENDATIONS:,}.")
    rules: bool = Field(True, description="Whether to apply the corpus's rules.")
    explain: bool = Field(False, description=f"Add the shared topics and words, for at most {MOST_EXPLAINED}.")
    exclude: list[str] = Field(
        [], max_length=MOST_READ, description="Ids to leave out, such as those already on the page."
    )
    category: list[str] = Field([], max_length=MOST_READ, description="Only articles in one of these categories.")
    max_age_days: float | None = Field(None, description="Only articles this young.")


class AskingWithHistory(Asking, Request):
    read: list[str] | None = Field(
        None, description=f"Or up to {MOST_READ} ids that a reader has read, oldest first. They are not stored."
    )


class SharedTopic(BaseModel):
    index: int
    share: float = Field(description="The smaller of the two articles' shares.")
    label: str
    words: list[str]


class Explanation(BaseModel):
    words: list[str] = Field(description="In both texts, the most telling first.")
    topics: list[SharedTopic] = Field(description="From LDA.")
    related_words: list[list[str]] = Field(description="Pairs that LSA, Doc2vec or fastText finds alike.")
    passages: list[str] | None = Field(description="The closest two sentences, from an embedding.")


class Recommendation(BaseModel):
    id: str
    distance: float | None = Field(
        description="The model's own, before any boost. Null for a pin that it cannot place."
    )
    similarity: float | None = Field(description="The distance on a scale from 0, unrelated, to 1, identical.")
    title: str
    url: str
    category: str
    published: str | None
    summary: str
    image: str
    pinned: bool
    explanation: Explanation | None = Field(None, description="Only on request.")


class Recommendations(BaseModel):
    model: str
    recommendations: list[Recommendation]


def _recommend(request: HttpRequest, collection: str, name: str, asking: Asking) -> HttpResponse:
    from triangle_app.recommendations.recommender import recommender_at, recommender_for

    if stamp := stamp_for_token(collection, name, token_of(request).digest):
        recommender = recommender_at(stamp, use_rules=asking.rules)
    else:  # These are slower, but say what is wrong.
        space = space_named(name) if collection == "models" else live_model(corpus_named(name))
        recommender = recommender_for(space, use_rules=asking.rules)
    answer = recommender.recommend(**asking.model_dump(exclude={"rules"}), sees_embargoed=token_of(request).can_write)
    return json_response(orjson.dumps(answer))


@router.get("/corpora/{corpus}/recommendations", response=Recommendations, summary="From the live model")
def recommend_live(request: HttpRequest, corpus: str, asking: Query[Asking]) -> HttpResponse:
    """This address stays the same when another model is promoted."""
    return _recommend(request, "corpora", corpus, asking)


@router.post("/corpora/{corpus}/recommendations", response=Recommendations, summary="For a reader or a long text")
def recommend_live_from_body(request: HttpRequest, corpus: str, body: AskingWithHistory) -> HttpResponse:
    """Nothing changes, so a read-only token will do. Later articles in a history count more."""
    return _recommend(request, "corpora", corpus, body)


@router.get("/models/{model}/recommendations", response=Recommendations, summary="From any model")
def recommend(request: HttpRequest, model: str, asking: Query[Asking]) -> HttpResponse:
    return _recommend(request, "models", model, asking)


@router.post("/models/{model}/recommendations", response=Recommendations, summary="For a reader, from any model")
def recommend_from_body(request: HttpRequest, model: str, body: AskingWithHistory) -> HttpResponse:
    return _recommend(request, "models", model, body)
