import io
import re
from datetime import timedelta
from xml.etree import ElementTree

import numpy as np
import pytest
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from evaluation.errors import Refusal
from tests.results import crowd
from triangle_app.jobs.models import Job
from triangle_app.results import schedule
from triangle_app.results.models import Snapshot
from triangle_app.studies.services import close_study, set_exclusion

AWKWARD = "<b>$x^{$ & 新闻"


def shown(page):
    return {"X-Shown": re.search(r'"X-Shown": "([^"]+)"', page.text)[1]}


def test_the_dashboard_only_reads_and_says_when_it_is_stale(create, work, researcher, no_charts):
    study = create()
    path = f"{study.get_absolute_url()}results/"
    assert "being computed" in researcher.get(path).text
    assert not Job.objects.filter(state="queued").exists() and not Snapshot.objects.exists()
    work()
    page = researcher.get(path)
    assert "no answers yet" in page.text and "Up to date" in page.text
    assert researcher.get(path, headers=shown(page)).status_code == 204
    crowd.answer(study, crowd.choose_nearer)
    assert "Out of date" in researcher.get(path, headers=shown(page)).text
    work()
    assert "truth wins" in researcher.get(path, headers=shown(page)).text


def test_a_burst_of_answers_makes_one_recomputation_and_quiet_makes_none(create, work, no_charts):
    study = create()
    for _ in range(3):
        crowd.answer(study, crowd.choose_nearer, limit=5)
        schedule.enqueue_refreshes()
    assert len(work()) == 1
    assert work() == []
    set_exclusion(study.evaluators.first(), True, "Staff")
    assert len(work()) == 1


def test_costly_results_rest_while_people_answer_but_not_once_closed(create, run_jobs, no_charts):
    study = create()

    def recomputed(seconds_ago, change=lambda: crowd.answer(study, crowd.choose_nearer, limit=1)):
        Snapshot.objects.update(cpu_seconds=2, computed_at=timezone.now() - timedelta(seconds=seconds_ago))
        change()
        schedule.enqueue_refreshes()
        return len(run_jobs())

    assert [recomputed(0), recomputed(15), recomputed(30)] == [1, 0, 1]
    assert recomputed(0, lambda: close_study(study)) == 1


def test_a_failed_recomputation_is_shown_and_not_retried_at_once(create, run_jobs, researcher, monkeypatch):
    def refuse(protocol):
        raise Refusal("There are too many ratings.")

    study = create()
    monkeypatch.setattr("triangle_app.results.result.compute_result", refuse)
    for expected in (1, 0):
        schedule.enqueue_refreshes()
        assert len(run_jobs()) == expected
    assert "too many ratings" in researcher.get(f"{study.get_absolute_url()}results/").text


def test_no_page_asks_more_queries_of_a_larger_study(create, work, researcher, no_charts):
    def queries(name, questions, evaluators):
        study = create("--questions", questions, "--evaluators", evaluators, name=name)
        crowd.answer(study, crowd.choose_nearer)
        work()
        with CaptureQueriesContext(connection) as asked:
            for path in ("results/", "questions/", "questions/1/", "evaluators/", "results/report/"):
                assert researcher.get(study.get_absolute_url() + path).status_code == 200
        return len(asked)

    assert queries("small", 2, 2) == queries("large", 20, 15)


def test_questions_show_votes_beside_each_models_choice_and_reports(create, work, researcher, triangle, no_charts):
    study = create("--design", "graded", "--questions", 5, "--evaluators", 4)

    def respond(screen, distances, rng):
        if screen.question.number == 4 and screen.evaluator == study.evaluators.first():
            return {"skip": "broken", "note": AWKWARD}
        return {"choice": 1 + (distances.argmax() if screen.question.number == 2 else distances.argmin())}

    crowd.answer(study, respond)
    work()
    (against,) = triangle("study", "votes", "trial", "--only", "contradicted")["questions"]
    assert against["number"] == 3
    assert {option["people"]: "truth" in option["models"] for option in against["options"]} == {
        "0 votes": True,
        "4 votes": False,
    }
    root = f"{study.get_absolute_url()}questions/"
    assert re.findall(r'id="question-(\d+)', researcher.get(f"{root}?show=contradicted").text) == ["3"]
    broken = researcher.get(f"{root}?show=broken").text
    assert re.findall(r'id="question-(\d+)', broken) == ["5"] and "&lt;b&gt;$x" in broken and "3 votes" in broken
    assert study.questions.get(number=2).b.text[-60:] in researcher.get(f"{root}3/").text
    assert researcher.get(f"{root}6/").status_code == 404


def test_who_answered_excludes_and_includes_at_once(create, work, researcher, no_charts):
    study = create()
    crowd.answer(study, crowd.choose_nearer)
    work()
    path = f"/studies/evaluators/{study.evaluators.first().pk}/exclude/"
    assert (
        "Flagged or excluded (1)" in researcher.post(path, {"action": "exclude", "reason": "Staff"}, follow=True).text
    )
    work()
    assert "If everybody counted (16 more answers)" in researcher.get(f"{study.get_absolute_url()}results/report/").text
    assert "Flagged or excluded (0)" in researcher.post(path, {"action": "include"}, follow=True).text


@pytest.fixture
def answered(create, add_model):
    add_model(AWKWARD, 2)
    study = create(models=f"truth,{AWKWARD}")
    crowd.answer(study, crowd.choose_nearer)
    return study


def test_charts_save_in_three_formats_and_keep_names_as_text(answered, triangle, tmp_path):
    for kind in ("svg", "png", "pdf"):
        triangle("study", "chart", "trial", tmp_path / f"chart.{kind}")
    assert AWKWARD in ElementTree.parse(tmp_path / "chart.svg").getroot().itertext()
    assert (tmp_path / "chart.png").read_bytes()[1:4] == b"PNG"
    assert (tmp_path / "chart.pdf").read_bytes()[:4] == b"%PDF"
    with pytest.raises(Refusal, match="choose from agreement, gaps, threshold-1"):
        triangle("study", "chart", "trial", tmp_path / "other.svg", "--chart", "pie")
    with pytest.raises(Refusal, match="svg"):
        triangle("study", "chart", "trial", tmp_path / "other.gif")
    assert not list(tmp_path.glob("other.*"))


def test_the_report_needs_no_other_file_and_its_styles_pass_the_policy(answered, researcher):
    response = researcher.get(f"{answered.get_absolute_url()}results/report/")
    page = response.text
    assert "truth wins" in page and "<svg" in page and "Rao and Scott" in page and "Nobody was excluded" in page
    assert not re.search(r'(src|href)="(?!#|data:)| style=|<script|<b>', page)
    nonce = re.search(r'<style nonce="([^"]+)"', page)[1]
    assert f"'nonce-{nonce}'" in response["Content-Security-Policy"]


def test_index_arrays_name_the_article_that_each_person_chose(answered, triangle, tmp_path):
    triangle("study", "arrays", "trial", tmp_path / "out.npz")
    arrays = np.load(tmp_path / "out.npz", allow_pickle=False)
    expected = []
    for answer in answered.answers.order_by("pk"):
        question = answer.question
        chosen, other = (question.a, question.b) if answer.choice == 1 else (question.b, question.a)
        expected.append([question.anchor.article_id, chosen.article_id, other.article_id, answer.evaluator.name])
    columns = [arrays["ids"][arrays[name]] for name in ("anchor", "chosen", "other")]
    assert np.column_stack([*columns, arrays["evaluators"][arrays["evaluator"]]]).tolist() == expected


def test_the_terminal_form_leads_with_the_verdict(answered):
    printed = io.StringIO()
    call_command("study", "results", "trial", stdout=printed)
    assert printed.getvalue().startswith("truth wins") and AWKWARD in printed.getvalue()


def test_with_many_models_only_the_leaders_pairs_are_unfolded(create, add_model, work, researcher, no_charts):
    for seed in (2, 3, 4):
        add_model(f"other-{seed}", 1, seed=seed)
    study = create(models="rough,truth,other-2,other-3,other-4")
    crowd.answer(study, crowd.choose_nearer)
    work()
    unfolded, folded = researcher.get(f"{study.get_absolute_url()}results/").text.split('id="other-pairs"')
    assert (unfolded.count(">against <"), folded.count(">against <")) == (4, 6)


def test_a_draft_has_no_results(create, triangle, researcher):
    study = create("--draft")
    with pytest.raises(Refusal, match="Launch it first"):
        triangle("study", "results", "trial")
    assert researcher.get(f"{study.get_absolute_url()}results/").status_code == 302
