"""What must not be served, and rules that must not claim more than they do."""

import pytest

from evaluation.errors import Refusal
from tests.support import news
from tests.support.api import Caller
from triangle_app.corpora.selectors import current_revisions
from triangle_app.recommendations.links import top_links
from triangle_app.spaces.selectors import space_named

ARTICLES = news.articles()
NEAR = ARTICLES[0]["text"] + " Goal."


@pytest.fixture
def writer(triangle, spaces):
    return Caller(triangle("token", "create", "desk", "--write")["token"])


def publish(writer, *articles):
    writer("POST", "corpora/news/articles", list(articles))


def served(writer, query=""):
    return writer.ids(f"models/lda-8/recommendations?article=n0-000&n=500{query}")


def test_a_text_is_served_once_and_not_at_all_once_blocked_or_withdrawn(writer):
    publish(writer, {"id": "first", "text": NEAR}, {"id": "copy", "text": NEAR.upper()})
    assert len({"first", "copy"} & set(served(writer))) == 1
    writer("PATCH", "corpora/news/rules", {"blocked_articles": ["first"]})
    assert not {"first", "copy"} & set(served(writer))
    writer("PATCH", "corpora/news/rules", {"blocked_articles": []})
    writer("DELETE", "corpora/news/articles/first")
    assert not {"first", "copy"} & {*served(writer), *served(writer, "&rules=false")}


def test_a_read_only_token_cannot_tell_an_embargoed_article_from_none(triangle, writer, tmp_path):
    reader, path = Caller(triangle("token", "create", "site")["token"]), "models/lda-8/recommendations"
    asked = [("GET", f"{path}?article=scoop", None), ("POST", path, {"read": ["n0-001", "scoop"], "explain": True})]
    unknown = [reader(*request, 404) for request in asked]
    publish(writer, {"id": "scoop", "text": NEAR, "published": "2099-01-01"})
    writer("PATCH", "corpora/news/rules", {"pinned_articles": ["scoop"], "story_pins": {"n0-001": ["scoop"]}})
    assert all(writer(*request)["recommendations"] for request in asked)
    assert [reader(*request, 404) for request in asked] == unknown
    assert "scoop" in str(writer("GET", "corpora/news/rules"))
    assert "scoop" not in str(reader("GET", "corpora/news/rules"))
    assert "embargo: scoop" in triangle("serving", "rules", "news")["notes"][0]
    triangle("serving", "export", "lda-8", tmp_path / "all.csv")
    assert "scoop" not in (tmp_path / "all.csv").read_text()


def test_a_pin_shows_although_the_model_cannot_place_it(triangle, writer):
    publish(writer, {"id": "video", "text": "Zzyzx."})
    assert triangle("serving", "rules", "news", "--pinned-articles", "video")["notes"] == []
    first = triangle("recommend", "lda-8", "n0-000")["recommendations"][0]
    assert (first["id"], first["pinned"], first["distance"]) == ("video", True, None)
    triangle("serving", "pin", "news", "video", "n0-003")
    assert writer.ids("models/lda-8/recommendations?article=video") == ["n0-003"]


def test_labels_are_split_at_commas_unless_an_article_has_them_whole(triangle, writer):
    publish(writer, {"id": "whole", "text": NEAR, "category": "Arts, Money"})
    category = {article["id"]: article["category"] for article in ARTICLES}
    notes = triangle("serving", "rules", "news", "--blocked-categories", "sport, arts", "spotr")["notes"]
    assert "whole" in served(writer) and not {"sport", "arts"} & {category.get(id) for id in served(writer)}
    assert notes == ["No article has the category or tag spotr."]
    triangle("serving", "rules", "news", "--blocked-categories", "arts, money")
    assert len(served(writer)) == 119 and "whole" not in served(writer)


def test_a_block_matches_any_of_an_articles_labels(writer):
    publish(writer, {"id": "both", "text": NEAR, "category": ["World", "Sponsored"]})
    assert "both" in served(writer)
    for rules in ({"blocked_categories": ["sponsored"]}, {"blocked_categories": [], "blocked_tags": ["world"]}):
        writer("PATCH", "corpora/news/rules", rules)
        assert "both" not in served(writer)


def test_allowing_only_what_no_article_has_is_refused(triangle, writer):
    publish(writer, {"id": "tagged", "text": NEAR, "category": "sport", "tags": ["cup"]})
    for rule in (["--allowed-tags", "cpu"], ["--allowed-categories", "nope"]):
        with pytest.raises(Refusal, match="nothing would be recommended"):
            triangle("serving", "rules", "news", *rule)
    triangle("serving", "rules", "news", "--allowed-tags", "cup", "later")
    with pytest.raises(Refusal, match="nothing would be recommended"):
        triangle("serving", "rules", "news", "--allowed-categories", "arts")
    assert served(writer) == ["tagged"]


def test_a_studys_links_follow_the_rules_but_not_the_pins(triangle, writer, spaces):
    publish(writer, {"id": "video", "text": "Zzyzx."})
    key = dict(current_revisions(space_named("lda-8").corpus).values_list("article_id", "pk"))
    triangle("serving", "rules", "news", "--category-cap", 1)
    expected = [key[id] for id in served(writer)]
    triangle("serving", "rules", "news", "--pinned-articles", "n0-050")
    links = top_links(spaces[1], list(key.values()), 8)
    assert len(expected) == 6 and links[0].tolist() == [*expected, -1, -1] and links[-1].tolist() == [-1] * 8


def test_imported_lists_give_a_study_their_usable_links_and_are_never_served(triangle, writer, researcher, tmp_path):
    publish(writer, {"id": "twin", "text": ARTICLES[0]["text"]}, {"id": "copy", "text": ARTICLES[4]["text"]})
    rows = [f"n0-000,{id}" for id in ("twin", "n0-001", "n0-002", "n0-004", "copy", "n0-005", "n0-006")]
    (tmp_path / "lists.csv").write_text("\n".join(["article,recommended", *rows]))
    triangle("model", "import", "news", "now", tmp_path / "lists.csv", "--lists")
    writer("DELETE", "corpora/news/articles/n0-001")
    triangle("serving", "rules", "news", "--blocked-articles", "n0-002")
    lists = space_named("now")
    key = dict(current_revisions(lists.corpus).values_list("article_id", "pk"))
    assert top_links(lists, [key["n0-000"], key["n0-009"]], 2).tolist() == [[key["n0-004"], key["n0-005"]], [-1, -1]]
    for command in (
        ["recommend", "now", "n0-000"],
        ["serving", "promote", "now"],
        ["serving", "export", "now", tmp_path / "out.csv"],
        ["serving", "rules", "news", "--near-duplicate-distance", 1, "--near-duplicate-model", "now"],
    ):
        with pytest.raises(Refusal, match="another recommender's lists"):
            triangle(*command)
    assert "another recommender" in writer("GET", "models/now/recommendations?article=n0-000", status=400)["detail"]
    assert lists not in researcher.get(f"/serving/{lists.corpus_id}/").context["models"]
