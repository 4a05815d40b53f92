"""From a path to the files inside it: a plain file, a gzipped one, a zip or a folder."""

import bz2
import gzip
import io
import lzma
import os
import posixpath
import re
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from isal import igzip, isal_zlib

from evaluation.errors import Refusal
from triangle_app.files import limits

ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
# Office files are zips too, and are told from an archive by their main part.
_OFFICE_PARTS = {
    r"xl/workbook\d*\.xml": "xlsx",
    r"xl/workbook\.bin|META-INF/manifest\.xml": "workbook",
    r"word/document\d*\.xml": "docx",
}
_COMPRESSIONS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": igzip.open,
    rb"BZh[1-9]1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_BROKEN: Any = (
    EOFError,
    zlib.error,
    isal_zlib.error,
    gzip.BadGzipFile,
    zipfile.BadZipFile,
    lzma.LZMAError,
    tarfile.TarError,
)


class _Unpacked(io.RawIOBase):
    """A compressed stream that stops at the limit, since it does not say beforehand how much it holds."""

    def __init__(self, name: str, stream: Any, packed_size: int) -> None:
        self._name, self._stream, self._packed_size = name, stream, packed_size

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._stream.readinto(buffer)
        limits.check_unpacked(self._name, unpacked=self._stream.tell(), packed=self._packed_size)
        return count


@dataclass
class Source:
    """One file, which can be opened any number of times."""

    name: str
    size: int
    opener: Callable[[], IO[bytes]]
    inside: bool = False  # In a zip or a folder.
    namesake: bool = False  # Another file's name differs from this one's only in its ending.
    _stored: IO[bytes] | None = None

    @property
    def path(self) -> PurePosixPath:
        path = PurePosixPath(self.name)
        return path.with_suffix("") if path.suffix.lower() in (".gz", ".bz2", ".xz") else path

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @property
    def position(self) -> int:
        """How many of the `size` bytes have been read."""
        return self.size if self._stored is None or self._stored.closed else self._stored.tell()

    @contextmanager
    def binary(self) -> Iterator[IO[bytes]]:
        try:
            with self.opener() as stored:
                self._stored = stored
                head = stored.read(8)
                stored.seek(0)
                unpack = next((unpack for magic, unpack in _COMPRESSIONS.items() if re.match(magic, head)), None)
                yield io.BufferedReader(_Unpacked(self.name, unpack(stored), self.size), 2**18) if unpack else stored
        except _BROKEN as error:
            raise damaged(self.name) from error
        except OSError as error:
            if error.errno is None:  # bz2 has no error of its own.
                raise damaged(self.name) from error
            raise Refusal(f"{self.name} could not be read ({error.strerror}); check the file and retry.") from error

    @contextmanager
    def seekable(self) -> Iterator[IO[bytes]]:
        """For formats that jump about. What is compressed is unpacked once, to a temporary file."""
        with ExitStack() as stack:
            with self.binary() as stream:
                if stream.seekable() and not isinstance(stream, zipfile.ZipExtFile):
                    copy = stack.enter_context(self.opener())
                else:
                    copy = stack.enter_context(tempfile.TemporaryFile())
                    shutil.copyfileobj(stream, copy)
                    copy.seek(0)
            yield copy

    def head(self, size: int) -> bytes:
        with self.binary() as stream:
            return stream.read(size)

    def whole(self) -> bytes:
        limits.check_size(self.name, self.size, limits.MAX_WHOLE_BYTES)
        content = bytearray()
        with self.binary() as stream:
            while block := stream.read(2**20):
                content += block
                limits.check_size(self.name, len(content), limits.MAX_WHOLE_BYTES)
        return bytes(content)


class Unreadable(Refusal):
    """Not one of the formats that are read."""

    def __init__(self, name: str, description: str = "") -> None:
        super().__init__(
            f"{name} is {description + ', which is ' if description else ''}not a kind of file that Triangle reads; "
            "use a table, JSON, a feed, an export from a news database or publishing system, or text, HTML or Word "
            "files, alone or in a zip or tar."
        )


def damaged(name: str) -> Refusal:
    return Refusal(f"{name} is damaged or cut short; download or save it again.")


def open_archive(name: str, file: Path | IO[bytes], size: int) -> zipfile.ZipFile:
    """Open a zip whose contents are within the limits. A member never unpacks to more than it declares."""
    try:
        archive = zipfile.ZipFile(file)
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise damaged(name) from error
    with ExitStack() as on_refusal:
        on_refusal.enter_context(archive)
        members = archive.infolist()
        limits.check_unpacked(name, unpacked=sum(member.file_size for member in members), packed=size)
        if any(member.flag_bits & 1 for member in members):
            raise Refusal(f"{name} is locked with a password; pack it again without one.")
        if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
            raise Refusal(f"{name} uses an unusual kind of compression; unpack it, or pack it as an ordinary zip.")
        on_refusal.pop_all()
    return archive


def office_part(archive: zipfile.ZipFile) -> tuple[str, str]:
    """The kind of Office file that a zip is, and its main part. Both are empty for an ordinary zip."""
    for pattern, kind in _OFFICE_PARTS.items():
        if parts := list(filter(re.compile(pattern).fullmatch, archive.namelist())):
            links = b""
            if "_rels/.rels" in archive.namelist():
                with suppress(*_BROKEN), archive.open("_rels/.rels") as member:
                    links = member.read(2**16)
            is_strict = kind == "xlsx" and b"purl.oclc.org" in links  # openpyxl finds no sheet in such a file.
            return "workbook" if is_strict else kind, max(parts, key=lambda part: part.encode() in links)
    return "", ""


@contextmanager
def open_sources(path: str | Path, name: str | None = None) -> Iterator[list[Source]]:
    """The files at a path, in name order."""
    path = Path(path)
    if path.is_dir():
        yield _without_shared_folder(_folder_sources(path))
        return
    source = file_source(path, name)
    head, members = source.head(262), None
    with ExitStack() as stack:
        if head[257:] == b"ustar":
            members = _tar_sources(source, stack.enter_context(source.seekable()))
        elif head[:4] in ZIP_MAGIC:
            archive = stack.enter_context(
                open_archive(source.name, stack.enter_context(source.seekable()), source.size)
            )
            if not office_part(archive)[0]:
                files = [member for member in archive.infolist() if not member.is_dir()]
                members = [_member(file.filename, file.file_size, partial(archive.open, file)) for file in files]
        yield [source] if members is None else _without_shared_folder(members)


def _tar_sources(source: Source, stream: IO[bytes]) -> list[Source]:
    """Its ordinary files. Links are not followed."""
    try:
        archive = tarfile.TarFile(fileobj=stream)
        files = [member for member in archive if member.isfile()]
    except (tarfile.TarError, ValueError, RecursionError) as error:
        raise damaged(source.name) from error
    stream.seek(archive.offset)
    if stream.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):  # tarfile takes a cut between files for the end.
        raise damaged(source.name)
    limits.check_unpacked(source.name, unpacked=sum(file.size for file in files), packed=source.size)
    return [_member(file.name, file.size, partial(archive.extractfile, file)) for file in files]


def file_source(path: Path, name: str | None) -> Source:
    if not path.is_file():
        raise Refusal(f"There is no file at {path}; check the path.")
    source = Source(name or path.name, path.stat().st_size, partial(_open_bytes, path))
    limits.check_size(source.name, source.size, limits.MAX_FILE_BYTES)
    return source


def _open_bytes(path: Path) -> IO[bytes]:
    return path.open("rb")


def _folder_sources(folder: Path) -> list[Source]:
    paths = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return [
        Source(path.relative_to(folder).as_posix(), path.stat().st_size, partial(_open_bytes, path), inside=True)
        for path in paths
        if path.is_file()
    ]


def _member(name: str, size: int, opener: Callable[[], Any]) -> Source:
    readable = name.encode(errors="replace").decode().replace("\\", "/")
    return Source(posixpath.normpath(readable).lstrip("/"), size, opener, inside=True)


def _without_shared_folder(sources: list[Source]) -> list[Source]:
    """Drop system files, and the folder that wraps the rest, so that a folder and its zip give the same ids."""
    sources = [source for source in sources if not _is_system_file(source.name)]
    sources.sort(key=lambda source: source.name)
    shared = posixpath.commonpath([posixpath.dirname(source.name) for source in sources] or [""])
    for source in sources:
        source.name = source.name.removeprefix(f"{shared}/")
    return sources


def _is_system_file(name: str) -> bool:
    parts = PurePosixPath(name).parts
    known = ("__MACOSX", "Thumbs.db", "desktop.ini", "_SUCCESS")
    return any((part.startswith((".", "~$")) and part != "..") or part in known for part in parts)
