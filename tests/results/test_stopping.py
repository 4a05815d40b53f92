import json
from datetime import timedelta

import pytest
from django.utils import timezone

from evaluation.errors import Refusal
from tests.results import crowd
from tests.support.mail import mail_server  # noqa: F401
from triangle_app.results import decisions
from triangle_app.results.models import Decision
from triangle_app.results.services import current_results
from triangle_app.studies.erasure import erase_evaluator
from triangle_app.studies.models import Study
from triangle_app.studies.services import close_study, reopen_study, set_exclusion


def test_an_open_fixed_study_shows_no_comparison_or_winner_anywhere(create, work, researcher, triangle):
    study = create("--questions", 30)
    crowd.answer(study, crowd.click_left, people=[study.evaluators.first()])
    set_exclusion(study.evaluators.first(), True, "Too fast")
    crowd.answer(study, crowd.choose_nearer, limit=269)
    work()
    root = study.get_absolute_url()
    results = json.loads(researcher.get(f"{root}results/results.json").getvalue())
    assert results["verdict"]["leader"] == "truth" and results["models"][0]["agreement"] > 0.7
    assert (results["comparisons"], results["next_step"]) == ([], "")
    for verdict in (results["verdict"], results["verdict_without_exclusions"]):
        assert (verdict["winner"], verdict["outcome"], verdict["unbeaten"]) == (None, "collecting", [])
    for path in ("results/", "results/report/", "evaluators/"):
        page = researcher.get(root + path).text
        assert "So far truth leads" in page and " wins" not in page and "Model against model" not in page
    assert researcher.get(f"{root}results/charts/gaps.svg").status_code == 400
    with pytest.raises(Refusal, match="still collecting"):
        triangle("model", "tune", "trial", "early")

    crowd.answer(study, crowd.choose_nearer)
    work()
    assert "truth wins" in researcher.get(f"{root}results/").text


def test_a_reopened_study_is_read_by_the_stopping_rule(create):
    study = create("--questions", 2)
    crowd.answer(study, lambda screen, distances, rng: {"choice": 1 + distances.argmin()}, limit=18)
    close_study(study)
    assert current_results(study)["verdict"]["winner"] == "truth"
    reopen_study(study)
    crowd.answer(study, crowd.choose_farther, limit=1)
    results = current_results(study)
    assert (results["rule"], results["verdict"]["winner"]) == ("sequential", None)
    assert results["comparisons"][0]["e_value"] < results["e_value_needed"]


@pytest.fixture
def decisive(create, researcher, settings, no_charts):
    """A study that closes itself, and whose answers so far name a winner."""
    settings.MAIL_IS_SET_UP = True
    study = create("--rule", "sequential", "--close-when-decided", "--questions", 30)
    study.owner = researcher.user
    study.save()
    crowd.answer(study, crowd.choose_nearer, limit=100)
    return study


def test_a_decided_study_closes_itself_and_tells_its_owner_once(decisive, work, mailoutbox):
    work()
    work()
    decisive.refresh_from_db()
    assert decisive.state == "closed"
    assert [(mail.to, "truth wins" in mail.body) for mail in mailoutbox] == [(["researcher@example.org"], True)]
    assert current_results(decisive)["decision"]["stands"]


@pytest.mark.parametrize("refused", [{}, {"researcher@example.org": "554 5.7.1 Rejected"}])
def test_the_mail_reaches_a_real_server_and_a_refusal_does_not_undo_the_closing(
    decisive,
    work,
    researcher,
    mail_server,  # noqa: F811
    refused,
):
    mail_server.refuse_message = refused
    work()
    work()
    path = f"{decisive.get_absolute_url()}results/"
    assert "closed itself after 100 answers" in researcher.get(path).text
    assert mail_server.recipients == ([] if refused else ["researcher@example.org"])
    for message in mail_server.messages:
        assert message["Subject"] == "trial has a winner: truth"
        assert "truth wins" in message.get_content() and path in message.get_content()


def test_an_undecided_study_stays_open(decisive, work):
    crowd.answer(decisive, crowd.choose_farther, limit=70)
    work()
    decisive.refresh_from_db()
    assert decisive.state == "open" and not Decision.objects.exists()


def just_before_closing(monkeypatch, event):
    close = decisions.close_if_decided

    def interrupted(study, document):
        event()
        return close(study, document)

    monkeypatch.setattr(decisions, "close_if_decided", interrupted)


def test_answers_that_arrive_as_it_closes_are_counted_and_do_not_undo_the_verdict(decisive, work, monkeypatch):
    just_before_closing(monkeypatch, lambda: crowd.answer(decisive, crowd.choose_farther, limit=70))
    work()
    results = current_results(decisive)
    assert (results["answers"], results["decision"]["answers"], results["verdict"]["winner"]) == (170, 100, "truth")
    assert not results["comparisons"][0]["decided"]
    assert "70 more arrived" in results["decision"]["text"] and "100 answers" in results["verdict"]["text"]


def test_an_exclusion_made_as_it_would_close_keeps_it_open(decisive, work, monkeypatch):
    just_before_closing(monkeypatch, lambda: set_exclusion(decisive.evaluators.first(), True, "Staff"))
    work()
    decisive.refresh_from_db()
    assert decisive.state == "open"


def test_later_exclusions_give_a_fresh_verdict_and_keep_the_old_one_in_view(decisive, work):
    work()
    for evaluator in decisive.evaluators.all()[:9]:
        set_exclusion(evaluator, True, "Staff")
    results = current_results(decisive)
    assert results["verdict"]["winner"] is None
    assert not results["decision"]["stands"] and "It named truth then" in results["decision"]["text"]


def test_a_fixed_study_closed_early_needs_the_evidence_of_a_sequential_one(create):
    study = create()
    crowd.answer(study, lambda screen, distances, rng: {"choice": 1 + distances.argmin()}, limit=18)
    close_study(study)
    results = current_results(study)
    assert results["comparisons"][0]["p"] < 0.05 and results["verdict"]["winner"] is None
    assert "ended well short of its planned answers" in results["verdict"]["text"]


def test_including_somebody_who_has_not_finished_asks_first(create, work, researcher, no_charts):
    study = create("--evaluators", 12)
    absent, *others = study.evaluators.all()
    crowd.answer(study, crowd.choose_nearer, people=others)
    set_exclusion(absent, True, "On leave")
    work()
    assert "Yes, include" in researcher.get(f"{study.get_absolute_url()}evaluators/").text


def test_nothing_that_results_store_names_an_erased_person(decisive, work):
    person = decisive.evaluators.first()
    decisive.evaluators.filter(pk=person.pk).update(name="Grace Hopper")
    work()
    assert "Grace Hopper" in decisive.snapshots.get().document
    erase_evaluator(person)
    for _ in range(2):
        assert "Grace Hopper" not in str([list(rows.values()) for rows in (decisive.snapshots, decisive.decisions)])
        work()
    assert not current_results(decisive)["decision"]["stands"]


def test_answers_that_a_crowd_finishes_after_closing_are_reported_and_not_counted(create, work, no_charts):
    study = create()
    crowd.answer(study, crowd.choose_nearer, limit=150)
    study.evaluators.update(via_open_link=True)
    close_study(study)
    Study.objects.update(closed_at=timezone.now() - timedelta(hours=1))
    assert [len(work()), len(work())] == [1, 0]
    crowd.answer(study, crowd.choose_farther)
    work()
    results = json.loads(study.snapshots.get().document)
    assert (results["answers"], results["late_answers"]) == (150, 10)
    assert "(10) are kept, and not counted" in results["verdict"]["text"]


@pytest.mark.parametrize("design", ["contested", "head-to-head"])
@pytest.mark.parametrize(("places", "closes"), [(6, False), (2, False), (1, True)])
def test_one_person_decides_only_if_nobody_else_is_to_come(create, work, no_charts, design, places, closes):
    options = "--rule", "sequential", "--close-when-decided", "--questions", 60, "--evaluators", places
    study = create("--design", design, *options)
    nearer = lambda screen, distances, rng: {"choice": 1 + distances.argmin()}  # noqa: E731
    crowd.answer(study, nearer, people=study.evaluators.all()[:1], limit=50)
    work()
    results = current_results(study)
    assert (results["state"] == "closed", results["verdict"]["panel_only"]) == (closes, closes)
    assert ("cannot decide for those" in results["verdict"]["text"]) != closes
    close_study(study)
    verdict = current_results(study)["verdict"]
    assert verdict["winner"] == "truth" and "these evaluators" in verdict["headline"]
