"""The ranker against a plain reading of the rules, one article at a time."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import rel_entr

from evaluation.distances import Points
from evaluation.errors import Refusal
from evaluation.recommending.catalogue import Catalogue
from evaluation.recommending.keys import Keys
from evaluation.recommending.measure import Measure, VectorIndex
from evaluation.recommending.ranking import DAY, Anchor, Ranker
from evaluation.recommending.rules import Rules

NOW = 1_700_000_000.0
COUNT = 150
CATEGORIES = ["Sport", "money", "arts", ""]
TAGS = ["uk", "Live", "opinion"]


def vectors_for(distance, rng, count=COUNT):
    if distance == "sparse":
        return sparse.csr_array((rng.random((count, 30)) * (rng.random((count, 30)) < 0.6)).astype(np.float32))
    return rng.dirichlet(np.full(6, 0.4), count).astype(np.float32)


def in_pieces(vectors, distance, empty, first):
    """As a process holds them: a trained matrix, then arrivals in no order."""
    placed = VectorIndex([Points(vectors[:first], distance)], Keys(np.arange(first)), empty[:first])
    for keys in np.array_split(np.arange(first, vectors.shape[0])[::-1], 3):
        placed = placed.extended(keys, vectors[keys], empty[keys])
    return placed


class World:
    def __init__(self, seed, distances=("kl",)):
        rng = np.random.default_rng(seed)
        self.empty, self.withdrawn = rng.random(COUNT) < 0.05, rng.choice(COUNT, 10).tolist()
        self.empty[0] = False
        self.entries = [
            (
                key,
                int(rng.integers(COUNT)),
                None if rng.random() < 0.1 else NOW - rng.uniform(-5, 60) * DAY,
                str(rng.choice(CATEGORIES)),
                [tag for tag in TAGS if rng.random() < 0.3],
            )
            for key in range(COUNT)
        ]
        self.catalogue = Catalogue().with_entries(self.entries[:99]).with_entries(self.entries[99:])
        self.catalogue = self.catalogue.without(self.withdrawn)
        parts, self.distances = [], np.zeros((COUNT, COUNT))
        for index, kind in enumerate(distances):
            vectors, distance, weight = vectors_for(kind, rng), kind.replace("sparse", "cosine"), 1 / (index + 1)
            parts.append((weight, in_pieces(vectors, distance, self.empty, 100 - 30 * index)))
            self.distances += weight * Points(vectors, distance).between(np.arange(COUNT)[:, None], np.arange(COUNT))
        self.measure = Measure(parts)

    def ranker(self, rules, now=NOW):
        return Ranker(self.measure, self.catalogue, rules, now=now, key_of={str(key): key for key in range(COUNT)})

    def top(self, rules, n, anchor=0):
        return self.ranker(rules).top(Anchor(self.measure.query_at(self.measure.usable_rows([anchor])), [anchor]), n)

    def expected(self, rules, n):
        def showable(key):
            _, digest, published, _, _ = self.entries[key]
            hidden = self.empty[key] or key in self.withdrawn or str(key) in rules.blocked_articles
            return not hidden and digest != self.entries[0][1] and (published or 0) <= NOW

        def passes(key):
            _, _, published, category, tags = self.entries[key]
            tags = {tag.lower() for tag in tags}
            return (
                (rules.max_age_days is None or NOW - (published or 0) <= rules.max_age_days * DAY)
                and category.lower() in (rules.allowed_categories or [category.lower()])
                and category.lower() not in rules.blocked_categories
                and (not rules.allowed_tags or tags & set(rules.allowed_tags))
                and not tags & set(rules.blocked_tags)
            )

        def score(key):
            age = NOW - (self.entries[key][2] or -np.inf)
            return self.distances[0, key] * (1 - rules.recency_boost * 0.5 ** (age / DAY / rules.half_life_days))

        near, chosen = rules.near_duplicate_distance, []
        pins = [int(key) for key in rules.pinned_articles]
        rest = sorted((key for key in range(COUNT) if key not in pins and showable(key) and passes(key)), key=score)
        for key in [*filter(showable, pins), *rest]:
            category = self.entries[key][3]
            capped = category and sum(self.entries[other][3] == category for other in chosen) >= (
                rules.category_cap or COUNT
            )
            copied = near is not None and any(self.entries[other][1] == self.entries[key][1] for other in chosen)
            close = near is not None and any(self.distances[other, key] <= near for other in [0, *chosen])
            if not copied and (key in pins or not (capped or close)):
                chosen.append(key)
        return chosen[:n]


def some(*values):
    return st.lists(st.sampled_from(values), unique=True, max_size=2).map(tuple) | st.just(())


RULES = st.builds(
    Rules,
    max_age_days=st.sampled_from([None, None, 4, 40]),
    recency_boost=st.sampled_from([0, 0.3, 0.95]),
    allowed_categories=some("sport", "money"),
    blocked_categories=some("arts"),
    allowed_tags=some("uk", "live"),
    blocked_tags=some("opinion"),
    category_cap=st.sampled_from([None, 1, 3]),
    blocked_articles=some("5", "6", "7"),
    pinned_articles=some("0", "8", "120"),
    near_duplicate_distance=st.sampled_from([None, None, 0, 0.2, 0.7]),
)
MODELS = st.sampled_from([("kl",), ("js",), ("euclidean",), ("sparse",), ("hellinger", "sparse", "cosine")])


@settings(derandomize=True, max_examples=150, deadline=None)
@given(seed=st.integers(0, 999), distances=MODELS, rules=RULES, n=st.sampled_from([1, 10, 200]))
def test_any_rules_give_what_a_plain_walk_down_the_ranking_gives(seed, distances, rules, n):
    world = World(seed, distances)
    picks = world.top(rules, n)
    assert [pick.key for pick in picks] == world.expected(rules, n)
    assert [pick.distance for pick in picks] == pytest.approx([world.distances[0, pick.key] for pick in picks])


def test_the_top_ten_under_kl_is_scipys():
    vectors = np.random.default_rng(0).dirichlet(np.full(50, 0.05), 9000).astype(np.float32) + np.float32(1e-5)
    measure = Measure([(1, in_pieces(vectors, "kl", np.zeros(9000, dtype=bool), 5000))])
    ranker = Ranker(measure, Catalogue().with_entries((key, key, None, "", []) for key in range(9000)), now=NOW)
    shares = vectors / vectors.sum(axis=1, keepdims=True, dtype=np.float64)
    for key in range(0, 9000, 450):
        picks = ranker.top(Anchor(measure.query_at(measure.usable_rows([key])), [key]), 10)
        assert [pick.key for pick in picks] == np.argsort(rel_entr(shares[key], shares).sum(axis=1))[1:11].tolist()


@pytest.mark.parametrize("distances", [("kl",), ("sparse", "js")])
def test_a_batch_gives_each_article_what_a_single_request_does(distances):
    world, rules = World(1, distances), Rules(category_cap=2, recency_boost=0.2)
    batch = dict(world.ranker(rules).top_for_every_article(5))
    assert set(batch) == set(np.flatnonzero(~world.empty).tolist()) - set(world.withdrawn)
    assert all(picks == world.top(rules, 5, key) for key, picks in batch.items())


def test_a_profile_leans_towards_the_latest_reading_and_leaves_out_what_was_read():
    vectors = np.array([[1, 0], [0, 9], [0.8, 0.6], [0.6, 0.8]], dtype=np.float32)
    measure = Measure([(1, VectorIndex([Points(vectors, "cosine")], Keys(range(4)), np.zeros(4, dtype=bool)))])
    ranker = Ranker(measure, Catalogue().with_entries((key, key, None, "", []) for key in range(4)), now=NOW)
    for read, expected in (([0, 1], [3, 2]), ([1, 0], [2, 3])):
        assert [pick.key for pick in ranker.top(Anchor(measure.profile(np.array(read)), read), 9)] == expected


def test_a_ranker_expires_when_an_embargo_lifts_or_an_article_grows_too_old():
    world = World(2)
    dates = np.array([entry[2] for entry in world.entries if entry[2]])
    assert world.ranker(Rules()).valid_until == dates[dates > NOW].min()
    later = NOW + 6 * DAY
    assert world.ranker(Rules(), later).valid_until == np.inf
    assert world.ranker(Rules(max_age_days=9), later).valid_until == dates[dates > later - 9 * DAY].min() + 9 * DAY


def test_arrivals_never_copy_the_trained_matrix_and_stay_in_few_segments():
    vectors = vectors_for("kl", np.random.default_rng(0), 20_000)
    trained = Points(vectors[:100], "kl")
    placed = VectorIndex([trained], Keys(range(100)), np.zeros(100, dtype=bool))
    for keys in np.array_split(np.arange(100, 20_000), 200):
        placed = placed.extended(keys, vectors[keys], np.zeros(len(keys), dtype=bool))
    assert placed.segments[0] is trained and len(placed.segments) <= 7
    rows = np.array([19_999, 3, 5000, 101])
    assert (placed.vectors(rows) == vectors[rows]).all()


@pytest.mark.parametrize(
    "rule",
    [
        {"max_age_days": 0},
        {"max_age_days": float("nan")},
        {"recency_boost": 1},
        {"category_cap": 0},
        {"near_duplicate_distance": float("inf")},
        {"allowed_tags": ("UK",), "blocked_tags": ("uk",)},
        {"pinned_articles": ("a",), "blocked_articles": ("a",)},
    ],
)
def test_senseless_rules_are_refused(rule):
    with pytest.raises(Refusal):
        Rules(**rule)
