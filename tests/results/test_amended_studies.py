"""Verdicts of studies that were changed after they were drawn."""

from tests.results import crowd
from triangle_app.studies.selectors import study_named


def test_a_twin_added_to_a_graded_draft_competes_as_one_with_its_original(create, add_model, triangle):
    study = create("--design", "graded", "--questions", 60, "--evaluators", 8, "--draft")
    add_model("twin", 0)
    triangle("study", "add-model", "trial", "twin")
    triangle("study", "launch", "trial")
    crowd.answer(study_named(study.name), lambda screen, distances, rng: {"choice": 1 + distances.argmin()})
    assert triangle("study", "results", "trial")["verdict"]["winner"] == "truth"


def test_a_copy_without_a_model_that_set_the_weights_draws_no_more_questions(create, add_model, triangle):
    count = create("--questions", 5, "--evaluators", 2).questions.count()
    add_model("other", 0.5)
    triangle("study", "copy", "trial", "again", "--same-questions", "--models", "truth,other")
    triangle("study", "add-places", "again", 2)
    assert (study_named("again").questions.count(), study_named("again").evaluators.count()) == (count, 4)


def test_an_odd_one_out_study_that_is_ended_early_claims_no_stopping_rule(create, triangle):
    study = create("--protocol", "odd-one-out", "--questions", 1, "--evaluators", 15)
    crowd.answer(study, crowd.spot_odd_text, limit=8)
    triangle("study", "close", "trial")
    text = triangle("study", "results", "trial")["verdict"]["text"]
    assert "p-values come out too small" in text and "sequential" not in text


def test_imported_ratings_keep_their_note(create, triangle, tmp_path):
    (tmp_path / "rated.csv").write_text("rater,a,b,rating\nx,n0-000,n0-006,5\nx,n0-001,n0-000,1\n")
    triangle(
        "study", "import", "rated", tmp_path / "rated.csv", "--corpus", "news", "--models", "truth", "--note", "A desk."
    )
    assert "A desk." in study_named("rated").provenance


def test_exporting_an_open_fixed_study_is_no_way_to_an_early_verdict(create, triangle, tmp_path):
    crowd.answer(create("--questions", 10), crowd.choose_nearer, limit=40)
    triangle("study", "export", "trial", tmp_path / "early.csv")
    triangle("study", "import", "peek", tmp_path / "early.csv", "--corpus", "news", "--models", "truth,rough")
    assert triangle("study", "results", "peek")["rule"] == "sequential"


def test_a_reopened_sequential_study_counts_the_answers_that_came_while_it_was_closed(create, triangle):
    crowd.answer(study := create("--rule", "sequential"), crowd.choose_nearer, limit=20)
    triangle("study", "close", "trial")
    study.answers.filter(position=2).update(is_late=True)
    assert triangle("study", "results", "trial")["answers"] == 10
    triangle("study", "reopen", "trial")
    assert triangle("study", "results", "trial")["answers"] == 20


def test_a_second_round_keeps_the_baseline(create, add_model, triangle):
    create("--design", "head-to-head", "--baseline", "rough")
    add_model("other", 0.5)
    triangle("study", "copy", "trial", "again", "--models", "other")
    assert (study_named("again").baseline, study_named("again").judges.count()) == ("rough", 2)


def test_a_fixed_study_that_is_cut_short_needs_a_smaller_p_than_a_sequential_one(create, triangle):
    found = {}
    for rule in ("sequential", "fixed"):
        study = create("--rule", rule, "--evaluators", 5, "--questions", 20, name=rule)
        crowd.answer(study, lambda screen, distances, rng: {"choice": 1 + distances.argmin()}, limit=40)
        triangle("study", "close", rule)
        found[rule] = triangle("study", "results", rule)
    assert 0.001 < found["fixed"]["comparisons"][0]["p"] < 0.01
    assert [results["verdict"]["winner"] for results in found.values()] == ["truth", None]
