"""Questions that are assigned as people reach them, and places that come free."""

import re
import sqlite3
import zipfile
from collections import Counter
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest
from django.db.models import F
from django.test import Client

from tests.support.evaluators import answer_all, choices, has_question, hidden_fields
from triangle_app.studies import places
from triangle_app.studies.models import Answer, Assignment, Evaluator
from triangle_app.studies.selectors import is_complete


def join(study, participant):
    return Client().post(f"/join/{study.open_token}/?PROLIFIC_PID={participant}", {"start": "yes"})


def let_time_pass(**length):
    Evaluator.objects.update(started_at=F("started_at") - timedelta(**length))
    Answer.objects.update(created_at=F("created_at") - timedelta(**length))


def test_nobody_holds_more_than_one_question_and_every_question_is_asked_with_balanced_sides(make_study, client):
    study = make_study("--design", "contested", "--questions", 10, "--evaluators", 4)
    links = [person.get_absolute_url() for person in study.evaluators.all()]
    client.get(links[0])
    assert not Assignment.objects.exclude(question=None).exists()
    for link in links:
        page = answer_all(client, link, most=1)
        client.post(link, hidden_fields(page) | {"position": 1, "choice": "left"})
    assert Assignment.objects.filter(answer=None).exclude(question=None).count() == 4
    assert client.post(links[0], {"position": 3, "choice": "left"}).status_code == 400
    for link in links:
        answer_all(client, link)
    assert is_complete(study)
    assert Counter(study.questions.values_list("uses", flat=True)) == {1: 32, 2: 4}
    assert set(Counter(Answer.objects.values_list("question", "arrangement")).values()) == {1}
    assert set(Counter(Answer.objects.values_list("evaluator", "arrangement")).values()) == {5}


def test_head_to_head_shows_leads_offers_neither_and_never_repeats_an_anchor(triangle, make_study, client):
    triangle("model", "train", "news", "tfidf", "--kind", "tfidf")
    study = make_study(
        "--models", "lda-3,lda-8,tfidf", "--design", "head-to-head", "--questions", 40, "--evaluators", 1
    )
    link = study.evaluators.get().get_absolute_url()
    page = answer_all(client, link, lambda html: "neither", most=1)
    assert (page.count('class="opening"'), "Neither is related" in page) == (3, True)
    assert not re.search(r"lda-|tfidf", page)
    answer_all(client, link)
    assert Counter(Answer.objects.values_list("skip", flat=True)) == {"neither": 1, "": 39}
    assert len(set(Answer.objects.values_list("question__anchor"))) == 40
    assert len(set(Answer.objects.values_list("question__judge_a", "question__judge_b"))) > 1


def test_an_idle_place_goes_to_a_replacement_and_both_get_a_full_set_and_the_code(triangle, make_study, client):
    study = make_study("--open-link", "--evaluators", 1, "--questions", 3, "--attention-checks", 1)
    triangle("study", "crowd", "study", "--completion-code", "C0DE")
    answer_all(client, slow := join(study, "slow").url, most=1)
    assert "try again in five minutes" in join(study, "next").text
    let_time_pass(minutes=6)
    assert "I agree" in client.get(f"/join/{study.open_token}/").text
    assert not study.evaluators.exclude(dropped_out_at=None).exists()
    for link in (join(study, "next").url, slow):
        assert "C0DE" in answer_all(client, link)
    assert list(Counter(Answer.objects.values_list("evaluator")).values()) == [4, 4]
    assert Answer.objects.filter(question__is_check=True).count() == 2
    let_time_pass(minutes=6)
    assert "Thank you for offering" in join(study, "third").text


def test_a_crowd_worker_finishes_after_closing_without_changing_the_results(triangle, make_study, client):
    study = make_study("--open-link", "--evaluators", 2, "--questions", 3)
    triangle("study", "crowd", "study", "--completion-code", "C0DE")
    answer_all(client, link := join(study, "p1").url, most=1)
    triangle("study", "close", "study")
    assert "C0DE" in answer_all(client, link)
    assert "has closed" in join(study, "p2").text
    assert (Answer.objects.count(), triangle("study", "results", "study")["answers"]) == (3, 1)


def test_a_personal_place_frees_itself_and_its_holder_can_come_back(researcher, make_study, client):
    study = make_study("--design", "contested", "--evaluators", 2, "--questions", 3)
    leaver, waiting = study.evaluators.all()
    answer_all(client, leaver.get_absolute_url(), most=1)
    held = leaver.assignments.get(position=2).question
    let_time_pass(days=8)
    places._release_once_in.cache_clear()
    places.release_idle_places()
    held.refresh_from_db()
    assert (held.uses, list(study.evaluators.filter(dropped_out_at=None))) == (0, [waiting])

    page = f"{study.get_absolute_url()}links/"
    assert researcher.post(page, {"form": "people", "people": "Ann\nBo\nCy"}).status_code == 400
    researcher.post(page, {"form": "people", "people": "Ann\nBo"})
    assert study.evaluators.get(name="Bo").assignments.count() == 3
    assert not has_question(answer_all(client, leaver.get_absolute_url()))
    assert (leaver.answers.filter(is_late=False).count(), study.evaluators.filter(dropped_out_at=None).count()) == (
        3,
        3,
    )


def test_erasing_frees_a_place_and_only_the_crowd_is_sent_to_the_completion_address(triangle, make_study, client):
    study = make_study("--evaluators", 1, "--questions", 1)
    triangle("study", "add-places", "study", 1, "--open-link")
    triangle("study", "crowd", "study", "--completion-url", "https://example.org/done")
    assert "example.org" not in answer_all(client, study.evaluators.first().get_absolute_url())
    assert "form-action" not in client.get(join(study, "p1").url)["Content-Security-Policy"]
    assert join(study, "p2").status_code == 409
    triangle("study", "evaluator", "study", "e2", "--erase")
    assert has_question(client.get(join(study, "p2").url).text)


@pytest.mark.parametrize("design", ["graded", "contested"])
def test_an_article_withdrawn_after_launch_is_not_shown(make_study, admin, client, design):
    study = make_study("--design", design, "--evaluators", 2, "--questions", 3)
    first, second = study.evaluators.all()
    answer_all(client, first.get_absolute_url(), most=0)
    article = first.assignments.get(position=1).question.a
    admin.post(f"{article.get_absolute_url()}withdraw/", follow=True)
    assert "is not available" in client.get(first.get_absolute_url()).text
    pages = []
    for person in (first, second):
        answer_all(client, person.get_absolute_url(), lambda html: pages.append(html) or choices(html)[0])
    assert not any(article.text[:60] in page for page in pages)
    assert first.answers.get(position=1).skip == "withdrawn"
    assert second.answers.filter(skip="withdrawn").exists() == (design == "graded")


def test_a_released_study_has_its_right_to_left_sides_mended_and_its_short_places_filled(fresh):
    with zipfile.ZipFile(Path(__file__).parents[1] / "upgrading/released/home.zip") as archive:
        archive.extractall(fresh.home)

    def sql(statement):
        with closing(sqlite3.connect(fresh.home / "triangle.sqlite3")) as database, database:
            return database.execute(statement.replace("@", "triangle_app_")).fetchall()

    [(study,)] = sql("SELECT id FROM @study WHERE name = 'open'")
    [(unused,)] = sql(f"SELECT id FROM @evaluator WHERE study_id = {study} AND started_at IS NULL")
    sql(f"""UPDATE @study SET wording = '{{"language": "ar"}}' WHERE id = {study}""")
    sql(f"UPDATE @evaluator SET via_open_link = 1 WHERE study_id = {study}")
    sql(f"DELETE FROM @assignment WHERE evaluator_id = {unused} AND position > 2")
    answers = "SELECT study_id, choice, place, arrangement FROM @answer ORDER BY id"
    before = sql(answers)
    fresh.json("study", "list")
    mirrored = [(pk, choice, 1 - place, order[::-1]) for pk, choice, place, order in before]
    assert sql(answers) == [new if old[0] == study else old for old, new in zip(before, mirrored, strict=True)]
    assert not sql(
        "SELECT 1 FROM @answer a JOIN @assignment s ON s.id = a.assignment_id WHERE s.arrangement <> a.arrangement"
    )
    assert sql(f"SELECT COUNT(*) FROM @assignment WHERE evaluator_id = {unused}")[0][0] >= 8
