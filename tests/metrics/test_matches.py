import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evaluation.metrics.keyphrases import score_keyphrases
from evaluation.metrics.matches import what_matched
from evaluation.metrics.rouge import rouge, tokenise
from evaluation.metrics.rouge_settings import TOKENIZERS, RougeSettings

texts = st.lists(st.sampled_from(["a ", "bb ", "Cats ", "cat", ". ", "\n", "雨", "İ", "é ", "½", "…", "\u00ad"])).map(
    "".join
)


def words(text, spans):
    return [text[start:end] for start, end in spans]


def test_stemmed_bigrams_are_shown_in_the_original_spelling():
    candidate, reference = "“The CATS” were running", "the cat runs"
    found = what_matched(candidate, reference, "rouge2", RougeSettings(stem=True))
    assert (words(candidate, found.candidate), words(reference, found.reference)) == (["The", "CATS"], ["the", "cat"])


def test_lsum_shows_sentences_that_changed_places():
    candidate, reference = "Prices fell. The shop opened.", "The shop opened. Prices fell."
    assert words(candidate, what_matched(candidate, reference, "rougeL").candidate) == ["The", "shop", "opened"]
    assert len(what_matched(candidate, reference, "rougeLsum").candidate) == 5


@settings(derandomize=True, deadline=None, max_examples=200)
@given(texts, texts, st.sampled_from(["rouge1", "rougeL", "rougeLsum"]), st.sampled_from(list(TOKENIZERS)))
def test_as_many_words_are_shown_as_were_counted(candidate, reference, name, tokenizer):
    chosen = RougeSettings(tokenizer=tokenizer)
    hits = rouge([candidate], [reference], name, tokenizer=tokenizer)[0][name].precision * len(
        tokenise([candidate], chosen).ids
    )
    found = what_matched(candidate, reference, name, chosen)
    assert len(found.candidate) == len(found.reference) == round(hits)


def test_each_prediction_shows_its_nearest_reference_and_its_credit(fixed_encoder):
    predictions = [[], ["deep learning", "Neural Networks", "neural network", "graph theory"]]
    result = score_keyphrases(predictions, [["neural network", "graph"]] * 2, embedding=fixed_encoder)
    assert result.matches[0] == []
    assert result.matches[1] == [
        ("deep learning", "different", "neural network", pytest.approx(0.8), pytest.approx(0.7)),
        ("Neural Networks", "exact", "neural network", None, 1),
        ("graph theory", "overlapping", "graph", pytest.approx(0.8), None),
    ]
