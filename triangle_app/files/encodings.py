"""Which encoding a file is in. Where its bytes leave doubt, the user is shown each reading and asked."""

import codecs
import re
from collections.abc import Iterator

from triangle_app.files.options import Ambiguity, Choice, shortened
from triangle_app.files.records import Report

EVIDENCE_BYTES = 4 * 2**20
FEW_BYTES = 3
# Plain ASCII can pass for the first two, and the others for cp850 and cp1252, which are what spreadsheets write.
_NEVER_MEANT = ("hz", "utf-7", "cp437", "hp-roman8")
# Browsers read each of these labels as a superset, so files that bear the label use the superset's characters.
_SUPERSETS = {"ascii": "cp1252", "iso8859-1": "cp1252", "iso8859-9": "cp1254", "euc_kr": "cp949"}
_SUPERSETS |= {"gb2312": "gb18030", "gbk": "gb18030", "shift_jis": "cp932"}
_DECLARATION = re.compile(rb"""<(?:\?xml[^<>]*?encoding|meta[^<>]*?charset)\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
_ASCII = bytes(range(128))


def choose_encoding(name: str, blocks: Iterator[bytes], report: Report, stated: str = "") -> tuple[str, str] | None:
    """The codec and its error handler, or None if this is not text. `stated` is a label from outside the file."""
    first, evidence = _evidence(blocks)
    valid, broken = _as_utf8(evidence)
    if not broken and b"\x00" not in evidence and b"\x1b" not in evidence:
        return "utf-8", "strict"  # Whatever its label: no other encoding's text is valid UTF-8 by chance.
    guess = _detected(evidence)
    if guess.startswith(("utf-16", "utf-32")) or not broken:
        return (guess, "strict") if guess else None
    declared = _declared(first, stated)
    nearly_utf8 = _is_nearly_utf8(evidence, valid, broken)
    if declared == "utf-8" and (nearly_utf8 or broken <= FEW_BYTES):
        report.note(f"{name} declares UTF-8 but has broken bytes, which were replaced with “\ufffd”.")
        return "utf-8", "replace"
    if nearly_utf8 or (guess == "cp1252" and not declared and _has_utf8_line(evidence)):
        raise encoding_question(name, evidence, ["utf-8", declared or guess, "cp1252"])
    if declared and declared != "utf-8":
        return declared, "replace"
    if not guess:
        return None
    if broken <= FEW_BYTES and len({evidence.decode(codec, "replace") for codec in (guess, "cp1252")}) > 1:
        raise encoding_question(name, evidence, ["cp1252", guess, "utf-8"])
    report.note(f"{name} was read as {guess}. If its letters look wrong, save it again as UTF-8, or name its encoding.")
    return guess, "strict"


def is_plainly_utf8(blocks: Iterator[bytes]) -> bool:
    valid, broken = _as_utf8(_evidence(blocks)[1])
    return valid > 0 and not broken


def _evidence(blocks: Iterator[bytes]) -> tuple[bytes, bytes]:
    """The first block, and the first that is not ASCII, which says nothing about an encoding."""
    first = next(blocks, b"")
    return first, next((block for block in blocks if not block.isascii()), first) if first.isascii() else first


def encoding_question(name: str, content: bytes, encodings: list[str]) -> Ambiguity:
    """Shows each encoding's reading of the first byte that is not UTF-8, and of the first that is not ASCII."""
    places = [match.start() for match in [re.search(rb"[\x80-\xff]", content)] if match]
    try:
        content.decode()
    except UnicodeDecodeError as error:
        places = [*(place for place in places if place < error.start - 30), error.start]
    # A passage starts at a space, or at worst at a byte that can start a character.
    starts = [max(content.rfind(b" ", max(at - 90, 0), max(at - 20, 0)) + 1, at - 90, 0) for at in places]
    passages = [content[start : start + 400].lstrip(bytes(range(0x80, 0xC0))) for start in starts]
    choices = [
        Choice(encoding, label, [shortened(passage.decode(encoding, "replace"), 120) for passage in passages])
        for encoding in dict.fromkeys(filter(None, encodings))
        for label in ["UTF-8, with the broken bytes replaced" if encoding == "utf-8" else encoding]
    ]
    return Ambiguity(
        f"{name} has bytes that do not fit the rest of its text. Which reading is right?", "encoding", choices
    )


def _as_utf8(content: bytes) -> tuple[int, int]:
    """How many characters beyond ASCII are valid UTF-8, and how many are broken."""
    if content.isascii():
        return 0, 0
    text, _ = codecs.utf_8_decode(content, "replace", len(content) < EVIDENCE_BYTES)
    broken = text.count("\ufffd") - content.count("\ufffd".encode())
    return len(text) - (len(content) - len(content.translate(None, _ASCII))) - broken, broken


def _is_nearly_utf8(content: bytes, valid: int, broken: int) -> bool:
    """Text in a legacy encoding has some valid sequences by chance, but hardly any line that is valid throughout."""
    if valid == 0 or 2 * valid >= broken:
        return valid > 0
    return 20 * sum(count for count, faults in map(_as_utf8, content.split(b"\n")) if not faults) >= broken


def _has_utf8_line(content: bytes) -> bool:
    """Western text is never valid UTF-8 by chance, so such a line was pasted in from another file."""
    return any(valid and not broken for valid, broken in map(_as_utf8, content.split(b"\n")))


def _declared(start: bytes, stated: str) -> str:
    if start.startswith(codecs.BOM_UTF8):
        return "utf-8"
    found = _DECLARATION.search(start[:20_000]) if start.lstrip()[:1] == b"<" else None
    try:
        label = codecs.lookup(found[1].decode() if found else stated).name
        return _SUPERSETS.get(label, label) if b"<a>".decode(label) == "<a>" else ""
    except (LookupError, ValueError):
        return ""


def _detected(evidence: bytes) -> str:
    import chardet

    found = chardet.detect(
        evidence,
        max_bytes=EVIDENCE_BYTES - 1,  # One short, which tells chardet that a full block may end mid-character.
        prefer_superset=True,
        compat_names=False,
        exclude_encodings=_NEVER_MEANT,
    )
    return found["encoding"] or ""
