"""Parquet, archives, workbooks and uploads of several files."""

import csv
import gzip
import io
import tarfile
import zipfile
from datetime import UTC, datetime

import openpyxl
import pyarrow
import pytest
from pyarrow.parquet import write_table

from evaluation.errors import Refusal
from triangle_app.files import limits
from triangle_app.files.articles import read_articles
from triangle_app.files.options import Ambiguity, ReadOptions, Upload
from triangle_app.files.reading import read_batches, read_records
from triangle_app.files.records import Column, Report

RAIN, WIND = "It rained all day in the hills.", "The wind blew across the bay."


def texts(path, report=None, **options):
    return [article.text for article in read_articles(path, options=ReadOptions(**options), report=report)]


def parquet(**columns):
    content = io.BytesIO()
    write_table(pyarrow.table(columns), content, row_group_size=1)
    return content.getvalue()


def tar(members, mode="w"):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode=mode) as archive:
        link = tarfile.TarInfo("./news/link.txt")
        link.type, link.linkname = tarfile.SYMTYPE, "rain.txt"
        archive.addfile(link)
        for name, member in members.items():
            entry = tarfile.TarInfo(f"./news/{name}")
            entry.size = len(member)
            archive.addfile(entry, io.BytesIO(member))
    return content.getvalue()


def workbook(strict=False, **sheets):
    book, content, copy = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(content)
    with zipfile.ZipFile(content) as usual, zipfile.ZipFile(copy, "w") as other:
        for name in usual.namelist():
            part = usual.read(name)
            for space in (b"spreadsheetml", b"officeDocument"):
                part = part.replace(b"schemas.openxmlformats.org/%s/2006" % space, b"purl.oclc.org/ooxml/" + space)
            other.writestr(name, part)
    return (copy if strict else content).getvalue()


def test_parquet_gives_its_types_as_json_would(saved):
    content = parquet(
        id=[7, None],
        fields=[{"body": RAIN, "headline": "Rain"}, {"body": WIND, "headline": None}],
        date=pyarrow.array([1709542800000000001, None], pyarrow.timestamp("ns", "Europe/Paris")),
        tags=[["wet", "hills"], None],
        category=pyarrow.array(["weather"] * 2).dictionary_encode(),
        image=[b"\xff\xd8", b""],
    )
    assert [(a.id, a.title, a.text, a.published, a.tags, a.category) for a in read_articles(saved("a", content))] == [
        ("7", "Rain", RAIN, datetime(2024, 3, 4, 9, tzinfo=UTC), ["wet", "hills"], "weather"),
        ("", "", WIND, None, [], "weather"),
    ]


@pytest.mark.parametrize("mode", ["w", "w:gz", "w:bz2", "w:xz"])
def test_a_tar_gives_its_files_and_follows_no_link(saved, mode):
    content = tar(
        {"wet/rain.txt": RAIN.encode(), "more.parquet": parquet(id=["w"], text=[WIND]), "_SUCCESS": b""}, mode
    )
    assert [(a.id, a.text) for a in read_articles(saved("news.tgz", content))] == [("w", WIND), ("wet/rain", RAIN)]


TWO_FILES = {"a.txt": RAIN.encode(), "b.txt": WIND.encode()}


@pytest.mark.parametrize(
    "content",
    [tar(TWO_FILES)[:1536], tar(TWO_FILES)[:1040], tar(TWO_FILES, "w:xz")[:-20], parquet(text=[RAIN])[:-20]],
    ids=["between files", "within a file", "packed", "parquet"],
)
def test_a_data_set_that_is_cut_short_is_refused(saved, content):
    with pytest.raises(Refusal, match="cut short"):
        texts(saved("news", content))


def test_a_second_sheet_with_another_header_is_offered_and_all_can_be_read(saved, asks):
    sheets = {"Old": [["id", "text"], [1, RAIN]], "New": [["nr", "juttu"], [2, WIND]], "About": [["Our archive"]]}
    path, report = saved("news.xlsx", workbook(**sheets)), Report()
    with asks("sheet", "Old", "New", "all"):
        texts(path)
    assert texts(path, report, sheet="all") == [RAIN, WIND]
    assert "“About”" in report.notes[0]


def test_a_strict_workbook_is_read(saved):
    assert texts(saved("news.xlsx", workbook(strict=True, News=[["id", "text"], [1, RAIN]]))) == [RAIN]


def test_an_answer_holds_only_for_files_with_the_same_header(saved, tmp_path):
    for name in ("a", "b"):
        saved(f"news/{name}.csv", f"text,whole\nRain.,{RAIN * 9}\n")
    saved("news/c.csv", f"text,whole,desk\n{WIND},yes,weather\n")
    with pytest.raises(Ambiguity) as asked:
        texts(tmp_path / "news")
    options = ReadOptions().answered(asked.value.key, "whole")
    assert [a.text for a in read_articles(tmp_path / "news", options=options)] == [RAIN * 9, RAIN * 9, WIND]


def test_a_column_or_encoding_named_for_several_files_spares_those_that_it_does_not_fit(saved, asks):
    path = saved("b.csv", "id,text\n1,The café is open.\n")
    assert texts(path, columns={"text": "whole"}, encoding="cp1252", shared=True) == ["The café is open."]
    with asks("text_column", "id", "text"):
        texts(path, columns={"text": "whole"})


@pytest.mark.parametrize("title", ['"We won" says coach', '"We won, at last" says "Big" Jim', '"No": mayor'])
def test_an_unquoted_headline_may_start_with_a_quotation(saved, title):
    content = f'id,title,text\n1,{title},"One, two\nand ""three""."\n2,Wind,{WIND}\n3,{title},{RAIN}'
    assert [(a.title, a.text, a.row) for a in read_articles(saved("news.csv", content))] == [
        (title, 'One, two\nand "three".', 2),
        ("Wind", WIND, 3),
        (title, RAIN, 4),
    ]


def test_quotes_that_nobody_doubled_are_not_guessed_at(saved, asks):
    with asks("quote", "none"):
        texts(saved("news.csv", 'id,text\n1,"He said "hi, there" and left"\n'))


def test_paragraphs_with_the_same_number_of_commas_are_no_table(saved):
    text = "\n\n".join(f"On day {number} it rained, and the river rose." for number in range(12))
    assert texts(saved("storm.txt", f"Storm hits coast\n\n{text}")) == [text]


ANSWERS = [Column("evaluator"), Column("a", ["winner"]), Column("b", ["loser"]), Column("choice", ["winner"])]


@pytest.mark.parametrize(("header", "columns"), [("winner", {}), ("first", {"a": "first", "choice": "first"})])
def test_one_column_may_serve_two_roles(saved, header, columns):
    path = saved("answers.csv", f"evaluator,{header},loser\ne1,7,8\n")
    (record,) = read_records(Upload.at(path, ReadOptions(columns=columns)), ANSWERS)
    assert record.values == {"evaluator": "e1", "a": "7", "b": "8", "choice": "7"}


def test_the_column_question_offers_every_column(saved, asks):
    header = [*(f"note{letter}" for letter in "abcdefghijklmnop"), "a", "b", "choice"]
    with asks("evaluator_column", *header):
        list(read_records(Upload.at(saved("answers.csv", ",".join(header) + "\n" + "1," * 18 + "1\n")), ANSWERS))


def test_batches_keep_row_numbers_across_blank_short_and_repeated_rows(saved):
    header, odd = ["evaluator", "a", "b", "choice"], {700: [], 1500: ["", " ", "", ""], 2100: None, 2500: ["é", " 1"]}
    rows = [odd.get(n, [f"e{n}", "1", "2", "1"]) for n in range(2, 3000)]
    content = io.StringIO()
    csv.writer(content).writerows([header, *(header if row is None else row for row in rows)])
    batches = list(read_batches(Upload.at(saved("answers.csv", content.getvalue())), ANSWERS))
    found = {n: e for batch in batches for n, e in zip(batch.numbers, batch.values["evaluator"], strict=True)}
    assert found == {n: f"e{n}" for n in range(2, 3000) if n not in odd} | {2500: "é"}


MANY = {
    "news.csv": lambda rows: "id,text\n" + '1,"It rained,\nand how."\n' * rows,
    "news.csv.gz": lambda rows: gzip.compress(b"id,text\r" + b"1,It rained all day.\r" * rows),
    "news.jsonl": lambda rows: '{"text": "It rained all day."}\n\n' * rows,
    "news.json": lambda rows: "[" + ",\n".join(['{"text": "It rained all day."}'] * rows) + "]",
}


@pytest.mark.parametrize("name", MANY)
def test_too_many_rows_are_refused_before_the_first_is_given(saved, monkeypatch, name):
    monkeypatch.setattr(limits, "MAX_ROWS", 12_000)
    assert next(read_articles(saved(name, MANY[name](12_000))))
    with pytest.raises(Refusal, match="more than 12,000 rows"):
        next(read_articles(saved(name, MANY[name](12_001))))


def repeated_text():
    content, first = io.BytesIO(), pyarrow.array([0] * 20_000, "int32")
    write_table(pyarrow.table({"text": pyarrow.DictionaryArray.from_arrays(first, [RAIN * 9000])}), content)
    return content.getvalue()


ATTRIBUTES = "<p " + " ".join(f"a{number}='>'" for number in range(100_000)) + ">Rain</p>"
ALIASES = "".join(f"k{n}: &k{n} [{', '.join([f'*k{n - 1}' if n else 'x'] * 9)}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("page.html", ATTRIBUTES, "over 2,000 attributes"),
        ("news.csv", f"id,text\n1,{ATTRIBUTES}", "over 2,000 attributes"),
        ("wide.csv", "id,text" + "," * 200_000, "more than 100,000 columns"),
        ("fonts.rtf", r"{\rtf1{\fonttbl" + r"\f1\fcharset0" * 9000 + "}Rain}", "damaged"),
        ("post.md", f"---\n{ALIASES}tags: *k11\n---\n", "no text"),
        ("vast.parquet", repeated_text(), "unpacks to more than"),
        ("paper.pdf", "%PDF-1.7", "is a PDF"),
        ("sitemap.xml", "<urlset></urlset>", "XML of the kind <urlset>"),
    ],
    ids=lambda value: value if len(value) < 15 else "",
)
def test_what_is_past_a_limit_or_of_another_kind_is_refused_with_its_cause(saved, name, content, cause):
    with pytest.raises(Refusal, match=cause):
        texts(saved(name, content))
