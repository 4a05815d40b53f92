import csv
import json

import pytest

from evaluation.errors import Refusal
from tests.support import news


def ids(triangle, *arguments):
    return [item["id"] for item in triangle("recommend", *arguments)["recommendations"]]


def test_rules_apply_before_the_cut_until_they_are_cleared(triangle, spaces):
    plain = ids(triangle, "lda-8", "n0-000")
    triangle("serving", "rules", "news", "--allowed-categories", "ARTS", "--pinned-articles", "n0-001")
    found = triangle("recommend", "lda-8", "n0-000")["recommendations"]
    assert [(item["category"], item["pinned"]) for item in found] == [("money", True), *[("arts", False)] * 9]
    assert ids(triangle, "lda-8", "n0-000", "--no-rules") == plain
    assert triangle("serving", "rules", "news", "--clear", "pinned-articles")["rules"]["allowed_categories"] == ["ARTS"]
    triangle("serving", "rules", "news", "--clear")
    assert ids(triangle, "lda-8", "n0-000") == plain


def test_a_block_follows_an_article_through_an_edit(triangle, spaces, tmp_path):
    triangle("serving", "rules", "news", "--blocked-articles", "n0-006")
    edited = news.articles()[6] | {"text": news.articles()[0]["text"] + " Goal."}
    triangle("corpus", "import", "news", news.write_jsonl(tmp_path / "edit.jsonl", [edited]), "--update")
    assert "n0-006" in ids(triangle, "lda-8", "n0-000", "--no-rules")
    assert "n0-006" not in ids(triangle, "lda-8", "n0-000")


def test_a_rule_that_names_no_article_or_no_model_changes_nothing(triangle, spaces):
    with pytest.raises(Refusal, match="typo"):
        triangle("serving", "rules", "news", "--category-cap", 1, "--pinned-articles", "typo")
    with pytest.raises(Refusal, match="which model"):
        triangle("serving", "rules", "news", "--near-duplicate-distance", 0.1)
    assert triangle("serving", "rules", "news")["rules"]["category_cap"] is None


def test_a_near_duplicate_distance_stays_in_its_own_models_units(triangle, spaces, researcher):
    nearest = triangle("recommend", "lda-3", "n0-000", "-n", 200)["recommendations"]
    assert researcher.post("/serving/near-duplicates/", {"model": spaces[0].pk, "distance": "nan"}).status_code == 400
    researcher.post("/serving/near-duplicates/", {"model": spaces[0].pk, "distance": nearest[14]["distance"]})
    found = ids(triangle, "lda-8", "n0-000", "-n", 5)
    assert len(found) == 5 and not set(found) & {item["id"] for item in nearest[:15]}
    assert "n0-000" not in ids(triangle, "lda-8", "--text", news.articles()[0]["text"])


def test_the_preview_shows_unsaved_rules_and_saves_nothing(triangle, spaces, researcher):
    path = f"/serving/{spaces[0].corpus_id}/rules/"
    form = {"model": spaces[1].pk, "article": "n0-000", "allowed_categories": "arts\r\n", "recency_boost": "7"}
    preview = researcher.post(path, form, headers={"HX-Request": "true"})
    assert {item["category"] for item in preview.context["found"]} == {"arts"} and "20 of 120" in preview.text
    assert "no article" in researcher.post(path, form | {"article": "nope"}, headers={"HX-Request": "true"}).text
    assert triangle("serving", "rules", "news")["rules"]["allowed_categories"] == []
    researcher.post(path, form | {"save": ""})
    assert triangle("serving", "rules", "news")["rules"]["recency_boost"] == 0.07
    assert 'value="7"' in researcher.get(path).text


def test_the_export_gives_each_article_what_a_request_would(triangle, spaces, researcher, run_jobs, tmp_path):
    triangle("serving", "rules", "news", "--category-cap", 2)
    for name in ("all.jsonl", "all.csv"):
        assert triangle("serving", "export", "lda-8", tmp_path / name, "-n", 3) == {"articles": 120}
    entries = [json.loads(line) for line in (tmp_path / "all.jsonl").read_text().splitlines()]
    rows = list(csv.DictReader((tmp_path / "all.csv").read_text("utf-8-sig").splitlines()))
    for entry in entries[::30]:
        expected = ids(triangle, "lda-8", entry["id"], "-n", 3)
        assert [item["id"] for item in entry["recommendations"]] == expected
        assert [row["recommendation"] for row in rows if row["article"] == entry["id"]] == expected
    researcher.post(f"/serving/{spaces[0].corpus_id}/export/", {"model": spaces[1].pk, "n": 3, "use_rules": "on"})
    download = researcher.get(run_jobs()[-1].result["url"])
    assert b"".join(download.streaming_content) == (tmp_path / "all.csv").read_bytes()


def test_two_people_editing_the_rules_keep_each_others_changes(triangle, spaces, researcher):
    path = f"/serving/{spaces[0].corpus_id}/rules/"
    form = researcher.get(path).context["form"]
    page = {field.name: field.value() or "" for field in form} | {"save": "", "model": spaces[0].pk}
    assert researcher.post(path, page | {"blocked_articles": "n0-006"}).status_code == 302
    assert researcher.post(path, page | {"category_cap": 2}).status_code == 302
    clash = researcher.post(path, page | {"blocked_articles": "n0-012"})
    assert clash.status_code == 400 and "meanwhile, to “n0-006”" in clash.text
    researcher.post(path, page | {"block_another": news.articles()[119]["title"]})
    rules = triangle("serving", "rules", "news")["rules"]
    assert (rules["blocked_articles"], rules["category_cap"]) == (["n0-006", "n0-119"], 2)


def test_a_link_is_pinned_under_one_story_by_its_headline(triangle, spaces, researcher, tmp_path):
    late = {"id": "late", "title": "Bridge reopens", "text": news.articles()[1]["text"] + " Bridge."}
    triangle("corpus", "import", "news", news.write_jsonl(tmp_path / "late.jsonl", [late]))
    root, others = f"/serving/{spaces[0].corpus_id}", ids(triangle, "lda-8", "n0-006")
    assert 'value="late"' in researcher.get(f"{root}/headlines/?link=bridge").text
    triangle("serving", "pin", "news", "n0-000", "n0-002")
    form = {"story": "n0-000", "link": "bridge reopens", "model": spaces[1].pk}
    assert "Unpin late" in researcher.post(f"{root}/pin/", form, follow=True).text
    assert ids(triangle, "lda-8", "n0-000")[:2] == ["n0-002", "late"] and ids(triangle, "lda-8", "n0-006") == others
    researcher.post(f"{root}/pin/", form | {"link": "n0-002", "unpin": "on"})
    assert triangle("serving", "rules", "news")["rules"]["story_pins"] == {"n0-000": ["late"]}
    assert triangle("serving", "rules", "news", "--clear")["rules"]["story_pins"] == {}


def test_a_minimum_similarity_shortens_lists_and_stops_a_promotion_that_would_empty_them(triangle, spaces):
    found = triangle("recommend", "lda-8", "n0-000", "-n", 200)["recommendations"]
    triangle("model", "train", "news", "words", "--kind", "tfidf")
    first = triangle("recommend", "words", "n0-000")["recommendations"][0]
    assert first["similarity"] == pytest.approx(1 - first["distance"])
    triangle("serving", "promote", "lda-8")
    triangle("serving", "rules", "news", "--min-similarity", 0.98)
    strong = [item["id"] for item in found if item["similarity"] >= 0.98]
    assert 0 < len(strong) < 119 and ids(triangle, "lda-8", "n0-000", "-n", 200) == strong
    with pytest.raises(Refusal, match="Lower that rule first"):
        triangle("serving", "promote", "words")
