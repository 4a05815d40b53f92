"""Exports that hold many articles, and documents that seem to."""

import io
import zipfile
from contextlib import suppress
from html import escape

import pytest

from evaluation.errors import Refusal
from triangle_app.files.articles import read_articles
from triangle_app.files.options import ReadOptions

STORIES = [
    (
        "Ferry fares: up again",
        4,
        ["The crossing will cost more from May, the owners said.", "IN the café, few were glad."],
    ),
    (
        "Choir wins in Oslo",
        5,
        ["Forty singers came home with the first prize on Monday.", "NOTES: They sang in Welsh."],
    ),
]
EXPECTED = [(title, f"2024-03-0{day}", "The Isle Times", "\n\n".join(body)) for title, day, body in STORIES]


def docx(lines, part="word/document.xml", space="http://schemas.openxmlformats.org/wordprocessingml/2006/main"):
    body = "".join(f"<w:p><w:r><w:t>{escape(line)}</w:t></w:r></w:p>" for line in lines)
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(part, f'<w:document xmlns:w="{space}"><w:body>{body}</w:body></w:document>')
    return content.getvalue()


def rtf(lines):
    link = r'{\field{\*\fldinst{HYPERLINK "https://example.org"}}{\fldrslt{\ul %s}}}'
    body = "\\par\n".join(link % line if line.startswith("Choir") else line for line in lines).replace("é", r"\'e9")
    return r"{\rtf1\ansi\ansicpg1252{\fonttbl{\f0\fcharset0 Arial;}}{\pict " + "0a1b" * 500 + "}" + body + r"\par}"


def page(lines):
    return "<html><body>" + "".join(f"<p>{escape(line)}</p>" for line in lines)


def each(layout):
    return [line for number, story in enumerate(STORIES, 1) for line in layout(number, *story)]


COVER = ["Date and Time: 8 March 2024 10:00", "Job Number: 7", "Documents (2)", "1. Ferry fares", "2. Choir wins"]
UNI = each(
    lambda _, title, day, body: [
        *(title, "The Isle Times", f"March {day}, 2024 Monday, Late Edition", "Copyright 2024 Isle Ltd"),
        *("Section: NEWS; Pg. 2", "Length: 20 words", "Byline: Ann Lee", "Body", *body, "Graphic", "A boat."),
        *("Classification", "Subject: FERRIES (90%)", "Load-Date: March 7, 2024", "End of Document"),
    ]
)
OLDER = each(
    lambda number, title, day, body: [
        *(f"     {number} of 2 DOCUMENTS", "   The Isle Times", f"   March {day}, 2024 Monday\n   Edition 1", title),
        *("BYLINE: Ann Lee", "LENGTH: 20 words", *(text.replace(" ", "\n", 1) for text in body)),
        *("LOAD-DATE: March 7, 2024", "LANGUAGE: ENGLISH", "   Copyright 2024 Isle Ltd\n   All Rights Reserved"),
    ]
)
PROQUEST = each(
    lambda number, title, day, body: [
        *("_" * 60, f"Document {number} of 2", title, "Abstract: None available.", f"Full text: {body[0]}", body[1]),
        *("CREDIT: Ann Lee", "Subject: Fares", f"Title: {title}", "Publication title: The Isle Times; Douglas"),
        *(f"Publication date: Mar {day}, 2024", f"ProQuest document ID: {number}", "Database: News"),
    ]
)
FACTIVA = each(
    lambda number, title, day, body: [
        *("", "News", title, "", "By Ann Lee", "1,020 words", f"{day} March 2024", "09:30", "The Isle Times", "ISLT"),
        *("English", "(c) 2024 Isle Ltd", "", body[0], "", body[1], "", f"Document ISLT00002024030{day}ek34{number}"),
    ]
)
CODED = each(
    lambda number, title, day, body: [
        *(f"HD\t{title}", "WC\t20 words", f"PD\t{day} mars 2024", "SN\tThe Isle Times", "LP", body[0], "TD", body[1]),
        *("NS\tgcat : General News", f"AN\tDocument ISLT00002024030{day}ek340000{number}"),
    ]
)


def factiva_page(_, title, day, body):
    head = "".join(f"<div>{line}</div>" for line in ("20 words", f"{day} March 2024", "The Isle Times"))
    text = "".join(f"<p class='articleParagraph'>{paragraph}</p>" for paragraph in body)
    return f"<div class='article enArticle'><div><span class='enHeadline'>{title}</span></div>{head}{text}</div>"


def factiva_xml(_, title, day, body):
    return f"""<article><headline><paragraph>{title}</paragraph></headline><sourceName>The Isle Times</sourceName>
    <publicationDate><date>2024-03-0{day}</date></publicationDate><leadParagraph><paragraph>{body[0]}</paragraph>
    </leadParagraph><tailParagraphs><paragraph>{body[1]}</paragraph></tailParagraphs></article>"""


def europresse(_, title, day, body):
    return f"""<article><header><span class="DocPublicationName">The Isle Times</span>
    <span class="DocHeader">Monde, lundi {day} mars 2024, p. 2</span><p class="titreArticleVisu">{title}</p></header>
    <section><p>{body[0]}</p><p>{body[1]}</p></section><footer>© 2024 Isle</footer></article>"""


EXPORTS = {
    "uni.docx": docx(COVER + UNI),
    "uni-strict.docx": docx(UNI, "word/document2.xml", "http://purl.oclc.org/ooxml/wordprocessingml/main"),
    "uni.rtf": rtf(COVER + UNI),
    "older.txt": "Download Request: 1-2\r\n\r\n" + "\r\n\r\n".join(OLDER),
    "older.html": page(OLDER),
    "proquest.txt": "\n\n".join([*PROQUEST, "_" * 60, "Contact us at: example.org"]),
    "proquest.html": page(line for line in PROQUEST if "___" not in line),
    "factiva.rtf": rtf(["- Ferry fares", "- Contents", "", *FACTIVA, "", "Search Summary"]),
    "factiva.docx": docx(FACTIVA),
    "factiva-coded.txt": "\n".join(CODED),
    "factiva.html": "".join(each(factiva_page)),
    "factiva.xml": f'<PPSResponse xmlns="http://global.factiva.com/pps/2.0">{"".join(each(factiva_xml))}</PPSResponse>',
    "europresse.html": "".join(each(europresse)),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_gives_each_article_without_the_boilerplate(saved, name):
    articles = read_articles(saved(name, EXPORTS[name]))
    assert [(a.title, f"{a.published:%Y-%m-%d}", a.source, a.text) for a in articles] == EXPECTED


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("uni.docx", docx(UNI[:-6])),
        ("uni.rtf", rtf(UNI)[:-200]),
        ("proquest.txt", "\n\n".join(PROQUEST[:-7])),
        ("factiva.txt", "\n".join(FACTIVA[:-3])),
        ("older.txt", "\n\n".join(OLDER[:-4])),
    ],
    ids=lambda value: value if len(value) < 15 else "",
)
def test_an_export_that_is_cut_short_is_refused(saved, name, content):
    with pytest.raises(Refusal, match="cut short"):
        list(read_articles(saved(name, content)))


def test_a_list_of_results_is_no_article(saved):
    with pytest.raises(Refusal, match="list of results"):
        list(read_articles(saved("doclist.docx", docx(COVER))))


LONG = [(title, " ".join(body) * 2) for title, _, body in STORIES]
SEEMS_MANY = {
    "rules.txt": "\n\n-----\n\n".join(f"{title}\n\n{text}" for title, text in LONG),
    "counted.txt": "".join(f"Article {n}\n{title}\n{text}\n\n" for n, (title, text) in enumerate(LONG, 1)),
    "labelled.txt": "".join(f"Title: {title}\n{text}\n\n" for title, text in LONG),
    "pages.rtf": r"{\rtf1 " + r"\page ".join(rf"{title}\par {text}\par " for title, text in LONG) + "}",
    "headings.md": "".join(f"# {title}\n\n{text}\n\n" for title, text in LONG),
    "articles.html": "".join(f"<article><h2>{title}</h2><p>{text}</p></article>" for title, text in LONG),
}


@pytest.mark.parametrize("name", SEEMS_MANY)
def test_a_document_that_seems_to_hold_many_raises_a_question(saved, asks, name):
    path = saved(name, SEEMS_MANY[name])
    with asks("split", "yes", "no"):
        list(read_articles(path))
    assert [(a.title, a.text) for a in read_articles(path, options=ReadOptions(split="yes"))] == LONG
    (whole,) = read_articles(path, options=ReadOptions(split="no"))
    assert all(text in whole.text for _, text in LONG)


def test_breaks_within_one_article_raise_no_question(saved):
    content = "A long read\n\n" + "\n\n* * *\n\n".join(text for _, text in LONG * 2)
    assert len(list(read_articles(saved("feature.txt", content)))) == 1


@pytest.mark.parametrize("name", [name for name in EXPORTS if not name.endswith(".docx")])
def test_an_export_with_any_stretch_missing_gives_articles_or_a_refusal(saved, name):
    content = EXPORTS[name]
    for start in range(0, len(content), len(content) // 12):
        with suppress(Refusal):
            assert all(a.text for a in read_articles(saved(name, content[:start] + content[start + 150 :])))
