import io
import json
import zipfile
from datetime import UTC, datetime

import pytest

from evaluation.errors import Refusal
from triangle_app.files.articles import read_articles
from triangle_app.files.options import ReadOptions
from triangle_app.files.records import Report


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


WORD = """<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"><w:body>
<w:p><w:r><w:t>Cup final</w:t></w:r></w:p>
<w:p><w:r><w:t>The match </w:t></w:r><w:del><w:r><w:delText>never </w:delText></w:r></w:del><w:r><w:t>ended.</w:t></w:r>
</w:p></w:body></w:document>"""
PAGE = """<!doctype html><title>Flood | The Paper</title><meta property="article:published_time" content="2024-03-04">
<nav>Home</nav><article><h1>Flood</h1><p>The <b>river</b>
rose.</p><script>track()</script><p>It fell<br>again.</p></article><footer>Contact</footer>"""
FILES = {
    "sport/final.docx": zipped({"word/document.xml": WORD}),
    "weather/flood.html": PAGE.encode(),
    "weather/rain.txt": b"Rain\r\n\r\nIt rained, all day.\r\n",
    "weather/wrapped.txt": b"The wind blew across the\nhills all night.",
    "weather/photo.jpg": b"\xff\xd8\xff",
    "README.txt": b"These are our articles.",
    "__MACOSX/._rain.txt": b"\x00\x05",
}


@pytest.mark.parametrize("packed", [False, True])
def test_a_folder_and_its_zip_give_one_article_a_file(saved, tmp_path, packed):
    for name, content in FILES.items():
        saved(f"news/{name}", content)
    archive = saved("news.zip", zipped({f"news/{name}": content for name, content in FILES.items()}))
    report = Report()
    articles = list(read_articles(archive if packed else tmp_path / "news", report=report))
    assert [(a.id, a.category, a.title, a.text) for a in articles] == [
        ("sport/final", "sport", "Cup final", "The match ended."),
        ("weather/flood", "weather", "Flood", "The river rose.\n\nIt fell\nagain."),
        ("weather/rain", "weather", "Rain", "It rained, all day."),
        ("weather/wrapped", "weather", "", "The wind blew across the\nhills all night."),
    ]
    assert articles[1].published == datetime(2024, 3, 4, tzinfo=UTC)
    assert [remark.file for remark in report.skipped.listed] == ["weather/photo.jpg"]


def test_one_article_in_two_formats_keeps_two_ids(saved):
    path = saved("news.zip", zipped({"rain.txt": "It rained all day.", "rain.html": "<p>It poured all day.</p>"}))
    assert [article.id for article in read_articles(path)] == ["rain.html", "rain.txt"]


def test_a_zip_may_hold_tables_and_json(saved):
    members = {"a.csv": "headline,body\nRain,It rained all day.", "b.json": json.dumps({"content": "It was dry."})}
    assert {a.text for a in read_articles(saved("news.zip", zipped(members)))} == {"It rained all day.", "It was dry."}


def test_a_text_file_of_many_lines_raises_a_question(saved, asks):
    path = saved("news.txt", "".join(f"Report number {number} says that it rained.\n" for number in range(30)))
    with asks("format", "lines"):
        list(read_articles(path))
    assert len(list(read_articles(path, options=ReadOptions(format="lines")))) == 30


def test_prose_with_a_comma_in_every_line_is_not_taken_for_a_table(saved):
    text = "\n\n".join(f"On day {number} of the storm it rained, and the river rose." for number in range(8))
    assert [article.text for article in read_articles(saved("storm.txt", text))] == [text]


RSS = """<?xml version="1.0" encoding="ISO-8859-1"?>
<rss version="2.0" xmlns:content="http://purl.org/rss/1.0/modules/content/"><channel><title>Paper</title>
<item><guid isPermaLink="false">a</guid><title>Café</title><description>Short.</description><category>food</category>
<content:encoded><![CDATA[<p>The whole &amp; long story.</p>]]></content:encoded>
<pubDate>Mon, 04 Mar 2024 10:00:00 +0100</pubDate></item></channel></rss>"""
ATOM = """<feed xmlns="http://www.w3.org/2005/Atom" xmlns:app="http://www.w3.org/2007/app">
<entry><id>a</id><title>Café</title><updated>2024-03-04T09:00:00Z</updated><category term="food"/>
<content type="html">&lt;p&gt;The whole &amp;amp; long story.&lt;/p&gt;</content></entry>
<entry><id>b</id><content>Not ready.</content><app:control><app:draft>yes</app:draft></app:control></entry></feed>"""


def wordpress_item(id, status="publish", kind="post", password=""):
    return f"""<item><title>Café</title><wp:post_id>{id}</wp:post_id><wp:status>{status}</wp:status>
    <wp:post_type>{kind}</wp:post_type><wp:post_password>{password}</wp:post_password>
    <wp:post_date_gmt>2024-03-04 09:00:00</wp:post_date_gmt><category domain="category">food</category>
    <content:encoded><![CDATA[[gallery ids="1"]The whole &amp;\x0b long story.]]></content:encoded>
    <excerpt:encoded>Short.</excerpt:encoded></item>"""


WORDPRESS = f"""
<?xml version="1.0"?><rss xmlns:wp="http://wordpress.org/export/1.2/"
xmlns:content="http://purl.org/rss/1.0/modules/content/" xmlns:excerpt="http://wordpress.org/export/1.2/excerpt/">
<channel>{wordpress_item("a")}{wordpress_item("b", "draft")}{wordpress_item("c", "private")}
{wordpress_item("d", password="x")}{wordpress_item("e", kind="page")}</channel></rss>"""


@pytest.mark.parametrize("content", [RSS.encode("latin-1"), ATOM, WORDPRESS], ids=["rss", "atom", "wordpress"])
def test_feeds_give_their_public_posts_in_full(saved, content):
    assert [(a.id, a.title, a.text, a.category, a.published) for a in read_articles(saved("feed.xml", content))] == [
        ("a", "Café", "The whole & long story.", "food", datetime(2024, 3, 4, 9, tzinfo=UTC))
    ]


@pytest.mark.parametrize("content", [RSS, ATOM, WORDPRESS], ids=["rss", "atom", "wordpress"])
def test_a_feed_that_is_cut_short_is_refused(saved, content):
    with pytest.raises(Refusal, match="cut short"):
        list(read_articles(saved("feed.xml", content[:-30])))


def test_an_export_that_defines_entities_is_refused(saved):
    content = WORDPRESS.replace("<rss", '<!DOCTYPE rss [<!ENTITY a "aaaa">]><rss')
    with pytest.raises(Refusal, match="entities"):
        list(read_articles(saved("export.xml", content)))
