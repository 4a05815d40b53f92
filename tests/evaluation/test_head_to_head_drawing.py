from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evaluation.design.head_to_head import draw_stock, sample_lists
from evaluation.errors import Refusal


def random_lists(rng, models, anchors, k):
    lists = np.array([[rng.choice(2 * k + 2, k, replace=False) for _ in range(anchors)] for _ in range(models)])
    return np.where(np.arange(k) < rng.integers(1, k + 1, (models, anchors, 1)), lists, -1)


def cut(first, second):
    length = min((first >= 0).sum(), (second >= 0).sum())
    return set(first[:length].tolist()), set(second[:length].tolist())


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 1000), st.integers(2, 4), st.integers(1, 6))
def test_a_whole_stock_holds_every_differing_link_once(seed, models, k):
    rng = np.random.default_rng(seed)
    lists = random_lists(rng, models, 25, k)
    stock = draw_stock(np.arange(25), lists, 1000, rng)
    for x, y in combinations(range(models), 2):
        shown = [cut(*pair) for pair in zip(lists[x], lists[y], strict=True)]
        asked = stock.triplets[(stock.pairs == (x, y)).all(axis=1)].tolist()
        only_x = [(anchor, link) for anchor, (xs, ys) in enumerate(shown) for link in xs - ys]
        only_y = [(anchor, link) for anchor, (xs, ys) in enumerate(shown) for link in ys - xs]
        assert sorted((anchor, a) for anchor, a, _ in asked) == sorted(only_x)
        assert sorted((anchor, b) for anchor, _, b in asked) == sorted(only_y)
        assert stock.overlap[x, y] == pytest.approx(1 - len(only_x) / sum(len(xs) for xs, _ in shown))
        anchors = {anchor for anchor, _ in only_x}
        assert {anchor for anchor, _, _ in asked[: len(anchors)]} == anchors


def test_every_differing_link_has_the_same_chance():
    """Half of the anchors differ in one link and half in four, so the second half are owed four questions in five."""
    first = np.tile(np.arange(4), (4000, 1))
    second = first + np.where(np.arange(4000)[:, None] % 2, 10, [0, 0, 0, 10])
    stocks = [draw_stock(np.arange(4000), np.array([first, second]), 2000, np.random.default_rng(n)) for n in range(5)]
    for asked in (200, 2000):
        triplets = np.concatenate([stock.triplets[:asked] for stock in stocks])
        of_four = triplets[:, 0] % 2 == 1
        assert of_four.mean() == pytest.approx(0.8, abs=1.2 / np.sqrt(len(triplets)))
    for links in (triplets[of_four, 1], triplets[of_four, 2] - 10):
        assert np.bincount(links) / len(links) == pytest.approx([0.25] * 4, abs=0.015)


def test_only_a_sample_is_listed_and_only_where_the_first_model_has_lists():
    asked = []

    def sparse(anchors):
        return np.where(anchors[:, None] % 10 == 0, anchors[:, None] + [1, 2], -1)

    def costly(anchors):
        asked.extend(anchors.tolist())
        return anchors[:, None] + [2, 3]

    anchors, lists, coverage = sample_lists([sparse, costly], np.arange(100_000), 900, np.random.default_rng(0))
    assert asked == anchors.tolist()
    assert 1800 <= len(set(asked)) == lists.shape[1] < 2400
    assert coverage == pytest.approx(0.1, abs=0.01)
    with pytest.raises(Refusal, match="no article for which every model has links"):
        sample_lists([sparse, costly], np.arange(1, 10), 5, np.random.default_rng(0))
