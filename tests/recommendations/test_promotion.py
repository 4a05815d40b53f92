from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

import pytest
from django.db import connection

from evaluation.errors import Refusal
from triangle_app.recommendations.models import Promotion
from triangle_app.serving import promotion
from triangle_app.spaces.services import create_blend, delete_space, hold


def live(triangle):
    return triangle("serving", "status")["corpora"][0]["live"]


def test_rolling_back_walks_through_earlier_models_and_is_recorded(triangle, spaces):
    triangle("serving", "promote", "lda-3", "--note", "first")
    triangle("serving", "promote", "lda-8")
    assert triangle("recommend", "news", "n0-000", "--live") == triangle("recommend", "lda-8", "n0-000")
    triangle("serving", "stop", "news")
    assert [triangle("serving", "rollback", "news")["model"] for _ in range(3)] == ["lda-8", "lda-3", None]
    with pytest.raises(Refusal, match="no promotion to undo"):
        triangle("serving", "rollback", "news")
    history = triangle("serving", "history", "news")["history"]
    assert [entry["model"] for entry in history] == [None, "lda-3", "lda-8", None, "lda-8", "lda-3"]
    assert history[-1]["note"] == "first" and "command line" in history[-1]["who"]


def test_a_live_model_cannot_be_deleted_and_a_deleted_one_cannot_come_back(triangle, spaces):
    triangle("serving", "promote", "lda-3")
    with pytest.raises(Refusal, match="recommendations"):
        delete_space(spaces[0])
    triangle("serving", "promote", "lda-8")
    with pytest.raises(Refusal, match="Roll back would return"):
        delete_space(spaces[0])
    delete_space(spaces[0], force=True)
    with pytest.raises(Refusal, match="“lda-3”, has been deleted"):
        triangle("serving", "rollback", "news")
    assert live(triangle) == "lda-8"


def test_a_researcher_promotes_on_a_studys_evidence(triangle, spaces, researcher):
    triangle("study", "create", "s", "--corpus", "news", "--models", "lda-3", "--evaluators", 2, "--questions", 2)
    study = spaces[0].corpus.studies.get()
    refused = researcher.post(f"/serving/promote/?model={spaces[1].pk}&study={study.pk}")
    assert refused.status_code == 400 and "did not judge" in refused.text
    path = f"/serving/promote/?model={spaces[0].pk}&study={study.pk}"
    assert researcher.get(path).status_code == 200 and live(triangle) is None
    researcher.post(path)
    promotion = Promotion.objects.get()
    assert (promotion.who, promotion.study_name, live(triangle)) == ("researcher", "s", "lda-3")
    assert promotion.evidence == triangle("study", "results", "s")["verdict"]["text"]


def test_a_double_click_rolls_back_once(triangle, spaces, researcher):
    for model in ("lda-3", "lda-8"):
        triangle("serving", "promote", model)
    form = {"undoing": Promotion.objects.first().pk}
    statuses = [researcher.post(f"/serving/{spaces[0].corpus_id}/roll-back/", form).status_code for _ in range(2)]
    assert statuses == [302, 400] and live(triangle) == "lda-3"


@pytest.mark.parametrize("path", ["tokens/", "tokens/1/revoke/", "feeds/", "feeds/1/poll/", "feeds/1/remove/"])
def test_tokens_and_feeds_are_for_admins(researcher, path):
    assert researcher.post(f"/serving/{path}").status_code == 403


def test_a_stale_page_does_not_replace_a_model_that_it_did_not_show(triangle, spaces, researcher):
    path = f"/serving/promote/?model={spaces[1].pk}"
    shown = researcher.get(path)
    assert "Roll back undoes" not in shown.text
    triangle("serving", "promote", "lda-3")
    assert "Undo the promotion" in researcher.get(f"/serving/{spaces[0].corpus_id}/").text
    refused = researcher.post(path, {"replacing": shown.context["form"]["replacing"].value()})
    assert refused.status_code == 400 and "changed meanwhile" in refused.text and live(triangle) == "lda-3"
    researcher.post(path, {"replacing": refused.context["form"]["replacing"].value()})
    assert researcher.post(f"/serving/{spaces[0].corpus_id}/stop/", {"replacing": spaces[0].pk}).status_code == 400
    assert live(triangle) == "lda-8"


def test_a_tuned_model_is_promoted_without_a_verdict_and_offered_a_head_to_head(triangle, spaces, researcher):
    triangle("study", "create", "s", "--corpus", "news", "--models", "lda-3,lda-8", "--design", "graded")
    triangle("serving", "promote", "lda-3")
    study = spaces[0].corpus.studies.get()
    tuned = create_blend("tuned", [(space, 1, None) for space in spaces], tuned_on=study)
    for model in (spaces[1], tuned):
        page = researcher.get(f"/serving/promote/?model={model.pk}&study={study.pk}")
        assert page.status_code == 200 and "Run a head-to-head first" in page.text
        assert f"models={model.name}" in page.context["head_to_head"] and "baseline=lda-3" in page.text
    researcher.post(f"/serving/promote/?model={tuned.pk}&study={study.pk}")
    assert live(triangle) == "tuned" and "tuned on this study's answers" in Promotion.objects.first().evidence


def test_a_model_deleted_while_it_is_being_promoted_does_not_go_live(triangle, spaces, monkeypatch):
    monkeypatch.setattr(promotion, "_check_serves", delete_space)
    with pytest.raises(Refusal, match="has been deleted"):
        triangle("serving", "promote", "lda-3")
    assert live(triangle) is None


@pytest.mark.django_db(transaction=True)
def test_a_deletion_waits_for_a_promotion_in_progress_and_is_then_refused(triangle, spaces, monkeypatch):
    def delete():
        with closing(connection):
            delete_space(spaces[0])

    def hold_then_race(space):
        hold(space)
        racing.append(threads.submit(delete))
        wait(racing, timeout=0.3)

    racing = []
    monkeypatch.setattr(promotion, "hold", hold_then_race)
    with ThreadPoolExecutor(1) as threads:
        triangle("serving", "promote", "lda-3")
    assert "is used by" in str(racing[0].exception())
    assert triangle("recommend", "news", "n0-000", "--live")["model"] == "lda-3"
