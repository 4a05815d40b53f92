import csv
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evaluation.statistics.analysis import analyse
from evaluation.statistics.answers import Judge
from evaluation.statistics.comparison import system_preferences
from evaluation.statistics.ratings import (
    CANDIDATE,
    HIDDEN_REFERENCE,
    LOW_ANCHOR,
    Ratings,
    candidate_means,
    derive_triplets,
    mean_rating,
    rank_correlation,
    screen_evaluators,
)


def ratings_of(values, roles=None):
    """From a table of people by screens by candidates."""
    values = np.array(values)
    evaluator, screen, candidate = np.indices(values.shape).reshape(3, -1)
    role = np.array(roles or [CANDIDATE] * values.shape[2])[candidate]
    return Ratings(evaluator=evaluator, screen=screen, candidate=candidate, value=values.ravel(), role=role)


def implied_choices(ratings, derived):
    answers = derived.answers
    rows = derived.rows[answers.question]
    chosen, other = (
        ratings.candidate[rows[np.arange(len(rows)), side]] for side in (answers.choice, 1 - answers.choice)
    )
    return sorted(zip(answers.evaluator, answers.anchors[answers.question], chosen, other, strict=True))


TABLE = np.array([[[80, 55, 60, 20]], [[70, 65, 40, 30]], [[90, 45, 50, 25]], [[75, 60, 55, 10]]])


def test_each_candidate_has_a_mean_and_an_interval():
    means = candidate_means(ratings_of(TABLE))
    assert [mean.mean for mean in means.values()] == [78.75, 56.25, 51.25, 21.25]
    assert means[0, 0].interval == pytest.approx((65.1623, 92.3377), rel=1e-4)
    assert candidate_means(ratings_of(TABLE[:1]))[0, 0].interval is None


def test_a_mean_across_screens_counts_people_and_stays_on_the_scale():
    mean = mean_rating(ratings_of([[[100], [100], [100]], [[90], [80], [70]]]))
    assert (mean.mean, mean.count, mean.interval) == (90, 2, (0, 100))


def test_rank_correlation_leaves_out_the_controls():
    with_controls = np.concatenate([TABLE, np.tile([100, 0], (4, 1, 1))], axis=2)
    ratings = ratings_of(with_controls, [CANDIDATE] * 4 + [HIDDEN_REFERENCE, LOW_ANCHOR])
    distances = np.array([0.2, 0.9, 0.5, 0.9, 0, 5])[ratings.candidate]
    assert rank_correlation(ratings, distances).mean == pytest.approx(0.632456, rel=1e-4)
    assert rank_correlation(ratings, np.ones(24)) is None
    assert rank_correlation(ratings_of(TABLE[..., :2]), np.tile([1, 2], 4)) is None


@pytest.mark.parametrize(
    ("failed", "screens", "excluded"), [(1, 6, True), (1, 7, False), (3, 20, False), (4, 20, True)]
)
def test_missing_the_hidden_reference_too_often_excludes(failed, screens, excluded):
    ratings = ratings_of([[[89]] * failed + [[90]] * (screens - failed)], [HIDDEN_REFERENCE])
    assert (screen_evaluators(ratings)[0].reason is not None) == excluded


def test_overrating_the_low_anchor_excludes_unless_many_did():
    values = np.zeros((4, 3, 1))
    values[0, 0] = values[1:3, 1] = 95
    screenings = screen_evaluators(ratings_of(values, [LOW_ANCHOR]))
    assert [screening.reason is not None for screening in screenings.values()] == [True, False, False, False]


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 999), st.floats(0, 1), st.integers(0, 3))
def test_derived_triplets_are_every_pair_that_one_person_rated_apart(seed, share, apart):
    rng = np.random.default_rng(seed)
    ratings = ratings_of(rng.integers(5, size=(3, 3, 5)), [CANDIDATE] * 4 + [LOW_ANCHOR])
    ratings = ratings.where(rng.permutation(45)[: round(45 * share)])
    expected = []
    for rows in combinations(np.flatnonzero(ratings.role == CANDIDATE), 2):
        low, high = sorted(rows, key=ratings.value.item)
        same = (ratings.evaluator[low], ratings.screen[low]) == (ratings.evaluator[high], ratings.screen[high])
        if same and ratings.value[high] - ratings.value[low] >= max(apart, 1):
            expected.append((ratings.evaluator[low], ratings.screen[low], *ratings.candidate[[high, low]]))
    assert implied_choices(ratings, derive_triplets(ratings, apart)) == sorted(expected)


@pytest.mark.parametrize(("screens", "outcome"), [(6, "too few answers"), (12, "winner")])
def test_all_the_triplets_of_a_screen_count_as_one_question(screens, outcome):
    ratings = ratings_of(np.tile([90, 60, 30, 10], (8, screens, 1)))
    derived = derive_triplets(ratings)
    judges = [Judge(name, derived.distances(sign * ratings.candidate)) for name, sign in (("good", 1), ("bad", -1))]
    verdict = analyse(derived.answers, judges).verdict
    assert (verdict.outcome, verdict.leader) == (outcome, "good")


def test_the_lee_ratings_imply_the_published_choices(shared_data):
    with (shared_data / "lee" / "ratings.csv").open() as file:
        _, *rows = csv.reader(file)
    rater, first, second, value = np.array(rows + [[who, b, a, rating] for who, a, b, rating in rows]).T
    ratings = Ratings(evaluator=rater, screen=first, candidate=second, value=value, role=[CANDIDATE] * len(rater))
    with (shared_data / "lee" / "answers.csv").open() as file:
        _, *rows = csv.reader(file)
    expected = sorted((who, anchor, choice, b if choice == a else a) for who, anchor, a, b, choice in rows)
    assert implied_choices(ratings, derive_triplets(ratings, 2)) == expected


def test_a_system_is_preferred_only_when_the_choices_show_it():
    meetings = [("new", "old")] * 80 + [("old", "new")] * 20 + [("new", "rival"), ("rival", "new")] * 30
    chosen, rejected = np.array([*meetings, ("old", "old")]).T
    clear, level = system_preferences(
        chosen=chosen, rejected=rejected, item=np.arange(161), evaluator=np.arange(161) % 7
    )
    assert (clear.preferred, clear.a_wins, clear.b_wins, clear.p) == ("new", 80, 20, 2 * clear.p_unadjusted)
    assert clear.text.startswith("People prefer new to old")
    assert (level.preferred, level.share) == (None, 0.5)
