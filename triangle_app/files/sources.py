"""From a path to the files inside it: a plain file, a gzipped one, a zip or a folder."""

import gzip
import io
import os
import posixpath
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from isal import igzip, isal_zlib

from evaluation.errors import Refusal
from triangle_app.files import limits

ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
# Office files are zips too, and are told from an archive by these members.
OFFICE_MEMBERS = {
    "xl/workbook.xml": "xlsx",
    "xl/workbook.bin": "workbook",
    "META-INF/manifest.xml": "workbook",
    "word/document.xml": "docx",
}


class _Unpacked(io.RawIOBase):
    """A gzip stream that stops at the limit, since gzip does not say beforehand how much it holds."""

    def __init__(self, name: str, packed: IO[bytes], packed_size: int) -> None:
        self._name, self._packed_size = name, packed_size
        self._stream = igzip.IGzipFile(fileobj=packed)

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
        return path.with_suffix("") if path.suffix.lower() == ".gz" else path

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
                packed = stored.read(2) == b"\x1f\x8b"
                stored.seek(0)
                yield io.BufferedReader(_Unpacked(self.name, stored, self.size), 2**18) if packed else stored
        except (EOFError, zlib.error, isal_zlib.error, gzip.BadGzipFile, zipfile.BadZipFile) as error:  # type: ignore[misc]
            raise damaged(self.name) from error
        except OSError as error:
            raise Refusal(f"{self.name} could not be read ({error.strerror}); check the file and retry.") from error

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
            "use CSV, Excel, JSON, JSON Lines, RSS, Atom, a WordPress export, or text, HTML or docx files."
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


def office_format(archive: zipfile.ZipFile) -> str:
    return next((kind for member, kind in OFFICE_MEMBERS.items() if member in archive.NameToInfo), "")


@contextmanager
def open_sources(path: str | Path, name: str | None = None) -> Iterator[list[Source]]:
    """The files at a path, in name order. Nothing is ever unpacked to disk."""
    path = Path(path)
    if path.is_dir():
        yield _without_shared_folder(_folder_sources(path))
        return
    source = file_source(path, name)
    with ExitStack() as stack:
        with source.binary() as stream:
            is_zip = stream.seekable() and stream.read(4) in ZIP_MAGIC
        archive = stack.enter_context(open_archive(source.name, path, source.size)) if is_zip else None
        if archive is None or office_format(archive):
            yield [source]
        else:
            yield _without_shared_folder(
                [
                    Source(_member_name(member), member.file_size, partial(archive.open, member), inside=True)
                    for member in archive.infolist()
                    if not member.is_dir()
                ]
            )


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


def _member_name(member: zipfile.ZipInfo) -> str:
    return member.filename.replace("\\", "/").lstrip("/")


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
    return any(part.startswith((".", "~$")) or part in ("__MACOSX", "Thumbs.db", "desktop.ini") for part in parts)
