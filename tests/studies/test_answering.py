import re

import pytest
from django.db import IntegrityError, transaction

from evaluation.errors import Refusal
from tests.support.evaluators import answer_all, choices, has_question, hidden_fields
from triangle_app.studies.models import Answer, Assignment
from triangle_app.studies.screens import ShownText, lead_of


@pytest.fixture
def question(client, link):
    return client.post(link, {"start": "yes"}, follow=True).text


def test_opening_a_link_changes_nothing(client, link, study):
    assert not has_question(client.get(link).text)
    assert not study.evaluators.exclude(started_at=None).exists()


def test_an_answer_stores_the_article_that_stood_on_the_side_chosen(client, link, question):
    right_title = re.findall(r'<h3 dir="auto">(.*?)</h3>', question)[2]
    client.post(link, hidden_fields(question) | {"choice": "right"})
    answer = Answer.objects.get()
    assert [answer.question.anchor, answer.question.a, answer.question.b][answer.choice].title == right_title
    assert (answer.place, answer.position) == (1, 1)
    assert 0 <= answer.seconds < 60


def test_an_instant_answer_has_its_time_too(client, link, monkeypatch):
    monkeypatch.setattr("time.time", lambda: 1_800_000_000.999)
    question = client.post(link, {"start": "yes"}, follow=True).text
    client.post(link, hidden_fields(question) | {"choice": "right"})
    assert Answer.objects.get().seconds == 0


def test_answering_twice_keeps_the_first_answer_and_leaves_the_next_question_alone(client, link, question):
    for side in ("left", "right"):
        page = client.post(link, hidden_fields(question) | {"choice": side}, follow=True).text
    assert Answer.objects.get().place == 0
    assert "Question 2 of 4" in page


def test_the_database_itself_refuses_a_second_answer(client, link, question):
    client.post(link, hidden_fields(question) | {"choice": "left"})
    twin = Answer.objects.get()
    twin.pk = None
    with pytest.raises(IntegrityError), transaction.atomic():
        twin.save()


def test_a_reload_shows_the_same_sides_and_gives_nothing_away(client, link, question):
    titles = re.findall(r"<h3.*?</h3>", question)
    assert re.findall(r"<h3.*?</h3>", client.get(link).text) == titles
    assert not re.search(r"lda-|distance|contested|n0-\d", question)


@pytest.mark.parametrize("form", [{"choice": "middle"}, {"choice": "unsure"}, {}, {"choice": "left", "position": 99}])
def test_an_answer_that_makes_no_sense_is_refused(client, link, question, form):
    assert client.post(link, hidden_fields(question) | form).status_code == 400
    assert not Answer.objects.exists()


def test_nothing_is_stored_before_consent(client, link):
    client.post(link, {"position": 1, "choice": "left"})
    assert not Answer.objects.exists()


def test_a_closed_study_says_that_it_took_no_answer(triangle, client, link, question):
    triangle("study", "close", "study")
    response = client.post(link, hidden_fields(question) | {"choice": "left"})
    assert (response.status_code, Answer.objects.count()) == (409, 0)
    assert "has closed" in response.text


def test_a_reopened_study_is_held_to_the_sequential_rule(triangle, study, client):
    link = study.evaluators.first().get_absolute_url()
    answer_all(client, link, most=1)
    triangle("study", "close", "study")
    triangle("study", "reopen", "study")
    answer_all(client, link, most=1)
    study.refresh_from_db()
    assert study.is_sequential


def test_excluding_somebody_to_peek_at_the_verdict_counts_as_a_look(triangle, study, client):
    *finishers, slow = study.evaluators.all()
    for person in finishers:
        answer_all(client, person.get_absolute_url())
    triangle("study", "evaluator", "study", slow.name, "--exclude", "slow")
    triangle("study", "evaluator", "study", slow.name, "--include")
    answer_all(client, slow.get_absolute_url(), most=1)
    study.refresh_from_db()
    assert study.is_sequential


def test_skips_and_reports_are_stored_but_are_no_choice(make_study, client):
    link = make_study("--allow-unsure", "--questions", 2).evaluators.first().get_absolute_url()
    answer_all(client, link, lambda html: "unsure", most=1)
    last = client.post(link, {"position": 2, "skip": "broken", "note": "Cut off\x00"}, follow=True).text
    assert list(Answer.objects.order_by("pk").values_list("choice", "skip", "note")) == [
        (None, "unsure", ""),
        (None, "broken", "Cut off"),
    ]
    assert not has_question(last)


def test_repeats_swap_sides_and_checks_hold_the_anchor(make_study, client):
    study = make_study("--questions", 12, "--evaluators", 1, "--repeats", 2, "--attention-checks", 1)
    answer_all(client, study.evaluators.get().get_absolute_url())
    assert Answer.objects.count() == 15
    for repeat in Answer.objects.filter(is_repeat=True):
        first = Answer.objects.get(question=repeat.question, is_repeat=False)
        assert repeat.position - first.position >= 10
        assert repeat.choice != first.choice
    check = study.questions.get(is_check=True)
    assert check.a == check.anchor != check.b


def test_wording_is_text_in_any_direction(triangle, client, link):
    triangle("study", "wording", "study", "--set", "language", "ar", "--set", "title", "<b>مرحبا</b> {x.__class__}")
    page = client.get(link).text
    assert 'lang="ar" dir="rtl"' in page
    assert "&lt;b&gt;مرحبا&lt;/b&gt; {x.__class__}" in page
    with pytest.raises(Refusal, match=r"must contain \{label\}"):
        triangle("study", "wording", "study", "--set", "choose", "This one")


def test_one_link_is_limited_without_touching_another(client, study, link, settings):
    settings.LINK_REQUESTS_PER_MINUTE = 2
    assert 429 in [client.get(link).status_code for _ in range(6)]
    assert client.get(study.evaluators.last().get_absolute_url()).status_code == 200


def test_ratings_are_stored_by_article_whatever_the_order_shown(make_study, client):
    link = make_study("--protocol", "rating", "--questions", 1, "--evaluators", 1).evaluators.get().get_absolute_url()
    page = client.post(link, {"start": "yes"}, follow=True).text
    unfinished = client.post(link, hidden_fields(page) | {"choice": [10, 20, 30, 40, 50, ""]})
    assert unfinished.status_code == 400
    assert 'value="50"' in unfinished.text
    client.post(link, hidden_fields(page) | {"choice": [10, 20, 30, 40, 50, 0]})
    ratings = Answer.objects.get().ratings
    assert [ratings[int(text)] for text in Assignment.objects.get().arrangement] == [10, 20, 30, 40, 50, 0]


def test_texts_shown_one_at_a_time_are_gone_when_the_choice_comes(make_study, client):
    study = make_study("--protocol", "odd-one-out", "--one-at-a-time", "--questions", 1)
    link = study.evaluators.first().get_absolute_url()
    client.post(link, {"start": "yes"})
    pages = [client.get(link, {"position": 1, "step": step}).text for step in range(4)]
    assert [page.count('class="prose"') for page in pages] == [1, 1, 1, 0]
    assert [choices(page) for page in pages] == [[], [], [], ["first", "second", "third"]]
    assert len(set(re.findall(r"Text \d \((\d{3})\)", pages[3]))) == 3


def test_in_a_right_to_left_study_the_first_candidate_is_stored_as_the_right_one(triangle, client, link):
    triangle("study", "wording", "study", "--set", "language", "he")
    page = answer_all(client, link, most=0)
    assert choices(page) == ["right", "left"]
    client.post(link, hidden_fields(page) | {"choice": "right"})
    answer, first_title = Answer.objects.get(), re.findall(r'<h3 dir="auto">(.*?)</h3>', page)[1]
    assert ([None, answer.question.a, answer.question.b][answer.choice].title, answer.place) == (first_title, 1)


def test_total_is_filled_in_everywhere_and_errors_are_in_the_studys_words(triangle, client, link, settings):
    keys = ["title", "consent", "prompt", "thanks", "no_question", "too_often"]
    triangle("study", "wording", "study", *(part for key in keys for part in ("--set", key, key + " {total}")))
    pages = [client.get(link).text, answer_all(client, link, most=0), answer_all(client, link)]
    pages.append(client.post(link, {"position": 99}).text)
    settings.LINK_REQUESTS_PER_MINUTE = 0
    pages.append(client.get(link).text)
    assert [key for key in keys if f"{key} 4" not in "".join(pages)] == []


def test_a_stale_wording_page_saves_only_what_was_changed_on_it(triangle, researcher, study):
    form = researcher.get(page := f"{study.get_absolute_url()}wording/").context["form"]
    shown = {field.name: field.value() for field in form}
    triangle("study", "wording", "study", "--set", "title", "Theirs")
    researcher.post(page, shown | {"prompt": "Mine"})
    assert researcher.post(page, shown | {"title": "Mine"}).status_code == 400
    study.refresh_from_db()
    assert study.wording == {"title": "Theirs", "prompt": "Mine"}


def test_a_draft_can_be_previewed_by_its_owner_and_nothing_is_stored(make_study, researcher, client):
    study = make_study("--draft", "--questions", 2)
    page = f"{study.get_absolute_url()}preview/"
    assert client.get(page).url.startswith("/login/")
    assert "There are 2 questions" in researcher.get(page).text
    assert "Question 2 of 2" in answer_all(researcher, page, most=1)
    assert "Thank you" in answer_all(researcher, page)
    assert not (Answer.objects.exists() or study.evaluators.exclude(started_at=None).exists())


@pytest.mark.parametrize(
    ("text", "lead"),
    [
        ("Short.\n\nWhole.", "Short. Whole."),
        ("Word " * 50 + "ends.” " + "More " * 90, "Word " * 50 + "ends.”"),
        ("Hi. " + "abcde " * 90, "Hi. " + "abcde " * 65 + "abcde…"),
        ("字" * 500, "字" * 370 + "…"),
    ],
)
def test_a_lead_ends_at_a_sentence_or_a_word(text, lead):
    shown = ShownText("", "", lead_of(text), text)
    assert (shown.lead, shown.has_more) == (lead, len(text) > 400)
