import numpy as np
import pytest

from evaluation.errors import Refusal
from tests.support import news
from tests.support.api import Caller
from triangle_app.spaces import freshness, retraining, services, stored, usage
from triangle_app.spaces.models import Space
from triangle_app.spaces.selectors import parts_of, space_named

NEW_WORDS = [
    {"id": f"later-{number}", "text": f"A goal. Lockdown, furlough and vaccine{'s' * number}."} for number in range(25)
]


def test_retraining_keeps_the_settings_and_learns_the_new_words(triangle, train, publish):
    old = train("news", "--topics", "4", "--seed", "3", "--stop-words", "bank")
    publish(*NEW_WORDS)
    assert triangle("model", "show", "news")["unknown_words"]["is_stale"]
    assert triangle("model", "retrain", "news")["models"] == ["news-v2"]
    new = space_named("news-v2")
    assert new.record["settings"] == old.record["settings"]
    assert (new.record["articles"], new.record["retrained_from"]) == (145, "news")
    assert "furlough" in stored.trained_model(new).lexicon.terms
    assert freshness.unknown_share(new) is None
    assert retraining.next_name(old) == retraining.next_name(new) == "news-v3"


def test_more_of_the_same_news_and_edits_leave_a_model_fresh(train, publish):
    train()
    publish(*news.articles(30, seed=1), news.articles()[0] | {"text": "Lockdown and furlough. " * 40})
    found = freshness.unknown_share(space_named("model"))
    assert found.articles == 30
    assert not found.is_stale


def test_a_blend_is_retrained_whole_with_its_weights_and_what_it_learned_from(spaces, study_of, monkeypatch):
    study, heard = study_of(spaces[0]), []
    blend = services.create_blend("mix", [(spaces[0], 2, None), (spaces[1], 1, None)], tuned_on=study)
    monkeypatch.setattr(usage, "after_retraining", [lambda *pair: heard.append(pair)])
    retraining.retrain(blend, "again")
    new = space_named("again")
    assert [(part.space.name, part.weight) for part in parts_of(new)] == [("again-part1", 2), ("again-part2", 1)]
    assert (new.tuned_on, new.learned_from, heard) == ("taste", {study.pk}, [(blend, new)])


def test_a_blend_whose_name_was_taken_meanwhile_leaves_no_parts(spaces):
    def take_the_name(step, done, total):
        Space.objects.get_or_create(name="again", corpus=spaces[0].corpus)

    with pytest.raises(Refusal, match="already a model named “again”"):
        retraining.retrain(services.create_blend("mix", [(spaces[0], 1, None)]), "again", take_the_name)
    assert not Space.objects.filter(name__startswith="again-").exists()


def test_what_cannot_be_retrained_says_why(triangle, spaces, tmp_path):
    services.create_blend("topical", [(spaces[0], 1, np.ones(3))])
    triangle("model", "export", "lda-3", tmp_path / "v.npz")
    triangle("model", "import", "news", "own", tmp_path / "v.npz")
    for name, cause in (("topical", "weights single topics"), ("own", "was imported")):
        with pytest.raises(Refusal, match=cause):
            triangle("model", "retrain", name, "again")


def test_the_page_and_the_api_retrain_too(triangle, researcher, train, publish, run_jobs):
    url = train().get_absolute_url()
    publish(*NEW_WORDS)
    assert "The news has moved on" in researcher.get(url).text
    assert 'value="model-v2"' in researcher.get(url + "retrain/").text
    researcher.post(url + "retrain/", {"name": "by-page"})
    Caller(triangle("token", "create", "desk", "--write")["token"])("POST", "models/model/retrain", {}, 202)
    run_jobs()
    assert sorted(Space.objects.values_list("name", flat=True)) == ["by-page", "model", "model-v2"]
