import numpy as np
import pytest

from evaluation.errors import Refusal
from tests.support import news
from triangle_app.corpora.deletion import prune
from triangle_app.corpora.selectors import corpus_named
from triangle_app.recommendations.models import Serving
from triangle_app.spaces import given_vectors, inference, vectors
from triangle_app.spaces.selectors import space_named


@pytest.fixture
def imported(triangle, corpus, tmp_path):
    ids = [article["id"] for article in news.articles()]
    np.savez(tmp_path / "v.npz", ids=ids, vectors=np.random.default_rng(0).random((120, 3)))
    triangle("model", "import", "news", "own", tmp_path / "v.npz")
    return space_named("own")


def give(vectors_by_article):
    corpus = corpus_named("news")
    given_vectors.store(corpus, given_vectors.check(corpus, vectors_by_article))


@pytest.mark.parametrize("options", [("--topics", "6"), ("--kind", "tfidf")])
def test_edits_that_leave_the_text_alone_infer_and_store_no_vector(train, publish, monkeypatch, options):
    space, later = train("model", *options), news.articles(1, seed=1)[0]
    ids = publish(later)
    inference.place_new(space)
    before = vectors.vectors_of(space, [ids["n0-003"], ids[later["id"]], ids["n0-001"]])
    monkeypatch.setattr(inference, "place_texts", lambda *arguments: pytest.fail("a text was placed again"))
    for number in range(3):
        ids = publish(*(article | {"category": f"c{number}"} for article in [*news.articles()[:5], later]))
        inference.place_new(space)
        prune(corpus_named("news"))
    after = vectors.vectors_of(space, [ids["n0-003"], ids[later["id"]], ids["n0-001"]])
    assert abs(after - before).max() == 0
    # Of the revisions that were replaced, only the very last stay.
    assert sorted(bool(len(row.vector)) for row in space.placements.all()) == [False] * 10 + [True] * 2


def test_inspection_follows_an_edited_article(triangle, researcher, train, publish):
    space, old = train(), publish()
    neighbour = triangle("model", "article", "model", "n0-000")["closest"][0]["id"]
    typical = triangle("model", "topics", "model")["topics"][0]["articles"][0]["id"]
    originals = {article["id"]: article for article in news.articles()}
    new = publish(*(originals[id] | {"title": f"Corrected {id}"} for id in {neighbour, typical}))
    closest = triangle("model", "article", "model", "n0-000")["closest"]
    assert f"Corrected {neighbour}" in [article["title"] for article in closest]
    assert f"Corrected {typical}" in researcher.get(f"/models/{space.pk}/topics/1/").text
    moved = researcher.get(f"/models/articles/{old[neighbour]}/?model={space.pk}")
    assert moved.url == f"/models/articles/{new[neighbour]}/?model={space.pk}"
    why = researcher.get(f"/models/{space.pk}/why/?a={old['n0-000']}&b={old[neighbour]}")
    assert f"Corrected {neighbour}" in why.text


def test_articles_are_compared_by_headline_and_the_live_model_is_marked(researcher, train, publish):
    space = train()
    publish(news.articles()[1] | {"id": "odd", "title": "Zebra crossing"})
    assert 'value="odd">Zebra crossing' in researcher.get(f"/models/{space.pk}/headlines/?second=zebra").text
    assert "Zebra crossing" in researcher.get(f"/models/{space.pk}/why/?first=n0-000&second=zebra").text
    assert ">Live<" not in researcher.get("/models/").text
    Serving.objects.update_or_create(corpus=space.corpus, defaults={"live": space})
    assert all(">Live<" in researcher.get(url).text for url in ("/models/", space.get_absolute_url()))


def test_a_given_vector_places_a_new_article_replaces_an_old_one_and_survives_edits(triangle, imported, publish):
    later = news.articles(1, seed=1)[0]
    publish(later)
    inference.place_new(imported)
    assert triangle("recommend", "own", "n0-000")["recommendations"]
    give({later["id"]: [1, 0, 0], "n0-000": {"own": [2, 0, 0]}})
    assert triangle("recommend", "own", "n0-000")["recommendations"][0]["id"] == later["id"]
    publish(later | {"category": "moved"}, news.articles()[0] | {"category": "moved"})
    prune(corpus_named("news"))
    ids = publish()
    assert vectors.vectors_of(imported, [ids[later["id"]], ids["n0-000"]]).tolist() == [[1, 0, 0], [2, 0, 0]]


@pytest.mark.parametrize(
    ("vector", "cause"),
    [([1, 2], "has 2 numbers"), ([0, 0, 0], "all zeros"), ([1, float("nan"), 0], "not finite"), ({"x": [1]}, "“x”")],
)
def test_a_given_vector_that_does_not_fit_is_refused(imported, vector, cause):
    with pytest.raises(Refusal, match=cause):
        give({"n0-000": vector})
