import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evaluation.errors import Refusal
from evaluation.spaces import Preprocessing
from evaluation.spaces.languages import main_language, stop_words
from evaluation.spaces.terms import Scanner, TermRules
from evaluation.spaces.texts import Texts

SENTENCES = {
    "en": ("The council has voted to rebuild the old bridge, but it will not open before May.", "bridge", "the"),
    "fr": ("Le conseil a voté pour l'agrandissement du pont, mais il ne sera pas prêt avant mai.", "pont", "pour"),
    "de": ("Der Rat hat für die neue Brücke gestimmt, aber sie wird nicht vor Mai fertig.", "brücke", "aber"),
    "ru": ("Совет решил, что мост будет построен, но это произойдёт не раньше мая, ещё не скоро.", "мост", "еще"),
    "ar": ("وافق المجلس على بناء الجِسْر في المدينة بعد أن كان من المقرر هدمه", "الجسر", "على"),
    "zh": ("市政府决定在明年重建这座大桥，我们认为经济将会增长。", "经济", "我们"),
    "ja": ("東京都は新しい予算を発表しました。これは橋のためです。", "予算", "これ"),
    "th": ("รัฐบาลและประชาชนประกาศสร้างสะพานใหม่", "สะพาน", "และ"),
    "ko": ("그리고 정부는 새 예산을 발표했다", "예산을", "그리고"),
}


def lexicon_of(texts, **preprocessing):
    return Texts.of(texts).counted(Preprocessing(**preprocessing)).lexicon


@pytest.mark.parametrize("language", SENTENCES)
def test_the_language_is_found_and_gives_whole_words_without_its_stop_words(language):
    text, word, stop_word = SENTENCES[language]
    lexicon = lexicon_of([text, text])
    assert lexicon.rules.language == language
    assert word in lexicon.terms
    assert stop_word not in lexicon.terms


def test_text_in_no_known_language_keeps_every_word():
    assert main_language(["zork blip quux"]) == "none"
    assert lexicon_of(["the bridge", "the river"], language="none").terms == ["the", "bridge", "river"]


def test_words_that_news_is_about_are_not_stop_words():
    assert not {"microsoft", "fire", "uk"} & stop_words("en")
    assert "война" not in stop_words("ru")


def test_extra_stop_words_match_in_any_case():
    assert lexicon_of(["Reuters: rain", "REUTERS snow"], language="en", stop_words=("ReuTers",)).terms == [
        "rain",
        "snow",
    ]


def test_a_stem_is_shown_as_its_commonest_word():
    lexicon = lexicon_of(["economies economy", "economy"], language="en", stem=True)
    assert (lexicon.terms, lexicon.labels) == (["economi"], ["economy"])


def test_stemming_is_refused_where_there_is_no_stemmer():
    with pytest.raises(Refusal, match="no stemmer"):
        lexicon_of(["经济", "大桥"], language="zh", stem=True)


def test_phrases_are_learnt_and_found_in_new_text(stories):
    lexicon = lexicon_of([f"{story} The Red Cross." for story in stories], phrases=True)
    text = "A RED  cross arrived"
    assert [(text[start:end], lexicon.terms[term]) for start, end, term in lexicon.spans(text)] == [
        ("RED  cross", "red cross")
    ]
    assert lexicon.bags(["red", "cross"]).empty.all()


def test_overlapping_phrases_go_to_the_leftmost():
    rules = TermRules(language="en", stem=False, stop_words=frozenset(), phrases=frozenset({"aa bb", "bb cc", "cc dd"}))
    assert [term for *_, term in Scanner(rules).spans("aa bb cc dd bb cc")] == ["aa bb", "cc dd", "bb cc"]


def test_a_word_used_more_often_than_a_count_can_hold_stays_frequent():
    bags = Texts.of(["rain " * 70_000, "snow"]).counted(Preprocessing(language="en")).bags
    assert bags.counts.tolist() == [65_535, 1]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    text=st.text() | st.lists(st.sampled_from(["经济", "😀", "\0", "\ud800", " ", "Straße", "ﬁn", "\n"])).map("".join),
    language=st.sampled_from(["en", "ar", "zh"]),
)
def test_spans_lie_in_the_text_and_name_the_terms_that_are_counted(text, language):
    scanner = Scanner(TermRules(language=language, stem=False, stop_words=stop_words(language)))
    terms, spans = scanner.scan([text])[0], scanner.spans(text)
    assert [term for *_, term in spans] == [scanner.terms.words[term] for term in terms[terms >= 0]]
    assert all(0 <= start < end <= len(text) for start, end, _ in spans)
    assert all(text[start:end] == term for start, end, term in spans if term == "经济")
    assert terms.dtype == np.int32
