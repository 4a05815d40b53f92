"""The compiled half of `tokens.encode`.

The scanner holds no definition of a word. It cuts text into pieces wherever a cut cannot change the tokens, and numbers
the distinct pieces. `tokenize` then sees each distinct piece once, so the two cannot disagree.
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
            waiting.append(pool.submit(_number_pieces, data, ends, roles))
            if len(waiting) > workers:
                yield _to_tokens(*waiting.popleft().result(), language, vocabulary)
        for scanned in waiting:
            yield _to_tokens(*scanned.result(), language, vocabulary)


def _to_tokens(
    pieces: np.ndarray, ends: np.ndarray, spellings: np.ndarray, language: str, vocabulary: Vocabulary
) -> tuple[np.ndarray, np.ndarray]:
    distinct = spellings.tobytes().decode("utf-8", "surrogatepass").split("\n")[:-1]
    if fold("I", language) == "i":
        tokens = [(piece.lower(),) if piece.isascii() else tokenize(piece, language) for piece in distinct]
    else:
        tokens = [tokenize(piece, language) for piece in distinct]
    sizes = np.fromiter(map(len, tokens), np.int32, len(tokens))
    return _expand(pieces, ends, sizes, vocabulary.add(list(chain.from_iterable(tokens))))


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


@njit(cache=True, nogil=True)
def _number_pieces(data: np.ndarray, ends: np.ndarray, roles: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The number of each piece in UTF-8 `data`, where each text's pieces end, and the distinct pieces, one a line."""
    most = len(data) // 2 + 1
    pieces = np.empty(most, np.int32)
    piece_ends = np.empty(len(ends), np.int64)
    spellings = np.empty(2 * len(data), np.uint8)
    starts = np.empty(most + 1, np.int64)
    keys = np.empty(most, np.uint64)
    starts[0] = 0
    slots = np.full(1 << 14, -1, np.int32)
    state = np.zeros(4, np.int64)
    while _scan_until_full(data, ends, roles, pieces, piece_ends, spellings, starts, keys, slots, state):
        slots = np.full(4 * len(slots), -1, np.int32)
        for number in range(state[3]):
            slot = np.int64(keys[number] * _MIX >> _HALF) & (len(slots) - 1)
            while slots[slot] >= 0:
                slot = (slot + 1) & (len(slots) - 1)
            slots[slot] = number
    return pieces[: state[2]], piece_ends, spellings[: starts[state[3]]]


@njit(cache=True, nogil=True)
def _scan_until_full(
    data: np.ndarray,
    ends: np.ndarray,
    roles: np.ndarray,
    pieces: np.ndarray,
    piece_ends: np.ndarray,
    spellings: np.ndarray,
    starts: np.ndarray,
    keys: np.ndarray,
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
            begin, key = at, np.uint64(0)
            while True:
                for _ in range(width):
                    # Rotating keeps up to eight bytes whole, so a short piece is told from others by its key alone.
                    key = (key << _BYTE | key >> np.uint64(56)) + np.uint64(data[at])
                    at += _ONE
                while data[at] < 0x80 and roles[data[at]] == _CONTINUES:
                    key = (key << _BYTE | key >> np.uint64(56)) + np.uint64(data[at])
                    at += _ONE
                role, width = _role_and_width(data, at, roles)
                if role != _CONTINUES:
                    break
            size = np.int64(at - begin)
            if size >= 8:
                for position in range(begin, at):
                    key = (key ^ np.uint64(data[position])) * _MIX
                key |= _ONE << np.uint64(63)
            slot = key * _MIX >> _HALF & mask
            while True:
                number = slots[slot]
                if number < 0:
                    number = slots[slot] = distinct
                    keys[distinct] = key
                    for offset in range(size):
                        spellings[starts[distinct] + offset] = data[np.int64(begin) + offset]
                    spellings[starts[distinct] + size] = _NEWLINE
                    starts[distinct + 1] = starts[distinct] + size + 1
                    distinct += 1
                    break
                if keys[np.uint32(number)] == key:
                    if size < 8:
                        break
                    known = np.uint64(starts[number])
                    if starts[number + 1] - starts[number] == size + 1:
                        differs = 0
                        for position in range(at - begin):
                            differs |= spellings[known + position] ^ data[begin + position]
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
    for piece in range(len(sizes)):
        firsts[piece] = total
        total += sizes[piece]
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
