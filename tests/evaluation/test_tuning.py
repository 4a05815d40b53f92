import numpy as np
import pytest

from evaluation.distances import Points
from evaluation.errors import Refusal
from evaluation.simulation import choose_by_margin
from evaluation.statistics.answers import Answers, Judge
from evaluation.tuning import fit_weights, topic_margins, tune


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def one_answer_each(choice):
    return Answers(evaluator=np.arange(len(choice)) % 10, question=np.arange(len(choice)), choice=choice)


def test_the_weights_of_a_small_table():
    margins = np.array([(2, 1, -1), (1, -1, 1), (-1, 2, 1), (-2, -1, 1), (1, 1, 2), (-1, -2, -1)])
    for_a = np.repeat([1.0, 0.0], 3)
    weights = fit_weights(margins, for_a, 1 - for_a, np.sqrt((margins**2).mean(axis=0)))
    assert weights == pytest.approx([0.610899, 0.569883, 0], rel=1e-4)


def test_a_blend_recovers_what_people_weigh_whatever_the_units(rng):
    first, second, useless = rng.random((3, 3000, 2))
    answers = one_answer_each(choose_by_margin(2 * first + second, 0.3, rng))
    judges = [Judge("first", first), Judge("second", 1000 * second), Judge("useless", useless)]
    result = tune(answers, [*judges, Judge("backwards", -first), Judge("blind", 0 * first)], rng)
    weights = result.model_weights
    assert weights["first"] / (1000 * weights["second"]) == pytest.approx(2, rel=0.15)
    assert weights["backwards"] == weights["blind"] == 0
    assert result.influence["useless"] < 0.03
    assert result.baseline_name == "first"
    assert result.gap.difference == pytest.approx(result.held_out.mean - result.baseline.mean)
    assert result.gap.interval[0] > 0


def test_topic_weights_find_the_topics_that_people_care_about(rng):
    vectors = rng.dirichlet(np.full(8, 0.5), 200)
    triplets = rng.integers(200, size=(2000, 3))

    def distances(**options):
        return Points(vectors, "hellinger", **options).between(triplets[:, :1], triplets[:, 1:])

    answers = one_answer_each(choose_by_margin(distances(topic_weights=np.arange(8) < 2), 0.03, rng))
    margins = topic_margins(vectors, triplets)
    result = tune(answers, [Judge("lda", distances())], rng, topics={"lda": margins}, blend=False)
    weights = result.topic_weights["lda"]
    assert result.model_weights == {}
    assert weights[:2].min() > 5 * weights[2:].max()
    assert result.gap.difference > 0.1
    assert np.diff(distances(topic_weights=weights)).ravel() == pytest.approx(margins @ weights)


def test_pure_noise_is_reported_as_chance_even_when_an_anchors_answers_agree(rng):
    question = np.repeat(np.arange(40), 5)
    agreements = []
    for _ in range(30):
        choice = (rng.normal(size=40)[question] + rng.normal(size=200) > 0).astype(int)
        answers = Answers(evaluator=np.arange(200) % 5, question=np.arange(200), choice=choice, anchors=question)
        judges = [Judge(str(number), rng.random((40, 2))[question]) for number in range(30)]
        agreements.append(tune(answers, judges, rng).held_out.mean)
    assert np.mean(agreements) == pytest.approx(0.5, abs=0.03)


def test_too_few_anchors_are_refused(rng):
    with pytest.raises(Refusal, match="at least 20 different anchors"):
        tune(one_answer_each(np.zeros(19, dtype=int)), [Judge("model", rng.random((19, 2)))], rng)


def test_a_model_that_would_tie_on_everything_is_refused(rng):
    with pytest.raises(Refusal, match="nothing to weight"):
        tune(one_answer_each(np.zeros(30, dtype=int)), [Judge("backwards", np.tile([1, 0], (30, 1)))], rng)


def test_pairs_learned_by_heart_do_not_count_on_new_articles(rng):
    triplets = np.array([rng.choice(20, 3, replace=False) for _ in range(1500)])
    liking = rng.random((20, 20))
    liking += liking.T
    answers = Answers(
        evaluator=np.arange(1500) % 10,
        question=np.arange(1500),
        choice=liking[triplets[:, :1], triplets[:, 1:]].argmax(axis=1),
        anchors=triplets[:, 0],
    )
    topics = {"lda": topic_margins(rng.dirichlet(np.full(600, 0.3), 20), triplets)}
    result = tune(answers, [Judge("lda", rng.random((1500, 2)))], rng, topics=topics, triplets=triplets)
    assert result.held_out.mean > 0.6
    assert result.on_new_articles.mean == pytest.approx(0.5, abs=0.07)
    assert "even as a candidate" in result.text
