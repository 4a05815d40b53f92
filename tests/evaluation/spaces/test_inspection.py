import json
from dataclasses import asdict

import numpy as np
import pytest
from scipy import sparse

from evaluation.encoders import EncoderUnavailable
from evaluation.spaces import Settings, inspection
from evaluation.spaces.training import Texts, train

MATCH, REPLAY = "😀 The STRIKER scored a goal; the bank cheered.", "A referee gave the striker a penalty."


@pytest.fixture(scope="module")
def trained(stories):
    return train(Texts.of(stories), Settings(topics=3, runs=2))


@pytest.fixture(scope="module")
def football(trained):
    return next(topic for topic in inspection.topics(trained.space) if "goal" in topic.words)


def test_topics_have_probabilities_shares_and_coherence(trained, football):
    found = inspection.topics(trained.space)
    assert [(topic.index, topic.run) for topic in found] == [(index, index // 3) for index in range(6)]
    assert football.weights == sorted(football.weights, reverse=True)
    assert sum(football.weights) == pytest.approx(1, abs=0.02)
    assert football.share == pytest.approx(1 / 3, abs=0.02)
    assert football.coherence > 0.7


def test_typical_articles_are_about_the_topic_and_never_empty(trained, football):
    empty = np.arange(60) < 30
    rows = inspection.typical_articles(trained.vectors, football.index, 5, empty)
    assert [(row % 3, row >= 30) for row in rows] == [(0, True)] * 5


def test_an_articles_topics_name_the_words_behind_them(trained, football):
    first, second = inspection.article_topics(trained.space, MATCH)[:2]
    assert (first.index, sorted(first.words), second.words) == (football.index, ["goal", "striker"], ["bank"])
    assert inspection.article_topics(trained.space, "") == []


def test_salient_words_point_into_the_original_text(trained, football):
    found = inspection.salient_words(trained.space, MATCH)
    assert [MATCH[word.start : word.end] for word in found] == ["STRIKER", "goal", "bank"]
    assert [word.topic == football.index for word in found] == [True, True, False]
    assert max(word.weight for word in found) == 1
    assert inspection.salient_words(trained.space, "") == []


def test_two_articles_are_close_through_their_shared_topic(trained, football):
    why = inspection.explain(trained.space, MATCH, REPLAY)
    assert why.topics[0].index == football.index
    assert set(why.topics[0].words) == {"striker", "goal", "referee", "penalty"}
    assert json.loads(json.dumps(asdict(why)))["words"] == ["striker"]
    assert inspection.explain(trained.space, MATCH, "").topics == []


@pytest.mark.parametrize("kind", ["gensim-lda", "tfidf", "lsa", "doc2vec", "fasttext", None])
def test_every_kind_names_shared_words(stories, kind):
    space = kind and train(Texts.of(stories), Settings(kind=kind, topics=3)).space
    why = inspection.explain(space, MATCH, REPLAY)
    assert why.words == ["striker"]
    assert inspection.explain(space, "", "").words == []
    if kind == "lsa":
        assert [left for left, _ in why.related_words] == ["goal"]
    if space:
        assert bool(inspection.topics(space)) == (kind in ("gensim-lda", "lsa"))


def test_an_embedding_names_the_closest_sentences():
    first = "Interest rates rose again today. Heavy rain flooded the valley."
    second = "A storm left the town under water. The film won three awards."
    try:
        space = train(Texts.of([first, second]), Settings(kind="embedding")).space
    except EncoderUnavailable as error:
        pytest.skip(str(error))
    passages = inspection.explain(space, first, second).passages
    assert passages == ("Heavy rain flooded the valley.", "A storm left the town under water.")


@pytest.mark.parametrize(("count", "distance", "form"), [(1200, "kl", np.asarray), (60, "cosine", sparse.csr_array)])
def test_the_map_keeps_groups_together(count, distance, form):
    groups = np.arange(count) % 4
    vectors = np.random.default_rng(0).gamma(0.2 + 6 * np.eye(12)[groups]).astype(np.float32)
    places = inspection.corpus_map(form(vectors), distance)
    assert places.shape == (count, 2)
    assert 0 <= places.min() < places.max() <= 1
    centres = np.array([places[groups == group].mean(axis=0) for group in range(4)])
    assert np.mean(np.linalg.norm(places[:, None] - centres, axis=2).argmin(axis=1) == groups) > 0.95


@pytest.mark.parametrize("count", [0, 1, 2, 9])
def test_a_map_of_few_or_identical_articles_is_finite(count):
    places = inspection.corpus_map(np.ones((count, 3), np.float32), "kl")
    assert places.shape == (count, 2)
    assert np.isfinite(places).all()
