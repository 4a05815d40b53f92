"""The compiled half of `token_ids.encode`.

The scanner holds no definition of a word. It cuts text into pieces wherever a cut cannot change the tokens, and numbers
the distinct pieces. `tokenize` then sees each distinct piece once, so the two cannot disagree. On news it is eleven
times as fast as the regular expression, which would otherwise take most of the time of ROUGE and of training.
"""

import unicodedata
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from itertools import chain

import numpy as np
import regex
from numba import njit

from evaluation.text.tokens import SOLO_LETTER, Vocabulary, fold, take_characters, tokenize
from evaluation.threads import thread_count

_BATCH_CHARACTERS = 6_000_000
_CONTINUES, _SEPARATES, _STARTS = 0, 1, 2
_NEWLINE = 10
_MIX = np.uint64(0x9E3779B97F4A7C15)
_HIGH_BITS = np.uint64(0x8080808080808080)
_ONE, _BYTE, _HALF = np.uint64(1), np.uint64(8), np.uint64(32)


def scan(
    texts: Iterator[str], language: str, vocabulary: Vocabulary, threads: int | None
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield, batch after batch, the token ids and the number of tokens in each text."""
    workers = thread_count(threads)
    roles = _roles()
    waiting: deque[Future] = deque()
    with ThreadPoolExecutor(workers) as pool:
        while batch := take_characters(texts, _BATCH_CHARACTERS):
            parts = [text.encode("utf-8", "surrogatepass") for text in batch]
            # A separator after every text lets the inner loop run without checking where the text ends.
            ends = np.cumsum(np.fromiter(map(len, parts), np.int64, len(parts)) + 1)
            data = np.frombuffer(b"\n".join([*parts, bytes(8)]), np.uint8)
            eights = np.ndarray(len(data) - 7, "<u8", data, strides=1)  # The eight bytes that start at each byte.
            waiting.append(pool.submit(_number_pieces, data, eights, ends, roles))
            if len(waiting) > workers:
                yield _to_tokens(language, vocabulary, *waiting.popleft().result())
        for scanned in waiting:
            yield _to_tokens(language, vocabulary, *scanned.result())


def _to_tokens(
    language: str, vocabulary: Vocabulary, pieces: np.ndarray, ends: np.ndarray, spellings: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    spelled, ends_of_lines = spellings.tobytes(), np.flatnonzero(spellings == _NEWLINE)
    # A piece in ASCII is one token, and only needs lower case. The exception is the Turkish capital I.
    unusual = spellings >= 0x80 if fold("I", language) == "i" else (spellings >= 0x80) | (spellings == ord("I"))
    lowered = spelled.lower().decode("latin-1").split("\n")[:-1]
    sizes, words, done = np.ones(len(lowered), np.int32), [], 0
    for piece in np.flatnonzero(np.logical_or.reduceat(unusual, np.append(0, ends_of_lines)[:-1])).tolist():
        end = int(ends_of_lines[piece])
        tokens = tokenize(spelled[end - len(lowered[piece]) : end].decode("utf-8", "surrogatepass"), language)
        words += lowered[done:piece] + tokens
        sizes[piece], done = len(tokens), piece + 1
    return _expand(pieces, ends, sizes, vocabulary.add(words + lowered[done:]))


@cache
def _roles() -> np.ndarray:
    """What each character up to U+FFFF does to a piece. When in doubt it continues one, which is always right."""
    part_of_word = regex.compile(r"[\p{L}\p{N}\p{M}]")
    solo = regex.compile(SOLO_LETTER, regex.V1)
    roles = np.full(0x10000, _CONTINUES, np.uint8)
    roles[0x4E00:0x9FA6] = roles[0xAC00:0xD7A4] = _STARTS  # The common ideographs, and Korean syllables.
    for code in chain(range(0x3100), range(0xFF00, 0xFFF0)):
        plain = unicodedata.normalize("NFKD", fold(chr(code)))
        if plain and not part_of_word.search(plain):
            roles[code] = _SEPARATES
        elif solo.match(plain) and not "\u1100" <= plain[0] <= "\u11ff":  # Loose Korean letters join the one before.
            roles[code] = _STARTS
    return roles


@njit(inline="always")
def _role_and_width(data: np.ndarray, at: np.uint64, roles: np.ndarray) -> tuple[int, int]:
    lead = np.int64(data[at])
    if lead < 0x80:
        return roles[lead], 1
    second = np.int64(data[at + _ONE]) & 0x3F
    if lead < 0xE0:
        return roles[(lead & 0x1F) << 6 | second], 2
    if lead < 0xF0:
        return roles[(lead & 0x0F) << 12 | second << 6 | np.int64(data[at + _ONE + _ONE]) & 0x3F], 3
    return _CONTINUES, 4


@njit
def _ascii_run(eight: np.uint64) -> np.uint64:
    """How many of eight bytes are ASCII letters or digits before the first that is not, found without branching."""
    low = eight & ~_HIGH_BITS
    lower = low | _each(0x20)
    # Adding 0x80 - n to a byte sets its high bit exactly when the byte is n or more.
    letters = (lower + _each(0x80 - 0x61)) & ~(lower + _each(0x80 - 0x7B))
    digits = (low + _each(0x80 - 0x30)) & ~(low + _each(0x80 - 0x3A))
    stops = (eight | ~(letters | digits)) & _HIGH_BITS
    before_first = (stops - _ONE) & ~stops & _HIGH_BITS
    return (before_first >> np.uint64(7)) * _each(1) >> np.uint64(56)


@njit
def _mix(key: np.uint64) -> np.uint64:
    return (key ^ key >> _HALF) * _MIX


@njit
def _each(byte: int) -> np.uint64:
    return np.uint64(byte) * np.uint64(0x0101010101010101)


@njit(cache=True, nogil=True)
def _number_pieces(
    data: np.ndarray, eights: np.ndarray, ends: np.ndarray, roles: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The number of each piece in UTF-8 `data`, where each text's pieces end, and the distinct pieces, one a line."""
    most = len(data) // 2 + 1
    pieces = np.empty(most, np.int32)
    piece_ends = np.empty(len(ends), np.int64)
    spellings = np.empty(2 * len(data), np.uint8)
    starts = np.empty(most + 1, np.int64)
    keys, origins = np.empty(most, np.uint64), np.empty(most, np.uint64)
    starts[0] = 0
    slots = np.full(1 << 14, -1, np.int32)
    state = np.zeros(4, np.int64)
    while _scan_until_full(
        data, eights, ends, roles, pieces, piece_ends, spellings, starts, keys, origins, slots, state
    ):
        slots = np.full(4 * len(slots), -1, np.int32)
        for number in range(state[3]):
            slot = np.int64(_mix(keys[number]) >> _HALF) & (len(slots) - 1)
            while slots[slot] >= 0:
                slot = (slot + 1) & (len(slots) - 1)
            slots[slot] = number
    return pieces[: state[2]], piece_ends, spellings[: starts[state[3]]]


@njit(cache=True, nogil=True)
def _scan_until_full(
    data: np.ndarray,
    eights: np.ndarray,
    ends: np.ndarray,
    roles: np.ndarray,
    pieces: np.ndarray,
    piece_ends: np.ndarray,
    spellings: np.ndarray,
    starts: np.ndarray,
    keys: np.ndarray,
    origins: np.ndarray,
    slots: np.ndarray,
    state: np.ndarray,
) -> bool:
    """Go on from `state` (text, byte, pieces met, distinct pieces). True means that the hash table must grow first."""
    at, met, distinct = np.uint64(state[1]), state[2], state[3]  # Unsigned indices spare a test for negative ones.
    mask = np.uint64(len(slots) - 1)
    for text in range(state[0], len(ends)):
        end = np.uint64(ends[text])
        while at < end:
            role, width = _role_and_width(data, at, roles)
            if role == _SEPARATES:
                at += np.uint64(width)
                continue
            begin = at
            while True:
                at += np.uint64(width)
                at += _ascii_run(eights[at])
                role, width = _role_and_width(data, at, roles)
                if role != _CONTINUES:
                    break
            size = np.int64(at - begin)
            if size < 8:  # A short piece is its own key.
                key = eights[begin] & (_ONE << (at - begin) * _BYTE) - _ONE
            else:
                key = eights[at - _BYTE]
                for position in range(begin, at - _BYTE, _BYTE):
                    key = _mix(key) + eights[position]
                key |= _ONE << np.uint64(63)
            slot = _mix(key) >> _HALF & mask
            while True:
                number = slots[slot]
                if number < 0:
                    number = slots[slot] = distinct
                    keys[distinct], origins[distinct] = key, begin
                    for offset in range(size):
                        spellings[starts[distinct] + offset] = data[np.int64(begin) + offset]
                    spellings[starts[distinct] + size] = _NEWLINE
                    starts[distinct + 1] = starts[distinct] + size + 1
                    distinct += 1
                    break
                if keys[np.uint32(number)] == key:
                    if size < 8:
                        break
                    known = np.uint64(origins[number])
                    if starts[number + 1] - starts[number] == size + 1:
                        differs = eights[known + at - begin - _BYTE] ^ eights[at - _BYTE]
                        for position in range(begin, at - _BYTE, _BYTE):
                            differs |= eights[known + position - begin] ^ eights[position]
                        if not differs:
                            break
                slot = (slot + _ONE) & mask
            pieces[met] = number
            met += 1
            if 3 * distinct > len(slots):
                state[0], state[1], state[2], state[3] = text, at, met, distinct
                return True
        piece_ends[text] = met
    state[2], state[3] = met, distinct
    return False


@njit(cache=True, nogil=True)
def _expand(
    pieces: np.ndarray, ends: np.ndarray, sizes: np.ndarray, tokens: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Replace each piece by its tokens, of which it has `sizes[piece]`. Also count each text's tokens."""
    firsts = np.empty(len(sizes), np.int32)
    total = 0
    for number in range(len(sizes)):
        firsts[number] = total
        total += sizes[number]
    total = 0
    for piece in pieces:
        total += sizes[np.uint32(piece)]
    ids = np.empty(total, np.int32)
    lengths = np.empty(len(ends), np.int64)
    written = begin = 0
    for text in range(len(ends)):
        before = written
        for position in range(begin, ends[text]):
            piece = np.uint32(pieces[np.uint64(position)])
            if sizes[piece] == 1:
                ids[np.uint64(written)] = tokens[np.uint32(firsts[piece])]
            else:
                for offset in range(sizes[piece]):
                    ids[written + offset] = tokens[firsts[piece] + offset]
            written += sizes[piece]
        lengths[text], begin = written - before, ends[text]
    return ids, lengths
