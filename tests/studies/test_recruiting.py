import re
from collections import Counter

import pytest
from django.test import Client

from evaluation.errors import Refusal
from tests.support.evaluators import answer_all, has_question, hidden_fields
from triangle_app.results.services import refresh_snapshot
from triangle_app.studies.models import Answer, Assignment
from triangle_app.studies.selectors import is_complete


@pytest.fixture
def crowd(triangle, make_study):
    make_study("--open-link", "--evaluators", 2, "--questions", 2)
    return re.sub(r"^http://[^/]+", "", triangle("study", "links", "study")["open_link"])


def join(path, participant):
    return Client().post(f"{path}?PROLIFIC_PID={participant}", {"start": "yes"})


def test_the_open_link_resumes_a_participant_and_stops_at_its_cap(client, crowd):
    for _ in range(3):
        assert client.get(crowd, {"PROLIFIC_PID": "scanner"}).status_code == 200
    first, second = join(crowd, "p1").url, join(crowd, "p2").url
    assert first != second
    assert join(crowd, "p3").status_code == 409
    assert client.get(crowd, {"PROLIFIC_PID": "p1"}).url == first


def test_a_double_click_on_the_open_link_takes_one_place(client, crowd):
    form = hidden_fields(client.get(crowd).text)
    place = client.post(crowd, form).url
    assert Client().post(crowd, form).url == place == client.get(crowd).url


def test_an_unfilled_placeholder_is_not_taken_for_a_person(crowd):
    assert join(crowd, "{{%25PROLIFIC_PID%25}}").status_code == 400


def test_the_completion_code_and_redirect_wait_for_the_last_answer(triangle, client, crowd):
    triangle("study", "crowd", "study", "--completion-code", "C0DE")
    link = join(crowd, "p1").url
    assert "C0DE" not in answer_all(client, link, most=1)
    assert "C0DE" in answer_all(client, link)
    triangle("study", "crowd", "study", "--completion-code", "", "--completion-url", "https://example.org/done")
    assert client.get(link).url == "https://example.org/done"
    assert client.get(join(crowd, "p2").url).status_code == 200


def test_a_drop_out_from_the_crowd_frees_a_place_with_a_full_set(triangle, client, crowd):
    answer_all(client, join(crowd, "p1").url, most=1)
    join(crowd, "p2")
    for _ in range(2):
        triangle("study", "evaluator", "study", "e1", "--drop-out")
    assert "Question 1 of 2" in client.get(join(crowd, "p3").url).text
    assert join(crowd, "p4").status_code == 409


def test_a_study_does_not_wait_for_a_drop_out_or_ask_more_of_those_who_finished(triangle, make_study, client):
    study = make_study("--questions", 4, "--evaluators", 3)
    leaver, *others = study.evaluators.all()
    answer_all(client, leaver.get_absolute_url(), most=1)
    for person in others:
        answer_all(client, person.get_absolute_url())
    triangle("study", "evaluator", "study", leaver.name, "--drop-out")
    assert is_complete(study)
    assert Answer.objects.count() == 9
    assert has_question(client.get(leaver.get_absolute_url()).text)


def test_more_places_get_new_questions_with_predictions(triangle, make_study):
    study = make_study("--design", "contested", "--questions", 5, "--evaluators", 2)
    triangle("study", "add-places", "study", 2)
    assert [person.assignments.count() for person in study.evaluators.all()] == [5] * 4
    assert len({question.anchor_id for question in study.questions.all()}) == 18
    first, second = (judge.distances.argmin(axis=1) for judge in study.judges.all())
    assert list(first != second) == list(study.questions.order_by("number").values_list("contested", flat=True))


def test_invitations_go_once_and_reminders_only_to_the_unfinished(triangle, study, client, tmp_path, mailoutbox):
    old_links = {link["path"] for link in triangle("study", "links", "study")["links"]}
    file = tmp_path / "people.csv"
    file.write_text("Name,E-mail,Desk\n=first,one@example.org,Sport\nsecond,two@example.org,Arts\n")
    triangle("study", "people", "study", file)
    assert [triangle("study", "invite", "study")["sent"] for _ in range(2)] == [2, 0]
    first, second, _ = triangle("study", "links", "study", "--csv", tmp_path / "links.csv")["links"]
    assert first["path"] not in old_links
    assert (mailoutbox[0].to, first["url"] in mailoutbox[0].body) == (["one@example.org"], True)
    assert "'=first,one@example.org,Sport" in (tmp_path / "links.csv").read_text()
    answer_all(client, first["path"])
    triangle("study", "invite", "study", "--remind")
    assert [mail.to for mail in mailoutbox[2:]] == [[second["email"]]]


def test_typed_people_are_understood_and_a_bad_list_changes_nothing(researcher, study):
    page = f"{study.get_absolute_url()}links/"
    assert researcher.post(page, {"form": "people", "people": "a\nb\nc\nd"}).status_code == 400
    researcher.post(page, {"form": "people", "people": "One <one@example.org>, Sport\ntwo@example.org\nThree;Arts"})
    assert list(study.evaluators.values_list("name", "email", "group")) == [
        ("One", "one@example.org", "Sport"),
        ("two@example.org", "two@example.org", ""),
        ("Three", "", "Arts"),
    ]


def test_an_evaluators_data_can_be_exported_and_erased(triangle, study, client, link):
    answer_all(client, link)
    refresh_snapshot(study)
    assert study.snapshots.exists()
    assert len(triangle("study", "evaluator", "study", "e1")["answers"]) == 4
    triangle("study", "evaluator", "study", "e1", "--erase")
    assert (Answer.objects.count(), client.get(link).status_code) == (0, 404)
    assert not study.snapshots.exists()
    with pytest.raises(Refusal, match="no evaluator named “e1”"):
        triangle("study", "evaluator", "study", "e1")


def test_a_drop_out_can_finish_but_cannot_change_a_verdict_that_has_been_read(triangle, study, client):
    leaver, *others = study.evaluators.all()
    answer_all(client, leaver.get_absolute_url(), most=3)
    triangle("study", "evaluator", "study", leaver.name, "--drop-out")
    for person in others:
        answer_all(client, person.get_absolute_url())
    assert "Thank you" in answer_all(client, leaver.get_absolute_url())
    assert list(leaver.answers.order_by("pk").values_list("is_late", flat=True)) == [False, False, False, True]


def test_places_added_one_at_a_time_keep_the_sides_balanced(triangle, study):
    for _ in range(5):
        triangle("study", "add-places", "study", 1)
    assert set(Counter(Assignment.objects.values_list("question", "arrangement")).values()) == {4}
    assert set(Counter(Assignment.objects.values_list("evaluator", "arrangement")).values()) == {2}


def test_a_request_for_places_that_runs_twice_adds_them_once(researcher, run_jobs, study):
    for _ in range(2):
        researcher.post(f"{study.get_absolute_url()}links/", {"form": "places", "places": 2})
    run_jobs()
    assert study.evaluators.count() == 5
