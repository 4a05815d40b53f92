import pytest
from django.utils import timezone

from evaluation.errors import Refusal
from tests.support import news
from tests.support.api import Caller
from triangle_app.recommendations.models import Serving
from triangle_app.serving import retraining
from triangle_app.spaces.selectors import ready_spaces, space_named
from triangle_app.spaces.services import create_blend

NEW_WORDS = "Quarantine lockdown furlough vaccine antigen booster variant ventilator."


@pytest.fixture
def writer(triangle, corpus):
    triangle("model", "train", "news", "words", "--kind", "tfidf")
    triangle("serving", "promote", "words")
    return Caller(triangle("token", "create", "desk", "--write")["token"])


def move_on(writer, seed=1, count=30):
    articles = [article | {"text": f"{NEW_WORDS} {article['text']}"} for article in news.articles(count, seed=seed)]
    writer("POST", "corpora/news/articles", articles)


def status(triangle):
    return triangle("serving", "status")["corpora"][0]


def turn(run_jobs):
    Serving.objects.update(retrain_due_at=timezone.now())
    for _ in range(2):
        retraining.start_due()
    return [job.state for job in run_jobs() if job.kind == retraining.RETRAIN_JOB]


def test_a_stale_model_is_pointed_out_retrained_by_a_button_and_rolled_back_to(triangle, writer, researcher, run_jobs):
    page = f"/serving/{space_named('words').corpus_id}/"
    assert not status(triangle)["stale"] and "Stale" not in researcher.get(page).text
    move_on(writer)
    assert writer("GET", "corpora/news/retraining")["stale"] and "Stale" in researcher.get("/serving/").text
    assert "The news has moved on" in researcher.get(page).text
    researcher.post(f"{page}retrain/")
    assert "already being retrained" in writer("POST", "corpora/news/retraining", status=400)["detail"]
    assert status(triangle)["live"] == "words" and "It is being retrained" in researcher.get(page).text
    run_jobs()
    assert (status(triangle)["live"], status(triangle)["stale"]) == ("words-v2", False)
    assert writer.ids("corpora/news/recommendations?text=furlough")[0].startswith("n1-")
    assert triangle("serving", "rollback", "news")["model"] == "words"


def test_a_model_promoted_during_retraining_stays_live(triangle, writer, spaces, monkeypatch):
    def overtaken(*arguments, retrain=retraining.retraining.retrain, **options):
        triangle("serving", "promote", "lda-3")
        return retrain(*arguments, **options)

    monkeypatch.setattr(retraining.retraining, "retrain", overtaken)
    with pytest.raises(Refusal, match="“words-v2” was trained, but not made live"):
        triangle("serving", "retrain", "news")
    assert status(triangle)["live"] == "lda-3"


def test_a_job_that_runs_again_after_training_promotes_what_it_made(triangle, writer, corpus):
    create_blend("mix", [(space_named("words"), 2, None)])
    triangle("serving", "promote", "mix")
    arguments = retraining.retraining_request(corpus, "ada")[2]
    retraining.retraining.retrain(space_named("mix"), "mix-v2", ticket=arguments["ticket"])
    assert retraining.retrain_and_promote(lambda *step: None, **arguments).model_name == "mix-v2"


def test_the_schedule_retrains_a_changed_corpus_once_and_clears_its_old_models(triangle, writer, run_jobs):
    assert writer("PUT", "corpora/news/retraining", {"every_days": 7})["next"]
    retraining.start_due()
    assert run_jobs() == [] and turn(run_jobs) == []
    for seed in range(1, 5):
        move_on(writer, seed, count=2)
        assert turn(run_jobs) == ["done"]
    assert [space.name for space in ready_spaces()] == ["words", "words-v3", "words-v4", "words-v5"]
    assert triangle("serving", "schedule", "news", "--never") == {"every_days": None, "next": None}


def test_articles_published_during_retraining_are_placed_before_the_switch(triangle, writer, monkeypatch):
    def overtaken(*arguments, retrain=retraining.retraining.retrain, **options):
        new = retrain(*arguments, **options)
        move_on(writer, count=12)
        return new

    monkeypatch.setattr(retraining.retraining, "retrain", overtaken)
    triangle("serving", "retrain", "news")
    assert space_named("words-v2").placements.count() == 12


def test_a_story_that_no_worker_has_placed_does_not_get_its_own_rewrite(triangle, writer, monkeypatch):
    monkeypatch.setattr("triangle_app.recommendations.index_cache.most_placed_in_a_request", lambda space: 0)
    original = news.articles(1)[0]
    writer("POST", "corpora/news/articles", [original | {"id": "rewrite", "text": original["text"] + " Match."}])
    assert writer.ids("corpora/news/recommendations?article=rewrite")[0] == original["id"]
    triangle("serving", "rules", "news", "--near-duplicate-distance", 0.05, "--near-duplicate-model", "words")
    assert original["id"] not in writer.ids("corpora/news/recommendations?article=rewrite")
