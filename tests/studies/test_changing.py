"""What a study may show, and what changing, copying or closing it does."""

import re
from datetime import UTC, datetime

import pytest

from evaluation.errors import Refusal
from evaluation.statistics.predictions import predict
from tests.support import news
from tests.support.evaluators import answer_all
from triangle_app.api.studies import NewStudy
from triangle_app.corpora.models import Corpus
from triangle_app.corpora.selectors import corpus_named, revision_column, showable_revisions
from triangle_app.spaces.selectors import space_named
from triangle_app.spaces.services import create_blend
from triangle_app.studies import amending, creation, drawing
from triangle_app.studies.building import read_sheet
from triangle_app.studies.models import Study
from triangle_app.studies.recipe import Recipe
from triangle_app.studies.selectors import study_named

SMALL = ("--evaluators", 2, "--questions", 5)
KINDS = [
    ("--design", "head-to-head"),
    ("--design", "contested", "--attention-checks", 2),
    ("--protocol", "rating"),
]


def shown(study):
    return {text for texts in read_sheet(study).texts for text in texts}


def showable():
    return set(showable_revisions(corpus_named("news")).values_list("pk", flat=True))


@pytest.fixture
def update(triangle, tmp_path):
    def run(rows):
        triangle("corpus", "import", "news", news.write_jsonl(tmp_path / "update.jsonl", rows), "--update")

    return run


def embargoed(rows):
    return [row | {"published": datetime(2131, 1, 1, tzinfo=UTC).isoformat()} for row in rows]


@pytest.mark.parametrize("kind", KINDS)
def test_only_what_may_be_shown_is_drawn_replaced_added_launched_or_copied(triangle, make_study, update, kind):
    articles = news.articles()
    update(embargoed(articles[:30]))
    study = make_study(*kind, *SMALL, "--draft")
    assert shown(study) <= showable()
    size, links = study.questions.count(), triangle("study", "links", "study")

    triangle("corpus", "withdraw", "news", *(row["id"] for row in articles[30:45]))
    update([*embargoed(articles[45:55]), *(row | {"text": row["text"] + " Corrected."} for row in articles[90:])])
    before = shown(study)
    triangle("study", "replace", "study", 1)
    assert shown(study) - before <= showable()
    changes = amending.launch_study(study := study_named("study"))
    assert re.search(r"corrected wording: \d+\. Questions replaced", changes)
    assert shown(study) <= showable()
    assert (study.state, study.questions.count(), triangle("study", "links", "study")) == ("open", size, links)
    assert all(len(judge.distances) == size for judge in study.judges.all())

    before = shown(study)
    triangle("corpus", "withdraw", "news", *list(revision_column("article_id", before).values())[:3])
    triangle("study", "add-places", "study", 2)
    assert "Questions dropped" in triangle("study", "copy", "study", "again", "--same-questions")["message"]
    assert (shown(study) - before) | shown(study_named("again")) <= showable()


def test_own_questions_never_show_an_embargoed_or_withdrawn_article(triangle, make_study, update, tmp_path):
    ids = [row["id"] for row in news.articles()]
    (file := tmp_path / "own.csv").write_text(f"anchor,a,b\n{','.join(ids[:3])}\n{','.join(ids[3:6])}\n")
    study = make_study("--from", file, "--draft")
    update(embargoed(news.articles()[4:5]))
    with pytest.raises(Refusal, match=f"Row 3 names “{ids[4]}”, which is under embargo"):
        make_study("--from", file, name="other")
    assert "dropped" in amending.launch_study(study_named("study"))
    assert (study.questions.count(), study.evaluators.first().assignments.count()) == (1, 1)


def test_a_model_added_to_a_draft_competes_from_the_start(triangle, make_study):
    triangle("model", "train", "news", "words", "--kind", "tfidf")
    for design in ("head-to-head", "contested", "graded"):
        make_study("--design", design, *SMALL, "--draft", name=design)
        triangle("study", "add-model", design, "words")
        study = study_named(design)
        assert list(study.judges.values_list("added_afterwards", flat=True)) == [False] * 3
        assert ("words" in study.pool["judges"]) == (design != "graded")


def test_a_text_metric_takes_part_in_a_contested_study_its_plan_and_its_copy(triangle, make_study):
    study = make_study("--models", "lda-8,rouge1", "--questions", 10)
    model, metric = (predict(*judge.distances.T) for judge in study.judges.all())
    assert (study.design, study.pool["judges"]) == ("contested", ["lda-8", "rouge1"])
    assert (model != metric).mean() == pytest.approx(0.8, abs=0.01)
    plan = triangle("study", "plan", "--corpus", "news", "--models", "lda-8,rouge1")
    assert int(re.search(r"differ on (\d+)%", plan["text"])[1]) == pytest.approx(100 * study.contested_share, abs=6)
    assert triangle("study", "copy", "study", "second")["design"] == "contested"
    with pytest.raises(Refusal, match="recommends no links"):
        make_study("--models", "lda-3,lda-8,rouge1", "--design", "head-to-head", name="links")


def test_a_copy_keeps_places_and_tuned_models_but_not_excluded_people(triangle, make_study, tmp_path):
    study = make_study("--design", "contested", *SMALL)
    (tmp_path / "people.csv").write_text("name,email\nAda,ada@example.org\nBob,bob@example.org\n")
    triangle("study", "people", "study", tmp_path / "people.csv")
    triangle("study", "add-places", "study", 3, "--open-link")
    triangle("study", "evaluator", "study", "Bob", "--exclude", "clicked at random")
    create_blend("tuned", [(space_named("lda-3"), 1.0, None), (space_named("lda-8"), 2.0, None)], tuned_on=study)
    for name in ("second", "third"):
        triangle("study", "copy", "study", name)
    second, third = study_named("second"), study_named("third")
    places = list(second.evaluators.values_list("email", "via_open_link"))
    assert places == [("ada@example.org", False), ("", False), *[("", True)] * 3]
    assert second.pool["judges"] == ["lda-3", "lda-8", "tuned"]
    assert len({*map(tuple, read_sheet(second).texts)} & {*map(tuple, read_sheet(third).texts)}) < 3


def test_only_answers_that_follow_a_readable_verdict_change_the_rule(triangle, study, client, researcher):
    def sequential():
        return study_named("study").is_sequential

    def manage():
        return researcher.get(f"/studies/{study.pk}/manage/").text

    *finishers, slow = study.evaluators.all()
    triangle("study", "close", "study")
    assert "sequential rule" not in manage()
    triangle("study", "reopen", "study")
    for person in finishers:
        answer_all(client, person.get_absolute_url())
    assert not sequential()
    assert "under 90% of its 12 planned answers" in manage()
    for ending, undoing in (
        (["close", "study"], ["reopen", "study"]),
        (["evaluator", "study", slow.name, "--exclude", "slow"], ["evaluator", "study", slow.name, "--include"]),
    ):
        triangle("study", *ending)
        assert sequential()
        triangle("study", *undoing)
        assert not sequential()
    answer_all(client, slow.get_absolute_url(), most=1)
    assert sequential()


def test_a_study_closed_with_nine_tenths_of_its_answers_stays_fixed(triangle, study, client, researcher):
    for person, most in zip(study.evaluators.all(), (4, 4, 3), strict=True):
        answer_all(client, person.get_absolute_url(), most=most)
    triangle("study", "close", "study")
    assert not study_named("study").is_sequential
    assert "Once another answer arrives, the sequential rule" in researcher.get(f"/studies/{study.pk}/manage/").text


def test_a_draft_is_renamed_and_resized_and_a_stale_page_undoes_nothing(triangle, make_study, researcher, run_jobs):
    study = make_study("--design", "contested", *SMALL, "--draft")
    first_link = triangle("study", "links", "study")["links"][0]
    page = researcher.get(address := f"/studies/{study.pk}/draft/")
    triangle("study", "edit", "study", "--evaluators", 4)
    stale = {"seen": page.context["form"]["seen"].value(), "name": "two  spaces", "evaluators": 2, "questions": 5}
    researcher.post(address, stale)
    assert [job.state for job in run_jobs() if job.kind.startswith("studies.")] == ["done"]
    study = study_named(Study.objects.get().name)
    assert study.name.split() == ["two", "spaces"]
    assert (study.planned_answers, study.evaluators.count(), study.questions.count()) == (20, 4, 18)
    assert triangle("study", "links", study.name)["links"][0] == first_link

    Study.objects.update(name="two  spaces")
    researcher.post(f"/studies/{study.pk}/manage/delete/", {"name": "two spaces"})
    run_jobs()
    assert not Study.objects.exists()


def test_a_model_deleted_during_the_draw_leaves_no_study(triangle, make_study, monkeypatch):
    def draw_then_delete(*arguments):
        contents = drawing.draw_contents(*arguments)
        triangle("model", "delete", "lda-3")
        return contents

    monkeypatch.setattr(creation, "draw_contents", draw_then_delete)
    with pytest.raises(Refusal, match="“lda-3” has been deleted"):
        make_study(*SMALL)
    assert not Study.objects.exists()


def test_a_study_deleted_meanwhile_is_not_brought_back(triangle, make_study):
    study = make_study(*SMALL, "--draft")
    triangle("study", "delete", "study")
    with pytest.raises(Refusal, match="was deleted"):
        amending.launch_study(study)
    assert not Study.objects.exists()


def test_the_form_ignores_hidden_options_and_refuses_what_its_job_would(researcher, spaces, run_jobs):
    def send(**values):
        return researcher.post("/studies/new/", {"name": "s", "models": ["lda-3", "lda-8"], "questions": 6} | values)

    refused = send(design="contested", repeats=2)
    assert "needs at least 10" in refused.context["form"].errors["repeats"][0]
    assert "recommends no links" in send(design="head-to-head", metrics=["rouge1"]).context["form"].errors["design"][0]
    hidden = {"close_when_decided": "on", "candidates": 99, "baseline": "lda-3", "top": 0}
    assert send(design="contested", rule="fixed", **hidden).status_code == 302
    run_jobs()
    study = study_named("s")
    assert (study.design, study.close_when_decided, study.baseline) == ("contested", False, "")
    assert Recipe.declared().keys() <= NewStudy.model_fields.keys()


def test_the_plan_follows_a_file_of_questions(triangle, researcher, make_study, tmp_path):
    make_study("--design", "contested", "--questions", 30, "--evaluators", 1)
    rows = [",".join(question["articles"]) for question in triangle("study", "preview", "study")["questions"]]
    (file := tmp_path / "own.csv").write_text("\n".join(["anchor,a,b", *rows]))
    plan = triangle("study", "plan", "--corpus", "news", "--models", "lda-3,lda-8", "--from", file)
    assert "differ on 80% of your questions" in plan["text"]
    assert "too close to tell apart" in plan["text"]
    with file.open("rb") as upload:
        values = {"plan": "yes", "models": ["lda-3", "lda-8"], "design": "head-to-head", "file": upload}
        assert (
            researcher.post("/studies/new/", values, headers={"HX-Request": "true"}).context["advice"].text
            == plan["text"]
        )


def test_the_published_study_takes_one_click(researcher, corpus, run_jobs):
    for _ in range(2):
        researcher.post("/studies/published/", {"corpus": "news"})
        run_jobs()
    study = study_named("news as published 2")
    assert (study.design, study.state, study.questions.count(), study.evaluators.count()) == ("graded", "open", 16, 10)
    assert study.pool["judges"] == ["news-lda-30", "news-lda-50", "news-lda-75"]


@pytest.mark.parametrize("design", ["head-to-head", "contested"])
def test_a_study_can_be_limited_to_one_language(triangle, tmp_path, design):
    rows = [row | {"language": "en" if number % 5 < 3 else "cy"} for number, row in enumerate(news.articles())]
    triangle("corpus", "import", "mixed", news.write_jsonl(tmp_path / "mixed.jsonl", rows))
    triangle("model", "train", "mixed", "m", "--kind", "lsa", "--topics", "3,20", "--language", "none")
    create = ["--corpus", "mixed", "--models", "m-3,m-20", "--design", design, *SMALL]
    triangle("study", "create", "s", *create, "--language", "cy")
    triangle("study", "add-places", "s", 1)
    assert set(revision_column("language", shown(study_named("s"))).values()) == {"cy"}
    with pytest.raises(Refusal, match="the corpus has cy, en"):
        triangle("study", "create", "t", *create, "--language", "fr")


def test_the_guided_path_survives_stale_addresses_and_keeps_uploads_for_admins(researcher, spaces, corpus, news_file):
    steps = f"/compare/{corpus.pk}"
    gone = researcher.get(f"{steps}/people/", {"baseline": "deleted", "models": ["lda-3", "deleted"]})
    assert gone.url == f"{steps}/challengers/"
    assert "Tick at least two models" in researcher.post(f"{steps}/challengers/", {"models": ["lda-3"]}).text
    chosen = researcher.post(f"{steps}/challengers/?baseline=lda-8", {"models": ["lda-3"]})
    assert chosen.url == f"{steps}/people/?baseline=lda-8&models=lda-3"
    with news_file.open("rb") as file:
        assert researcher.post("/compare/", {"name": "more", "file": file}).status_code == 403


def test_the_home_page_says_when_it_lists_only_some_corpora(researcher):
    Corpus.objects.bulk_create(Corpus(name=f"c{number}", version=1) for number in range(9))
    assert "All 9 corpora" in researcher.get("/").text
