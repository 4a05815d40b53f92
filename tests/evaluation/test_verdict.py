from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evaluation.errors import Refusal
from evaluation.simulation import World
from evaluation.statistics.agreement import agreement_between_people, corrected_test
from evaluation.statistics.analysis import analyse, identical_on_questions, most_contradicted
from evaluation.statistics.answers import Answers, Judge
from evaluation.statistics.comparison import e_value
from evaluation.statistics.predictions import TIE, odd_article_distances, predict

seeded = settings(derandomize=True, deadline=None)


def close(*values):
    return pytest.approx(values, rel=1e-4)


def answers_of(*people, **more):
    rows = [
        (f"e{person + 1}", question, "abc".index(letter))
        for person, letters in enumerate(people)
        for question, letter in enumerate(letters)
    ]
    evaluator, question, choice = zip(*rows, strict=True)
    return Answers(evaluator=evaluator, question=question, choice=choice, **more)


def judge(name, letters, **more):
    return Judge(name, [{"a": (0, 1), "b": (1, 0), "-": (1, 1)}[letter] for letter in letters], **more)


def figures(test):
    return (test.design_effect, test.chi2, test.df, test.p, *test.interval)


TABLE = answers_of("aaaaaaaaabbb", "aaabaaabaaab", "aaaaaaaaabbb", "aaaaabababbb", "aabaaabbbabb")
WEIGHTED = replace(TABLE, contested=np.arange(12) < 9, contested_share=0.6)
X, Y, Z = judge("X", "aaaaaaaaabaa"), judge("Y", "bbbbbbbbbbaa"), judge("Z", "aaaa-abaabaa")


def clear_study(questions=200, evaluators=10):
    world = World(gap=0.14)
    rng = np.random.default_rng(0)
    return world.study(questions=questions, evaluators=evaluators, answers=questions, contested_design=True, rng=rng)


def test_distances_tie_as_math_isclose_has_it():
    assert predict([1, 0, np.inf, 1, 1], [1 + 9e-10, 9e-13, np.inf, 1 + 2e-9, np.inf]).tolist() == [TIE] * 3 + [1, 1]


def test_agreement_gives_half_credit_for_a_tie():
    assert tuple(model.test.mean for model in analyse(TABLE, [X, Y, Z]).models) == close(0.683333, 0.2, 0.591667)


def test_the_papers_figures():
    paper = analyse(TABLE, [X]).models[0].paper
    assert tuple(paper.per_evaluator.values()) == close(0.833333, 0.666667, 0.833333, 0.666667, 0.416667)
    assert (paper.mean, paper.variance, paper.chi2, paper.p) == close(0.683333, 0.0291667, 8.06667, 0.0045087)
    sixteen = analyse(answers_of("a" * 16), [judge("X", "a" * 16)]).models[0].paper
    assert (paper.perfect_by_chance, sixteen.perfect_by_chance) == close(0.000244141, 1.52588e-05)
    assert sixteen.variance is None


def test_the_corrected_test_withdraws_what_the_pooled_test_claimed():
    test = analyse(TABLE, [X]).models[0].test
    assert figures(test) == close(2.97969, 2.70721, 4, 0.175241, 0.382616, 0.882542)
    assert (test.scope, test.better_than_chance) == ("readers", False)


def test_one_evaluator_is_a_panel():
    test = analyse(TABLE.where(TABLE.evaluator == "e1"), [X]).models[0].test
    assert figures(test) == close(1, 5.33333, 11, 0.0413423, 0.515807, 0.95913)
    assert test.scope == "panel"


def test_a_question_is_worth_at_most_one_unanimous_vote():
    test = analyse(answers_of(*["a" * 12] * 5), [judge("X", "a" * 12)]).models[0].test
    assert figures(test) == close(1, 12, 4, 0.0257214, 0.60887, 1)


def test_two_models_are_compared_where_they_differ():
    (pair,) = analyse(TABLE, [X, Y]).comparisons
    assert (pair.difference, *pair.interval) == close(0.483333, 0.0196192, 0.679578)
    assert (pair.chi2, pair.p_pooled) == close(18.6889, 1.53877e-05)
    assert (pair.design_effect, pair.chi2_corrected, pair.df, pair.p_unadjusted) == close(2.23311, 8.369, 4, 0.0444323)
    assert (analyse(TABLE, [X, Y], rule="sequential").comparisons[0].e_value,) == close(3.35607)


def test_three_models_are_corrected_by_holm():
    assert tuple(pair.p for pair in analyse(TABLE, [X, Y, Z]).comparisons) == close(0.133297, 1, 0.133297)


def test_weights_restore_the_pools_share_of_contested_questions():
    assert tuple(WEIGHTED.weights[[0, 11]]) == close(0.8, 1.6)
    results = analyse(WEIGHTED, [X, Y])
    test, (pair,) = results.models[0].test, results.comparisons
    assert (test.mean, *figures(test)) == close(0.6, 2.86782, 0.747208, 4, 0.436119, 0.304402, 0.837174)
    assert (pair.difference, *pair.interval) == close(0.386667, 0.0156954, 0.543662)


def test_no_weighted_figure_is_shown_until_both_strata_are_answered():
    contested_only = WEIGHTED.question < 9
    results = analyse(WEIGHTED.where(contested_only), [X, Y])
    assert (results.models[0].test.mean, results.comparisons, results.verdict.winner) == (None, (), None)
    assert results.models[0].paper.mean is not None
    assert WEIGHTED.where(contested_only, keep_weights=True).weights == pytest.approx(0.8)


def test_a_winner_that_is_not_shown_to_beat_chance_carries_a_warning():
    verdict = analyse(TABLE, [Y, X]).verdict
    assert (verdict.outcome, verdict.winner) == ("winner", "X")
    assert verdict.text == (
        "X wins: it agrees with people on 68% of answers, against 20% for Y, "
        "though it is not itself shown to be better than chance."
    )


def test_too_few_answers_names_the_leader_and_what_would_settle_it():
    verdict = analyse(TABLE, [X, Y, Z]).verdict
    assert (verdict.outcome, verdict.leader, verdict.winner) == ("too few answers", "X", None)
    assert "about 8 answered questions on which X and Z differ are needed, and so far there are 2" in verdict.text
    assert "About 36 more" in verdict.text


def test_an_unbeaten_rival_is_listed_with_the_gap_from_the_leaders_side():
    verdict = analyse(TABLE, [judge("Not X", "bbbbbbbbbabb"), X]).verdict
    assert (verdict.outcome, verdict.unbeaten) == ("not yet distinguishable", ("Not X",))
    assert "Not X (gap 36.7 points, 95% interval -23.5 to +76.5)" in verdict.text


def test_one_question_is_too_few_however_many_answer_it():
    assert analyse(answers_of(*"a" * 500), [judge("X", "a"), judge("Y", "b")]).verdict.outcome == "too few answers"


def test_questions_with_one_anchor_count_as_one():
    assert analyse(replace(TABLE, anchors=np.arange(12) // 2), [X, Y]).verdict.outcome == "too few answers"


def test_a_panels_winner_holds_for_those_evaluators_only():
    verdict = analyse(*clear_study(evaluators=2)).verdict
    assert (verdict.winner, verdict.panel_only) == ("0", True)
    assert "for these evaluators only" in verdict.text


def test_an_open_fixed_study_shows_its_leader_but_compares_nothing():
    results = analyse(*clear_study(), rule="open")
    assert (results.verdict.leader, results.verdict.winner, results.comparisons) == ("0", None, ())


@pytest.mark.parametrize("rule", ["open", "complete", "sequential"])
def test_no_answers_give_no_leader(rule):
    results = analyse(Answers(evaluator=[], question=[], choice=[]), [X, Y], rule=rule)
    assert (results.answers, results.verdict.leader, results.verdict.text) == (0, None, "There are no answers yet.")


def test_a_single_model_is_only_tested_against_chance():
    verdict = analyse(TABLE, [X]).verdict
    assert (verdict.outcome, verdict.winner) == ("no rival", None)
    assert "not shown to beat chance" in verdict.text


def test_evidence_grows_with_the_lead_and_never_overflows():
    evidence = tuple(e_value(np.where(np.arange(100) < wins, 1.0, -1.0)) for wins in (50, 60, 70))
    assert evidence == close(0.408248, 2.16147, 320.79)
    assert np.isfinite(e_value(np.ones(100_000)))


def test_the_stopping_rule_asks_more_than_a_single_reading():
    assert analyse(TABLE, [X, Y], rule="sequential").verdict.outcome == "not yet distinguishable"
    assert analyse(*clear_study(), rule="sequential").verdict.winner == "0"


def test_the_stopping_rule_needs_the_first_answers_to_favour_the_leader():
    answers = answers_of("b" * 40, *["a" * 40] * 60)
    judges = [judge("X", "a" * 40), judge("Y", "b" * 40)]
    (pair,) = analyse(answers, judges, rule="sequential").comparisons
    assert pair.e_value > 20 and pair.p < 0.01 and not pair.decided


def test_identical_models_compete_as_one():
    twin = replace(X, name="twin")
    assert analyse(TABLE, [X, twin, Y]).verdict.outcome == "too few answers"
    results = analyse(TABLE, [X, twin, Y], identical=identical_on_questions([X, twin, Y]))
    assert (results.verdict.winner, len(results.comparisons), results.models[1].same_as) == ("X", 1, "X")
    assert "twin always chose as X did" in results.verdict.text


def test_models_that_differ_on_a_question_are_never_merged():
    assert len(analyse(TABLE, [X, Z], identical=[["X", "Z"]]).comparisons) == 1


def test_a_later_model_can_win_a_fixed_study_but_not_a_sequential_one():
    answers, judges = clear_study()
    votes = answers.votes(200)
    judges.append(Judge("later", -votes, added=True))
    assert analyse(answers, judges).verdict.winner == "later"
    results = analyse(answers, judges, rule="sequential")
    assert results.verdict.winner == "0"
    assert "later has a higher agreement, but was added afterwards" in results.verdict.text
    assert results.comparisons[0] == analyse(answers, judges[:2], rule="sequential").comparisons[0]


def test_a_model_tuned_on_the_answers_cannot_win_on_them():
    results = analyse(TABLE, [X, Y, Judge("tuned", -TABLE.votes(12), tuned=True)])
    assert results.models[2].test.mean > results.models[0].test.mean
    assert (results.verdict.winner, len(results.comparisons)) == ("X", 1)


def test_only_a_persons_first_answer_to_a_question_counts():
    twice = Answers(
        evaluator=np.tile(TABLE.evaluator, 2), question=np.tile(TABLE.question, 2), choice=[*TABLE.choice, *[1] * 60]
    )
    assert analyse(twice, [X, Y]) == analyse(TABLE, [X, Y])


def test_a_missing_distance_is_refused_and_not_scored():
    with pytest.raises(Refusal, match="no distance"):
        Judge("broken", [[np.nan, 1]])


def test_the_questions_most_against_a_model_come_first():
    assert most_contradicted(TABLE, X).tolist() == [11, 10, 7]


def test_agreement_between_people_sets_a_ceiling():
    people = agreement_between_people(TABLE)
    assert (people.pairwise, people.beyond_chance, people.ceiling) == close(0.7, 0.4, 0.816228)
    assert (people.questions, people.rough) == (12, True)
    assert agreement_between_people(answers_of("aab")) is None
    assert agreement_between_people(answers_of("aa", "bb")).ceiling == 0.5
    weighted = answers_of("aa", "ab", contested=np.array([False, True]), contested_share=0.1)
    assert agreement_between_people(weighted).pairwise == pytest.approx(0.9)


def test_the_odd_one_of_three_articles_is_scored_against_a_third():
    places = np.array([0.0, 1.0, 5.0])
    distances = odd_article_distances(lambda a, b: abs(places[a] - places[b]), np.tile([0, 1, 2], (120, 1)))
    results = analyse(answers_of("ccab" * 30), [Judge("line", distances), Judge("blind", np.ones((120, 3)))])
    line, blind = (model.test for model in results.models)
    assert (line.mean, line.chi2, blind.mean, blind.p) == close(0.5, 15, 1 / 3, 1)
    assert line.better_than_chance


@st.composite
def studies(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10_000)))
    questions, evaluators = draw(st.integers(2, 60)), draw(st.integers(1, 9))
    world = World(models=draw(st.integers(2, 3)), contested_share=0.6, gap=draw(st.sampled_from([0, 0.3])))
    answers = questions * draw(st.integers(1, evaluators))
    contested = draw(st.booleans())
    return world.study(questions=questions, evaluators=evaluators, answers=answers, contested_design=contested, rng=rng)


@seeded
@given(studies())
def test_an_interval_excludes_no_effect_exactly_when_p_is_significant(study):
    results = analyse(*study)
    for model in results.models:
        low, high = model.test.interval
        assert (not low <= 0.5 <= high) == (model.test.p < 0.05)
        assert low - 1e-12 <= model.test.mean <= high + 1e-12
    means = {model.name: model.test.mean for model in results.models}
    for pair in results.comparisons:
        assert pair.difference == pytest.approx(means[pair.a] - means[pair.b])
        assert pair.p >= pair.p_unadjusted >= pair.p_pooled - 1e-12
        assert pair.interval is None or (pair.interval[0] * pair.interval[1] > 0) == (pair.p_unadjusted < 0.05)


@seeded
@given(studies())
def test_the_winner_does_not_depend_on_the_order_of_models_candidates_or_answers(study):
    answers, judges = study
    mirrored = replace(answers.where(np.arange(len(answers))[::-1]), choice=1 - answers.choice[::-1])
    flipped = [Judge(model.name, model.distances[:, ::-1]) for model in reversed(judges)]
    assert analyse(mirrored, flipped).verdict.winner == analyse(answers, judges).verdict.winner


@seeded
@given(st.integers(0, 10_000), st.floats(1e-3, 1e3))
def test_only_the_ratios_of_weights_matter(seed, factor):
    rng = np.random.default_rng(seed)
    scores, weights = rng.integers(3, size=80) / 2, rng.uniform(0.5, 2, 80)
    groups = rng.integers(30, size=80), rng.integers(8, size=80)
    assert figures(corrected_test(scores, factor * weights, *groups)) == pytest.approx(
        figures(corrected_test(scores, weights, *groups))
    )


def test_equal_models_seldom_get_a_winner_though_the_pooled_test_often_names_one():
    rng = np.random.default_rng(0)
    sizes = {"questions": 100, "evaluators": 30, "answers": 3000, "contested_design": False}
    results = [analyse(*World().study(**sizes, rng=rng)) for _ in range(1000)]
    assert 0.02 <= np.mean([result.verdict.winner is not None for result in results]) <= 0.065
    assert np.mean([result.comparisons[0].p_pooled < 0.05 for result in results]) > 0.5
