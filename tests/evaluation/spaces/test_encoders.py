import numpy as np
import pytest

from evaluation.encoders import EncoderUnavailable, load_encoder
from evaluation.errors import Refusal

PHRASES = ["neural network", "deep learning", "harbour dredging costs"]


def test_related_phrases_are_closer_than_unrelated_ones(default_encoder):
    vectors = default_encoder.embed(PHRASES)
    assert vectors.shape == (3, 384) and vectors.dtype == np.float32
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.3


def test_a_vector_does_not_depend_on_the_other_texts(default_encoder):
    assert default_encoder.embed(PHRASES)[0] == pytest.approx(default_encoder.embed(PHRASES[:1])[0], abs=1e-5)


def test_the_end_of_a_long_text_counts(default_encoder):
    opening = "the council met again . " * 102
    plain, longer, ending = default_encoder.embed([opening, opening + "volcano lava . " * 100, "volcano lava"])
    assert longer @ ending > plain @ ending + 0.1
    tokens = default_encoder.token_vectors([opening + "volcano"])[0]
    assert (~tokens.special).sum() == 511 and tokens.special.sum() == 6


def test_blank_and_broken_texts_do_not_stop_a_batch(default_encoder):
    vectors = default_encoder.embed([" ", "rain \ud800"])
    assert not vectors[0].any() and vectors[1].any()
    assert default_encoder.embed([]).shape == (0, 384)


def test_an_onnx_folder_gives_the_same_vectors_as_the_name(default_encoder):
    from huggingface_hub import try_to_load_from_cache

    folder = try_to_load_from_cache(default_encoder.name, "tokenizer.json").removesuffix("tokenizer.json")
    assert load_encoder(folder).embed(PHRASES) == pytest.approx(default_encoder.embed(PHRASES), abs=1e-6)


def test_a_missing_or_damaged_folder_is_refused_by_name(tmp_path):
    with pytest.raises(Refusal, match="no folder at"):
        load_encoder(str(tmp_path / "absent"))
    (tmp_path / "model.onnx").write_bytes(b"not a model")
    with pytest.raises(Refusal, match=r"could not be loaded \(it has no tokenizer.json\)"):
        load_encoder(str(tmp_path))


def test_sentence_transformers_loads_by_name_and_agrees_with_onnx(default_encoder):
    package = pytest.importorskip("sentence_transformers", reason="the sentence-transformers extra is not installed")
    name = "sentence-transformers/all-MiniLM-L6-v2"
    try:
        encoder = load_encoder(name)
    except EncoderUnavailable as refusal:
        pytest.skip(str(refusal))
    assert encoder.name == name
    assert encoder.embed(PHRASES) == pytest.approx(package.SentenceTransformer(name).encode(PHRASES), abs=1e-5)
    assert encoder.embed(PHRASES) == pytest.approx(default_encoder.embed(PHRASES), abs=1e-4)
    ours, theirs = (each.token_vectors(PHRASES)[2] for each in (default_encoder, encoder))
    assert theirs.vectors == pytest.approx(ours.vectors, abs=1e-3)
    assert theirs.special.tolist() == ours.special.tolist()
