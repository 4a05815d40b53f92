"""The compiled loops of the fast LDA.

Rows of topics are padded to whole blocks of `LANES` floats and handled a block at a time. Left to itself, the
compiler vectorises a loop over fifty topics poorly, and only if it may reorder sums; here the order is fixed.

The vector operations live in this file because numba's cache notices changes only to a kernel's own file.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, njit, types
from numba.core import cgutils
from numba.extending import models, register_model

LANES = 8
SHARDS = 64  # Terms are dealt into this many shards, which threads divide between them.

intrinsic: Any = extending.intrinsic  # Its annotations count the typing context as an argument of each call.

_AHEAD = 12  # How many words ahead to fetch: a row that is not in the cache takes that long to arrive.
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INDEX = ir.IntType(32)


class _Block(types.Type):
    """`LANES` float32 values in one register."""


_BLOCK = _Block("float32x8")


@register_model(_Block)
class _BlockModel(models.PrimitiveModel):
    def __init__(self, manager: Any, block: Any) -> None:
        super().__init__(manager, block, _VECTOR)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), _VECTOR.as_pointer())


def _shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INDEX, LANES), lanes))


@intrinsic
def _load(typing: Any, array: Any, at: Any) -> Any:
    """The block that starts at a flat position of a C-contiguous float32 array."""
    return _BLOCK(array, types.intp), lambda *call: call[1].load(_address(*call), align=4)


@intrinsic
def _store(typing: Any, array: Any, at: Any, block: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(array, types.intp, _BLOCK), generate


@intrinsic
def _prefetch(typing: Any, array: Any, at: Any) -> Any:
    """Start fetching a flat position into the cache."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, arguments), cgutils.voidptr_t)
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INDEX, _INDEX, _INDEX])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(function, [address, _INDEX(0), _INDEX(3), _INDEX(1)])

    return types.void(array, types.intp), generate


def _broadcast(builder: Any, value: Any) -> Any:
    first = builder.insert_element(ir.Constant(_VECTOR, ir.Undefined), value, _INDEX(0))
    return _shuffle(builder, first, first, [0] * LANES)


@intrinsic
def _repeat(typing: Any, value: Any) -> Any:
    return _BLOCK(types.float32), lambda context, builder, signature, arguments: _broadcast(builder, arguments[0])


@intrinsic
def _spread(typing: Any, array: Any, at: Any) -> Any:
    """The value at a flat position, in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = builder.bitcast(_address(context, builder, signature, arguments), ir.FloatType().as_pointer())
        return _broadcast(builder, builder.load(address))

    return _BLOCK(array, types.intp), generate


@intrinsic
def _multiply_add(typing: Any, first: Any, second: Any, addend: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        shape = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        return builder.call(cgutils.get_or_insert_function(builder.module, shape, "llvm.fmuladd.v8f32"), arguments)

    return _BLOCK(_BLOCK, _BLOCK, _BLOCK), generate


@intrinsic
def _divide(typing: Any, first: Any, second: Any) -> Any:
    return _BLOCK(_BLOCK, _BLOCK), lambda context, builder, signature, arguments: builder.fdiv(*arguments)


@intrinsic
def _totals(typing: Any, blocks: Any) -> Any:
    """One block that holds the sum of each of `LANES` blocks."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        parts = cgutils.unpack_tuple(builder, arguments[0])
        steps = [([0, 2, 8, 10, 4, 6, 12, 14], 1), ([0, 2, 8, 10, 4, 6, 12, 14], 1), ([0, 1, 2, 3, 8, 9, 10, 11], 4)]
        for lanes, gap in steps:
            others = [lane + gap for lane in lanes]
            pairs = zip(parts[::2], parts[1::2], strict=True)
            parts = [builder.fadd(_shuffle(builder, *pair, lanes), _shuffle(builder, *pair, others)) for pair in pairs]
        return parts[0]

    return _BLOCK(blocks), generate


@njit(cache=True, nogil=True, error_model="numpy")
def expect(
    bags: tuple[np.ndarray, ...],
    articles: np.ndarray,
    word_topics: np.ndarray,
    eta: float,
    inverse_totals: np.ndarray,
    alpha: float,
    rounds: int,
    results: tuple[np.ndarray, ...],
) -> None:
    """Share out each article's words among the topics, with φ = (word_topics + eta) * inverse_totals.

    A word's responsibilities are (word_topics + eta) * its article's `weights` * its own `ratio`, so only those two
    factors are written, with each article's `topic_counts`. `starts` says where each article's ratios go.
    """
    offsets, terms, counts = bags
    topic_counts, weights, starts, ratios = results
    width, longest = word_topics.shape[1], 0
    for article in articles:
        longest = max(longest, offsets[article + 1] - offsets[article])
    # Laid out as (group of words, block of topics, word, lane), so that the inner loops read straight through.
    rows = np.empty((longest + LANES) * width, np.float32)
    uses, own = np.empty(longest + LANES, np.float32), np.empty(longest + LANES, np.float32)
    sums = np.empty(width, np.float32)
    zero, one, smoothing, prior = _repeat(0), _repeat(1), _repeat(eta), _repeat(alpha)
    for number in range(len(articles)):
        first = offsets[articles[number]]
        size = offsets[articles[number] + 1] - first
        for word in range((size + LANES - 1) // LANES * LANES):
            source = terms[first + min(word, size - 1)] * width
            coming = terms[min(first + word + _AHEAD, len(terms) - 1)] * width
            uses[word] = counts[first + word] if word < size else 0
            target = (word & -LANES) * width + (word & LANES - 1) * LANES
            for topic in range(0, width, LANES):
                block = _multiply_add(_load(word_topics, source + topic), one, smoothing)
                _store(rows, target + topic * LANES, block)
                _prefetch(word_topics, coming + topic)
        base = number * width
        for topic in range(0, width, LANES):
            _store(topic_counts, base + topic, one)
        for _ in range(rounds):
            for topic in range(0, width, LANES):
                theta = _multiply_add(_load(topic_counts, base + topic), one, prior)
                _store(weights, base + topic, _multiply_add(theta, _load(inverse_totals, topic), zero))
                _store(sums, topic, zero)
            # Eight words are written out by hand so that their sums stay in registers.
            # A group's rows are summed one step after its ratios: still in the nearest cache, with the division done.
            for word in range(0, size + LANES, LANES):
                if word < size:
                    a = b = c = d = e = f = g = h = zero
                    for topic in range(0, width, LANES):
                        weight, at = _load(weights, base + topic), word * width + topic * LANES
                        a = _multiply_add(_load(rows, at), weight, a)
                        b = _multiply_add(_load(rows, at + LANES), weight, b)
                        c = _multiply_add(_load(rows, at + 2 * LANES), weight, c)
                        d = _multiply_add(_load(rows, at + 3 * LANES), weight, d)
                        e = _multiply_add(_load(rows, at + 4 * LANES), weight, e)
                        f = _multiply_add(_load(rows, at + 5 * LANES), weight, f)
                        g = _multiply_add(_load(rows, at + 6 * LANES), weight, g)
                        h = _multiply_add(_load(rows, at + 7 * LANES), weight, h)
                    _store(own, word, _divide(_load(uses, word), _totals((a, b, c, d, e, f, g, h))))
                if word:
                    last = word - LANES
                    a, b = _spread(own, last), _spread(own, last + 1)
                    c, d = _spread(own, last + 2), _spread(own, last + 3)
                    e, f = _spread(own, last + 4), _spread(own, last + 5)
                    g, h = _spread(own, last + 6), _spread(own, last + 7)
                    for topic in range(0, width, LANES):
                        at = last * width + topic * LANES
                        left = _multiply_add(_load(rows, at), a, _load(sums, topic))
                        right = _multiply_add(_load(rows, at + LANES), b, zero)
                        left = _multiply_add(_load(rows, at + 2 * LANES), c, left)
                        right = _multiply_add(_load(rows, at + 3 * LANES), d, right)
                        left = _multiply_add(_load(rows, at + 4 * LANES), e, left)
                        right = _multiply_add(_load(rows, at + 5 * LANES), f, right)
                        left = _multiply_add(_load(rows, at + 6 * LANES), g, left)
                        right = _multiply_add(_load(rows, at + 7 * LANES), h, right)
                        _store(sums, topic, _multiply_add(left, one, right))
            for topic in range(0, width, LANES):
                _store(
                    topic_counts, base + topic, _multiply_add(_load(sums, topic), _load(weights, base + topic), zero)
                )
        for word in range(size):
            ratios[starts[number] + word] = own[word]


@njit(cache=True, nogil=True, error_model="numpy")
def maximise(
    bags: tuple[np.ndarray, ...],
    articles: np.ndarray,
    word_topics: np.ndarray,
    eta: float,
    gain: float,
    results: tuple[np.ndarray, ...],
    scratch: np.ndarray,
    shards: tuple[int, int],
) -> None:
    """Add `gain` times the responsibilities from `expect` to `word_topics`, for the terms in a range of shards.

    Each term is summed by one thread, in the order of `articles`, so the number of threads changes nothing.
    `scratch` is this thread's zeros in the shape of `word_topics`, and is left as zeros.
    """
    offsets, terms, _ = bags
    _, weights, starts, ratios = results
    width = word_topics.shape[1]
    slots = np.empty(len(word_topics), np.int32)
    slots[:] = -1
    met = np.empty(len(word_topics) + 1, np.int32)
    mine, places = np.empty(len(word_topics) + 1, np.int32), np.zeros(len(word_topics) + _AHEAD, np.int32)
    zero, one, used = _repeat(0), _repeat(1), 0
    for number in range(len(articles)):
        # Whether a term is this thread's, and whether it is new, are too hard to predict for branches.
        first, size = offsets[articles[number]], 0
        for word in range(offsets[articles[number] + 1] - first):
            shard = terms[first + word] >> 2 & SHARDS - 1
            mine[size] = word
            size += (shard >= shards[0]) & (shard < shards[1])
        for entry in range(size):
            term = terms[first + mine[entry]]
            is_new = slots[term] < 0
            slots[term] += is_new * (used + 1)
            places[entry], met[used] = slots[term], term
            used += is_new
        for entry in range(size):
            ratio = _spread(ratios, starts[number] + mine[entry])
            at, coming = places[entry] * width, places[entry + _AHEAD] * width
            for topic in range(0, width, LANES):
                weight = _load(weights, number * width + topic)
                _store(scratch, at + topic, _multiply_add(weight, ratio, _load(scratch, at + topic)))
                _prefetch(scratch, coming + topic)
    smoothing, factor = _repeat(eta), _repeat(gain)
    for slot in range(used):
        at, coming = met[slot] * width, met[min(slot + _AHEAD, used - 1)] * width
        for topic in range(0, width, LANES):
            old, step = _load(word_topics, at + topic), _load(scratch, slot * width + topic)
            step = _multiply_add(step, factor, zero)
            _store(word_topics, at + topic, _multiply_add(_multiply_add(old, one, smoothing), step, old))
            _store(scratch, slot * width + topic, zero)
            _prefetch(word_topics, coming + topic)
