"""One file as the formats see it. What they look at to recognise it is worked out once."""

import io
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import chain
from typing import IO

from evaluation.errors import OptionRefusal
from triangle_app.files import limits
from triangle_app.files.columns import Names
from triangle_app.files.encodings import EVIDENCE_BYTES, choose_encoding, encoding_question, is_plainly_utf8
from triangle_app.files.markup import node_text, parse_html
from triangle_app.files.records import Report
from triangle_app.files.sources import ZIP_MAGIC, Source, Unreadable, office_part, open_archive
from triangle_app.files.word import docx_text, rtf_text

PAGE_SUFFIXES = {".html", ".htm", ".xhtml"}
TEXT_SUFFIXES = {".txt", ".text", ".md", ".markdown", ""}
_MAGIC = {b"\xd0\xcf\x11\xe0": "ole", b"%PDF-": "pdf", b"{\\rtf": "rtf", b"PAR1": "parquet", b"ARROW1": "arrow"}


class File:
    def __init__(self, source: Source, names: Names, report: Report, *, upload: str = "", charset: str = "") -> None:
        self.source, self.names, self.report = source, names, report
        self.name, self.suffix, self.upload = source.name, source.suffix, upload
        self.scope = f"{upload}/{source.name}" if source.inside else source.name
        self.options = names.options.within(upload).within(self.scope)
        self._charset = charset  # What the server that sent it called its encoding.

    @cached_property
    def container(self) -> str:
        """What it is, if it is not plain text."""
        head = self.source.head(262)
        if head[257:] == b"ustar":
            return "zip"
        if head[:4] not in ZIP_MAGIC:
            return next((kind for magic, kind in _MAGIC.items() if head.removeprefix(BOM_UTF8).startswith(magic)), "")
        content = self.source.whole()
        with open_archive(self.name, io.BytesIO(content), len(content)) as archive:
            return office_part(archive)[0] or "zip"

    @cached_property
    def _sampled(self) -> tuple[str, bool]:
        if self.container:
            return "", True
        with self.text() as text:
            sample = text.read(100_000).removeprefix("\ufeff")
            while block := text.read(100_000):
                sample += block
                if len(sample) > 4_000_000 or sample.count("\n") > 50:
                    return sample[: sample.rfind("\n") + 1] or sample, False
        return sample, True

    @property
    def sample(self) -> str:
        """The start of its text, with several rows even where a cell is a megabyte."""
        return self._sampled[0]

    @property
    def sample_is_whole(self) -> bool:
        return self._sampled[1]

    @cached_property
    def start(self) -> str:
        return self.sample[:20_000].lstrip()

    @cached_property
    def root(self) -> str:
        """The first tag of HTML or XML, in lower case and without its prefix."""
        if not self.start.startswith("<"):
            return ""
        tag = re.search(r"<([A-Za-z][\w:.-]*)", re.sub(r"<!--.*?(-->|\Z)", "", self.start, flags=re.DOTALL))
        return tag[1].lower().rpartition(":")[2] if tag else ""

    @property
    def is_page(self) -> bool:
        named = self.suffix in PAGE_SUFFIXES or (self.root == "html" and self.suffix in TEXT_SUFFIXES)
        return named and not self.container

    @property
    def is_plain(self) -> bool:
        """Whether it is text, and neither a page nor XML."""
        is_markup = self.root in ("html", "head", "body") or self.start.startswith("<?xml")
        return not (self.container or self.is_page or is_markup or (self.root and self.suffix == ".xml"))

    @property
    def description(self) -> str:
        """What it is, for a refusal to say."""
        if self.root in ("html", "head", "body"):
            return "a web page, perhaps a login or error page"
        known = {"pdf": "a PDF", "zip": "an archive within an archive", "ole": "an old or locked Word file"}
        known["arrow"] = "an Arrow or Feather file"
        return known.get(self.container) or (f"XML of the kind <{self.root}>" if self.root else "")

    @cached_property
    def _decoding(self) -> tuple[str, str]:
        with self.source.binary() as stream:
            blocks = iter(partial(stream.read, EVIDENCE_BYTES), b"")
            if self.options.encoding:
                # Among other files, one that is plainly UTF-8 is not the one that was meant.
                spared = (self.source.inside or self.options.shared) and is_plainly_utf8(blocks)
                # Whoever names it has been shown the bytes that do not fit it, and wants the rest.
                return "utf-8" if spared else self.options.encoding, "replace"
            if decoding := choose_encoding(self.name, blocks, self.report, self._charset):
                return decoding
        raise Unreadable(self.name)

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        encoding, errors = self._decoding
        with self.source.binary() as stream:
            try:
                text = io.TextIOWrapper(stream, encoding, errors)
            except LookupError:
                advice = "try a name like utf-8 or cp1252"
                raise OptionRefusal(f"“{encoding}” is not an encoding; {advice}.", "encoding") from None
            try:
                yield text
            except UnicodeDecodeError as error:
                raise encoding_question(self.name, error.object, [encoding, "utf-8", "cp1252"]) from error
            except UnicodeError as error:
                raise OptionRefusal(f"{self.name} is not in {encoding}; name another encoding.", "encoding") from error

    def lines(self) -> Iterator[str]:
        return chain.from_iterable(map(io.StringIO, self.blocks(2**16)))

    def blocks(self, size: int) -> Iterator[str]:
        """Its text, in whole lines and about this many characters at a time."""
        longest = limits.MAX_WHOLE_BYTES // 4
        with self.text() as text:
            block = text.read(size).removeprefix("\ufeff")
            while block:
                rest = text.readline(longest + 1)
                limits.check_size(f"A line of {self.name}", len(block) - block.rfind("\n") - 1 + len(rest), longest)
                yield block + rest
                block = text.read(size)

    @cached_property
    def whole_text(self) -> str:
        if self.sample_is_whole:
            return self.sample
        blocks, size = [], 0
        with self.text() as text:
            while block := text.read(2**20):
                blocks.append(block)
                size += len(block)
                limits.check_size(self.name, size, limits.MAX_WHOLE_BYTES)
        return "".join(blocks).removeprefix("\ufeff")

    @cached_property
    def prose(self) -> str:
        """All the text that a reader of the document would see."""
        if self.container in ("docx", "rtf"):
            return (docx_text if self.container == "docx" else rtf_text)(self.source)
        return node_text(parse_html(self.whole_text).body) if self.is_page else self.whole_text

    @property
    def opening(self) -> str:
        """Enough of the prose to recognise it by. A plain file may be too long to read whole."""
        return self.prose if self.is_page or self.container in ("docx", "rtf") else self.sample * self.is_plain

    def check_rows(self, count: Callable[[], int], mark: str = "\n") -> None:
        """Refuse too many rows before any is stored. `count` is exact but slow, so `mark` is counted first."""
        if self.sample_is_whole:
            return
        with self.text() as text:
            marks = sum(block.count(mark) for block in iter(partial(text.read, 2**20), ""))
        if marks >= limits.MAX_ROWS:
            limits.check_rows(self.name, count())

    def check_lines(self) -> None:
        """The same, where each line that is not blank is a row."""
        if self.sample.count("\n") > len(self.sample) / 800:  # Longer lines reach the limit on size first.
            self.check_rows(lambda: sum(1 for line in self.lines() if not line.isspace()))
