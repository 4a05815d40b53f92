import pytest

from evaluation.errors import Refusal
from triangle_app.recommendations.models import Promotion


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
    from triangle_app.spaces.services import delete_space

    triangle("serving", "promote", "lda-3")
    with pytest.raises(Refusal, match="recommendations"):
        delete_space(spaces[0])
    triangle("serving", "promote", "lda-8")
    delete_space(spaces[0])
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
