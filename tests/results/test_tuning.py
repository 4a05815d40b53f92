import html
import re

import numpy as np
import pytest

from evaluation.errors import Refusal
from tests.results import crowd
from triangle_app.results.services import current_results
from triangle_app.spaces.models import Space
from triangle_app.spaces.selectors import parts_of
from triangle_app.spaces.vectors import vectors_of
from triangle_app.studies.selectors import study_named
from triangle_app.studies.services import set_exclusion


@pytest.fixture
def split_minds(create, add_model):
    """People follow the sum of two models' distances, so a blend should beat either."""
    add_model("other", 1.5, seed=5)
    study = create("--questions", 60, models="rough,other")
    total = sum(judge.distances for judge in study.judges.all())
    crowd.answer(study, lambda screen, *_: {"choice": 1 + total[screen.question.number].argmin()})
    return study


def test_a_blend_beats_its_parts_on_held_out_anchors_and_recommends(split_minds, triangle):
    tuning = triangle("model", "tune", "trial", "tuned")
    assert tuning["agreement"] > 0.93 > tuning["baseline"]["agreement"]
    assert tuning["weights"]["rough"] == pytest.approx(tuning["weights"]["other"], rel=0.3)
    assert len(triangle("recommend", "tuned", crowd.IDS[0], "--no-rules")["recommendations"]) == 10


def test_a_tuned_model_shows_only_held_out_agreement_and_cannot_win_its_own_study(split_minds, triangle):
    before = current_results(split_minds)
    tuning = triangle("model", "tune", "trial", "tuned")
    triangle("study", "add-model", "trial", "tuned")
    results = current_results(split_minds)
    tuned = results["models"][2]
    assert (tuned["tuned_here"], tuned["agreement"], tuned["per_evaluator"]) == (True, tuning["agreement"], {})
    assert results["comparisons"] == before["comparisons"]
    assert results["verdict"]["headline"] == before["verdict"]["headline"]
    assert triangle("model", "tune", "trial", "again")["weights"] == pytest.approx(tuning["weights"])


def test_the_button_tunes_and_the_dashboard_keeps_the_outcome(split_minds, researcher, work, no_charts):
    path = f"{split_minds.get_absolute_url()}results/"
    form = {"name": "rough", "method": "blend", "models": ["rough", "other"]}
    assert researcher.post(f"{path}tune/", form).status_code == 400
    assert researcher.post(f"{path}tune/", form | {"name": "tuned"}).status_code == 302
    work()
    work()
    assert "On anchors that it had not seen" in researcher.get(path).text


def test_weights_on_topics_learn_which_topics_people_care_about(spaces, triangle):
    options = "--models", "lda-3,lda-8", "--design", "contested", "--questions", 50
    triangle("study", "create", "trial", "--corpus", "news", *options)
    revisions = list(spaces[1].corpus.revisions.values_list("pk", flat=True))
    roots = dict(zip(revisions, np.sqrt(vectors_of(spaces[1], revisions)[:, :2]), strict=True))

    def by_two_topics(screen, *_):
        anchor, *candidates = (roots[text] for text in screen.question.text_ids)
        return {"choice": 1 + np.square(np.array(candidates) - anchor).sum(axis=1).argmin()}

    crowd.answer(study_named("trial"), by_two_topics)
    tuning = triangle("model", "tune", "trial", "tuned", "--method", "topics", "--models", "lda-8")
    assert tuning["agreement"] > tuning["baseline"]["agreement"]
    weights = parts_of(Space.objects.get(name="tuned"))[0].topic_weights
    assert min(weights[:2]) > max(weights[2:])


def test_too_few_anchors_or_no_topics_are_refused_and_make_no_model(create, triangle):
    crowd.answer(create("--design", "graded"), crowd.choose_nearer)
    for options, cause in (([], "20 different anchors"), (["--method", "topics"], "topics"), (["--models", "x"], "x")):
        with pytest.raises(Refusal, match=cause):
            triangle("model", "tune", "trial", "tuned", *options)
    assert not Space.objects.filter(name="tuned").exists()


def test_a_tuned_model_cannot_win_on_the_same_answers_under_another_name(split_minds, create, triangle, tmp_path):
    triangle("model", "tune", "trial", "tuned")
    triangle("study", "export", "trial", file := tmp_path / "answers.csv")
    triangle("study", "delete", "trial", "--yes")
    triangle("study", "import", "again", file, "--corpus", "news", "--models", "rough,tuned")
    results = triangle("study", "results", "again")
    assert (results["models"][1]["tuned_here"], results["verdict"]["winner"]) == (True, None)

    create("--seed", 9, name="fresh", models="rough,tuned")
    assert not triangle("study", "results", "fresh")["models"][1]["tuned_here"]


def test_a_new_study_with_a_deleted_ones_name_can_judge_its_tuned_model(split_minds, triangle, create):
    triangle("model", "tune", "trial", "tuned")
    triangle("study", "delete", "trial", "--yes")
    assert not current_results(create("--seed", 9, models="rough,tuned"))["models"][1]["tuned_here"]


def test_a_tuned_model_is_on_the_pages_for_just_as_long_as_it_exists(
    split_minds, triangle, researcher, work, no_charts
):
    def pages():
        return [researcher.get(f"{split_minds.get_absolute_url()}results/{path}").text for path in ("", "report/")]

    work()
    triangle("model", "tune", "trial", "my-blend")
    assert all("my-blend" in page for page in pages())
    promote = re.search(r'href="([^"]+)"><span>Promote <bdi>my-blend', pages()[0])[1]
    assert researcher.get(html.unescape(promote)).status_code == 200
    work()
    triangle("model", "delete", "my-blend")
    assert not any("my-blend" in page for page in pages())
    assert len(work()) == 1 and "my-blend" not in split_minds.snapshots.get().document


def test_tuning_figures_are_marked_while_other_people_count(split_minds, triangle):
    first, second = split_minds.evaluators.all()[:2]
    set_exclusion(first, True, "Staff")
    triangle("model", "tune", "trial", "tuned")
    for person, excluded, outdated in ((second, True, True), (second, False, False), (first, False, True)):
        set_exclusion(person, excluded, "Staff")
        (tuning,) = current_results(split_minds)["tunings"]
        assert tuning["outdated"] == ("people who count have changed" in tuning["text"]) == outdated


def test_a_retrained_blend_still_cannot_be_judged_on_the_answers_that_set_its_weights(spaces, triangle, tmp_path):
    triangle("study", "create", "trial", "--corpus", "news", "--models", "lda-3,lda-8", "--design", "contested")
    crowd.answer(study_named("trial"), crowd.choose_nearer, limit=60)
    triangle("study", "close", "trial")
    triangle("model", "tune", "trial", "tuned")
    triangle("model", "retrain", "tuned", "retrained")
    triangle("study", "export", "trial", file := tmp_path / "answers.csv")
    triangle("study", "import", "again", file, "--corpus", "news", "--models", "lda-3,retrained")
    assert triangle("study", "results", "again")["models"][1]["tuned_here"]
