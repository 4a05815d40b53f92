import io
import re
from collections import Counter

import numpy as np
import pytest
from django.core.management import call_command

from tests.results import crowd
from triangle_app.results.services import current_results
from triangle_app.studies.protocols.head_to_head import allocation
from triangle_app.studies.services import close_study, set_exclusion


@pytest.fixture
def race(create, add_model, monkeypatch):
    """Launch a head-to-head in which "truth" is best and "poor" is worst."""
    monkeypatch.setattr(allocation, "REST_FACTOR", 0)
    add_model("poor", 3, seed=2)

    def launch(*options, models="rough,truth,poor", each=16):
        return create("--design", "head-to-head", "--questions", each, "--evaluators", 10, *options, models=models)

    return launch


def shown(study):
    """For each answer: the two models, and the one whose link was chosen."""
    names = study.pool["judges"]
    rows = study.answers.order_by("pk").values_list("question__judge_a", "question__judge_b", "choice")
    return [(names[a], names[b], choice and names[(a, b)[choice - 1]]) for a, b, choice in rows]


def test_a_race_answers_the_baseline_question_everywhere(race, work, researcher, triangle):
    study = race("--baseline", "rough")
    crowd.answer(study, crowd.choose_link)
    results, rows = current_results(study), shown(study)
    verdict = results["verdict"]
    assert (verdict["winner"], verdict["beat_baseline"], set(verdict["ruled_out"])) == (
        "truth",
        ["truth"],
        {"rough", "poor"},
    )
    assert re.match(
        r"truth beats what you run now: where their links differ, people prefer its link \d\d%", verdict["text"]
    )
    assert "whole space" not in verdict["text"]

    assert [(pair["a"], pair["b"]) for pair in results["comparisons"]] == [
        ("rough", "truth"),
        ("rough", "poor"),
        ("truth", "poor"),
    ]
    for pair in results["comparisons"]:
        votes = Counter(chosen for a, b, chosen in rows if (a, b) == (pair["a"], pair["b"]))
        assert pair["answers"] == votes[pair["a"]] + votes[pair["b"]]
        if pair["answers"]:
            assert pair["a_preferred"] == pytest.approx(votes[pair["a"]] / pair["answers"])
            assert pair["difference"] == pytest.approx(2 * pair["a_preferred"] - 1)
            assert pair["neither"] == pytest.approx(votes[None] / votes.total())
        assert 0 <= pair["overlap"] < 1
    assert results["neither"] == pytest.approx(np.mean([chosen is None for *_, chosen in rows])) != 0
    for model in results["models"]:
        own = [chosen == model["name"] for a, b, chosen in rows if chosen and model["name"] in (a, b)]
        assert model["agreement"] == pytest.approx(np.mean(own))
        assert model["chi2"] == pytest.approx(4 * len(own) * (np.mean(own) - 0.5) ** 2)
        assert len(model["per_evaluator"]) > 5 and model["variance"] is not None

    # The first to be ruled out is asked about no more, once the questions that people held are answered.
    first = verdict["ruled_out"][0]
    after = int(re.search(f"{first} was ruled out by \\w+ after (\\d+)", verdict["text"])[1])
    later = [row for row in rows if row[2]][after + 11 :]
    assert later and not any(first in row for row in later)

    worst = next(entry for entry in results["lost_links"] if entry["model"] == "poor")
    question = study.questions.get(number=worst["question"] - 1)
    assert (question.b.article_id, question.answers.get().choice) == (worst["link"]["id"], 1)
    assert worst["lost"] > worst["won"]

    work()
    root, printed = study.get_absolute_url(), io.StringIO()
    call_command("study", "results", "trial", stdout=printed)
    for text in (
        researcher.get(f"{root}results/").text,
        researcher.get(f"{root}results/report/").text,
        printed.getvalue(),
    ):
        assert verdict["headline"] in text and "Overlap" in text and "lost worst" in text and "Variance" in text
    assert "Shown by" in researcher.get(f"{root}questions/{worst['question']}/").text
    assert len(triangle("study", "votes", "trial")["questions"]) == results["questions"] + results["skipped"]["neither"]


def test_excluding_people_replays_the_race(race):
    study = race(models="rough,truth", each=8)
    crowd.answer(study, crowd.choose_link)
    everybody = current_results(study)["verdict"]
    for person in study.evaluators.all()[:8]:
        set_exclusion(person, True, "Staff")
    results = current_results(study)
    assert (everybody["winner"], results["verdict"]["winner"], results["verdict"]["ruled_out"]) == ("truth", None, [])
    assert results["verdict_without_exclusions"] == everybody


def test_a_fixed_study_asks_every_pair_equally_and_compares_them_once(race):
    study = race("--rule", "fixed", "--baseline", "truth", each=12)
    crowd.answer(study, crowd.choose_link, limit=119)
    results = current_results(study)
    assert (results["comparisons"], results["verdict"]["outcome"], results["verdict"]["ruled_out"]) == (
        [],
        "collecting",
        [],
    )
    crowd.answer(study, crowd.choose_link)
    assert set(Counter(row[:2] for row in shown(study)).values()) == {40}
    verdict = current_results(study)["verdict"]
    assert verdict["headline"].startswith("Nothing beats what you run now. truth wins") and not verdict["beat_baseline"]


def test_it_closes_itself_on_a_winner(race, work, no_charts):
    study = race("--close-when-decided", models="rough,truth")
    crowd.answer(study, crowd.choose_link, limit=70)
    work()
    results = current_results(study)
    assert (results["state"], results["decision"]["verdict"]["ruled_out"]) == ("closed", ["rough"])


def test_twins_compete_as_one_and_a_tuned_model_needs_a_round_of_its_own(race, add_model, triangle, create):
    add_model("twin", 0)
    study = race(models="rough,truth,twin", each=8)
    crowd.answer(study, crowd.choose_link)
    results = current_results(study)
    assert (results["models"][2]["same_as"], len(results["comparisons"])) == ("truth", 1)
    tuning = triangle("model", "tune", "trial", "tuned", "--models", "rough,truth")
    assert tuning["influence"]["truth"] > 0.7 and tuning["agreement"] > 0.7

    second = create("--design", "head-to-head", name="second", models="tuned,poor")
    crowd.answer(second, crowd.choose_link, limit=50)
    results = current_results(second)
    assert (results["verdict"]["winner"], results["models"][0]["tuned_here"]) == ("tuned", False)


def test_an_undecided_race_says_who_leads_and_what_is_left_to_do(race):
    study = race("--baseline", "rough", models="rough,truth")
    results = current_results(study)
    assert (results["verdict"]["leader"], results["comparisons"][0]["a_preferred"]) == (None, None)
    crowd.answer(study, lambda screen, *_: {"choice": 1 + bool(screen.question.number % 3)}, limit=30)
    results = current_results(study)
    assert results["verdict"]["headline"].startswith("Nothing has beaten what you run now so far. truth leads, but")
    assert results["next_step"].startswith("Keep collecting") and results["progress"]["plan"]["answers"]
    close_study(study)
    assert "as far apart as they now look" in current_results(study)["next_step"]


def test_other_designs_say_what_they_measured_and_offer_a_head_to_head_first(create, work, researcher, no_charts):
    study = create("--design", "graded", "--evaluators", 2)
    crowd.answer(study, crowd.choose_nearer)
    work()
    page = researcher.get(f"{study.get_absolute_url()}results/").text
    assert "measured the whole space" in page and page.index("Run a head-to-head first") < page.index("Promote")
    form = researcher.get(re.search(r'href="([^"]+)">Run a head', page)[1].replace("&amp;", "&")).context["form"]
    assert (form["design"].value(), form["models"].value()) == ("head-to-head", ["truth", "rough"])


@pytest.mark.parametrize("rule", ["sequential", "fixed"])
def test_an_export_comes_back_with_the_same_verdict(race, triangle, tmp_path, rule):
    study = race("--baseline", "rough", "--rule", rule, "--attention-checks", 1, each=10)
    crowd.answer(study, crowd.choose_link)
    set_exclusion(study.evaluators.first(), True, "Staff")
    triangle("study", "export", "trial", file := tmp_path / "answers.csv")
    triangle("study", "import", "again", file, "--corpus", "news", "--models", "rough,truth,poor")
    here, again = (triangle("study", "results", name) for name in ("trial", "again"))
    assert here["verdict"]["ruled_out"] and again["verdict"] == here["verdict"]
    for pair, original in zip(again["comparisons"], here["comparisons"], strict=True):
        keys = "a", "b", "a_preferred", "answers", "neither", "p", "e_value"
        assert [pair[key] for key in keys] == pytest.approx([original[key] for key in keys])
