import json
from datetime import UTC, datetime, timedelta

import pytest

from evaluation.errors import Refusal
from triangle_app.files.articles import feed_articles, read_articles
from triangle_app.files.records import Report

TITLE, TEXT = "Ferry fares rise", "The crossing will cost more.\n\nFew were glad."
HTML = "<p>The crossing will <b>cost</b> more.</p><p>Few were glad.</p>"
WHEN = "2024-03-04T09:00:00Z"


def ghost(**tables):
    post = {"id": "1", "title": TITLE, "html": HTML, "status": "published", "published_at": WHEN, "type": "post"}
    posts = [post, *(post | other for other in ({"id": "2", "status": "draft"}, {"id": "3", "type": "page"}))]
    tags = {"tags": [{"id": "t", "name": "sea"}, {"id": "u", "name": "#theme"}]}
    links = {"posts_tags": [{"post_id": "1", "tag_id": "t"}, {"post_id": "1", "tag_id": "u"}]}
    return {"meta": {"exported_on": 1}, "data": {"posts": posts, "users": [{"id": "1", "name": "Ann"}]} | tags | links}


def newsml(guid="1", status="usable", meta="", kind="text", version=1):
    return f"""<newsItem xmlns="http://iptc.org/std/nar/2006-10-01/" guid="{guid}" version="{version}"><itemMeta>
    <itemClass qcode="ninat:{kind}"/><versionCreated>{WHEN}</versionCreated><pubStatus qcode="stat:{status}"/>{meta}
    </itemMeta><contentMeta><subject><name>sea</name></subject><headline>{TITLE}</headline></contentMeta>
    <contentSet><inlineXML><html xmlns="http://www.w3.org/1999/xhtml"><head><title/></head><body><h1>{TITLE}</h1>{HTML}
    </body></html></inlineXML></contentSet></newsItem>"""


def message(*items):
    return f'<newsMessage xmlns="http://iptc.org/std/nar/2006-10-01/"><itemSet>{"".join(items)}</itemSet></newsMessage>'


NINJS_1 = {"uri": "1", "versioncreated": WHEN, "headline": TITLE, "body_xhtml": HTML, "subject": [{"name": "sea"}]}
NINJS_3 = {
    "uri": "1",
    "versionCreated": WHEN,
    "headlines": [{"role": "sub", "value": "Again"}, {"role": "main", "value": TITLE}],
    "bodies": [{"role": "nitf", "value": f"<nitf><head><title>x</title></head><body.content>{HTML}</body.content>"}],
    "subjects": [{"name": "sea"}],
}
MARKDOWN = "\nThe crossing will [cost](https://example.org) *more*. {{< ad >}}\n\nFew were glad.\n"
PAGE = f"""<title>{TITLE} | Isle Times</title><h1>Isle Times</h1><div role="navigation">Home</div>
<script type="application/ld+json">{{"@graph": [{{"@type": "WebPage", "datePublished": "2020-01-01"}},
{{"@type": "NewsArticle", "datePublished": "{WHEN}"}}]}}</script><div role="main"><h1>{TITLE}</h1>{HTML}</div>"""
ONE_POST = {
    "ghost.json": json.dumps({"db": [ghost()]}, indent=1),
    "ghost-bare.json": json.dumps(ghost()),
    "ninjs1.json": json.dumps(NINJS_1),
    "ninjs3.json": json.dumps(NINJS_3, indent=1),
    "ninjs.jsonl": "\n".join(
        json.dumps(NINJS_1 | other)
        for other in ({}, {"uri": "2", "type": "picture"}, {"uri": "3", "pubstatus": "canceled"})
    ),
    "ninjs-list.json": json.dumps({"items": [NINJS_3, NINJS_3 | {"uri": "2", "pubStatus": "withheld"}]}),
    "item.xml": newsml(),
    "message.xml": message(
        newsml(), newsml("2", "canceled"), newsml("3", kind="picture"), newsml("4", meta="<embargoed/>")
    ),
    "yaml.md": f"---\r\ntitle: {TITLE}\r\ndate: {WHEN}\r\ntags:\r\n  - sea\r\npublished: true\r\n---\r\n{MARKDOWN}",
    "toml.md": f'+++\ntitle = "{TITLE}"\ndate = {WHEN}\ndraft = false\n[taxonomies]\ntags = ["sea"]\n+++\n{MARKDOWN}',
    "json.md": json.dumps({"title": TITLE, "date": WHEN, "tags": ["sea"]}, indent=1) + MARKDOWN,
    "page.html": PAGE,
}


@pytest.mark.parametrize("name", ONE_POST)
def test_each_system_gives_its_one_published_post(saved, name):
    (article,) = read_articles(saved(name, ONE_POST[name]))
    assert (article.title, article.text, article.published) == (TITLE, TEXT, datetime(2024, 3, 4, 9, tzinfo=UTC))
    assert article.tags == ([] if name == "page.html" else ["sea"])


def test_a_page_loses_menus_that_are_not_marked_as_such(saved):
    menu = "<div><ul>" + "".join(f"<li><a href='/{n}'>Section {n}</a></li>" for n in range(20)) + "</ul></div>"
    paragraphs = [f"On day {n} the ferry stayed in port, and the islanders had to wait once more." for n in range(8)]
    body = "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs)
    (article,) = read_articles(saved("page.html", f"<html><body>{menu}<div><h1>{TITLE}</h1>{body}</div>{menu}"))
    assert (article.title, article.text) == (TITLE, "\n\n".join(paragraphs))


def test_a_site_folder_leaves_out_every_kind_of_draft(saved, tmp_path):
    for name, front in {
        "_posts/2024-03-04-live.md": "title: No",
        "_posts/2024-03-05-hidden.md": "published: false",
        "_drafts/idea.md": "title: Idea",
        "news/draft.md": "draft: true",
        "news/expired.md": "expiryDate: 2020-01-01",
        "news/_index.md": "title: News",
    }.items():
        saved(f"site/{name}", f"---\n{front}\n---\n{MARKDOWN}")
    report = Report()
    (article,) = read_articles(tmp_path / "site", report=report)
    assert (article.title, f"{article.published:%F}", article.category, report.skipped.count) == (
        "No",
        "2024-03-04",
        "",
        5,
    )


def test_broken_front_matter_is_refused_by_its_line(saved):
    with pytest.raises(Refusal, match=r"front matter of post\.md is not valid at line 3"):
        list(read_articles(saved("post.md", "---\ndraft: true\ntitle: Fares: up\n---\nText.")))


def test_a_wire_item_stays_out_if_a_later_file_cancels_it(saved, tmp_path):
    saved("wire/a.xml", newsml("1", version=9))
    saved("wire/b.xml", newsml("1", "canceled", version=10))
    saved("wire/c.xml", newsml("2", meta="<embargoed>2999-01-01T00:00:00Z</embargoed>"))
    assert [(article.id, article.published.year) for article in read_articles(tmp_path / "wire")] == [("2", 2999)]


def test_the_mark_of_a_text_cut_short_comes_off_with_a_warning(saved):
    content = json.dumps({"articles": [{"title": TITLE, "content": "The crossing will co… [+594 chars]"}]})
    report = Report()
    assert [a.text for a in read_articles(saved("api.json", content), report=report)] == ["The crossing will co…"]
    assert "cut short" in report.notes[0]


def poll(*items, content_type="", encoding="utf-8"):
    body = "".join(f"<item><description>Café {n}.</description>{item}</item>" for n, item in enumerate(items))
    content = f"<rss><channel><link>https://example.org/</link>{body}</channel></rss>".encode(encoding)
    return feed_articles(content, address="https://example.org/a/feed", content_type=content_type, report=Report())


@pytest.mark.parametrize(
    "spelled",
    ["11:00:00 CEST", "10:00:00 BST", "12:00:00 MSK", "18:00:00 JST", "07:00 PM AEST", "05:00 AM EDT", "5:00 ET"],
)
def test_a_feed_is_read_in_its_own_zone(spelled):
    (article,) = poll(f"<pubDate>Mon, 01 Jul 2024 {spelled}</pubDate>")
    assert article.published == datetime(2024, 7, 1, 9, tzinfo=UTC)


@pytest.mark.parametrize("layout", ["%d/%m/%Y", "%m/%d/%Y"])
def test_a_poll_takes_the_reading_of_a_date_that_is_nearest_today(layout):
    yesterday = datetime.now(UTC) - timedelta(days=1)
    assert poll(f"<pubDate>{yesterday:{layout}}</pubDate>")[0].published.date() == yesterday.date()


def test_links_become_whole_and_a_shared_link_names_no_item():
    live = "<title>Update {}</title><link>/live</link>"
    articles = poll("<link>../b/1</link>", "<guid>101</guid>", live.format(1), live.format(2))
    assert [article.url for article in articles] == ["https://example.org/b/1", "", "", ""]
    assert len({article.id for article in articles}) == 4


def test_a_poll_believes_the_server_and_never_asks():
    assert poll("", content_type="text/xml; charset=mac-roman", encoding="mac-roman")[0].text == "Café 0."
    content = "<rss><channel><item><description>Café é".encode()[:-1] + b"</description></item></channel></rss>"
    assert feed_articles(content, address="", report=Report())[0].text == "Café \ufffd"


@pytest.mark.parametrize("content", [b"", b"<html><body>Sign in", b'{"error": 1}', bytes(range(256))])
def test_a_poll_refuses_what_is_no_feed(content):
    with pytest.raises(Refusal, match="does not give an RSS or Atom feed"):
        feed_articles(content, address="", report=Report())
