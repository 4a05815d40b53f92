"""How much one file may hold. Each limit is far above real use, and going past it is refused at once."""

from evaluation.errors import Refusal

MEGABYTE = 1_000_000
GIGABYTE = 1_000 * MEGABYTE

MAX_FILE_BYTES = 4 * GIGABYTE
MAX_UNPACKED_BYTES = 16 * GIGABYTE
# Prose packs about 3 to 1 and a repetitive table 30 to 1, so only a decompression bomb comes near this.
MAX_UNPACKED_RATIO = 250
# For what cannot be streamed: a feed, a document, a workbook, one line or one JSON value.
MAX_WHOLE_BYTES = 256 * MEGABYTE
MAX_CELL_CHARACTERS = 10_000_000
MAX_HTML_DEPTH = 2_000
MAX_HTML_ATTRIBUTES = 2_000
MAX_MARKUP_CHARACTERS = 64 * MEGABYTE  # A page, or one item of XML. Its tree takes many times as much.
MAX_ROWS = 5_000_000
MAX_COLUMNS = 100_000
MAX_SPARSE_COLUMNS = 10_000_000


def size_in_words(size: float) -> str:
    return f"{size / GIGABYTE:,.3g} GB" if size >= GIGABYTE else f"{size / MEGABYTE:,.3g} MB"


def check_size(name: str, size: int, limit: int) -> None:
    if size > limit:
        raise Refusal(f"{name} is over the limit of {size_in_words(limit)}; split it into smaller files.")


def check_rows(name: str, count: int) -> None:
    if count > MAX_ROWS:
        raise Refusal(f"{name} has more than {MAX_ROWS:,} rows; split it into smaller files.")


def check_columns(count: int) -> None:
    if count > MAX_COLUMNS:
        raise Refusal(f"The table has more than {MAX_COLUMNS:,} columns; check that it is the right file.")


def check_unpacked(name: str, *, unpacked: int, packed: int) -> None:
    limit = min(MAX_UNPACKED_BYTES, max(MAX_WHOLE_BYTES, packed * MAX_UNPACKED_RATIO))
    if unpacked > limit:
        raise Refusal(
            f"{name} unpacks to more than {size_in_words(limit)}, the limit for an archive of its size; "
            "unpack it yourself, or split it into smaller files."
        )
