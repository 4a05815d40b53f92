import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.common import read_jsonl
from benchmarks.lda_agreement import agreement, lee_texts
from evaluation.distances import Points
from evaluation.spaces import Settings, lda
from evaluation.spaces.bags import count
from evaluation.spaces.coherence import coherence
from evaluation.spaces.inspection import topics
from evaluation.spaces.training import Texts, train


def random_bags(articles, terms, seed=0):
    rng = np.random.default_rng(seed)
    offsets = np.cumsum([0, 5, *rng.integers(0, 40, articles - 1)])
    return count((rng.random(offsets[-1]) ** 2 * terms).astype(np.int32), offsets)


def dense(bags, terms):
    return bags.matrix(bags.counts.astype(float), terms).toarray()


def plain_expectation(words, phi, rounds):
    theta = np.ones((len(words), phi.shape[1]))
    for _ in range(rounds):
        responsibilities = phi * theta[:, None, :]
        responsibilities *= words[:, :, None] / responsibilities.sum(axis=2, keepdims=True)
        theta = 1 / phi.shape[1] + responsibilities.sum(axis=1)
    return responsibilities.sum(axis=0), theta / theta.sum(axis=1, keepdims=True)


def plain_fit(words, topic_count, seed, passes):
    rng, rows = np.random.default_rng(seed), np.flatnonzero(words.any(axis=1))
    counts, step = lda.starting_counts(words.shape[1], topic_count, rng).astype(float), 0
    for _ in range(passes):
        for batch in np.array_split(rng.permutation(rows), -(-len(rows) // lda.BATCH)):
            phi = (counts + lda.ETA) / (counts + lda.ETA).sum(axis=0)
            found, _ = plain_expectation(words[batch], phi, lda.schedule(len(rows))[1])
            counts += lda.step_size(step) * (found * len(rows) / len(batch) - counts)
            step += 1
    return counts + lda.ETA


@settings(derandomize=True, deadline=None, max_examples=25)
@given(articles=st.integers(1, 30), terms=st.integers(1, 40), topic_count=st.integers(2, 20), seed=st.integers(0, 99))
def test_the_kernels_match_plain_numpy(articles, terms, topic_count, seed):
    bags = random_bags(articles, terms, seed)
    found = lda.fit(bags, terms, topic_count, seed, passes=3)
    assert found == pytest.approx(plain_fit(dense(bags, terms), topic_count, seed, 3), rel=2e-3)
    _, theta = plain_expectation(dense(bags, terms), found / found.sum(axis=0), lda.PLACING_ROUNDS)
    assert lda.Placer(found).infer(bags) == pytest.approx(theta, rel=1e-4)


def test_many_batches_match_plain_numpy_through_rescaling():
    bags = random_bags(1100, 30)
    assert lda.fit(bags, 30, 3, 0, passes=20) == pytest.approx(plain_fit(dense(bags, 30), 3, 0, 20), rel=1e-2)


@pytest.mark.parametrize("threads", [2, 3, 7])
def test_the_thread_count_changes_no_bit(threads):
    bags = random_bags(1500, 600)
    alone = lda.fit(bags, 600, 11, seed=4, passes=3, threads=1)
    assert np.array_equal(lda.fit(bags, 600, 11, seed=4, passes=3, threads=threads), alone)
    assert np.array_equal(lda.Placer(alone).infer(bags, threads), lda.Placer(alone).infer(bags, 1))


def test_planted_topics_are_found(stories, subjects):
    found = [set(topic.words) for topic in topics(train(Texts.of(stories), Settings(topics=3)).space)]
    assert sorted(map(sorted, found)) == sorted(map(sorted, subjects))


def test_kl_between_joined_runs_is_their_mean_kl(stories):
    vectors = train(Texts.of(stories), Settings(topics=4, runs=3)).vectors
    runs = np.split(vectors, 3, axis=1)
    assert not np.allclose(runs[0], runs[1])
    assert np.allclose(runs[0] * 3, train(Texts.of(stories), Settings(topics=4)).vectors)
    mean = np.mean([Points(run, "kl").between(0, np.arange(60)) for run in runs], axis=0)
    assert Points(vectors, "kl").between(0, np.arange(60)) == pytest.approx(mean, abs=1e-6)


def test_coherence_is_npmi_over_articles():
    texts = [[0, 1], [0, 1, 2], [2, 3], [3]]
    bags = count(np.concatenate(texts).astype(np.int32), np.cumsum([0, *map(len, texts)]))
    assert coherence(np.array([[0, 1], [0, 2], [0, 3]]), bags, 4) == pytest.approx([1, 0, -1])


def test_lda_agrees_with_people_and_five_runs_agree_more(shared_data):
    texts = Texts.of(lee_texts(shared_data))
    one, five = (agreement(shared_data, train(texts, Settings(runs=runs))) for runs in (1, 5))
    assert 0.72 < one < five


@pytest.mark.parametrize("language", ["fr", "ru", "ar", "zh"])
def test_other_languages_get_distinct_coherent_topics_by_default(shared_data, language):
    trained = train(
        Texts.of([row["text"] for row in read_jsonl(shared_data / f"news/{language}.jsonl.gz")]), Settings()
    )
    found = sorted(topics(trained.space), key=lambda topic: -topic.share)[:20]
    assert trained.space.language == language
    assert len({word for topic in found for word in topic.words}) > 120
    assert np.mean([topic.coherence for topic in found]) > 0.1
