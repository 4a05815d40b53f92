"""The fast counting against rouge-score and against the definitions written out plainly."""

import gzip
import json
import tracemalloc
from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer

from evaluation.metrics import overlap
from evaluation.metrics.rouge import rouge, tokenise
from evaluation.metrics.rouge_settings import RougeSettings

TYPES = ["rouge1", "rouge2", "rouge3", "rouge5", "rougeL", "rougeLsum"]
words = st.sampled_from(["a", "b", "c", "Cats", "cat", "dying", "dies", "it's", "3.5", "\n", ".", "é", "İ", "K", "雨"])
texts = st.lists(words, max_size=25).map(" ".join) | st.text(max_size=30)
letters = st.lists(st.sampled_from("abcd"), min_size=1, max_size=14)


def assert_equal_to_rouge_score(candidates, references, stem=False, **options):
    ours = rouge(candidates, references, TYPES, stem=stem, sentences="newline", **options)
    scorer = RougeScorer(TYPES, use_stemmer=stem)
    for item, (candidate, wanted) in enumerate(zip(candidates, references, strict=True)):
        assert ours[item] == scorer.score_multi(wanted, candidate)


def random_texts(rng, count, longest):
    """Few distinct words make many ties, and rare line breaks make sentences that span several 64-bit blocks."""
    tokens, odds = ["a", "b", "c", "d", "e", "\n"], [0.4, 0.3, 0.2, 0.07, 0.02, 0.01]
    return [" ".join(rng.choice(tokens, rng.integers(0, longest), p=odds)) for _ in range(count)]


@settings(derandomize=True, deadline=None, max_examples=200)
@given(texts, st.lists(texts, min_size=1, max_size=3), st.booleans())
def test_scores_equal_rouge_scores_on_any_text(candidate, references, stem):
    assert_equal_to_rouge_score([candidate], [references], stem, tokenizer="rouge-score")


@pytest.mark.parametrize("threads", [1, 3])
def test_scores_equal_rouge_scores_on_long_sentences(threads):
    rng = np.random.default_rng(threads)
    edges = [" ".join(rng.choice(["a", "b"], length)) for length in (63, 64, 65, 128, 129)]
    candidates, references = random_texts(rng, 50, 400) + edges, random_texts(rng, 50, 400) + edges[::-1]
    assert_equal_to_rouge_score(candidates, [[reference] for reference in references], threads=threads)


def test_scores_equal_rouge_scores_on_real_summaries(shared_data):
    with gzip.open(shared_data / "summaries" / "summeval.jsonl.gz") as lines:
        rows = [json.loads(line) for line in lines][::53]
    candidates = [row["candidate"].replace(" . ", " .\n") for row in rows]
    references = [[text.replace(". ", ".\n") for text in row["references"]] for row in rows]
    assert_equal_to_rouge_score(candidates, references, stem=True, tokenizer="rouge-score")


def test_plain_and_compiled_counting_agree():
    tokenised = tokenise(random_texts(np.random.default_rng(0), 12, 200), RougeSettings())
    pairs = np.arange(12, dtype=np.int32).reshape(6, 2)
    measures = np.array([(kind, size) for kind in range(5) for size in (1, 3)])
    with np.errstate(over="ignore"):
        plain = overlap.count_hits(*tokenised, pairs, measures, 1.2)
    assert plain.any(axis=1).all()
    assert overlap.compiled(overlap.count_hits)(*tokenised, pairs, measures, 1.2) == pytest.approx(plain)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(letters, letters, st.sampled_from(["", "0", "1", "4"]), st.booleans())
def test_skip_bigrams_are_the_ordered_pairs(candidate, reference, limit, unigrams):
    def units(text):
        near = [(i, j) for i, j in combinations(range(len(text)), 2) if not limit or j - i - 1 <= int(limit)]
        return Counter([(text[i], text[j]) for i, j in near] + (text if unigrams else []))

    name = f"rougeS{'U' * unigrams}{limit}"
    ours, theirs = units(candidate), units(reference)
    expected = [(ours & theirs).total() / max(side.total(), 1) for side in (ours, theirs)]
    twice = rouge([" ".join(candidate)] * 2, [" ".join(reference)] * 2, name)
    assert list(twice[1][name][:2]) == pytest.approx(expected)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(letters, letters, st.sampled_from([1, 1.2, 3]))
def test_weighted_lcs_follows_the_papers_tables(candidate, reference, weight):
    score, run = np.zeros((2, len(reference) + 1, len(candidate) + 1))
    for i, j in np.ndindex(len(reference), len(candidate)):
        if reference[i] == candidate[j]:
            run[i + 1, j + 1] = run[i, j] + 1
            score[i + 1, j + 1] = score[i, j] + (run[i, j] + 1) ** weight - run[i, j] ** weight
        else:
            score[i + 1, j + 1] = max(score[i, j + 1], score[i + 1, j])
    found = rouge([" ".join(candidate)], [" ".join(reference)], "rougeW", weight=weight)[0]["rougeW"]
    assert found.recall == pytest.approx(min(1, score[-1, -1] ** (1 / weight) / len(reference)))


def test_two_long_texts_need_little_memory():
    overlap.compiled(overlap.count_hits)
    rouge(["warm up " * 30_000], ["up"])
    long = [f"w{n}" for n in range(20_000)]
    tracemalloc.start()
    result = rouge([" ".join(long)], [" ".join(long[10_000:] + long[:10_000])], "rougeL,rougeLsum")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result[0] == {"rougeL": (0.5, 0.5, 0.5), "rougeLsum": (0.5, 0.5, 0.5)}
    assert peak < 20e6  # One bit per cell of the table would already be 50 MB.
