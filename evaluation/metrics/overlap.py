"""What two sequences of token ids share, in each of ROUGE's senses.

These functions are plain Python that numba can compile. A few short texts run as they are, which is quicker than
loading the compiler; `run` chooses. Scratch arrays indexed by token are handed in zeroed and left zeroed.
Indices are cast to unsigned in the hottest loops, which spares numba a test for negative ones.
"""

from collections.abc import Callable
from threading import Lock

import numpy as np

NGRAMS, LCS, SUMMARY_LCS, WEIGHTED_LCS, SKIP_BIGRAMS = range(5)
# Work is counted in cells of the LCS table. Below this much, plain Python finishes before numba has loaded.
WORTH_COMPILING = 3_000_000

_compiled: dict[Callable, Callable] = {}
_compiling = Lock()
_ZERO, _ONE, _ALL = np.uint64(0), np.uint64(1), np.uint64(2**64 - 1)
_MIX, _HALF = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)


def shared_tokens(candidate: np.ndarray, reference: np.ndarray, counts: np.ndarray) -> int:
    """The sum, over distinct tokens, of the smaller of the two counts."""
    for token in candidate:
        counts[np.uint32(token)] += 1
    hits = 0
    for token in reference:
        hits += counts[np.uint32(token)] > 0
        counts[np.uint32(token)] -= 1
    for token in candidate:
        counts[np.uint32(token)] = 0
    for token in reference:
        counts[np.uint32(token)] = 0
    return hits


def name_ngrams(
    candidate: np.ndarray, reference: np.ndarray, n: int, names: np.ndarray, keys: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Number the n-grams of both texts so that, across the two, numbers are equal exactly when n-grams are.

    Two overlapping k-grams name a gram up to twice as long, so any n takes log n passes and no hash is trusted.
    """
    size = 1
    while size < n:
        step = min(size, n - size)
        slots = 16
        while slots < 8 * len(candidate):
            slots *= 2
        wrap = np.uint64(slots - 1)
        keys[:slots] = _ALL
        for side in range(2):
            grams = reference if side else candidate
            longer = names[side]
            for at in range(len(grams) - step):
                key = np.uint64(grams[np.uint64(at)]) << _HALF | np.uint64(grams[np.uint64(at + step)])
                slot = key * _MIX >> _HALF & wrap
                # One test, seldom true, is much quicker than two that the processor cannot predict.
                while min(keys[slot] ^ key, ~keys[slot]) != _ZERO:
                    slot = (slot + _ONE) & wrap
                if not side:
                    keys[slot] = key
                longer[np.uint64(at)] = slot  # A gram that the candidate lacks gets a free slot, which matches nothing.
        candidate, reference = names[0, : len(candidate) - step], names[1, : len(reference) - step]
        size += step
    return candidate, reference


def _set_masks(block: np.ndarray, masks: np.ndarray) -> None:
    for at in range(len(block)):
        masks[np.uint32(block[at])] |= _ONE << np.uint64(at)


def _clear_masks(block: np.ndarray, masks: np.ndarray) -> None:
    for token in block:
        masks[np.uint32(token)] = _ZERO


def _advance(column: np.uint64, matches: np.uint64, carry: np.uint64) -> tuple[np.uint64, np.uint64]:
    """One column of the LCS table, 64 cells at a time (Hyyrö 2004). A 0 bit is a cell greater than the one before."""
    matched = column & matches
    total = column + matched + carry
    return total | (column & ~matches), (matched | (column & ~total)) >> np.uint64(63)


def lcs_length(candidate: np.ndarray, reference: np.ndarray, masks: np.ndarray, carries: np.ndarray) -> int:
    """The length of the longest common subsequence, in linear memory."""
    carries[: len(candidate)] = 0
    for start in range(0, len(reference), 64):
        block = reference[start : start + 64]
        _set_masks(block, masks)
        column = _ALL
        for at in range(len(candidate)):
            token = np.uint32(candidate[at])
            column, carry = _advance(column, masks[token], np.uint64(carries[at]))
            carries[at] = carry
        _clear_masks(block, masks)
    length = 0
    for at in range(len(candidate)):
        length += int(carries[at])  # A carry out of the last block is a step up in the table's last row.
    return length


def mark_lcs(
    candidate: np.ndarray,
    candidate_cuts: np.ndarray,
    reference: np.ndarray,
    reference_cuts: np.ndarray,
    masks: np.ndarray,
) -> np.ndarray:
    """For each reference position, a candidate position that some pair of sentences aligns with it, or -1.

    Cuts are where sentences start and end. Among equally long subsequences this picks the one that rouge-score picks.
    Only the carries between blocks of 64 reference tokens are kept; columns are worked out again on the way back.
    """
    partners = np.full(len(reference), -1, np.int32)
    longest = 1
    for sentence in range(len(reference_cuts) - 1):
        longest = max(longest, reference_cuts[sentence + 1] - reference_cuts[sentence])
    carries = np.zeros(((longest + 63) // 64 + 1, len(candidate)), np.uint8)
    columns = np.empty(len(candidate), np.uint64)
    cuts = candidate_cuts - candidate_cuts[0]
    cursors = np.empty_like(cuts)
    for sentence in range(len(reference_cuts) - 1):
        first, last = reference_cuts[sentence] - reference_cuts[0], reference_cuts[sentence + 1] - reference_cuts[0]
        blocks = (last - first + 63) // 64
        for other in range(len(cuts) - 1):
            cursors[other] = cuts[other + 1]
        for visit in range(2 * blocks - 1):  # Up through the blocks, then down again.
            number = min(visit, 2 * blocks - 2 - visit)
            start = first + 64 * number
            block = reference[start : min(last, start + 64)]
            _set_masks(block, masks)
            for other in range(len(cuts) - 1):
                column = _ALL
                for at in range(cuts[other], cursors[other]):
                    matches = masks[np.uint32(candidate[at])]
                    column, carries[number + 1, at] = _advance(column, matches, np.uint64(carries[number, at]))
                    columns[at] = column
                row, at = len(block) - 1, cursors[other] - 1
                while visit >= blocks - 1 and row >= 0 and at >= cuts[other]:
                    if block[row] == candidate[at]:
                        partners[start + row] = at
                        row, at = row - 1, at - 1
                    else:
                        level = int(columns[at] >> np.uint64(row) & _ONE != _ZERO)
                        row, at = row - level, at - 1 + level
                cursors[other] = at + 1
            _clear_masks(block, masks)
    return partners


def weighted_lcs(candidate: np.ndarray, reference: np.ndarray, weight: float) -> float:
    """Lin's weighted LCS, in which a run of k matches is worth k ** weight, scaled back to a number of tokens."""
    worth = np.arange(min(len(candidate), len(reference)) + 1) ** weight
    scores, runs = np.zeros(len(candidate)), np.zeros(len(candidate), np.int32)
    left = 0.0
    for token in reference:
        left, diagonal, run = 0.0, 0.0, 0
        for at in range(len(candidate)):
            above, run_above = scores[at], runs[at]
            if candidate[at] == token:
                left, runs[at] = diagonal + (worth[run + 1] - worth[run]), run + 1
            else:
                left, runs[at] = max(left, above), 0
            scores[at], diagonal, run = left, above, run_above
    return left ** (1 / weight)


def _link_repeats(text: np.ndarray, firsts: np.ndarray) -> np.ndarray:
    """Where each token occurs next, counting from 1, with 0 for never. `firsts` gets each token's first place."""
    following = np.zeros(len(text) + 1, np.int64)
    for place in range(len(text), 0, -1):
        following[place] = firsts[text[place - 1]]
        firsts[text[place - 1]] = place
    return following


def _count_followers(
    text: np.ndarray, following: np.ndarray, first: int, reach: int, counts: np.ndarray, action: int
) -> int:
    """Visit the tokens within `reach` after any occurrence of one token, to count (0), match (1) or clear (2) them."""
    hits, active, entering, leaving, place = 0, 0, first, first, first
    while place < len(text):
        if place == entering:
            active, entering = active + 1, following[entering]
        if place == leaving + reach:
            active, leaving = active - 1, following[leaving]
        if not active:
            if not entering:
                break
            place = entering
            continue
        token = np.uint32(text[place])
        if action == 1:
            matched = min(active, counts[token])
            counts[token] -= matched
            hits += matched
        else:
            counts[token] = counts[token] + active if action == 0 else 0
        place += 1
    return hits


def shared_skip_bigrams(
    candidate: np.ndarray, reference: np.ndarray, reach: int, counts: np.ndarray, firsts: np.ndarray
) -> int:
    """Shared ordered pairs at most `reach` places apart. Taking one first token at a time keeps memory linear."""
    in_candidate, in_reference = _link_repeats(candidate, firsts[0]), _link_repeats(reference, firsts[1])
    hits = 0
    for token in candidate:
        if firsts[0, token] and firsts[1, token]:
            _count_followers(candidate, in_candidate, firsts[0, token], reach, counts, 0)
            hits += _count_followers(reference, in_reference, firsts[1, token], reach, counts, 1)
            _count_followers(candidate, in_candidate, firsts[0, token], reach, counts, 2)
        firsts[0, token] = 0
    for token in reference:
        firsts[1, token] = 0
    return hits


def count_hits(
    ids: np.ndarray,
    cuts: np.ndarray,
    first_sentences: np.ndarray,
    words: int,
    pairs: np.ndarray,
    measures: np.ndarray,
    weight: float,
) -> np.ndarray:
    """Hits, of shape (n_measures, n_pairs), for rows of (candidate, reference) and rows of (kind, n or reach).

    Sentence s is ``ids[cuts[s]:cuts[s + 1]]``, and text t starts with sentence ``first_sentences[t]``.
    """
    longest = 1
    for pair in range(len(pairs)):
        for text in pairs[pair]:
            longest = max(longest, cuts[first_sentences[text + 1]] - cuts[first_sentences[text]])
    counts, keys = np.zeros(max(words, 16 * longest), np.int64), np.empty(16 * longest, np.uint64)
    masks, firsts = np.zeros(words, np.uint64), np.zeros((2, words), np.int64)
    names, carries = np.empty((2, longest), np.int32), np.empty(longest, np.uint8)
    hits = np.zeros((len(measures), len(pairs)))
    for pair in range(len(pairs)):
        candidate_cuts = cuts[first_sentences[pairs[pair, 0]] : first_sentences[pairs[pair, 0] + 1] + 1]
        reference_cuts = cuts[first_sentences[pairs[pair, 1]] : first_sentences[pairs[pair, 1] + 1] + 1]
        candidate, reference = ids[candidate_cuts[0] : candidate_cuts[-1]], ids[reference_cuts[0] : reference_cuts[-1]]
        shorter = min(len(candidate), len(reference))
        for measure in range(len(measures) if shorter else 0):
            kind, size = measures[measure, 0], measures[measure, 1]
            if kind == NGRAMS and size <= shorter:
                ours, theirs = name_ngrams(candidate, reference, size, names, keys)
                hits[measure, pair] = shared_tokens(ours, theirs, counts)
            elif kind == LCS:
                hits[measure, pair] = lcs_length(candidate, reference, masks, carries)
            elif kind == SUMMARY_LCS:
                partners = mark_lcs(candidate, candidate_cuts, reference, reference_cuts, masks)
                marked = 0
                for at in range(len(reference)):
                    names[0, marked] = reference[at]
                    marked += int(partners[at] >= 0)
                hits[measure, pair] = shared_tokens(candidate, names[0, :marked], counts)
            elif kind == WEIGHTED_LCS:
                hits[measure, pair] = weighted_lcs(candidate, reference, weight)
            elif kind == SKIP_BIGRAMS:
                hits[measure, pair] = shared_skip_bigrams(candidate, reference, size, counts, firsts)
    return hits


def run(kernel: Callable[..., np.ndarray], work: int, *arguments: object) -> np.ndarray:
    """Call `count_hits` or `mark_lcs`, compiled if it has enough `work`, or has been compiled already."""
    if work >= WORTH_COMPILING or kernel in _compiled:
        return compiled(kernel)(*arguments)
    with np.errstate(over="ignore"):  # The bit arithmetic is meant to wrap round.
        return kernel(*arguments)


def compiled(kernel: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
    """A kernel as machine code, which lets other threads run."""
    from numba import njit
    from numba.extending import register_jitable

    with _compiling:
        if not _compiled:
            helpers: list[Callable] = [shared_tokens, name_ngrams, _set_masks, _clear_masks, _advance, lcs_length]
            helpers += [mark_lcs, weighted_lcs, _link_repeats, _count_followers, shared_skip_bigrams]
            for helper in helpers:
                register_jitable(helper)
        if kernel not in _compiled:
            _compiled[kernel] = njit(cache=True, nogil=True)(kernel)
    return _compiled[kernel]
