import subprocess
import sys

import numpy as np
import pytest

from evaluation.encoders import TokenVectors
from evaluation.errors import Refusal
from evaluation.metrics.judges import default_judges, metric_distances
from evaluation.metrics.keyphrases import bertscore, score_keyphrases

REFERENCES = ["neural network", "graph", "search"]
PREDICTIONS = ["deep learning", "Neural Networks", "neural network", "graph theory", "searching"]


@pytest.mark.parametrize(
    ("predictions", "k", "expected"),
    [
        (PREDICTIONS, 1, {"semrp": 0.8667}),
        (PREDICTIONS, 2, {"semrp": 0.8}),
        (PREDICTIONS, 5, {"semrp": 0.6444}),
        (PREDICTIONS, 3, {"semrp": 0.6444, "f1_at_m": 0.5714, "ndcg": 0.4982, "ap": 0.3333, "r_precision": 0.6667}),
        (PREDICTIONS, 3, {"semp": 0.9, "semr": 0.9333, "semf1": 0.9164}),
        (
            ["searching", "Neural Networks", "deep learning", "graph theory"],
            3,
            {"semrp": 0.8222, "ndcg": 0.7654, "ap": 0.6667, "f1_at_m": 0.5714, "semf1": 0.9164},
        ),
        ([" deep learning "], 3, {"semrp": 0.1556, "semp": 0.8, "semr": 0.4667, "semf1": 0.5895, "f1_at_m": 0}),
        (["cooking"], 3, {"semrp": -0.1111, "semp": 0, "semr": 0, "semf1": 0}),
        (["unheard of"], 3, {"semrp": 0, "semf1": 0, "bertscore_f": 0}),
    ],
)
def test_known_scores_with_fixed_vectors(fixed_encoder, predictions, k, expected):
    found = score_keyphrases([predictions], [REFERENCES], k=k, embedding=fixed_encoder)[0]
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-4)


def test_known_scores_with_the_default_embedding(default_encoder):
    result = score_keyphrases([PREDICTIONS], [REFERENCES])
    names = ["semrp", "semp", "semr", "semf1", "bertscore_p", "bertscore_r", "bertscore_f"]
    expected = [0.6103, 0.8532, 0.9128, 0.8820, 0.7079, 0.7930, 0.7481]
    assert [result[0][name] for name in names] == pytest.approx(expected, abs=1e-3)
    assert result.embedding == default_encoder.name


def test_bertscore_matches_each_token_with_its_nearest():
    ours = TokenVectors(np.array([[1, 0], [0.6, 0.8]]), np.zeros(2, bool))
    theirs = TokenVectors(np.array([[1, 0], [0, 1], [-0.6, 0.8]]), np.zeros(3, bool))
    assert bertscore(ours, theirs) == pytest.approx((0.9, 0.6933, 0.7833), abs=1e-4)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    ("predictions", "references", "expected"),
    [
        ("solar panel;Solar panels;solar-panel;wind", "solar panel;battery", [0.5, 0.6131, 0.5, 0.5]),
        ("wind;tide", "solar panel;battery", [0, 0, 0, 0]),
        ("C;C#", "C++", [0, 0, 0, 0]),
        ("art", "party", [0, 0, 0, 0]),
        ("?;ads", "ad", [1, 1, 1, 1]),
    ],
)
def test_phrases_match_by_whole_stemmed_words(predictions, references, expected):
    found = score_keyphrases([predictions.split(";")], [references.split(";")], embedding=None)[0]
    assert [found[name] for name in ("f1_at_m", "ndcg", "ap", "r_precision")] == pytest.approx(expected, abs=1e-4)
    assert found["semrp"] is None and found["bertscore_f"] is None


def test_each_distinct_phrase_is_embedded_once(fixed_encoder):
    score_keyphrases([["cooking", "graph"], ["graph ", "cooking"]], [REFERENCES, REFERENCES], embedding=fixed_encoder)
    assert sorted(fixed_encoder.embedded) == sorted([*REFERENCES, "cooking"])


def test_empty_lists_score_zero_and_are_flagged(fixed_encoder):
    result = score_keyphrases([[], ["graph"], ["graph"]], [["graph"], ["!"], ["graph"]], embedding=fixed_encoder)
    assert result.empty.tolist() == [True, True, False]
    assert list(result.mean.values()) == pytest.approx([1 / 3] * 11)
    assert set(score_keyphrases([[]], [["graph"]], embedding=fixed_encoder).mean.values()) == {0}


@pytest.mark.parametrize(
    ("predictions", "references", "options", "culprit"),
    [
        ([["a"], ["b"]], [["a"], []], {}, "Item 2 has no references"),
        (["a; b"], [["a"]], {}, "predictions of item 1 must be a list"),
        ([["a", None]], [["a"]], {}, "Item 1 has NoneType"),
        ([["a"]], [["a"]], {"k": 0}, "k must be"),
        ([["a"] * 2001], [["a"]], {}, "too long a list"),
    ],
)
def test_bad_input_is_refused_by_name(predictions, references, options, culprit):
    with pytest.raises(Refusal, match=culprit):
        score_keyphrases(predictions, references, embedding=None, **options)


def test_every_judge_puts_the_better_candidate_closer(fixed_encoder):
    lists = metric_distances(
        default_judges(keyphrases=True), ["graph\nsearch", ["graph", "search"]], ["search\ngraph", "cooking"],
        keyphrases=True, embedding=fixed_encoder,
    )  # fmt: skip
    summaries = metric_distances(default_judges(), [["sun", "rain all day"], "rain all day"], ["rain all day", "sun"])
    assert len(lists) == 11 and len(summaries) == 7
    for distances in (lists | summaries).values():
        assert distances == pytest.approx([0, 1])


def test_a_judge_can_be_precision_or_recall():
    found = metric_distances(["rouge1-precision", "rouge1-recall"], ["a b c d"], ["a"])
    assert (found["rouge1-precision"][0], found["rouge1-recall"][0]) == (0, 0.75)


def test_a_keyphrase_metric_cannot_judge_summaries():
    with pytest.raises(Refusal, match="“semrp” is not a metric for summaries"):
        metric_distances(["semrp"], ["a"], ["a"])


def test_listing_the_judges_loads_nothing_heavy():
    script = "import sys, evaluation.metrics.judges; print({'numpy', 'numba', 'nltk'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
