import json
import re
from collections import defaultdict

import numpy as np
import pytest

from tests.results import crowd
from triangle_app.results.services import current_results
from triangle_app.studies.models import Answer, Question
from triangle_app.studies.services import close_study, set_exclusion

TABLE = ["aaaaaaaaabbb", "aaabaaabaaab", "aaaaaaaaabbb", "aaaaabababbb", "aabaaabbbabb"]
PREDICTIONS = {"X": "aaaaaaaaabaa", "Y": "bbbbbbbbbbaa", "Z": "aaaa-abaabaa"}


@pytest.fixture
def worked_example(triangle, corpus, tmp_path):
    """Import five people's answers to twelve questions, for models that predict as PREDICTIONS says."""

    def load(models, anchors=range(12)):
        for name in models.split(","):
            vectors = np.zeros((120, 1))
            for question, pick in enumerate(PREDICTIONS[name]):
                vectors[[20 + question, 40 + question], 0] = {"a": (1, 2), "b": (2, 1), "-": (1, 1)}[pick]
            np.savez(tmp_path / "model.npz", ids=crowd.IDS, vectors=np.column_stack([vectors, np.ones(120)]))
            triangle("model", "import", "news", name, tmp_path / "model.npz", "--distance", "euclidean")
        lines = ["evaluator,anchor,a,b,choice"]
        for person, picks in enumerate(TABLE, start=1):
            for question, pick in enumerate(picks):
                anchor, a, b = (crowd.IDS[index] for index in (anchors[question], 20 + question, 40 + question))
                lines.append(f"e{person},{anchor},{a},{b},{a if pick == 'a' else b}")
        (tmp_path / "answers.csv").write_text("\n".join([*lines, f"e6,{anchor},{a},{b},tie"]))
        triangle("study", "import", "table", tmp_path / "answers.csv", "--corpus", "news", "--models", models)
        return triangle("study", "results", "table")

    return load


def close_to(expected):
    return pytest.approx(expected, rel=1e-4)


def test_the_command_gives_the_figures_of_a_worked_example(worked_example):
    results = worked_example("X,Y")
    assert (results["answers"], results["evaluators"], results["questions"]) == (60, 5, 12)
    assert results["skipped"]["tie"] == 1
    x, pair = results["models"][0], results["comparisons"][0]
    assert x["per_evaluator"] == close_to({"e1": 10 / 12, "e2": 8 / 12, "e3": 10 / 12, "e4": 8 / 12, "e5": 5 / 12})
    figures = [x[key] for key in ("agreement", "variance", "chi2", "p_pooled", "p")] + x["interval"]
    assert figures == close_to([0.683333, 0.0291667, 8.06667, 0.0045087, 0.175241, 0.382616, 0.882542])
    assert (pair["a"], pair["b"]) == ("X", "Y")
    assert [pair["difference"], *pair["interval"], pair["p"]] == close_to([0.483333, 0.0196192, 0.679578, 0.0444323])
    assert results["verdict"]["winner"] == "X"
    assert results["between_people"]["ceiling"] == close_to(0.816228)


def test_a_rival_that_seldom_differs_leaves_too_few_answers_and_says_what_would_settle_it(worked_example):
    results = worked_example("X,Y,Z")
    assert [pair["p"] for pair in results["comparisons"]] == close_to([0.133297, 1, 0.133297])
    assert (results["verdict"]["outcome"], results["verdict"]["leader"]) == ("too few answers", "X")
    assert results["verdict"]["winner"] is None
    assert "contested study of X and Z" in results["next_step"]


def test_questions_that_share_an_anchor_count_as_one(worked_example):
    results = worked_example("X,Y", anchors=[0, 1, 2] * 4)
    assert results["verdict"]["winner"] is None
    assert results["models"][0]["scope"] == "too few"


def test_a_single_model_has_no_verdict(worked_example):
    results = worked_example("X")
    assert (results["verdict"]["winner"], results["comparisons"]) == (None, [])
    assert results["models"][0]["p"] == close_to(0.175241)


def test_weighted_agreement_equals_a_plain_recomputation_from_the_counted_rows(create):
    study = create("--questions", 14, "--repeats", 2, "--attention-checks", 2, "--allow-unsure")

    def sometimes_unsure(screen, distances, rng):
        return {"skip": "unsure"} if rng.random() < 0.1 else crowd.choose_nearer(screen, distances, rng)

    crowd.answer(study, sometimes_unsure)
    set_exclusion(study.evaluators.first(), True, "A trial run")
    rows = list(study.answers.filter(skip="", is_repeat=False, question__is_check=False, evaluator__excluded_at=None))
    asked, share = np.mean([row.question.contested for row in rows]), study.pool["contested_share"]
    weights = [share / asked if row.question.contested else (1 - share) / (1 - asked) for row in rows]

    results = current_results(study)
    assert results["answers"] == len(rows) < study.answers.count()
    for judge, model in zip(study.judges.all(), results["models"], strict=True):
        distances = judge.distances
        scores = [distances[row.question.number].argmin() == row.choice - 1 for row in rows]
        assert model["agreement"] == pytest.approx(np.average(scores, weights=weights))
        each = defaultdict(list)
        for row, score in zip(rows, scores, strict=True):
            each[row.evaluator.name].append(score)
        assert model["per_evaluator"] == pytest.approx({name: np.mean(scores) for name, scores in each.items()})


@pytest.mark.parametrize("protocol", ["triplet", "odd-one-out", "odd-of-three", "rating"])
def test_a_study_without_answers_gives_strict_json_with_every_key(create, protocol):
    study = create("--questions", 4, *(["--protocol", protocol] if protocol != "triplet" else []))
    results = json.loads(json.dumps(current_results(study), allow_nan=False))
    assert (results["answers"], results["comparisons"], results["verdict"]["leader"]) == (0, [], None)
    keys = {"name", "agreement", "variance", "interval", "per_evaluator", "chi2", "p_pooled", "p"}
    assert [keys <= model.keys() for model in results["models"]] == [True, True]


def test_identical_models_compete_as_one(create, add_model):
    add_model("twin", 0)
    study = create(models="truth,twin,rough")
    crowd.answer(study, crowd.choose_nearer)
    results = current_results(study)
    assert results["verdict"]["winner"] == "truth"
    assert [(pair["a"], pair["b"]) for pair in results["comparisons"]] == [("truth", "rough")]
    assert results["models"][1]["same_as"] == "truth"


def test_a_later_model_is_marked_and_can_win_a_fixed_study_but_not_a_sequential_one(create, add_model, triangle):
    add_model("poor", 3, seed=2)
    add_model("good", 0.3)
    for rule, winner in (("fixed", "truth"), ("sequential", "good")):
        study = create("--rule", rule, "--questions", 40, name=rule, models="good,poor")
        triangle("study", "add-model", rule, "truth")
        truth = study.judges.last().distances
        crowd.answer(study, lambda screen, *_, truth=truth: {"choice": 1 + truth[screen.question.number].argmin()})
        results = current_results(study)
        assert results["models"][2]["added_afterwards"]
        assert results["verdict"]["winner"] == winner
        assert "added afterwards" in results["verdict"]["text"]


def test_a_later_model_with_large_gaps_stands_aside_and_changes_nothing(create, add_model, triangle):
    study = create()
    crowd.answer(study, crowd.choose_nearer)
    before = current_results(study)
    add_model("partial", 0.1, articles=100)
    triangle("study", "add-model", "trial", "partial")
    after = current_results(study)
    assert (after["models"][:2], after["comparisons"]) == (before["models"], before["comparisons"])
    assert after["models"][2]["unjudged"] > 16 and after["models"][2]["agreement"] > 0.6
    assert "partial cannot judge" in after["verdict"]["text"]


def test_a_later_model_with_a_small_gap_is_compared_on_the_answers_that_all_can_judge(create, add_model, triangle):
    study = create("--questions", 30)
    crowd.answer(study, crowd.choose_nearer)
    add_model("nearly", 0.3, articles=119)
    triangle("study", "add-model", "trial", "nearly")
    results = current_results(study)
    assert len(results["comparisons"]) == 3
    assert f"leave out {results['models'][2]['unjudged']} of the answers" in results["verdict"]["text"]


def test_the_verdict_is_given_with_and_without_exclusions(create):
    study = create("--questions", 24, "--evaluators", 12)
    contrary = list(study.evaluators.all()[:4])
    crowd.answer(study, crowd.choose_farther, people=contrary)
    crowd.answer(study, crowd.choose_nearer)
    everybody = current_results(study)
    assert everybody["verdict_without_exclusions"] is None
    for evaluator in contrary:
        set_exclusion(evaluator, True, "Misread the task")
    results = current_results(study)
    assert results["verdict"]["winner"] == "truth"
    assert results["verdict_without_exclusions"] == everybody["verdict"]
    assert everybody["verdict"]["winner"] is None


def test_flags_fall_on_the_careless_and_exclude_nobody(create):
    study = create("--design", "graded", "--questions", 24)
    careless = study.evaluators.first()
    crowd.answer(study, crowd.click_left, people=[careless])
    crowd.answer(study, crowd.choose_nearer)
    results = current_results(study)
    flags = {person["name"]: set(person["flags"]) for person in results["people"] if person["flags"]}
    assert flags == {careless.name: {"side bias", "speeder"}}
    assert results["evaluators"] == 10


def test_groups_and_categories_divide_the_answers(create):
    study = create("--design", "graded", "--questions", 24)
    desk = list(study.evaluators.all()[:4])
    study.evaluators.filter(pk__in=[person.pk for person in desk]).update(group="Desk")
    crowd.answer(study, crowd.choose_farther, people=desk)
    crowd.answer(study, crowd.choose_nearer)
    results = current_results(study)
    groups = {group["name"]: (group["answers"], group["models"][0]["agreement"]) for group in results["groups"]}
    assert groups["Desk"] == (96, 0) and groups["No group"][1] > 0.7
    for category in results["categories"]:
        assert category["answers"] == Answer.objects.filter(question__anchor__category=category["name"]).count()
    assert sum(category["answers"] for category in results["categories"]) == 240


def test_people_who_always_take_one_systems_text_prefer_that_system(create):
    study = create("--design", "graded", "--questions", 12, "--evaluators", 6)
    study.material = "summaries"
    study.save()
    texts = study.corpus.revisions.order_by("pk")
    writer, machine = texts[0], texts[1]
    Question.objects.filter(study=study).update(a=writer, b=machine)
    crowd.answer(study, lambda *_: {"choice": 2}, limit=66)
    assert current_results(study)["systems"] == []
    close_study(study)
    (pair,) = current_results(study)["systems"]
    assert (pair["preferred"], pair["b"], pair["a_wins"]) == (machine.category, writer.category, 66)


def test_metrics_are_never_sent_to_a_contested_study(create):
    study = create("--design", "graded", "--questions", 40, models="rough,rouge1")
    crowd.answer(study, crowd.click_left)
    assert current_results(study)["next_step"].startswith("To settle it, run a new study of")


def test_real_answers_and_the_ratings_behind_them_name_the_same_leader(triangle, shared_data):
    lee = shared_data / "lee"
    triangle("corpus", "import", "lee", lee / "articles.jsonl")
    triangle("model", "train", "lee", "tfidf", "--kind", "tfidf")
    triangle("model", "train", "lee", "lsa", "--kind", "lsa", "--topics", 3)
    for name in ("answers", "ratings"):
        triangle("study", "import", name, lee / f"{name}.csv", "--corpus", "lee", "--models", "lsa,tfidf")
    answers, ratings = (triangle("study", "results", name) for name in ("answers", "ratings"))
    assert (answers["answers"], answers["evaluators"], answers["questions"]) == (22_340, 69, 13_662)
    assert answers["verdict"]["leader"] == ratings["verdict"]["leader"] == "tfidf"
    assert ratings["scale"] == [1, 5] and ratings["top_picks"][0]["name"] == "tfidf"
    assert ratings["derived"] and not any(person["excluded"] for person in ratings["people"])


def test_many_metrics_get_their_usual_names_and_a_short_headline(create, work, researcher, no_charts):
    study = create("--design", "graded", "--questions", 60, "--evaluators", 1, models="rough,rouge1,rouge2,rougeL")
    crowd.answer(study, crowd.click_left)
    work()
    verdict = current_results(study)["verdict"]
    assert 1 <= verdict["headline"].count("ROUGE-") <= 3
    for path in ("results/", "results/report/", "questions/"):
        assert not re.search(r"rouge[12LS]", researcher.get(study.get_absolute_url() + path).text)
