"""Head-to-head studies, from their options to their stock of questions."""

import csv
from collections import Counter

import numpy as np
import pytest

from evaluation.errors import Refusal
from tests.support import news
from triangle_app.corpora.selectors import revision_column
from triangle_app.studies.building import read_sheet
from triangle_app.studies.selectors import study_named

IDS = [article["id"] for article in news.articles()]


@pytest.fixture
def current(triangle, spaces, tmp_path):
    """A recommender that knows half of the articles, and shows the three that follow each."""
    lists = {IDS[row]: IDS[row + 1 : row + 4] for row in range(60)}
    with (tmp_path / "lists.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["id", "rec_1", "rec_2", "rec_3"], *([key, *lists[key]] for key in lists)])
    triangle("model", "import", "news", "current", tmp_path / "lists.csv", "--lists")
    return lists


def questions_of(study):
    sheet, names = read_sheet(study), study.pool["judges"]
    ids = revision_column("article_id", {text for texts in sheet.texts for text in texts})
    return [
        ([names[judge] for judge in pair], [ids[text] for text in sheet.texts[number]])
        for number, pair in sheet.pairs.items()
    ]


def test_each_link_is_one_that_only_its_own_model_serves(triangle, make_study):
    study = make_study("--top", 3, "--evaluators", 3, "--questions", 4)
    assert (study.design, study.rule, study.recipe["show"], study.questions.count()) == (
        "head-to-head",
        "sequential",
        "lead",
        12,
    )
    for models, (anchor, a, b) in questions_of(study):
        first, second = (
            [link["id"] for link in triangle("recommend", model, anchor, "-n", 3)["recommendations"]]
            for model in models
        )
        assert (a in first, a in second, b in first, b in second) == (True, False, False, True)
    assert [set(map(tuple, judge.distances)) for judge in study.judges.all()] == [{(0, 1)}, {(1, 0)}]


def test_imported_lists_compete_as_the_baseline_where_they_have_links(make_study, current):
    study = make_study("--baseline", "current", "--evaluators", 2, "--questions", 10)
    assert (study.baseline, study.pool["coverage"]) == ("current", 0.5)
    questions = questions_of(study)
    assert set(Counter(tuple(models) for models, _ in questions).values()) == {20}
    assert all(anchor in current for _, (anchor, _, _) in questions)
    assert all(b in current[anchor] for models, (anchor, _, b) in questions if "current" in models)
    met = ~np.isnan(study.judges.get(name="current").distances).any(axis=1)
    assert met.tolist() == ["current" in models for models, _ in questions]


def test_lists_are_refused_where_the_whole_space_is_measured(make_study, current):
    with pytest.raises(Refusal, match="only has lists of links"):
        make_study("--models", "lda-3,current", "--design", "contested")


def test_lists_judge_given_questions_by_rank(make_study, current, tmp_path):
    rows = [(0, 2, 1), (0, 3, 50), (0, 50, 51), (100, 1, 2)]
    (tmp_path / "own.csv").write_text("anchor,a,b\n" + "\n".join(",".join(IDS[n] for n in row) for row in rows))
    study = make_study("--models", "current", "--from", tmp_path / "own.csv")
    differences = np.sign(np.diff(study.judges.get().distances).ravel())
    np.testing.assert_array_equal(differences, [-1, 1, 0, np.nan])


def test_models_with_the_same_links_compete_as_one_under_the_baseline_s_name(triangle, make_study):
    triangle("model", "train", "news", "twin", "--kind", "lda", "--topics", 8)
    study = make_study("--baseline", "twin", "--evaluators", 2)
    assert study.pool["identical"] == [["twin", "lda-8"]]
    assert {tuple(models) for models, _ in questions_of(study)} == {("lda-3", "twin")}
    np.testing.assert_array_equal(*(study.judges.get(name=name).distances for name in ("twin", "lda-8")))
    with pytest.raises(Refusal, match="show the same links"):
        make_study("--models", "twin,lda-8", name="twins")


def test_more_places_extend_every_pair_s_stock_on_new_anchors(triangle, make_study, current):
    study = make_study("--baseline", "current", "--evaluators", 2, "--questions", 5)
    triangle("study", "add-places", "study", 2)
    anchors = Counter((*models, anchor) for models, (anchor, _, _) in questions_of(study))
    assert (len(anchors), max(anchors.values())) == (3 * 20, 1)
    assert all(len(judge.distances) == 60 for judge in study.judges.all())


def test_a_later_model_needs_new_questions_and_a_copy_gives_them(triangle, make_study):
    make_study("--evaluators", 2)
    triangle("model", "train", "news", "words", "--kind", "tfidf")
    with pytest.raises(Refusal, match="needs new ones"):
        triangle("study", "add-model", "study", "words")
    with pytest.raises(Refusal, match="other models need new questions"):
        triangle("study", "copy", "study", "second", "--models", "lda-8,words", "--same-questions")
    triangle("study", "copy", "study", "second", "--models", "lda-8,words")
    triangle("study", "copy", "study", "same", "--same-questions")
    assert {tuple(models) for models, _ in questions_of(study_named("second"))} == {("lda-8", "words")}
    assert questions_of(study_named("same")) == questions_of(study_named("study"))


def test_the_plan_counts_the_models_and_follows_the_stopping_rule(triangle, current):
    def plan(*options):
        return triangle(
            "study", "plan", "--corpus", "news", "--models", "lda-3,lda-8", "--evaluators", 30, "--gap", 70, *options
        )

    two, three = plan(), plan("--baseline", "current")
    assert "prefer 85% of the time" in two["text"]
    assert "on the 50% of articles" in three["text"]
    assert plan("--rule", "fixed")["answers"] < two["answers"] < three["answers"]
    assert plan("--questions", 40)["minutes"] < plan("--questions", 40, "--show", "whole")["minutes"]
    assert "those two are too close to matter" in plan("--gap", 20)["text"]
