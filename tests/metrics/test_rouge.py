"""Published examples, and the kinds of input that other packages get wrong."""

import subprocess
import sys

import numpy as np
import pytest

from evaluation.errors import Refusal
from evaluation.metrics.rouge import rouge
from evaluation.text.sentences import split_sentences

POLICE = "police killed the gunman"
SNOW = "Дети вышли и слепили снеговика. Вчера выпал снег. Он был очень пушистый."
SNOW_IN_BRIEF = "Вчера выпал пушистый снег. Дети слепили снеговика."
HALF = (0.5, 1, 0.6667)
LONG = [f"w{n}" for n in range(1500)]


@pytest.mark.parametrize(
    ("candidate", "reference", "options", "expected"),
    [
        ("быстро и уверенно побежал", "быстро побежал", {}, {"2": 0, "L": (0.5, 1, 0.6667)}),
        ("кошка мирно спит на большом коврике", "кошка спит на коврике", {}, {"L": (0.6667, 1, 0.8)}),
        ("кошка мирно спит на большом коврике", "кошка спит на коврике", {"beta": 2}, {"L": (0.6667, 1, 0.9091)}),
        ("он побежал домой быстро", "он быстро побежал домой", {}, {"L": 0.75}),
        (SNOW, SNOW_IN_BRIEF, {}, {"Lsum": (0.5833, 1, 0.7368), "L": (0.25, 0.4286, 0.3158)}),
        ("кошки спали", "кошка спала", {}, {"1": 0}),
        ("кошки спали", "кошка спала", {"stem": True, "language": "ru"}, {"1": 1}),
        ("The cats were running", "the cat runs", {}, {"1": (0.25, 0.3333, 0.2857)}),
        ("The cats were running", "the cat runs", {"stem": True}, {"1": (0.75, 1, 0.8571)}),
        ("w1 w2 w6 w7 w8\nw1 w3 w8 w9 w5", "w1 w2 w3 w4 w5", {}, {"Lsum": (0.4, 0.8, 0.5333)}),
        ("b a\na", "a b", {}, {"Lsum": (0.3333, 0.5, 0.4)}),
        ("a b", "a b\na b", {}, {"Lsum": (1, 0.5, 0.6667)}),
        ("A B C D H I K", "A B C D E F G", {"weight": 2}, {"W": 0.5714}),
        ("A B C D H I K", "A B C D E F G", {}, {"W": 0.5714}),
        ("A H B K C I D", "A B C D E F G", {"weight": 2}, {"W": 0.2857}),
        ("A H B K C I D", "A B C D E F G", {}, {"W": 0.4535, "L": 0.5714}),
        ("police kill the gunman", POLICE, {}, {"L": 0.75, "S": 0.5, "SU": 0.6}),
        ("the gunman kill police", POLICE, {}, {"L": 0.5, "S": 0.1667, "SU": 0.4}),
        ("the gunman police killed", POLICE, {}, {"L": 0.5, "S": 0.3333, "SU": 0.6}),
        ("gunman the killed police", POLICE, {}, {"L": 0.25, "S": 0, "SU": 0.4}),
        ("a b c d e f g", "a g b f", {}, {"S4": (0.15, 0.5, 0.2308), "SU4": (0.2593, 0.7, 0.3784)}),
        ("今天下雨", "今天下雪了", {}, {"1": (0.75, 0.6, 0.6667), "2": (0.6667, 0.5, 0.5714)}),
        ("今天下雨", "今天下雪了", {}, {"L": (0.75, 0.6, 0.6667)}),
        ("سقط المطر اليوم", "سقط الثلج اليوم", {}, {"1": 0.6667, "2": 0}),
        ("le cafe\u0301 côté", "Le café coté", {}, {"1": 0.6667}),
        pytest.param(" ".join(LONG), " ".join(LONG[::2]), {}, dict.fromkeys(["L", "Lsum"], HALF), id="long"),
        ("Prices fell. The shop opened.", "The shop opened. Prices fell.", {}, {"L": 0.6, "Lsum": 1}),
        ("Prices fell. The shop opened.", "The shop opened. Prices fell.", {"sentences": "newline"}, {"Lsum": 0.6}),
        ("hot green tea", ["tea green hot", "hot green tea"], {}, {"1": 1, "2": 1, "L": 1}),
        ("hot green tea", ["hot green tea", "tea green hot"], {}, {"1": 1, "2": 1, "L": 1}),
        ("one two three four five six", "one two three four five six", {}, {"W": 1, "6": 1, "7": 0}),
    ],
)  # fmt: skip
def test_known_scores(candidate, reference, options, expected):
    found = rouge([candidate], [reference], [f"rouge{name}" for name in expected], **options)[0]
    for name, values in expected.items():
        assert tuple(found[f"rouge{name}"]) == pytest.approx(np.broadcast_to(values, 3), abs=1e-4)


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ('Dr. Lee paid 3.5 euros in the U.S. today. "Why?" she asked. it rained . we left', 5),
        ("下雨了。「真的？」是的", 3),
        ("One. Two\nThree. Four\n", 2),
        ("E\u0301. Zola wrote. It's Jo's. Plan B... no", 4),
        ("MRS. Day vs. Prof. Ng?!x.。y", 2),
        ("  ", 0),
    ],
)
def test_sentences_are_counted_by_rule(text, count):
    sentences = split_sentences(text)
    assert len(sentences) == count
    assert "".join(sentences) == text.strip().replace("\n", "")


def test_empty_texts_score_zero_are_flagged_and_count_in_the_mean():
    result = rouge(
        ["...", "", "rain", "rain"], ["rain is expected", "", ["?"], ["", "rain"]], "rouge1,rougeLsum,rougeW,rougeSU"
    )
    assert result.empty.tolist() == [True, True, True, False]
    assert {score.f for score in result.mean.values()} == {0.25}
    assert rouge([""], [""]).mean["rougeLsum"] == (0, 0, 0)


def test_the_first_of_equally_good_references_is_reported():
    result = rouge(["a b", "a b"], [["x", "a", "a b c d"], ["a b c d", "a"]], "rouge1")
    assert result.best_reference["rouge1"].tolist() == [1, 0]
    assert result.scores["rouge1"][:, 0].tolist() == [0.5, 1]


def test_the_interval_is_the_seeded_percentile_bootstrap():
    result = rouge(["x " * n for n in range(1, 11)], ["x"] * 10, "rouge2,rouge1")
    rng = np.random.default_rng(0)
    means = [result.scores["rouge1"][rng.integers(0, 10, 10), 2].mean() for _ in range(1000)]
    assert result.mean["rouge1"].f == pytest.approx(0.4040, abs=1e-4)
    assert [end.f for end in result.intervals()["rouge1"]] == pytest.approx(np.percentile(means, [2.5, 97.5]))
    assert rouge(["x"], ["x"]).intervals() is None


def test_lost_letters_and_missing_stemmers_are_warned_about():
    assert "dropped letters" in rouge(["café"], ["caf"], tokenizer="rouge-score").warnings[0]
    assert "no stemmer" in rouge(["雨"], ["雨"], stem=True, language="zh").warnings[0]
    assert rouge(["“fine”"], ["fine"], tokenizer="rouge-score").warnings == ()


@pytest.mark.parametrize(
    ("candidates", "references", "options", "culprit"),
    [
        (["a", "b"], ["a", []], {}, "Item 2 has no references"),
        (["a", None], ["a", "b"], {}, "candidate of item 2"),
        (["a"], [["a", 3]], {}, "Item 1 has int"),
        (["a"], ["a", "b"], {}, "1 candidates but 2"),
        ("ab", "ab", {}, "must be a list"),
        ([], [], {}, "no candidates"),
        (["a"], ["a"], {"types": "rouge0"}, "rouge0"),
        (["a"], ["a"], {"types": []}, "ROUGE types"),
        (["a"], ["a"], {"beta": float("nan")}, "Beta"),
        (["a"], ["a"], {"weight": 0.5}, "weight"),
        (["a"], ["a"], {"language": "english"}, "english"),
        (["a"], ["a"], {"tokenizer": "spaces"}, "spaces"),
        (["a"], ["a"], {"sentences": "dots"}, "dots"),
        (["a", "b " * 100_001], ["a", "b"], {}, "Item 2 has a text of 100,001 words"),
    ],
)
def test_bad_input_is_refused_by_name(candidates, references, options, culprit):
    with pytest.raises(Refusal, match=culprit):
        rouge(candidates, references, **options)


def test_a_few_rows_load_nothing_heavy():
    script = (
        "import sys; from evaluation.metrics.rouge import rouge; rouge(['cats ran'], ['cat']); "
        "print({'numba', 'nltk', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
