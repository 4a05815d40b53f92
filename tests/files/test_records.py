import csv
import gzip
import io
import json
import subprocess
import sys
import tracemalloc
import zipfile
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from evaluation.errors import Refusal
from triangle_app.files import grid, limits
from triangle_app.files.articles import read_articles
from triangle_app.files.formats import json_files
from triangle_app.files.options import Ambiguity, ReadOptions, Upload
from triangle_app.files.reading import read_records
from triangle_app.files.records import Column
from triangle_app.files.values import clean_text, clean_value
from triangle_app.files.writing import csv_chunks, write_chunks

COLUMNS = [Column("evaluator", ("rater",)), Column("choice"), Column("side", required=False)]
seeded = settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])


def read(path, **options):
    return list(read_records(Upload.at(path, ReadOptions(**options)), COLUMNS))


def test_records_have_the_callers_names_and_the_spreadsheets_row_numbers(saved):
    records = read(saved("answers.csv", 'Study 4\n\nRater;CHOICE ;note\ne1;007;"two\nlines"\n\ne2;b\n'))
    assert [(record.number, record.values, record.extra) for record in records] == [
        (4, {"evaluator": "e1", "choice": "007"}, {"note": "two\nlines"}),
        (6, {"evaluator": "e2", "choice": "b"}, {"note": ""}),
    ]


def test_json_keeps_its_lists_and_numbers_and_may_add_a_key_late(saved):
    lines = '{"evaluator": 1, "choice": ["a", "b"]}\n' * 300 + '{"rater": null, "side": "left"}'
    first, *_, last = read(saved("answers.jsonl", lines))
    assert first.values == {"evaluator": 1, "choice": ["a", "b"]}
    assert last.values == {"evaluator": "", "choice": "", "side": "left"}


def test_a_column_with_an_unknown_name_raises_a_question(saved, asks):
    path = saved("answers.csv", "who,choice\ne1,a\n")
    with asks("evaluator_column", "who"):
        read(path)
    assert read(path, columns={"evaluator": "1"})[0].values == {"evaluator": "e1", "choice": "a"}


def test_two_columns_of_one_name_raise_a_question(saved):
    with pytest.raises(Ambiguity, match="more than one column"):
        read(saved("answers.csv", "evaluator,choice,choice\ne1,a,b\n"))


def test_a_row_that_cannot_be_read_refuses_the_file(saved):
    with pytest.raises(Refusal, match="row 3"):
        read(saved("answers.csv", "evaluator,choice\ne1,a\ne2,a,b\n"))


@pytest.mark.parametrize("cell", ["=1+1", "+1+1", "-1+1", "@SUM(A1)", "\t=1", " =1", "＝1"])
def test_a_cell_that_looks_like_a_formula_is_written_as_text(cell):
    content = b"".join(csv_chunks(["a", "b", "c", "d"], [[cell, -1.5, None, "-2"]])).decode()
    assert content.startswith("\ufeffa,b,c,d\r\n")
    assert list(csv.reader(io.StringIO(content)))[1] == ["'" + cell, "-1.5", "", "-2"]


@settings(seeded, max_examples=150)
@given(st.lists(st.lists(st.text("'\"=-@,;|\t\n\\` a1é") | st.text(), min_size=2, max_size=2), min_size=1, max_size=6))
def test_our_exports_read_back_to_the_same_values(tmp_path, rows):
    rows = [[clean_text(first), clean_text(second), "left"] for first, second in rows]
    write_chunks(tmp_path / "out.csv", csv_chunks(["evaluator", "choice", "side"], rows))
    assert [list(record.values.values()) for record in read(tmp_path / "out.csv")] == rows


def test_a_failed_export_leaves_the_earlier_file(saved):
    def chunks():
        yield b"new"
        raise Refusal("No.")

    path = saved("out.csv", "old")
    with pytest.raises(Refusal):
        write_chunks(path, chunks())
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()


@seeded
@given(st.lists(scalars | st.lists(scalars), min_size=1), st.integers(1, 40), st.sampled_from([None, 1]))
def test_streamed_json_is_the_same_wherever_its_blocks_end(saved, monkeypatch, values, block, indent):
    monkeypatch.setattr(json_files, "BLOCK_CHARACTERS", block)
    document = {"total": 12345, "items": [{"evaluator": "e", "choice": value} for value in values], "page": 1.25e10}
    records = read(saved("answers.json", json.dumps(document, indent=indent)))
    assert [record.values["choice"] for record in records] == clean_value(values)


PIECES = [b"text", b"id", b",", b";", b"\t", b"\n", b'"', b"'", b"{", b"}", b"[", b"]", b":", b'"text"', b'"data"']
PIECES += [b"some more words", b"1", b"<rss>", b"<html>", b"\xff\xfe", b"\xe9", b"\x00", b"PK\x03\x04", b"\x1f\x8b"]


@settings(seeded, max_examples=150)
@given(st.lists(st.sampled_from(PIECES), max_size=20), st.sampled_from(["csv", "json", "jsonl", "txt", "html", "xml"]))
def test_any_bytes_give_storable_articles_or_a_refusal(saved, pieces, suffix):
    with suppress(Refusal):
        for article in read_articles(saved(f"file.{suffix}", b"".join(pieces))):
            assert article.text
            assert b"\x00" not in (article.id + article.title + article.text).encode()


@pytest.mark.parametrize(
    ("name", "start", "row", "end"),
    [
        ("news.csv", "id,text\n", "1,{}\n", ""),
        ("news.jsonl", "", '{{"text": "{}"}}\n', ""),
        ("news.json", '{"response": {"docs": [', '{{"text": "{}"}},', '{"text": "The end."}]}}'),
    ],
)
def test_memory_does_not_grow_with_the_file(saved, name, start, row, end):
    def peak(rows):
        path = saved(name, start + row.format("many words " * 1000) * rows + end)
        tracemalloc.start()
        assert sum(1 for _ in read_articles(path)) >= rows
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert peak(4000) < 1.2 * peak(1000)


def test_files_past_a_limit_are_refused(saved, monkeypatch):
    content = b"evaluator,choice\n" + b"e,a\n" * 500_000
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as members:
        members.writestr("answers.csv", content)
    monkeypatch.setattr(limits, "MAX_WHOLE_BYTES", 100_000)
    for path in (saved("answers.zip", archive.getvalue()), saved("answers.csv.gz", gzip.compress(content))):
        with pytest.raises(Refusal, match="unpacks to more than"):
            read(path)
    monkeypatch.setattr(limits, "MAX_ROWS", 100)
    with pytest.raises(Refusal, match="more than 100 rows"):
        read(saved("answers.csv", content))
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 1_000_000)
    with pytest.raises(Refusal, match="over the limit of 1 MB"):
        read(saved("answers.csv", content))


def test_the_readers_import_nothing_heavy_until_a_file_needs_it():
    heavy = "{'numpy', 'django', 'openpyxl', 'feedparser', 'selectolax', 'dateutil', 'pyarrow', 'trafilatura', 'babel'}"
    script = f"import sys, triangle_app.files.articles; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


@pytest.mark.parametrize("length", [65_524, 65_525, 65_526, 99_000])
def test_lines_are_whole_across_blocks_and_one_past_the_limit_is_refused(saved, monkeypatch, length):
    monkeypatch.setattr(limits, "MAX_WHOLE_BYTES", 4 * 100_000)
    monkeypatch.setattr(grid, "BLOCK_CHARACTERS", 2**16)
    texts = ["x" * length, "after\u2028it"]
    path = saved("long.csv", "id,text\r\n" + "".join(f"{n},{text}\r\n" for n, text in enumerate(texts * 2)))
    assert [article.text for article in read_articles(path)] == texts * 2
    with pytest.raises(Refusal, match=r"A line of longer\.csv is over the limit"):
        list(read_articles(saved("longer.csv", f"id,text\n1,short\n2,{'x' * 200_000}\n")))
