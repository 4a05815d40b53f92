import hashlib
import json
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.common import read_jsonl
from evaluation.encoders import MULTILINGUAL_ENCODER, EncoderUnavailable, load_encoder
from evaluation.errors import Refusal
from evaluation.spaces import Settings
from evaluation.spaces.training import train
from tests.support.embeddings import serving, write_embedding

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


def test_a_bert_without_an_export_agrees_with_its_export(default_encoder):
    try:
        exact, fast = (load_encoder("sentence-transformers/all-MiniLM-L6-v2", int8=int8) for int8 in (False, True))
    except EncoderUnavailable as refusal:
        pytest.skip(str(refusal))
    assert exact.window == default_encoder.window == 256
    assert exact.embed(PHRASES) == pytest.approx(default_encoder.embed(PHRASES), abs=1e-4)
    ours, theirs = (each.token_vectors(PHRASES)[2] for each in (default_encoder, exact))
    assert theirs.vectors == pytest.approx(ours.vectors, abs=1e-3)
    assert theirs.special.tolist() == ours.special.tolist()
    assert (fast.embed(PHRASES) * exact.embed(PHRASES)).sum(axis=1).min() > 0.98


@pytest.mark.parametrize(
    ("pooling", "expected"),
    [
        ({"pooling_mode_mean_tokens": True, "pooling_mode_cls_token": False}, [1, 1, 0, 2, 0]),
        ({"pooling_mode_cls_token": True}, [1, 0, 0, 0, 0]),
        ({"pooling_mode": "max"}, [1, 1, 0, 1, 0]),
        ({"pooling_mode_lasttoken": True}, [0, 1, 0, 0, 0]),
    ],
)
def test_the_declared_pooling_and_window_are_used(tmp_path, pooling, expected):
    encoder = replace(load_encoder(str(write_embedding(tmp_path, pooling))), truncate=True)
    assert encoder.embed(["rain rain snow"])[0] == pytest.approx(expected / np.linalg.norm(expected))


def test_a_declared_prompt_and_that_of_e5_are_put_before_articles(tmp_path):
    declared, e5 = write_embedding(tmp_path / "ours", window=8), write_embedding(tmp_path / "e5-small-v2")
    (declared / "config_sentence_transformers.json").write_text('{"prompts": {"query": "rain", "document": "snow "}}')
    assert load_encoder(str(e5)).usual_prompt == "query: "
    for prompt, snow in (("", True), ("none", False)):
        trained = train(["rain", "hail"], Settings(kind="embedding", source=str(declared), prompt=prompt))
        assert trained.vectors[:, 4].all() == snow


def test_an_outage_is_not_taken_for_a_missing_file_and_a_loaded_model_needs_no_hub(tmp_path):
    folder, failing = write_embedding(tmp_path / "hub", {"pooling_mode_cls_token": True}), {"modules.json"}
    files = {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*.*")}

    def hub(request):
        if "/tree/" in request.path:
            listing = [{"type": "file", "path": name, "size": 1, "oid": "0"} for name in files]
            return 200, {}, json.dumps(listing).encode()
        if (name := request.path.partition("/resolve/main/")[2]) in failing or name not in files:
            return 400, {}, b""
        return 200, {"X-Repo-Commit": "a" * 40, "ETag": hashlib.sha1(files[name]).hexdigest()}, files[name]

    def load(url):
        code = "from evaluation.encoders import *; print(load_encoder('ours/tiny').embed(['rain']).tolist())"
        environment = os.environ | {"HF_ENDPOINT": url, "HF_HOME": str(tmp_path / "cache"), "NO_PROXY": "127.0.0.1"}
        return subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)

    with serving(hub) as server:
        assert "could not be downloaded; connect" in load(server.url).stderr
        failing.clear()
        assert load(server.url).stdout.strip() == "[[1.0, 0.0, 0.0, 0.0, 0.0]]"
        server.requests.clear()
        assert load(server.url).returncode == 0
        assert not server.requests


def test_other_networks_run_on_sentence_transformers_and_all_equal_it(tmp_path):
    package = pytest.importorskip("sentence_transformers", reason="the sentence-transformers extra is not installed")
    import transformers

    (tmp_path / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nrain\nsnow\n")
    transformers.BertTokenizer.from_pretrained(tmp_path).save_pretrained(tmp_path)
    sizes = {"hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}
    transformers.set_seed(0)
    transformers.BertModel(transformers.BertConfig(vocab_size=7, initializer_range=0.5, **sizes)).save_pretrained(
        tmp_path
    )
    model, texts = package.SentenceTransformer(str(tmp_path)), ["rain", "Snow, rain and snow " * 9, "snow rain"]
    model.max_seq_length = 16
    for name in ("plain", "dense"):
        model.save(str(tmp_path / name), create_model_card=False)
        found = train(texts, Settings(kind="embedding", source=str(tmp_path / name))).vectors
        assert found == pytest.approx(model.encode(texts, normalize_embeddings=True), abs=1e-5)
        model.append(package.sentence_transformer.modules.Dense(8, 4))
    assert found.shape == (3, 4)


@pytest.mark.parametrize(
    ("name", "corpus"),
    [
        ("sentence-transformers/all-MiniLM-L6-v2", "bbc"),
        ("intfloat/e5-small-v2", "bbc"),
        (MULTILINGUAL_ENCODER, "ar"),
    ],
)
def test_published_models_equal_sentence_transformers(shared_data, name, corpus):
    package = pytest.importorskip("sentence_transformers", reason="the sentence-transformers extra is not installed")
    texts = [row["text"][:480].strip() for row in read_jsonl(shared_data / f"news/{corpus}.jsonl.gz")[:4]]
    try:
        vectors = train(texts, Settings(kind="embedding", source=name)).vectors
    except EncoderUnavailable as refusal:
        pytest.skip(str(refusal))
    prompt = "query: " if "e5" in name else None
    expected = package.SentenceTransformer(name).encode(texts, prompt=prompt, normalize_embeddings=True)
    assert vectors == pytest.approx(expected, abs=1e-5)
