import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evaluation.design.pairs import draw_pairs
from evaluation.design.ranking import band_ends, covering_anchors
from evaluation.design.sampling import sample_strata
from evaluation.design.screens import draw_screens
from evaluation.design.triplets import (
    disagreement,
    draw_attention_checks,
    draw_contested,
    draw_graded,
    draw_replacement,
    triplet_distances,
)
from evaluation.distances import Points
from evaluation.errors import Refusal


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def corpus(articles=600, noises=(0.2, 0.2)):
    """Models that each see the same articles through their own noise, and the articles' sections."""
    rng = np.random.default_rng(1)
    truth = rng.normal(size=(articles, 6))
    models = [Points(truth + noise * rng.normal(size=truth.shape), "euclidean") for noise in noises]
    return models, np.arange(articles) % 4


def prefers_a(models, triplets):
    distances = triplet_distances(models, triplets)
    return distances[..., 0] < distances[..., 1]


def ranks(model, anchors, candidates):
    everyone = np.arange(len(model))
    rows = np.array([model.between(np.full(len(model), anchor), everyone) for anchor in anchors])
    return np.take_along_axis(rows.argsort(axis=1).argsort(axis=1), candidates, axis=1)


def test_bands_end_at_shares_of_the_corpus_and_are_never_empty():
    assert band_ends(1000).tolist() == [2, 10, 50, 250]
    assert band_ends(701).tolist() == [2, 7, 35, 175]
    assert band_ends(5).tolist() == [1, 2, 3, 4]


def test_anchors_cover_the_sections_and_models_take_turns(rng):
    sections = np.repeat([0, 1, 2], [500, 300, 200])
    anchors, rankers = covering_anchors(sections, 20, 2, rng)
    assert np.bincount(sections[anchors]).tolist() == [10, 6, 4]
    assert np.bincount(sections[anchors[rankers == 0]]).tolist() == [5, 3, 2]


def test_graded_candidates_come_from_two_different_bands_in_either_order(rng):
    models, sections = corpus(1000, noises=[0])
    triplets = draw_graded(models, sections, 400, rng).triplets
    bands = np.searchsorted([2, 10, 50, 250], ranks(models[0], triplets[:, 0], triplets[:, 1:]))
    assert bands.max() == 3
    assert (bands[:, 0] != bands[:, 1]).all()
    assert (bands[:, 0] < bands[:, 1]).mean() == pytest.approx(0.5, abs=0.07)
    assert len(set(triplets[:, 0])) == 400


def test_avoided_anchors_wait_until_the_others_are_used(rng):
    models, sections = corpus(40)
    assert set(draw_graded(models, sections, 10, rng, avoid_anchors=np.arange(30)).triplets[:, 0]) == set(range(30, 40))


def test_four_in_five_contested_questions_separate_the_models_each_on_its_own_anchor(rng):
    models, sections = corpus()
    draw = draw_contested(models, sections, 100, rng)
    first, second = prefers_a(models, draw.triplets)
    assert (draw.contested == (first != second)).all()
    assert draw.contested.sum() == 80
    assert len(set(draw.triplets[:, 0])) == 100
    assert draw.disagreement[0, 1] == draw.contested_share
    assert disagreement(models, sections, rng).contested_share == pytest.approx(draw.contested_share, abs=0.03)


def test_a_large_corpus_with_rare_disagreement_still_uses_each_anchor_once(rng, monkeypatch):
    monkeypatch.setattr("evaluation.design.triplets.POOL_SCORES", 0)
    models, sections = corpus(4000, noises=(0.05, 0.05))
    draw = draw_contested(models, sections, 200, rng)
    assert draw.contested.sum() == 160
    assert len(set(draw.triplets[:, 0])) == 200


def test_every_triplet_of_a_stratum_has_the_same_chance_however_contested_its_anchor(rng):
    anchors = np.repeat(np.arange(100), 10)
    hard = anchors % 2 == 0
    contested = np.arange(1000) % 10 < np.where(hard, 6, 1)
    picks = np.zeros(1000)
    for _ in range(1000):
        rows = sample_strata(anchors, contested, (48, 12), rng)
        assert len(set(anchors[rows])) == 60
        picks[rows] += 1 / 1000
    for anchor_kind in (hard, ~hard):
        assert picks[contested & anchor_kind].mean() == pytest.approx(48 / 350, rel=0.04)
        assert picks[~contested & anchor_kind].mean() == pytest.approx(12 / 650, rel=0.08)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.tuples(st.integers(0, 12), st.booleans()), min_size=1, max_size=60), st.data())
def test_strata_get_exactly_their_quotas_of_different_rows(pool, data):
    anchors, contested = map(np.array, zip(*pool, strict=True))
    counts = tuple(data.draw(st.integers(0, int(stratum.sum()))) for stratum in (contested, ~contested))
    rows = sample_strata(anchors, contested, counts, np.random.default_rng(len(pool)))
    assert len(set(rows)) == len(rows) == sum(counts)
    assert contested[rows].sum() == counts[0]


def test_identical_models_are_grouped_and_leave_nothing_contested(rng):
    models, sections = corpus(100, noises=(0, 0.3, 0))
    assert draw_graded(models, sections, 5, rng).identical == ((0, 2),)
    draw = draw_contested(models[::2], sections, 20, rng)
    assert (len(draw.triplets), draw.contested_share, draw.contested.any()) == (20, 0, False)


def test_a_rare_stratum_still_gets_a_question(rng):
    models, sections = corpus(100, noises=[9] * 8)
    draw = draw_contested(models, sections, 8, rng)
    assert 0.95 < draw.contested_share < 1
    assert draw.contested.sum() == 7


@pytest.mark.parametrize("draw", [draw_graded, draw_contested])
def test_the_same_seed_draws_the_same_questions(draw):
    first, second = (draw(*corpus(60), 30, np.random.default_rng(5)).triplets for _ in range(2))
    assert (first == second).all()


@pytest.mark.parametrize("draw", [draw_graded, draw_contested])
def test_a_tiny_corpus_gives_every_question_it_has_and_then_refuses(draw, rng):
    triplets = draw(*corpus(5), 30, rng).triplets
    assert len({(anchor, frozenset(pair)) for anchor, *pair in triplets.tolist()}) == 30
    assert all(len(set(triplet)) == 3 for triplet in triplets.tolist())
    with pytest.raises(Refusal, match="too few articles for 31"):
        draw(*corpus(5), 31, rng)
    with pytest.raises(Refusal, match="at least 5 different articles"):
        draw(*corpus(4), 1, rng)
    with pytest.raises(Refusal, match="at most 20,000"):
        draw(*corpus(5), 10**9, rng)


@pytest.mark.parametrize("stratum", [True, False])
def test_a_replacement_keeps_its_stratum_and_takes_a_new_anchor(stratum, rng):
    models, sections = corpus(60)
    existing = draw_graded(models, sections, 40, rng).triplets
    triplet, contested = draw_replacement(models, sections, existing, rng, contested=stratum)
    first, second = prefers_a(models, triplet[None])
    assert contested == stratum == (first != second).item()
    assert triplet[0] not in existing[:, 0]


def test_a_replacement_is_refused_when_no_question_is_left(rng):
    models, sections = corpus(5)
    with pytest.raises(Refusal, match="no other question"):
        draw_replacement(models, sections, draw_graded(models, sections, 30, rng).triplets, rng)


def test_an_attention_check_sets_the_anchor_against_an_article_far_for_every_model(rng):
    models, _ = corpus()
    checks = draw_attention_checks(models, 10, rng)
    assert (checks[:, 0] == checks[:, 1]).all()
    assert all(ranks(model, checks[:, 0], checks[:, 2:]).min() > 400 for model in models)


def test_pairs_run_evenly_from_the_nearest_in_the_corpus_outwards(rng):
    models, sections = corpus(300, noises=[0])
    pairs = draw_pairs(models, sections, 12, rng)
    distances = np.sort(models[0].between(pairs[:, 0], pairs[:, 1]))
    assert distances[0] == pytest.approx(models[0].between(*np.triu_indices(300, 1)).min())
    assert np.diff(distances) == pytest.approx(np.diff(distances).mean(), rel=0.3)
    with pytest.raises(Refusal, match="too few articles"):
        draw_pairs(*corpus(3), 4, rng)


def test_a_screen_holds_graded_candidates_and_a_low_anchor_beyond_them(rng):
    models, sections = corpus(noises=[0])
    screens = draw_screens(models, sections, 8, rng, candidates=5)
    found = np.sort(ranks(models[0], screens.references, screens.candidates), axis=1)
    assert (found[:, 0] <= 2).all()
    assert (found[:, -1] > 40).all()
    assert ranks(models[0], screens.references, screens.low_anchors[:, None]).min() > 400


def test_the_smallest_corpus_fills_a_screen_without_repeating_an_article(rng):
    screens = draw_screens(*corpus(6), 6, rng)
    shown = np.column_stack([screens.references, screens.candidates, screens.low_anchors])
    assert (np.sort(shown, axis=1) == np.arange(6)).all()
