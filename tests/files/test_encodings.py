import pytest

from triangle_app.files.articles import read_articles
from triangle_app.files.options import Ambiguity, ReadOptions
from triangle_app.files.records import Report

FRENCH = "Le café de la gare a rouvert"
RUSSIAN = "Сегодня в городе весь день шёл дождь 🌧"


def texts(path, report=None, **options):
    return [article.text for article in read_articles(path, options=ReadOptions(**options), report=report)]


def feed(label, *descriptions):
    items = b"".join(b"<item><description>%s</description></item>" % text for text in descriptions)
    return b'<?xml version="1.0" encoding="%s"?><rss><channel>%s</channel></rss>' % (label.encode(), items)


@pytest.mark.parametrize("text", [FRENCH, RUSSIAN])
@pytest.mark.parametrize("stray", [b"\x92", b"\xc3", b"\xf0\x9f", b"\xf0\x9f\x98", b"\xed\xa0\xbd"])
def test_utf8_with_a_stray_byte_raises_a_question_with_a_preview(saved, text, stray):
    path = saved("news.csv", f"id,text\n1,{text}".encode() + stray + f"\n2,{text}\n".encode())
    with pytest.raises(Ambiguity) as asked:
        texts(path)
    utf8, other, *_ = asked.value.choices
    assert text in utf8.examples[0]
    assert text not in other.examples[0]
    assert [found.rstrip("\ufffd") for found in texts(path, encoding=utf8.value)] == [text, text]


def test_a_stray_byte_megabytes_down_raises_the_question_too(saved):
    path = saved("news.csv", b"id,text\n" + f"1,{FRENCH * 1000}\n".encode() * 160 + b"2,It\x92s late\n")
    with pytest.raises(Ambiguity) as asked:
        texts(path)
    assert "It\ufffds late" in asked.value.choices[0].examples[-1]


def test_a_file_joined_from_two_encodings_raises_a_question(saved):
    content = b"id,text\n" + f"1,{FRENCH}\n".encode("cp1252") * 30 + f"2,{FRENCH}\n".encode() * 3
    with pytest.raises(Ambiguity, match="Which reading"):
        texts(saved("news.csv", content))


def test_a_feed_that_declares_utf8_is_believed_despite_a_cut_byte(saved):
    report = Report()
    path = saved("feed.xml", feed("UTF-8", FRENCH.encode(), b"It was cut at the caf\xc3"))
    assert texts(path, report) == [FRENCH, "It was cut at the caf\ufffd"]
    assert "broken bytes" in report.notes[0]


@pytest.mark.parametrize(
    ("label", "actual", "text"),
    [
        ("ISO-8859-2", "iso8859-2", "Łódź"),
        ("ISO-8859-1", "cp1252", "It’s €5"),
        ("koi8-r", "koi8-r", "да"),
        ("ISO-8859-1", "utf-8", FRENCH),
    ],
)
def test_a_declared_encoding_is_believed_unless_the_file_is_plainly_utf8(saved, label, actual, text):
    assert texts(saved("feed.xml", feed(label, text.encode(actual)))) == [text]
    assert texts(saved("page.html", f"<meta charset={label}><p>{text}</p>", actual)) == [text]
