from dataclasses import replace

import numpy as np
import pytest

from evaluation import encoders
from evaluation.distances import Points
from evaluation.errors import Refusal
from evaluation.spaces import Preprocessing, Settings, inspection
from evaluation.spaces.training import Texts, load_space, train
from tests.support.embeddings import write_embedding

LONG = "rain " * 120 + "snow " * 120
STORIES = [
    "Floods close the harbour\n\nHeavy rain has flooded the port, and ferries are cancelled.",
    "Storm shuts seaside docks\n\nA downpour left quays under water, halting boats.",
    "Striker signs\n\nThe club has paid a record fee for a forward.",
    "Bank raises rates\n\nMortgages will cost more from the spring.",
]


@pytest.fixture
def tiny(tmp_path):
    return str(write_embedding(tmp_path / "tiny", window=200))


def test_the_lead_is_read_unless_the_whole_article_is_asked_for(tiny):
    lead, whole = (train([LONG, "snow"], Settings(kind="embedding", source=tiny, read=r)) for r in ("lead", "whole"))
    assert lead.vectors[0, 4] == 0
    assert whole.vectors[0, 4] > 0.6


def test_a_model_saved_by_the_first_release_reads_as_it_did(default_encoder):
    text = "The council met again. " * 70 + "Volcano lava."
    probe = default_encoder.embed(["The council voted on Tuesday to rebuild the old bridge."])[0]
    settings = {"kind": "embedding", "topics": 0, "distance": "cosine", "source": encoders.DEFAULT_ENCODER}
    space = load_space({"format": 1, "settings": settings, "versions": {}}, {"probe": probe})
    assert space.place([text])[0] == pytest.approx(replace(default_encoder, window=512).embed([text]), abs=1e-6)


def test_an_embedding_that_was_replaced_is_noticed_and_its_cached_vectors_are_dropped(tiny, tmp_path):
    def train_cached():
        texts = Texts(lambda: ["rain", "snow"], 2, embedding_cache=tmp_path / "cache")
        return train(texts, Settings(kind="embedding", source=tiny))

    first = train_cached()
    write_embedding(tmp_path / "tiny", window=200, weights=np.eye(5)[::-1])
    encoders.load_encoder.cache_clear()
    with pytest.raises(Refusal, match="has changed"):
        load_space(*first.space.to_arrays()).place(["hail"])
    assert np.array_equal(train_cached().vectors, first.vectors[:, ::-1])


@pytest.mark.parametrize(
    ("texts", "language", "source"),
    [
        (STORIES, "auto", encoders.DEFAULT_ENCODER),
        ([*STORIES, "وافق المجلس على بناء الجسر في المدينة"], "auto", encoders.MULTILINGUAL_ENCODER),
        (STORIES, "cy", encoders.MULTILINGUAL_ENCODER),
    ],
)
def test_the_default_embedding_follows_the_language(texts, language, source, tiny, monkeypatch):
    stand_in = encoders.load_encoder(tiny)
    monkeypatch.setattr(encoders, "load_encoder", lambda name, int8: stand_in)
    settings = train(texts, Settings(kind="hybrid", preprocessing=Preprocessing(language=language))).space.settings
    assert (settings.source, settings.precision) == (source, "int8")


def test_naming_the_english_embedding_for_another_language_gives_a_warning(default_encoder):
    settings = Settings(kind="embedding", source=encoders.DEFAULT_ENCODER)
    assert "only English" in train(["وافق المجلس على بناء الجسر", "ارتفعت أسعار النفط"], settings).space.warning
    assert not train(STORIES, settings).space.warning


def test_the_hybrid_links_by_meaning_and_explains_by_words_and_sentences(default_encoder):
    space, vectors, _ = train(STORIES, Settings(kind="hybrid"))
    points = Points(vectors, "cosine")
    assert points.nearest(vectors[[0]], 2)[0].tolist() == [0, 1]
    query, empty = space.place(["Goalkeeper transferred", "1984"])
    assert empty.tolist() == [False, True]
    assert points.nearest(query[[0]], 1)[0].tolist() == [2]
    reasons = inspection.explain(space, STORIES[0], "Ferry trouble\n\nFlooding has stopped all the ferries.")
    assert {"ferries", "floods"} <= {word.replace("flooded", "floods") for word in reasons.words}
    assert "ferries" in reasons.passages[1]
    assert (np.diff(vectors.tocsc().indptr)[:384] == len(STORIES)).all()


def test_a_standing_notice_is_not_taken_for_the_lead(default_encoder):
    notice = "\n\nSign up for our newsletter, and get three offers in your inbox every week." * 7
    others = [f"{word}\n\n{word} news." for word in ("Opera", "Cheese", "Comet")]
    texts = [text.replace("\n\n", f"{notice}\n\n") for text in [STORIES[0], *STORIES[2:], *others]] + STORIES[1:2]
    space, vectors, _ = train(texts, Settings(kind="hybrid"))
    meanings = vectors[:, :384].toarray()
    assert np.argsort(-meanings @ meanings[0])[1] == 6
    assert space.place(STORIES[:1])[0][:, :384].toarray() == pytest.approx(meanings[:1], abs=1e-6)


def test_a_word_counts_most_in_the_headline_then_in_the_lead(tiny):
    texts = [f"Zebra\n\nLlama. {'It was so. ' * 60} Okapi.", "Bridge\n\nRiver."]
    space, vectors, _ = train(texts, Settings(kind="hybrid", source=tiny))
    weights = np.array([vectors[0, 5 + space.lexicon.columns[word]] for word in ("zebra", "llama", "okapi")])
    assert weights / weights[-1] == pytest.approx([4, 2, 1])


@pytest.mark.parametrize("kind", ["lda", "tfidf", "hybrid"])
def test_explaining_a_huge_text_reads_only_its_start(kind, stories, tiny):
    space = train(stories, Settings(kind=kind, source=tiny if kind == "hybrid" else "")).space
    first, second = stories[0] * 10_000, stories[3] * 10_000
    explanation = inspection.explain(space, first + second, second + first)
    assert explanation.words and explanation == inspection.explain(space, first[:20_000], second[:20_000])
