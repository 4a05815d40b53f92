import io
import re

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from evaluation.spaces import SUGGESTED_CANDIDATES
from tests.support import news
from triangle_app.corpora.models import Body
from triangle_app.jobs.models import Job
from triangle_app.spaces import mapping, services
from triangle_app.spaces.models import Space
from triangle_app.spaces.selectors import space_named

SPORT = set(news.THEMES["sport"].split())


def test_one_click_trains_the_candidates_and_a_second_click_adds_nothing(researcher, corpus, run_jobs, tiny_embedding):
    def click():
        return researcher.post("/models/train/", {"corpus": corpus.pk, "suggested": "1"})

    assert click().status_code == 302
    assert "already being made" in click().text
    run_jobs()
    assert set(corpus.spaces.values_list("name", flat=True)) == {f"news-{name}" for name in SUGGESTED_CANDIDATES}
    assert "has these models already" in click().text


def test_what_is_left_in_hidden_fields_is_ignored(researcher, corpus, run_jobs):
    fields = {"corpus": corpus.pk, "name": "words", "kind": "tfidf", "topics": "30,50", "runs": 5, "passes": 3}
    researcher.post("/models/train/", fields | {"source": "some/thing"})
    run_jobs()
    assert space_named("words").kind == "tfidf"


def test_a_refused_form_keeps_what_was_typed(researcher, corpus):
    response = researcher.post("/models/train/", {"corpus": corpus.pk, "name": "mine", "kind": "lsa", "distance": "kl"})
    assert response.status_code == 400
    assert "does not apply" in response.text
    assert 'value="mine"' in response.text


@pytest.mark.parametrize("kind", ["embedding", "fasttext"])
def test_only_admins_can_name_a_path_on_the_server(admin, researcher, corpus, tmp_path, monkeypatch, kind):
    (folder := tmp_path / "private" / "weights").mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    fields = {"corpus": corpus.pk, "name": "mine", "kind": kind}
    for path in (str(folder), "private/weights", "./private/weights", "private"):
        assert "Only admins" in researcher.post("/models/train/", fields | {"source": path}).text
    admin.post("/models/train/", fields | {"source": "private/weights"})
    assert Job.objects.get(kind="spaces.train").arguments["models"][0]["settings"]["source"] == str(folder)


def test_anyone_can_name_a_published_embedding(researcher, corpus):
    fields = {"corpus": corpus.pk, "name": "mine", "kind": "embedding", "source": "owner/model-v1.5"}
    assert researcher.post("/models/train/", fields).status_code == 302


def test_anyone_can_upload_published_word_vectors(researcher, corpus, run_jobs):
    words, rng = " ".join(news.THEMES.values()).split(), np.random.default_rng(0)
    lines = [f"{len(words)} 3", *(" ".join([word, *map(str, rng.random(3))]) for word in words)]
    upload = SimpleUploadedFile("tiny.vec", "\n".join(lines).encode())
    researcher.post("/models/train/", {"corpus": corpus.pk, "name": "ft", "kind": "fasttext", "word_vectors": upload})
    run_jobs()
    assert space_named("ft").record["dimensions"] == 3


def test_downloaded_vectors_can_be_uploaded(researcher, train, run_jobs):
    space = train()
    archive = researcher.get(f"/models/{space.pk}/vectors.npz").getvalue()
    assert np.load(io.BytesIO(archive))["vectors"].shape == (120, 6)
    fields = {"corpus": space.corpus_id, "name": "back", "distance": "js"}
    researcher.post("/models/import/", fields | {"file": SimpleUploadedFile("v.npz", archive)})
    run_jobs()
    assert space_named("back").distance == "js"


def test_every_page_opens_for_every_sort_of_model(researcher, triangle, train, publish, tmp_path, tiny_embedding):
    ids = publish({"id": "blank", "text": "1984"})
    made = [train("lda", "--topics", "4", "--runs", "2"), train("lsa", "--kind", "lsa"), train("tf", "--kind", "tfidf")]
    triangle("model", "export", "lsa", tmp_path / "v.npz")
    triangle("model", "import", "news", "own", tmp_path / "v.npz")
    made += [
        train("both", "--kind", "hybrid"),
        space_named("own"),
        services.create_blend("mix", [(made[0], 1, None), (made[2], 2, None)]),
    ]
    for space in made:
        pages = ["", "map/?region=1", "why/", "why/?first=n0-000&second=n0-006", "delete/", "retrain/"]
        paths = [space.get_absolute_url() + page for page in pages + ["topics/", "topics/2/"] * space.has_topics]
        paths += [f"/models/articles/{ids[article]}/?model={space.pk}" for article in ("n0-000", "blank")]
        assert {path: researcher.get(path, follow=True).status_code for path in paths} == dict.fromkeys(paths, 200)
        assert ">blank<" in researcher.get(space.get_absolute_url()).text
        assert triangle("model", "show", space.name)["empty_articles"] == ["blank"]


def test_things_that_do_not_exist_are_not_found(researcher, train):
    url = train().get_absolute_url()
    for page in ("topics/0/", "topics/7/", "topics/?run=2", "map/?study=99", "map/?region=99", "why/?a=x"):
        assert researcher.get(url + page).status_code == 404
    assert "no article with the id “nope”" in researcher.get(url + "why/?first=n0-000&second=nope").text


def test_salient_words_are_marked_and_markup_stays_text(researcher, train, publish):
    text = "İ😀 The <b>striker</b> & the keeper.\n\nA goal, a penalty <script>x</script>."
    revision = publish({"id": "odd", "title": "Derby", "text": "Soon."})["odd"]
    Body.objects.filter(revisions=revision).update(text=text)  # An import would strip the markup.
    train("model", "--topics", "6", "--language", "en")
    page = researcher.get(f"/models/articles/{revision}/").text
    marked = re.findall(r'<mark class="tone-\d">(.*?)</mark>', page)
    assert [word for word in marked if word != "script"] == ["striker", "keeper", "goal", "penalty"]
    assert "<script>x" not in page
    assert "&lt;b&gt;" in page


def test_two_articles_of_one_theme_are_explained_by_its_words(triangle, train):
    train()
    closest = triangle("model", "article", "model", "n0-000")["closest"][0]
    reasons = triangle("model", "explain", "model", "n0-000", closest["id"])
    assert reasons["distance"] == pytest.approx(closest["distance"])
    assert reasons["closer_than"] > 0.95
    assert SPORT & set(reasons["topics"][0]["words"])


def test_the_map_puts_anchors_among_their_like_even_if_they_came_later(triangle, train, publish, study_of, monkeypatch):
    monkeypatch.setattr(mapping, "MOST_ARTICLES", 90)
    space = train()
    ids = publish({"id": "later", "text": news.THEMES["sport"]})
    study_of(space, [ids["later"], ids["n0-001"], ids["later"]])
    drawn = triangle("model", "map", "model", "--study", "taste")
    assert len(drawn["articles"]) == 90
    assert [anchor["id"] for anchor in drawn["anchors"]] == ["later", "n0-001"]
    assert SPORT & set(drawn["regions"][drawn["anchors"][0]["region"] - 1]["words"])
    assert sum(region["anchors"] for region in drawn["regions"]) == 2


def test_queries_do_not_grow_with_topics_or_models(researcher, train):
    def queries(space):
        with CaptureQueriesContext(connection) as captured:
            researcher.get("/models/")
            researcher.get(f"/models/{space.pk}/topics/")
        return len(captured)

    assert queries(train("few", "--topics", "2")) == queries(train("many", "--topics", "30"))


def test_deleting_asks_first(researcher, train):
    url = f"/models/{train().pk}/delete/"
    researcher.get(url)
    assert Space.objects.exists()
    researcher.post(url)
    assert not Space.objects.exists()
