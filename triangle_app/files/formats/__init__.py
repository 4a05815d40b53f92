"""The formats that are read. Each is a module with `SUFFIXES`, `matches(file)` and `read(file)`, and an entry below."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from evaluation.progress import Progress
from triangle_app.files import limits
from triangle_app.files.columns import Names
from triangle_app.files.file import File
from triangle_app.files.formats import (
    delimited,
    documents,
    europresse,
    factiva,
    feeds,
    ghost,
    json_files,
    lines,
    markdown,
    newsml,
    nexis,
    ninjs,
    pages,
    parquet,
    proquest,
    wordpress,
    workbooks,
)
from triangle_app.files.options import Ambiguity
from triangle_app.files.records import Batch, Report
from triangle_app.files.sources import Source, Unreadable, open_sources

# The first that matches reads the file, so a format comes before any that it is a special case of.
FORMATS: tuple[ModuleType, ...] = (
    *(parquet, workbooks, markdown),
    *(wordpress, feeds, newsml),
    *(ghost, ninjs, json_files),
    *(delimited, nexis, proquest, factiva, europresse),
    *(pages, lines, documents),
)
_BY_OPTION = {"csv": delimited, "json": json_files, "lines": lines, "document": documents}
_SUFFIXES = {suffix for module in FORMATS for suffix in module.SUFFIXES}
_DOCUMENT_SUFFIXES = documents.SUFFIXES | pages.SUFFIXES | markdown.SUFFIXES
_ABOUT_THE_FILES = re.compile(r"(read[ _-]?me|licen[cs]e|copying)$", re.IGNORECASE)
_NOT_READ = "files of this kind are not read"


def file_batches(path: str | Path, label: str, names: Names, report: Report, progress: Progress) -> Iterator[Batch]:
    """The rows of a file, an archive or a folder, under the names that their files give the columns."""
    with open_sources(path, label) as sources:
        total = sum(source.size for source in sources)
        done = count = reported = 0
        for source in _worth_reading(sources, report):
            for batch in _source_batches(File(source, names, report, upload=label)):
                if count >= reported:
                    progress(f"Reading {label}", done + source.position, total)
                    reported = count + 500
                count += len(batch.numbers)
                limits.check_rows(label, count)
                yield batch
            done += source.size


def _worth_reading(sources: list[Source], report: Report) -> list[Source]:
    kept = []
    for source in sources:
        if source.inside and _ABOUT_THE_FILES.match(source.path.stem):
            report.note(f"{source.name} describes the other files, and was left out.")
        elif not source.inside or source.suffix in _SUFFIXES or source.suffix[1:].isdigit():
            kept.append(source)
        else:
            report.skipped.add(source.name, 0, "", _NOT_READ)
    texts = [source for source in kept if source.suffix in _DOCUMENT_SUFFIXES or source.suffix[1:].isdigit()]
    stems = Counter(source.path.with_suffix("") for source in texts)
    for source in texts:
        source.namesake = stems[source.path.with_suffix("")] > 1
    # JSON files of one record each are one table, so they must follow one another.
    return sorted(kept, key=lambda source: source.suffix in json_files.SUFFIXES)


def _source_batches(file: File) -> Iterator[Batch]:
    try:
        yield from _format_of(file).read(file)
    except Ambiguity as question:
        question.scope = question.scope or file.scope
        raise
    except Unreadable:
        if not file.source.inside:
            raise
        file.report.skipped.add(file.name, 0, "", _NOT_READ)


def _format_of(file: File) -> ModuleType:
    if file.options.format and not file.container:
        return pages if file.is_page and file.options.format == "document" else _BY_OPTION[file.options.format]
    if found := next((module for module in FORMATS if module.matches(file)), None):
        return found
    raise Unreadable(file.name, file.description)
