from itertools import product
from string import ascii_lowercase

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evaluation.text import scanner
from evaluation.text.stemming import has_stemmer, stem_words
from evaluation.text.token_ids import encode
from evaluation.text.tokens import Vocabulary, token_spans, tokenize

# Characters that compose, vanish, expand or change with their neighbours.
AWKWARD = "aIiİıßΣς1 \n-<=’é\u0301\u0307\u0338\u0345\u00ad\u200b\u200d\ufe0f\u00a0"
AWKWARD += "¨½™ﬁＧ台かｶﾞ\u3099가\u1100\u1161\u11a8ㄱㅏสัำ😀𠀀\ud800\0"
texts = st.text(st.sampled_from(AWKWARD), max_size=20) | st.text(max_size=20)
languages = st.sampled_from(["en", "tr"])


def scanned(texts, language="en", threads=1):
    vocabulary = Vocabulary()
    found = []
    for ids, lengths in scanner.scan(iter(texts), language, vocabulary, threads):
        found += [[vocabulary.words[i] for i in part] for part in np.split(ids, lengths.cumsum()[:-1])]
    return found


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("Don't re-use 3.5%_x", "en", "don t re use 3 5 x"),
        ("ＧＰＵ２台です", "ja", "gpu2 台 で す"),
        ("สวัสดี", "th", "ส วั ส ดี"),
        ("Cafe\u0301 CAFÉ co\u00adop a\u200bb", "fr", "café café coop a b"),
        ("ISPARTA İzmir", "tr-TR", "ısparta izmir"),
        ("ISPARTA İzmir", "en", "isparta izmir"),
        ("हिन्दी مَرْحَبًا \u0301", "hi", "हिन्दी مَرْحَبًا"),
    ],
)
def test_words_are_found_in_any_script(text, language, expected):
    assert tokenize(text, language) == expected.split()


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(texts, max_size=5), languages)
def test_the_scanner_finds_the_same_tokens(batch, language):
    assert scanned(batch, language) == [tokenize(text, language) for text in batch]


def test_the_scanner_cuts_safely_around_every_character():
    cutting = [chr(code) for code in np.flatnonzero(scanner._roles()) if not 0x4E10 < code < 0x9F00]
    batch = [f"가{c}\u11a8 \u1100{c}\u0301a{c}b abcdefghi{c}j か{c}\u3099" for c in cutting]
    assert scanned(batch) == [tokenize(text) for text in batch]


def test_ids_depend_on_neither_batches_nor_threads(monkeypatch):
    rng = np.random.default_rng(0)
    batch = [" ".join(f"Word’{n}{'é' * (n % 9)}" for n in rng.integers(0, 30_000, 200)) for _ in range(150)]
    whole = encode(batch, threads=1)
    monkeypatch.setattr(scanner, "_BATCH_CHARACTERS", 30_000)
    split = encode(iter(batch), threads=2)
    growing = Vocabulary()
    one_by_one = np.concatenate([encode([text], vocabulary=growing).ids for text in batch])
    assert whole.ids.tolist() == split.ids.tolist() == one_by_one.tolist()
    assert whole.vocabulary.words == split.vocabulary.words == growing.words
    assert whole.offsets.tolist() == split.offsets.tolist() == list(range(0, 60_001, 400))


def test_no_texts_encode_to_nothing():
    ids, offsets, _ = encode([])
    assert (ids.tolist(), offsets.tolist()) == ([], [0])


@settings(derandomize=True, deadline=None, max_examples=300)
@given(texts, languages)
def test_spans_hold_the_same_tokens_in_order(text, language):
    spans = token_spans(text, language)
    assert [token for _, _, token in spans] == tokenize(text, language)
    assert all(0 <= start < end <= len(text) for start, end, _ in spans)
    assert [start for start, _, _ in spans] == sorted(start for start, _, _ in spans)


def test_spans_point_into_the_original_text():
    text = "“Große” ﬁsh—cafe\u0301 今天"
    assert [text[start:end] for start, end, _ in token_spans(text)] == ["Große", "ﬁsh", "cafe\u0301", "今", "天"]


def test_english_stems_are_nltks_whatever_the_ending():
    from nltk.stem.porter import PorterStemmer

    endings = ["".join(letters) for letters in product(ascii_lowercase, repeat=3)]
    words = ["generat" + ending for ending in endings] + list(PorterStemmer().pool)
    assert stem_words(words, short_words=True) == list(map(PorterStemmer().stem, words))


def test_short_english_words_are_stemmed_only_on_request():
    assert stem_words(["ads", "dying"]) == ["ads", "die"]
    assert stem_words(["ads"], short_words=True) == ["ad"]


def test_a_language_without_a_stemmer_keeps_its_words():
    assert has_stemmer("pt-BR") and has_stemmer("en") and not has_stemmer("zh")
    assert stem_words(["cats"], "zh") == ["cats"]
