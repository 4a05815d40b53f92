"""CSV that opens properly in Excel, and files that appear whole or not at all."""

import csv
import io
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from evaluation.errors import Refusal

CHUNK_CHARACTERS = 65_536
# Apostrophes already in front are matched too, so that the guard can always be told from the text and taken off.
_FORMULA = re.compile(r"'*\s*[=+\-@＝＋－＠]|'*[\t\r]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?(e[+-]?[0-9]+)?")


def guarded(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if not isinstance(cell, str) or not cell:
        return cell
    cell = cell.replace("\x00", "")
    if cell[:1].isalnum():
        return cell
    return "'" + cell if _FORMULA.match(cell) and not _NEGATIVE_NUMBER.fullmatch(cell) else cell


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell


def csv_chunks(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> Iterator[bytes]:
    """Stream a table as UTF-8 with the byte-order mark that Excel needs. None is an empty cell."""
    buffer = io.StringIO()
    buffer.write("\ufeff")
    writer = csv.writer(buffer)
    writer.writerow(map(guarded, header))
    for row in rows:
        writer.writerow(map(guarded, row))
        if buffer.tell() > CHUNK_CHARACTERS:
            yield buffer.getvalue().encode(errors="ignore")
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue().encode(errors="ignore")


def write_chunks(path: str | Path, chunks: Iterable[bytes]) -> None:
    """Write beside the target and then rename, so that a failure leaves an earlier file as it was."""
    path = Path(path)
    # A pipe or a link, such as /dev/stdout, must be written to rather than replaced.
    in_place = path.is_symlink() or (path.exists() and not path.is_file())
    draft = path if in_place else path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        with draft.open("wb") as file:
            file.writelines(chunks)
        if not in_place:
            draft.replace(path)
    except OSError as error:
        raise Refusal(f"{path} could not be written ({error.strerror}); choose another place.") from error
    finally:
        if not in_place and draft.exists():
            draft.unlink()
