"""A text file with one article on each line. Only its owner can say that it is one."""

from collections.abc import Iterator

from triangle_app.files.file import TEXT_SUFFIXES, File
from triangle_app.files.options import Ambiguity, Choice, shortened
from triangle_app.files.records import Batch, Row, batched
from triangle_app.files.values import clean_text

SUFFIXES: set[str] = set()


def matches(file: File) -> bool:
    if file.source.inside or not file.is_plain or file.suffix not in TEXT_SUFFIXES | {".cor", ".dat"}:
        return False
    return file.sample.strip().count("\n") >= 19 and "\n\n" not in file.sample.strip()


def read(file: File) -> Iterator[Batch]:
    if file.options.format != "lines":
        examples = [shortened(line, 300) for line in file.start.split("\n")[:3]]
        choices = [Choice("lines", "Each line is an article", examples), Choice("document", "It is one article")]
        raise Ambiguity(f"Is each line of {file.name} an article, or is the whole file one?", "format", choices)
    file.check_lines()
    lines = enumerate(map(clean_text, file.lines()), 1)
    return batched(Row(file.name, number, {"text": line}) for number, line in lines if line)
