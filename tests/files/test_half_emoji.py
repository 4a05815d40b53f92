import pytest

from evaluation.errors import Refusal
from triangle_app.files.articles import read_articles

TEXT = "Сегодня в городе весь день шёл дождь 🌧"


def texts(tmp_path, half):
    (path := tmp_path / "news.csv").write_bytes(f"id,text\n1,{TEXT}".encode() + half + f"\n2,{TEXT}\n".encode())
    return [article.text for article in read_articles(path)]


def test_half_a_surrogate_pair_is_dropped_and_spoils_nothing_else(tmp_path):
    assert texts(tmp_path, b"\xed\xa0\xbd") == [TEXT, TEXT]


@pytest.mark.parametrize("half", [b"\xf0\x9f", b"\xf0\x9f\x98"])
def test_an_emoji_cut_short_is_named_and_not_read_as_another_encoding(tmp_path, half):
    with pytest.raises(Refusal, match="starts as utf-8 but has bytes that are not"):
        texts(tmp_path, half)
