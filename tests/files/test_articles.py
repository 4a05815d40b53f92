import csv
import gzip
import html
import io
import json
import zipfile
from datetime import UTC, datetime

import openpyxl
import pytest

from evaluation.errors import Refusal
from triangle_app.files.articles import read_articles
from triangle_app.files.options import Ambiguity, ReadOptions
from triangle_app.files.records import Report

HEADER = ["id", "title", "text", "published"]
ROWS = [
    [
        "1",
        "Le café rouvre",
        "Le café de la gare a rouvert ses portes après les travaux ; les habitués étaient là dès l’aube.\n\n"
        "« C’est très réussi », a déclaré la gérante, qui espère déjà une belle saison d’été.",
        "2024-03-25",
    ],
    ["2", "Pluie, enfin", '"Enfin", disent les maraîchers, car il a plu toute la journée sur la région.', "2024-04-03"],
    ["3", "Fête & marché", "La fête du village aura lieu près de l'église, à côté du marché couvert.", "2024-05-06"],
]
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def table(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def workbook(**sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


def as_html(text):
    return "".join(f"<p class='x'>{html.escape(part)}</p>\n" for part in text.split("\n\n"))


def xml_workbook(rows):
    cells = ("".join(f"<Cell><Data>{html.escape(cell)}</Data></Cell>" for cell in row) for row in rows)
    body = "".join(f"<Row>{row}</Row>" for row in cells)
    space = "urn:schemas-microsoft-com:office:spreadsheet"
    return f'<?xml version="1.0"?><Workbook xmlns="{space}"><Worksheet><Table>{body}</Table></Worksheet></Workbook>'


def web_page_workbook(rows):
    body = "".join("<tr>" + "".join(f"<td>{as_html(cell)}</td>" for cell in row) + "</tr>" for row in rows)
    return f"<html><head><meta name=ProgId content=Excel.Sheet></head><body><table>{body}</table></body></html>"


def open_document(rows):
    def cell(text):
        lines = "".join(f"<text:p>{html.escape(line)}</text:p>" for line in text.split("\n"))
        return f'<table:table-cell office:value-type="string">{lines}</table:table-cell>'

    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<office:body><table:table table:name="A">{body}</table:table></office:body>')
    return content.getvalue()


def dated(spell):
    return [HEADER, *([*row[:3], spell(datetime.fromisoformat(row[3]))] for row in ROWS)]


CLEAN = table([HEADER, *ROWS])
LINES = "".join(json.dumps(item) + "\n" for item in OBJECTS)
SAME_ARTICLES = {
    "clean.csv": CLEAN,
    "semicolons.csv": table([HEADER, *ROWS], delimiter=";"),
    "tabs.tsv": table([HEADER, *ROWS], delimiter="\t"),
    "pipes.txt": table([HEADER, *ROWS], delimiter="|"),
    "apostrophes.csv": table([HEADER, *ROWS], quotechar="'", quoting=csv.QUOTE_ALL),
    "backslashes.csv": table([HEADER, *ROWS], escapechar="\\", doublequote=False, quoting=csv.QUOTE_ALL),
    "stated-separator.csv": "sep=;\r\n" + table([HEADER, *ROWS], delimiter=";"),
    "byte-order-mark.csv": CLEAN.encode("utf-8-sig"),
    "windows.csv": CLEAN.encode("cp1252"),
    "macintosh.csv": CLEAN.replace("\r\n", "\r").encode("mac_roman"),
    "unicode-text.txt": table([HEADER, *ROWS], delimiter="\t").encode("utf-16"),
    "title-and-gaps.csv": table([["Articles"], ["Date", "1 May"], [], HEADER, ROWS[0], [""] * 4, *ROWS[1:], []]),
    "synonyms.csv": table([["Article ID", " HEADLINE", "Body", "Publish date"], *ROWS]),
    "joined.csv": table([HEADER, ROWS[0], HEADER, *ROWS[1:]]),
    "html.csv": table([HEADER, *([id, html.escape(title), as_html(text), day] for id, title, text, day in ROWS)]),
    "day-first.csv": table(dated(lambda day: f"{day:%d/%m/%Y}")),
    "month-first.csv": table(dated(lambda day: f"{day.month}/{day.day}/{day:%y}")),
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "typed-cells.xlsx": workbook(Empty=[], Notes=[["From the archive"]], News=dated(lambda day: day)),
    "workbook-named-as.csv": workbook(News=[HEADER, *([int(row[0]), *row[1:]] for row in ROWS)]),
    "spreadsheet-2003.xml": xml_workbook([HEADER, *ROWS]),
    "open-document.ods": open_document([HEADER, *ROWS]),
    "web-page.htm": web_page_workbook([HEADER, *ROWS]),
    "lines.jsonl": LINES,
    "lines.json": LINES.encode("utf-16"),
    "list.json": json.dumps(OBJECTS, indent=2),
    "envelope.json": json.dumps({"status": "ok", "totalResults": 3, "articles": OBJECTS}),
    "unusual-envelope.json": json.dumps({"errors": [], "payload": OBJECTS}),
    "pages.jsonl": json.dumps({"data": OBJECTS[:2]}) + "\n" + json.dumps({"data": OBJECTS[2:]}),
    "described-list.json": json.dumps({"content": "The week's news.", "items": OBJECTS}),
    "list-named-content.json": json.dumps({"content": OBJECTS, "totalPages": 1}),
    "list-per-section.json": json.dumps({"export": {"food": OBJECTS[:1], "weather": OBJECTS[1:]}}),
    "list-per-column.json": json.dumps({name: cells for name, *cells in zip(HEADER, *ROWS, strict=True)}),
    "two-sources.jsonl": LINES.replace('"text"', '"body"', 2),
    "by-id.json": json.dumps({row[0]: dict(zip(HEADER[1:], row[1:], strict=True)) for row in ROWS}),
    "data-frame.json": json.dumps({name: dict(enumerate(cells)) for name, *cells in zip(HEADER, *ROWS, strict=True)}),
    "split-frame.json": json.dumps({"columns": HEADER, "index": [0, 1, 2], "data": ROWS}),
    "search-engine.json": json.dumps({"hits": {"total": 3, "hits": [{"_source": item} for item in OBJECTS]}}),
    "nested-fields.json": json.dumps(
        {
            "response": {
                "results": [
                    {"id": id, "webTitle": title, "webPublicationDate": day}
                    | {"source": {"id": "x"}, "fields": {"body": as_html(text), "bodyText": text}}
                    for id, title, text, day in ROWS
                ]
            }
        }
    ),
    "rendered.json": json.dumps(
        [
            {"id": int(id), "date": day, "title": {"rendered": html.escape(title)}}
            | {"content": {"rendered": as_html(text), "protected": False}, "excerpt": {"rendered": text[:40]}}
            for id, title, text, day in ROWS
        ]
    ),
}


def texts(path, **options):
    return [article.text for article in read_articles(path, options=ReadOptions(**options))]


@pytest.mark.parametrize("name", SAME_ARTICLES)
def test_every_way_of_saving_gives_the_same_articles(saved, name):
    report = Report()
    articles = read_articles(saved(name, SAME_ARTICLES[name]), report=report)
    assert [[a.id, a.title, a.text, f"{a.published:%Y-%m-%d}"] for a in articles] == ROWS
    assert report.skipped.count == report.warnings.count == 0


def test_contents_decide_the_columns_when_their_names_are_unknown(saved):
    path = saved("news.csv", table([["nr", "otsikko", "leipäteksti", "päivä"], *ROWS]))
    assert [[a.title, a.text, f"{a.published:%Y-%m-%d}"] for a in read_articles(path)] == [row[1:] for row in ROWS]


def test_a_file_without_a_header_keeps_its_first_row(saved):
    assert texts(saved("news.csv", table(ROWS))) == [row[2] for row in ROWS]


@pytest.mark.parametrize("header", ["text\n", ""])
def test_one_unquoted_column_is_not_cut_at_its_commas(saved, header):
    lines = ["It rained, and the river rose.", "Snow fell, but did not settle.", "The wind dropped, then rose again."]
    assert texts(saved("news.csv", header + "\n".join(lines))) == lines


def test_quotation_marks_are_text_in_a_tab_file_that_does_not_quote(saved):
    lines = ['"Never," she said, and left the hall.', 'A 12" record sold for a fortune.', '"Unclosed, and left so']
    content = "id\ttext\n" + "".join(f"{number}\t{line}\n" for number, line in enumerate(lines))
    assert texts(saved("news.tsv", content)) == lines


def test_two_likely_text_columns_raise_a_question_whose_answer_settles_it(saved, asks):
    path = saved("news.csv", table([["text", "whole"], *([row[1], row[2] * 3] for row in ROWS)]))
    with asks("text_column", "whole", "text") as asked:
        texts(path)
    choice = asked.value.choices[0]
    assert choice.examples[0].startswith("Le café de la gare")
    options = ReadOptions(**ReadOptions().answered(asked.value.key, choice.value).to_json())
    assert [article.text for article in read_articles(path, options=options)] == [row[2] * 3 for row in ROWS]


def test_two_sheets_of_articles_raise_a_question(saved, asks):
    path = saved("news.xlsx", workbook(Old=[HEADER, ROWS[0]], New=[HEADER, ROWS[1]]))
    with asks("sheet", "Old", "New"):
        texts(path)
    assert texts(path, sheet="new") == [ROWS[1][2]]


def test_dates_that_could_be_either_way_round_raise_a_question(saved, asks):
    path = saved("news.csv", "text,date\nIt rained all day.,03/04/2024\n")
    with asks("date_order", "day-first", "month-first"):
        texts(path)
    (article,) = read_articles(path, options=ReadOptions(date_order="month-first"))
    assert article.published == datetime(2024, 3, 4, tzinfo=UTC)


def test_a_date_far_down_the_file_settles_the_first(saved):
    path = saved("news.csv", "text,date\n" + "It rained all day.,03/04/2024\n" * 900 + "It was dry.,25/04/2024\n")
    assert next(read_articles(path)).published == datetime(2024, 4, 3, tzinfo=UTC)


def test_dates_in_both_orders_settle_nothing(saved):
    path = saved("news.csv", "text,date\nA wet day.,25/04/2024\nA dry day.,03/04/2024\nA hot day.,04/26/2024\n")
    with pytest.raises(Ambiguity, match="both orders"):
        texts(path)


def test_what_is_skipped_is_named_by_row_column_and_reason(saved):
    content = (
        'id,Body,status,date\n1,"Two\nlines of news.",publish,spring 2020\n\n2,,publish,\n3,Not ready yet.,Draft,\n'
        "4,One, two and three.,publish,2024-01-01\n5,The last one.,publish,\n"
    )
    report = Report()
    assert [article.id for article in read_articles(saved("news.csv", content), report=report)] == ["1", "5"]
    assert sorted((remark.row, remark.column, remark.reason[:14]) for remark in report.skipped.listed) == [
        (4, "Body", "it has no text"),
        (5, "status", "it is a draft"),
        (6, "", "it has 5 cells"),
    ]
    assert [(remark.row, remark.column) for remark in report.warnings.listed] == [(2, "date")]


def test_a_bad_line_of_json_is_skipped_and_the_rest_kept(saved):
    report = Report()
    assert len(list(read_articles(saved("news.jsonl", '{"text": "cut\n' + LINES), report=report))) == 3
    assert [remark.row for remark in report.skipped.listed] == [1]


def test_nul_and_half_an_emoji_are_dropped(saved):
    assert texts(saved("news.json", '[{"text": "a\\u0000b \\ud83d c \\ud83d\\ude00"}]')) == ["ab  c 😀"]
    assert texts(saved("news.csv", "id,text\n1,It rained\x00 all day in the hills.\n")) == [
        "It rained all day in the hills."
    ]


def test_angle_brackets_in_plain_text_are_kept(saved):
    text = "Acme <A> and Bolt <B> said 1 < 2, see https://example.org/?a=1&copy=2 &notation;"
    assert texts(saved("news.csv", table([["id", "text"], [1, text]]))) == [text]


@pytest.mark.parametrize("name", ["news.csv", "news.json", "news.jsonl"])
def test_cells_of_a_megabyte_are_read_whole(saved, name):
    text = 'A long, "long" line.\n' * 60_000 + "The end."
    rows = [{"id": number, "text": text} for number in range(5)]
    content = {
        "news.csv": table([["id", "text"], *(row.values() for row in rows)]),
        "news.json": json.dumps(rows),
        "news.jsonl": "\n".join(map(json.dumps, rows)),
    }
    assert texts(saved(name, content[name])) == [text] * 5


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_after_megabytes_of_ascii(saved, encoding):
    content = table([HEADER, *([number, "", "plain words " * 1000, ""] for number in range(400)), *ROWS])
    assert texts(saved("news.csv", content, encoding))[-3:] == [row[2] for row in ROWS]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("empty.csv", "", "holds no articles"),
        ("header.csv", "id,text\n", "holds no articles"),
        ("blank.csv", "id,text\n1,\n2,\n", "row 2, column “text”: it has no text"),
        ("numbers.csv", "a,b\n1,2\n", "No column"),
        ("quote.csv", 'id,text\n1,Fine.\n2,"Never closed\n3,Lost.\n', "row 3, has a quoted cell"),
        ("cut.json", json.dumps(OBJECTS, indent=1)[:-40], "not valid JSON at line"),
        ("deep.json", "[" * 100_000, "nested too deeply"),
        ("error.json", '{"status": "error", "code": 401, "message": "Your key is not valid for this plan."}', "No col"),
        ("cut.jsonl.gz", gzip.compress(LINES.encode())[:-20], "cut short"),
        ("cut.xlsx", workbook(News=ROWS)[:-200], "cut short"),
        ("locked.xlsx", b"\xd0\xcf\x11\xe0" + bytes(600), "password"),
        ("deep.csv", "id,text\n1,Deep " + "<div>" * 3000 + "down</div>", "nested more than"),
        ("paper.pdf", "%PDF-1.7\n1 0 obj", "not a kind of file"),
        ("photo.csv", b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not a kind of file"),
        ("login.csv", "<!doctype html><html><body><p>Please sign in to go on.</p>", "web page"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 15 else "",
)
def test_a_wrong_file_is_refused_with_its_cause(saved, name, content, cause):
    with pytest.raises(Refusal, match=cause):
        texts(saved(name, content))


@pytest.mark.parametrize(
    "options",
    [{"encoding": "klingon"}, {"encoding": "hex"}, {"delimiter": "ab"}, {"quote": ","}, {"columns": {"text": "9"}}],
)
def test_a_wrong_option_is_refused(saved, options):
    with pytest.raises(Refusal):
        texts(saved("news.csv", CLEAN), **options)
