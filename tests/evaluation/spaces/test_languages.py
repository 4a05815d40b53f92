import numpy as np
import pytest

from evaluation.distances import Points
from evaluation.spaces import Preprocessing, Settings
from evaluation.spaces.languages import Text, language_of, without_addresses
from evaluation.spaces.training import Texts, load_space, train

ENGLISH = ["The council has said that the bridge would open.", "They have said that the river was rising."]
ARABIC = "وافق المجلس على بناء الجسر في المدينة بعد أن كان من المقرر هدمه"
WELSH = "Mae'r cyngor wedi pleidleisio i ailadeiladu'r bont, ond fydd hi ddim yn agor cyn mis Mai."
CHINESE = ["CNN 政府宣布税收改革，企业税率下降。", "CNN 足球比赛昨晚结束，球队获得冠军。", "税收改革将降低企业税率。"]


@pytest.mark.parametrize(("english", "language"), [(0, "none"), (4, "auto"), (4, "en")])
def test_chinese_words_count_whatever_the_main_language(english, language):
    settings = Settings(kind="tfidf", preprocessing=Preprocessing(language=language))
    space, vectors, _ = train(CHINESE + ENGLISH * english, settings)
    assert Points(vectors, "cosine").nearest(vectors[[0]], 2)[0].tolist() == [0, 2]
    assert "税收" in [space.lexicon.terms[term] for *_, term in space.lexicon.spans(CHINESE[0])]


def test_each_article_loses_its_own_stop_words_also_in_a_reopened_model():
    texts = [
        *ENGLISH,
        ARABIC,
        WELSH,
        "Die Brücke wird nicht vor Mai fertig, aber sie ist schön.",
        "They say that bees die",
    ]
    space, vectors, _ = train([*texts[:5], Text.of(texts[5], "English")], Settings(kind="tfidf"))
    assert (space.language, sorted(space.lexicon.rules.others)) == ("en", ["ar", "cy", "de"])
    assert {"الجسر", "cyngor", "brücke", "bees", "die"} <= set(space.lexicon.terms)
    assert not {"على", "wedi", "aber", "the"} & set(space.lexicon.terms)
    assert np.array_equal(load_space(*space.to_arrays()).place(texts[4:1:-1])[0].toarray(), vectors[4:1:-1].toarray())


def test_a_file_names_the_language_in_any_usual_way_and_nonsense_is_ignored():
    found = [language_of(Text.of(WELSH, spelling)) for spelling in ("pt_BR", "FRENCH", "nb-NO", "??", "")]
    assert found == ["pt", "fr", "no", "cy", "cy"]
    assert Preprocessing(language="cy").language == "cy"


def test_pieces_of_addresses_are_no_words_except_to_a_model_that_learnt_them():
    text = "Rain https://news.example/feed?utm=rss at www.site.org and pic.twitter.com/abc 政府https://a.cn/b经济"
    assert len(without_addresses(text)) == len(text)
    assert Texts.of([text, "rain"]).counted(Preprocessing(language="en")).lexicon.terms == ["rain", "政府", "经济"]
    description, arrays = train(["utm feed", "rain"], Settings(kind="tfidf")).space.to_arrays()
    assert load_space(description, arrays).place([text])[0].nnz == 1
    del arrays["rules_version"], arrays["other_languages"]
    assert load_space(description | {"format": 1}, arrays).place([text])[0].nnz == 3
