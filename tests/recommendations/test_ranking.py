"""The ranker against a plain reading of the rules, one article at a time."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import rel_entr

from evaluation.distances import Points
from evaluation.errors import Refusal
from evaluation.recommending import batch
from evaluation.recommending.catalogue import DAY, Catalogue
from evaluation.recommending.keys import Keys
from evaluation.recommending.measure import Measure, VectorIndex
from evaluation.recommending.ranking import Anchor, Filters, Ranker
from evaluation.recommending.rules import Rules

NOW = 1_700_000_000.0
COUNT = 150
WITHDRAWN_DIGESTS = [3, 4, 5]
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
        self.catalogue = replace(self.catalogue.without(self.withdrawn), withdrawn_digests=np.array(WITHDRAWN_DIGESTS))
        parts, self.distances = [], np.zeros((COUNT, COUNT))
        for index, kind in enumerate(distances):
            vectors, distance, weight = vectors_for(kind, rng), kind.replace("sparse", "cosine"), 1 / (index + 1)
            parts.append((weight, in_pieces(vectors, distance, self.empty, 100 - 30 * index)))
            self.distances += weight * Points(vectors, distance).between(np.arange(COUNT)[:, None], np.arange(COUNT))
        self.measure = Measure(parts)

    def ranker(self, rules, now=NOW):
        return Ranker(self.measure, self.catalogue, rules, now=now, key_of={str(key): key for key in range(COUNT)})

    def top(self, rules, n, anchor=0, **filters):
        query = self.measure.query_at(self.measure.usable_rows([anchor]))
        return self.ranker(rules).top(Anchor(query, [anchor], anchor), n, Filters(**filters))

    def expected(self, rules, n, excluded=(), categories=(), published_since=None):
        hidden = {self.entries[int(key)][1] for key in [0, *rules.blocked_articles, *excluded]} | {*WITHDRAWN_DIGESTS}
        story_date = self.entries[0][2]

        def showable(key):
            _, digest, published, category, _ = self.entries[key]
            wanted = category.lower() in (categories or [category.lower()]) and (published or 0) >= (
                published_since or 0
            )
            return wanted and key not in self.withdrawn and digest not in hidden and (published or 0) <= NOW

        def days_apart(key):
            return abs(story_date - (self.entries[key][2] or -np.inf)) / DAY if story_date else None

        def passes(key):
            _, _, published, category, tags = self.entries[key]
            tags = {tag.lower() for tag in tags}
            return (
                (rules.max_age_days is None or NOW - (published or 0) <= rules.max_age_days * DAY)
                and not self.empty[key]
                and (days_apart(key) or 0) <= (rules.max_days_apart or np.inf)
                and (
                    not rules.min_similarity
                    or 1 - self.distances[0, key] / self.measure.unrelated >= rules.min_similarity
                )
                and category.lower() in (rules.allowed_categories or [category.lower()])
                and category.lower() not in rules.blocked_categories
                and (not rules.allowed_tags or tags & set(rules.allowed_tags))
                and not tags & set(rules.blocked_tags)
            )

        def score(key):
            age = NOW - (self.entries[key][2] or -np.inf)
            age = min(age, days_apart(key) * DAY) if story_date else age
            return self.distances[0, key] * (1 - rules.recency_boost * 0.5 ** (age / DAY / rules.half_life_days))

        near, chosen = rules.near_duplicate_distance, []
        pins = [int(key) for key in [*rules.story_pins.get("0", ()), *rules.pinned_articles]]
        rest = sorted((key for key in range(COUNT) if key not in pins and showable(key) and passes(key)), key=score)
        for key in [*filter(showable, pins), *rest]:
            category = self.entries[key][3]
            capped = category and sum(self.entries[other][3] == category for other in chosen) >= (
                rules.category_cap or COUNT
            )
            copied = any(self.entries[other][1] == self.entries[key][1] for other in chosen)
            close = near is not None and any(
                self.distances[other, key] <= near for other in [0, *chosen] if not self.empty[other]
            )
            if not copied and (key in pins or not (capped or close)):
                chosen.append(key)
        return chosen[:n]


def some(*values):
    return st.lists(st.sampled_from(values), unique=True, max_size=2).map(tuple) | st.just(())


RULES = st.builds(
    Rules,
    max_age_days=st.sampled_from([None, None, 4, 40]),
    max_days_apart=st.sampled_from([None, None, 3, 20]),
    min_similarity=st.sampled_from([None, None, 0.3, 0.7]),
    story_pins=st.sampled_from([{}, {"0": ["9", "8", "5"], "1": ["10"]}]),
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
FILTERS = st.just({}) | st.fixed_dictionaries(
    {
        "excluded": some(8, 20, 21),
        "categories": some("sport", "arts"),
        "published_since": st.sampled_from([None, NOW - 30 * DAY]),
    }
)
MODELS = st.sampled_from([("kl",), ("js",), ("euclidean",), ("sparse",), ("hellinger", "sparse", "cosine")])


@settings(derandomize=True, max_examples=150, deadline=None)
@given(seed=st.integers(0, 999), distances=MODELS, rules=RULES, filters=FILTERS, n=st.sampled_from([1, 10, 200]))
def test_any_rules_give_what_a_plain_walk_down_the_ranking_gives(seed, distances, rules, filters, n):
    world = World(seed, distances)
    picks = world.top(rules, n, **filters)
    assert [pick.key for pick in picks] == world.expected(rules, n, **filters)
    expected = [None if world.empty[pick.key] else world.distances[0, pick.key] for pick in picks]
    assert [pick.distance for pick in picks] == pytest.approx(expected)


def test_the_top_ten_under_kl_is_scipys():
    vectors = np.random.default_rng(0).dirichlet(np.full(50, 0.05), 9000).astype(np.float32) + np.float32(1e-5)
    measure = Measure([(1, in_pieces(vectors, "kl", np.zeros(9000, dtype=bool), 5000))])
    ranker = Ranker(measure, Catalogue().with_entries((key, key, None, "", []) for key in range(9000)), now=NOW)
    shares = vectors / vectors.sum(axis=1, keepdims=True, dtype=np.float64)
    for key in range(0, 9000, 450):
        picks = ranker.top(Anchor(measure.query_at(measure.usable_rows([key])), [key]), 10)
        assert [pick.key for pick in picks] == np.argsort(rel_entr(shares[key], shares).sum(axis=1))[1:11].tolist()


@settings(derandomize=True, max_examples=30, deadline=None)
@given(
    seed=st.integers(0, 999),
    distances=MODELS,
    rules=RULES | st.just(Rules(category_cap=1)),
    n=st.sampled_from([3, 200]),
)
def test_a_batch_gives_each_article_what_a_single_request_does(seed, distances, rules, n):
    world, rules = World(seed, distances), rules if n == 3 else replace(rules, near_duplicate_distance=None)
    keys = np.flatnonzero(~world.empty).tolist()
    with pytest.MonkeyPatch.context() as patch:
        for name, size in {"TILE_ARTICLES": 70, "TILE_STORIES": 64, "BLOCK_STORIES": 100, "FEWEST_STORIES": 2}.items():
            patch.setattr(batch, name, size)
        lists = list(batch.top_for_stories(world.ranker(rules), keys, n))
    assert len(lists) == len(keys) and lists[::7] == [world.top(rules, n, key) for key in keys[::7]]


def test_sparse_vectors_with_a_dense_head_rank_as_dense_ones_do():
    rng = np.random.default_rng(0)
    dense = np.hstack([rng.normal(size=(COUNT, 5)), vectors_for("sparse", rng).toarray()]).astype(np.float32)
    for anchors in ([3], np.arange(COUNT)):
        scores = Points(sparse.csr_array(dense), "cosine").scores_from(anchors)
        assert scores == pytest.approx(Points(dense, "cosine").scores_from(anchors), abs=1e-5)


def test_a_later_vector_replaces_an_articles_earlier_one():
    vectors = np.array([[1, 0], [1, 0.1], [1, 1], [0, 1]], dtype=np.float32)
    index = VectorIndex([Points(vectors[:3], "cosine")], Keys(range(3)), np.zeros(3, dtype=bool))
    measure = Measure([(1, index.extended([1], vectors[3:], np.zeros(1, dtype=bool)))])
    ranker = Ranker(measure, Catalogue().with_entries((key, key, None, "", []) for key in range(3)), now=NOW)
    assert [pick.key for pick in ranker.top(Anchor(measure.query_at(measure.usable_rows([0])), [0]), 9)] == [2, 1]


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
