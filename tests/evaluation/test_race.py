from collections import Counter

import numpy as np
import pytest

from evaluation.errors import Refusal
from evaluation.simulation import simulate_race
from evaluation.statistics.agreement import corrected_test
from evaluation.statistics.answers import Answers
from evaluation.statistics.comparison import e_value
from evaluation.statistics.head_to_head import analyse_duels
from evaluation.statistics.race import Duels, run_race, running_tests


def duels(*bouts, models=3, people=8, anchors=None):
    """Each bout is a winner, a loser and a number of answers, to a question each."""
    sides = np.array([(winner, loser) for winner, loser, count in bouts for _ in range(count)]).reshape(-1, 2)
    rows = np.arange(len(sides))
    return Duels(Answers(evaluator=rows % people, question=rows, choice=0 * rows, anchors=anchors), sides, models)


def outcomes(race):
    return [(defeat.winner, defeat.loser) for defeat in race.defeats]


@pytest.mark.parametrize("seed", range(6))
def test_the_running_test_equals_the_corrected_test_of_every_prefix(seed):
    rng = np.random.default_rng(seed)
    person, question = rng.integers(2 + 2 * seed, size=90), rng.integers(200 // (1 + 3 * seed), size=90)
    won = rng.random(90) < np.where(person % 2, 1, 0.5 + seed / 10)
    share, p, readers = running_tests(won, question, person)
    for n in range(1, 91):
        test = corrected_test(won[:n].astype(float), np.ones(n), question[:n], person[:n])
        assert (share[n - 1], p[n - 1]) == pytest.approx((test.mean, test.p))
        assert test.scope in ("too few", "readers" if readers[n - 1] else "panel")


@pytest.mark.parametrize("seed", range(4))
def test_the_race_equals_a_plain_replay_of_the_rule(seed):
    rng = np.random.default_rng(seed)
    sides = np.array([rng.permutation(4)[:2] for _ in range(500)])
    choice = (rng.random(500) < np.where(sides[:, 0] < sides[:, 1], 0.15, 0.85)).astype(int)
    person, anchors = rng.integers(9, size=500), rng.integers(300, size=500)
    remaining, expected, seen = set(range(4)), [], {}
    for row, pair in enumerate(map(tuple, np.sort(sides).tolist())):
        seen.setdefault(pair, []).append(row)
        rows = np.array(seen[pair])
        won = sides[rows, choice[rows]] == pair[0]
        steps = np.where(won, 1, -1)[np.unique(anchors[rows], return_index=True)[1]]
        if remaining.issuperset(pair) and e_value(steps) >= 60:
            winner, loser = pair if steps.sum() > 0 else pair[::-1]
            test = corrected_test(won.astype(float), np.ones(len(rows)), anchors[rows], person[rows])
            if test.p < 0.01 and test.scope == "readers":
                remaining.remove(loser)
                expected.append((winner, loser, row + 1))
    answers = Answers(evaluator=person, question=np.arange(500), choice=choice, anchors=anchors)
    race = run_race(Duels(answers, sides, 4))
    assert [(defeat.winner, defeat.loser, defeat.answers) for defeat in race.defeats] == expected != []


def test_a_model_that_is_out_rules_out_nobody():
    race = run_race(duels((0, 1, 30), (1, 2, 30)))
    assert (outcomes(race), race.remaining) == ([(0, 1)], [0, 2])


def test_many_answers_on_few_anchors_rule_out_nobody():
    assert run_race(duels((0, 1, 200), anchors=np.arange(200) % 12)).defeats == ()


def test_a_defeat_by_a_few_people_holds_for_them_only():
    assert [run_race(duels((0, 1, 40), people=people)).defeats[0].panel_only for people in (2, 8)] == [True, False]


def test_the_leader_has_the_best_worst_pair_and_the_seed_breaks_ties():
    assert run_race(duels((0, 1, 12), (2, 0, 1), (2, 1, 1))).leader == 2
    assert {run_race(duels(), seed).leader for seed in range(20)} == {0, 1, 2}


def test_questions_go_to_the_leader_and_half_of_them_to_the_baseline():
    race, rng = run_race(duels((0, 4, 30), (0, 1, 2), (0, 2, 2), (0, 3, 2), models=5)), np.random.default_rng(0)
    asked = Counter(race.next_pair(rng, baseline=3) for _ in range(2000))
    assert {pair: count / 2000 for pair, count in asked.items()} == pytest.approx(
        {(0, 1): 0.25, (0, 2): 0.25, (0, 3): 0.5}, abs=0.04
    )


def test_the_last_rival_is_still_asked_about_until_its_questions_run_out():
    race, rng, exhausted = run_race(duels((2, 0, 30), (2, 1, 30))), np.random.default_rng(0), []
    while pair := race.next_pair(rng, exhausted=exhausted):
        exhausted.append(pair)
    assert exhausted == [(1, 2), (0, 2), (0, 1)]


def test_a_model_cannot_meet_itself():
    with pytest.raises(Refusal, match="two different models"):
        duels((1, 1, 3))


NAMES = ["now", "good", "best"]


def test_the_verdict_answers_about_the_baseline_first_whoever_wins():
    verdict = analyse_duels(duels((1, 0, 30), (2, 1, 30)), NAMES, baseline="now").verdict
    assert verdict.headline.startswith("good beats what you run now") and "best wins" in verdict.headline
    assert (verdict.winner, verdict.beat_baseline, verdict.ruled_out) == ("best", ("good",), ("now", "good"))


def test_read_once_the_winner_must_beat_every_rival_itself():
    chain, circle = [(1, 0, 30), (2, 1, 30)], [(1, 0, 30), (2, 1, 30), (0, 2, 30)]
    for bouts, winner in ((chain, None), (circle, None), ([*chain, (2, 0, 30)], "best")):
        assert analyse_duels(duels(*bouts), NAMES, rule="complete").verdict.winner == winner


def test_later_answers_weaken_a_verdict_and_undo_it_at_a_half():
    def verdict(*bouts):
        return analyse_duels(duels((1, 0, 20), *bouts, models=2), NAMES[:2]).verdict

    assert verdict((0, 1, 15)).winner == "good" and "no longer clear" in verdict((0, 1, 15)).text
    assert verdict((0, 1, 20)).ruled_out == verdict((0, 1, 20), (1, 0, 5)).ruled_out == ()


def test_the_first_person_cannot_decide_for_those_who_follow():
    rows = np.arange(528)
    choice = np.where(rows < 44, rows % 5 > 0, rows % 3 == 0).astype(int)

    def race(count, **options):
        answers = Answers(evaluator=rows[:count] // 44, question=rows[:count], choice=choice[:count])
        return outcomes(run_race(Duels(answers, np.tile([0, 1], (count, 1)), 2), **options))

    assert (race(44), race(44, awaits_people=True), race(132), race(528)) == ([(1, 0)], [], [], [(0, 1)])


def test_equal_models_are_seldom_ruled_out_and_a_better_one_usually_wins():
    rng, sides = np.random.default_rng(0), np.tile([0, 1], (500, 1))

    def winners(chance, studies, person):
        stock = np.arange(500), sides, np.full(500, chance), person
        return Counter(tuple(run_race(simulate_race(*stock, rng)).remaining) for _ in range(studies))

    for person in (np.arange(500) % 12, np.arange(500) // 42):
        assert winners(0.5, 300, person)[0, 1] >= 0.935 * 300
        assert winners(0.65, 100, person)[0,] >= 90


def test_a_winner_stands_when_later_answers_crowd_onto_one_anchor():
    anchors = np.minimum(np.arange(300), 30)
    verdict = analyse_duels(duels((1, 0, 300), models=2, anchors=anchors), NAMES[:2]).verdict
    assert verdict.headline == "good wins: where its links differ from now's, people prefer its link 100% of the time."
