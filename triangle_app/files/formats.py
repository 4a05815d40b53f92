"""Tells a file's format from its contents, and hands it to the module that reads it."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from evaluation.errors import Refusal
from evaluation.progress import Progress
from triangle_app.files import delimited, documents, feeds, json_files, limits, workbooks
from triangle_app.files.cleaning import clean_text
from triangle_app.files.columns import Names
from triangle_app.files.options import Ambiguity, Choice, shortened
from triangle_app.files.records import Report, Row
from triangle_app.files.sources import ZIP_MAGIC, Source, Unreadable, office_format, open_archive, open_sources
from triangle_app.files.tables import table_rows

DOCUMENT_SUFFIXES = {".txt", ".text", ".md", ".markdown", ".html", ".htm", ".xhtml", ".docx", ""}
TABLE_SUFFIXES = {".csv", ".tsv", ".tab", ".psv"}
JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
OTHER_SUFFIXES = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".xml", ".rss", ".atom", ".wxr"}
_OLD_OFFICE_MAGIC = b"\xd0\xcf\x11\xe0"
_ABOUT_THE_FILES = re.compile(r"(read[ _-]?me|licen[cs]e|copying)$", re.IGNORECASE)


def read_tables(
    path: str | Path, name: str | None, names: Names, report: Report, progress: Progress
) -> Iterator[Iterator[Row]]:
    """The rows at a path, in runs that share their columns. Finish each run before asking for the next."""
    label = name or Path(path).name
    with open_sources(path, name) as sources:
        total = sum(source.size for source in sources)
        done = count = 0

        def rows_of(group: list[Source]) -> Iterator[Row]:
            nonlocal done, count
            for source in group:
                for row in _source_rows(source, names, report):
                    if count % 500 == 0:
                        progress(f"Reading {label}", done + source.position, total)
                    count += 1
                    if count > limits.MAX_ROWS:
                        raise Refusal(f"{label} has more than {limits.MAX_ROWS:,} rows; split it into smaller files.")
                    yield row
                done += source.size

        for group in _groups(sources, report):
            yield rows_of(group)


def _groups(sources: list[Source], report: Report) -> list[list[Source]]:
    """Files of one record each are read as one table, so that their contents can show which field is which."""
    texts, objects, tables = [], [], []
    for source in sources:
        if not source.inside or source.suffix in TABLE_SUFFIXES | OTHER_SUFFIXES:
            tables.append([source])
        elif _ABOUT_THE_FILES.match(source.path.stem):
            report.note(f"{source.name} describes the other files, and was left out.")
        elif source.suffix in DOCUMENT_SUFFIXES or source.suffix[1:].isdigit():
            texts.append(source)
        elif source.suffix in JSON_SUFFIXES:
            objects.append(source)
        else:
            report.skipped.add(source.name, 0, "", "files of this kind are not read")
    stems = Counter(source.path.with_suffix("") for source in texts)
    for source in texts:
        source.namesake = stems[source.path.with_suffix("")] > 1
    return [group for group in (texts, objects, *tables) if group]


def _source_rows(source: Source, names: Names, report: Report) -> Iterator[Row]:
    try:
        yield from _rows(source, names, report)
    except Unreadable:
        if not source.inside:
            raise
        report.skipped.add(source.name, 0, "", "files of this kind are not read")


def _rows(source: Source, names: Names, report: Report) -> Iterator[Row]:
    options, file = names.options, source.name
    kind, sample, complete = _binary_format(source), "", True
    if not kind:
        with source.text(options, report) as text:
            sample, complete = delimited.read_sample(text)
        kind = options.format or _text_format(source, sample, names, complete)
    if kind in ("xlsx", "workbook", "xml-workbook"):
        yield from table_rows(file, workbooks.workbook_grid(source, kind, names), names, report)
    elif kind == "html-table":
        grid = documents.html_table_grid(documents.whole_text(source, options, report))
        yield from table_rows(file, grid, names, report)
    elif kind in ("document", "html", "docx"):
        yield documents.document_row(source, kind, options, report)
    elif kind == "feed":
        yield from feeds.feed_rows(source, options, report)
    else:
        with source.text(options, report) as text:
            if kind == "wordpress":
                yield from feeds.wordpress_rows(file, text, report)
            elif kind == "json" and json_files.is_json_lines(sample, source.suffix):
                yield from json_files.json_lines_rows(file, text, names)
            elif kind == "json":
                yield from json_files.json_rows(file, text, names)
            elif kind == "lines":
                lines = enumerate(map(clean_text, delimited.bounded_lines(file, text)), 1)
                yield from (Row(file, number, {"text": line}) for number, line in lines if line)
            else:
                dialect = delimited.best_fit(sample, names, complete=complete).dialect
                yield from table_rows(file, delimited.delimited_grid(file, text, dialect), names, report)


def _binary_format(source: Source) -> str:
    head = source.head(4)
    if head == _OLD_OFFICE_MAGIC:
        if source.suffix in (".doc", ".docx"):
            raise Refusal(f"{source.name} is an old or locked Word file; save it again as an unlocked .docx.")
        return "workbook"
    if head not in ZIP_MAGIC:
        return ""
    content = source.whole()
    with open_archive(source.name, io.BytesIO(content), len(content)) as archive:
        if kind := office_format(archive):
            return kind
    raise Unreadable(source.name)


def _text_format(source: Source, sample: str, names: Names, complete: bool) -> str:
    start = sample[:20_000].lstrip()
    if start.startswith(("%PDF-", "{\\rtf")):
        raise Unreadable(source.name)
    if kind := _markup_format(source, start):
        return kind
    if source.inside and source.suffix in DOCUMENT_SUFFIXES:
        return "document"
    if source.suffix in JSON_SUFFIXES or re.match(r'\{\s*"|\[\s*[{\]]', start):
        return "json"
    if source.suffix in TABLE_SUFFIXES or names.options.delimiter or not start:
        return "csv"
    fit = delimited.best_fit(sample, names, complete=complete)
    lines = [line for line in sample.split("\n") if line.strip()]
    if fit.known >= 2 or (fit.width > 1 and fit.regular > 0.9 and len(lines) > (1 if "\t" in lines[0] else 5)):
        return "csv"
    if source.suffix not in DOCUMENT_SUFFIXES | {".cor", ".dat"}:
        raise Unreadable(source.name)
    if len(lines) < 20 or "\n\n" in sample.strip():
        return "document"
    examples = [shortened(line, 300) for line in lines[:3]]
    choices = [Choice("lines", "Each line is an article", examples), Choice("document", "It is one article")]
    raise Ambiguity(f"Is each line of {source.name} an article, or is the whole file one?", "format", choices)


def _markup_format(source: Source, start: str) -> str:
    if not start.startswith("<"):
        return "html" if source.suffix in (".html", ".htm") else ""
    root = re.search(r"<([A-Za-z][\w:.-]*)", re.sub(r"<!--.*?-->", "", start, flags=re.DOTALL))
    tag = root[1].lower().rpartition(":")[2] if root else ""
    if tag in ("rss", "feed", "rdf"):
        return "wordpress" if "wordpress.org/export/" in start else "feed"
    if tag == "workbook":
        return "xml-workbook"
    if "Excel.Sheet" in start or (source.suffix == ".xls" and tag in ("html", "table")):
        return "html-table"
    if source.suffix in (".html", ".htm", ".xhtml") or (tag == "html" and source.suffix in DOCUMENT_SUFFIXES):
        return "html"
    if tag in ("html", "head", "body"):
        raise Refusal(f"{source.name} holds a web page, perhaps a login or error page; download the file again.")
    if start.startswith("<?xml") or source.suffix == ".xml":
        raise Unreadable(source.name)
    return ""
