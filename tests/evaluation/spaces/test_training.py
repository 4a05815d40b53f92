import io
import json
import os
import subprocess
import sys

import numpy as np
import pytest

from evaluation import encoders
from evaluation.distances import Points, is_sparse
from evaluation.errors import Refusal
from evaluation.spaces import KINDS, Preprocessing, Settings, lda
from evaluation.spaces.training import Texts, load_space, train

LEARNT = [kind for kind in KINDS if not KINDS[kind].takes_embedding]


def dense(vectors):
    return vectors.toarray() if is_sparse(vectors) else vectors


def small(kind):
    return Settings(kind=kind, topics=3 if KINDS[kind].is_topic_model else 8, passes=60 if kind == "fasttext" else None)


def reopened(space):
    description, arrays = space.to_arrays()
    file = io.BytesIO()
    np.savez(file, **arrays)
    file.seek(0)
    return load_space(json.loads(json.dumps(description)), np.load(file, allow_pickle=False))


@pytest.fixture(scope="module", params=KINDS)
def model(request, stories):
    texts = [*stories, "", "— … !"]
    try:
        return texts, train(Texts.of(texts), small(request.param))
    except encoders.EncoderUnavailable as error:
        pytest.skip(str(error))


def test_articles_on_one_subject_are_nearest(model):
    _, (space, vectors, _) = model
    distances = Points(vectors[:60], space.settings.distance).scores_from(np.arange(60))
    np.fill_diagonal(distances, np.inf)
    assert np.mean(distances.argmin(axis=1) % 3 == np.arange(60) % 3) > 0.9


def test_a_saved_model_places_an_article_where_training_did_whatever_comes_with_it(model):
    texts, (space, vectors, _) = model
    again = reopened(space)
    assert again.settings == space.settings
    assert again.versions["numpy"] == np.__version__
    assert vectors.dtype == np.float32
    assert np.array_equal(dense(again.place([texts[7]])[0]), dense(vectors[[7]]))
    assert np.array_equal(
        dense(again.place(["Unheard-of goal words", texts[9], texts[7]])[0])[1:], dense(vectors[[9, 7]])
    )
    assert again.place([])[0].shape == (0, vectors.shape[1])


def test_articles_without_words_are_reported_and_finite(model):
    _, (space, vectors, empty) = model
    assert np.flatnonzero(empty).tolist() == [60, 61]
    assert np.isfinite(dense(vectors)).all()
    assert space.place(["", "goal"])[1].tolist() == [True, False]


def test_a_seed_gives_the_same_vectors_in_another_process(stories, tmp_path):
    code = """if True:
        import json, sys, numpy as np
        from evaluation.spaces import Settings
        from evaluation.spaces.training import Texts, train
        texts = Texts.of(json.load(sys.stdin))
        np.savez(sys.argv[1], **{k: train(texts, Settings(kind=k, topics=4, seed=3)).vectors for k in sys.argv[2:]})"""
    kinds = [kind for kind in LEARNT if kind != "tfidf"]
    environment = os.environ | {"PYTHONHASHSEED": "77", "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-c", code, tmp_path / "out.npz", *kinds]
    subprocess.run(command, input=json.dumps(stories), text=True, env=environment, check=True)
    for kind, vectors in np.load(tmp_path / "out.npz").items():
        assert np.array_equal(train(Texts.of(stories), Settings(kind=kind, topics=4, seed=3)).vectors, vectors), kind
        assert not np.array_equal(train(Texts.of(stories), Settings(kind=kind, topics=4)).vectors, vectors), kind


@pytest.mark.parametrize("kind", LEARNT)
@pytest.mark.parametrize(
    "texts", [["Storm floods harbour", "Harbour ferry strike", "Ferry storm"], ["rain cloud rain", "snow ice"]]
)
def test_a_tiny_corpus_trains_with_default_settings(kind, texts):
    _, vectors, empty = train(Texts.of(texts), Settings(kind=kind))
    assert not empty.any()
    assert not np.array_equal(dense(vectors)[0], dense(vectors)[1])


@pytest.mark.parametrize("kind", LEARNT)
def test_training_can_be_cancelled_at_its_last_report(kind, stories):
    reports = []
    train(Texts.of(stories), Settings(kind=kind, topics=3), lambda *report: reports.append(report))
    assert all(0 <= done <= total for _, done, total in reports)

    def cancel(*report):
        if report == reports[-1]:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        train(Texts.of(stories), Settings(kind=kind, topics=3), cancel)


def test_a_corpus_is_tokenised_once_for_each_preprocessing(stories):
    cache, passes = {}, []

    def read():
        passes.append(1)
        return stories

    first = train(Texts(read, 60, cache), Settings(topics=3))
    passes.clear()
    assert np.array_equal(train(Texts(read, 60, cache), Settings(topics=3)).vectors, first.vectors)
    train(Texts(read, 60, cache), Settings(kind="tfidf"))
    assert not passes
    train(Texts(read, 60, cache), Settings(preprocessing=Preprocessing(stop_words=("goal",))))
    assert passes
    assert len(cache) == 2


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        (Texts.of(["One story"]), "at least two"),
        (Texts.of(["it is 12", "and so it was", "rain"]), "any words left"),
        (Texts(lambda: ["rain", "snow"], 3), "corpus changed"),
    ],
)
def test_a_corpus_with_nothing_to_learn_is_refused(texts, cause):
    with pytest.raises(Refusal, match=cause):
        train(texts, Settings(preprocessing=Preprocessing(language="en")))


def test_a_plain_list_of_strings_will_do(stories):
    assert np.array_equal(train(stories, small("lda")).vectors, train(Texts.of(stories), small("lda")).vectors)
    for wrong in ("one text", [{"text": "rain"}, {"text": "snow"}]):
        with pytest.raises(Refusal, match="list of strings"):
            train(wrong, small("lda"))


def test_non_finite_vectors_fail_the_model(stories, monkeypatch):
    monkeypatch.setattr(lda.Lda, "infer", lambda self, run, bags: np.full((bags.articles, 3), np.nan))
    with pytest.raises(Refusal, match="not finite"):
        train(Texts.of(stories), Settings(topics=3))


def test_a_model_from_a_newer_release_is_refused(stories):
    description, arrays = train(Texts.of(stories), Settings(kind="tfidf")).space.to_arrays()
    with pytest.raises(Refusal, match="newer release"):
        load_space(description | {"format": 99}, arrays)


def test_published_word_vectors_place_words_that_the_corpus_lacks(tmp_path):
    (tmp_path / "words.vec").write_text("4 3\nRain 1 0 0\nbank 0 1 0\ndrizzle 0.9 0 0.1\n, 1 1 1\n")
    space, vectors, empty = train(
        Texts.of(["rain", "bank", "zzz"]), Settings(kind="fasttext", source=str(tmp_path / "words.vec"))
    )
    (tmp_path / "words.vec").unlink()
    assert space.settings.topics == 3
    assert empty.tolist() == [False, False, True]
    assert Points(vectors, "cosine").nearest(reopened(space).place(["Drizzle"])[0], 1)[0].tolist() == [0]


def test_a_published_binary_model_builds_vectors_for_unlisted_words(tmp_path, stories):
    from gensim.models.fasttext import FastText, save_facebook_model

    save_facebook_model(FastText([text.split() for text in stories], vector_size=6, bucket=99), str(tmp_path / "m.bin"))
    trained = train(Texts.of(["strikers", "bank"]), Settings(kind="fasttext", source=str(tmp_path / "m.bin")))
    assert trained.vectors.shape == (2, 6)
    assert not trained.empty.any()


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "no file"), ("not vectors", "Line 1 of"), ("1 2\nchat 1 0\n", "none of this corpus")],
)
def test_unusable_published_vectors_are_refused(tmp_path, stories, content, cause):
    if content:
        (tmp_path / "words.vec").write_text(content)
    with pytest.raises(Refusal, match=cause):
        train(Texts.of(stories), Settings(kind="fasttext", source=str(tmp_path / "words.vec")))


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"kind": "bert"}, "“Kind” must be one of"),
        ({"kind": "tfidf", "distance": "kl"}, "does not apply"),
        ({"kind": "lsa", "runs": 2}, "“Runs” applies only"),
        ({"kind": "lsa", "passes": 2}, "“Passes” applies only"),
        ({"topics": 1}, "from 2 to 1,000"),
        ({"topics": 1000, "runs": 5}, "Topics times runs"),
        ({"seed": -1}, "“Seed” must be"),
        ({"epsilon": float("nan")}, "Epsilon"),
        ({"source": "x"}, "“Source” applies only"),
        ({"preprocessing": {"language": "klingon"}}, "not a known language"),
    ],
)
def test_senseless_settings_are_refused(fields, cause):
    with pytest.raises(Refusal, match=cause):
        Settings.from_json(fields)
