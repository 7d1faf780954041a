"""Operations across the lanes of one vector: folds, masks as bits, and single lanes."""

from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types

from nearwood.runtime.cpu import HAS_NEON
from nearwood.runtime.simd.arithmetic import calculate, pick
from nearwood.runtime.simd.vector import (
    I8,
    I32,
    I64,
    Vector,
    broadcast,
    call,
    constant,
    operation,
    repeat,
    shuffle,
    split,
)


def _fold(vector: Vector, combine: Callable[..., Any]) -> Any:
    """Combine the two halves until one lane is left: the same order on every processor."""

    def emit(_: Any, builder: Any, value: Any) -> Any:
        while value.type.count > 1:
            value = combine(builder, vector, *split(builder, value, value.type.count // 2))
        return builder.extract_element(value, I32(0))

    return vector.dtype(vector), emit


@operation
def lane_sum(typer: Any, vector: Any) -> Any:
    """The sum of the lanes."""
    return _fold(vector, partial(calculate, "add"))


@operation
def lane_min(typer: Any, vector: Any) -> Any:
    """The smallest lane, if none is NaN."""
    return _fold(vector, partial(pick, "<"))


@operation
def lane_max(typer: Any, vector: Any) -> Any:
    """The largest lane, if none is NaN."""
    return _fold(vector, partial(pick, ">"))


@operation
def running_sum(typer: Any, vector: Any) -> Any:
    """In each lane, the sum of the lanes up to and including it."""
    lanes = vector.lanes

    def emit(_: Any, builder: Any, value: Any) -> Any:
        for step in (1 << power for power in range(lanes.bit_length() - 1)):
            earlier = shuffle(
                builder, value.type(None), value, range(lanes - step, 2 * lanes - step)
            )
            value = calculate("add", builder, vector, value, earlier)
        return value

    return vector(vector), emit


@operation
def repeat_last(typer: Any, vector: Any) -> Any:
    """The last lane, in every lane."""
    last = [vector.lanes - 1] * vector.lanes
    return vector(vector), lambda _, builder, value: shuffle(builder, value, value, last)


def _numbers(lanes: int) -> Any:
    return ir.VectorType(I32, lanes)(list(range(lanes)))


@operation
def lane_numbers(typer: Any, lanes: Any) -> Any:
    """0, 1, 2 and so on, as int32."""
    return Vector(types.int32, constant(lanes))(lanes), lambda *_: _numbers(constant(lanes))


def emit_first_lanes(builder: Any, count: Any, lanes: int) -> Any:
    """Emit the mask of the lanes below `count`, an int64 that must fit 32 bits."""
    return builder.icmp_signed(
        "<", _numbers(lanes), repeat(builder, builder.trunc(count, I32), lanes)
    )


@operation
def first_lanes(typer: Any, count: Any, lanes: Any) -> Any:
    """The mask of the first `count` lanes: what is left of an array at the end of a loop."""
    mask = Vector(types.boolean, constant(lanes))
    return mask(types.int64, lanes), lambda _, b, n, __: emit_first_lanes(b, n, mask.lanes)


@operation
def get_lane(typer: Any, vector: Any, lane: Any) -> Any:
    """One lane."""
    return vector.dtype(vector, types.int64), lambda _, b, *values: b.extract_element(*values)


@operation
def with_lane(typer: Any, vector: Any, lane: Any, scalar: Any) -> Any:
    """A copy with one lane changed, made without a trip through memory."""

    def emit(context: Any, builder: Any, value: Any, index: Any, new: Any) -> Any:
        wanted = repeat(builder, builder.trunc(index, I32), vector.lanes)
        chosen = builder.icmp_signed("==", _numbers(vector.lanes), wanted)
        return builder.select(chosen, broadcast(context, builder, new, scalar, vector), value)

    return vector(vector, types.int64, scalar), emit


def emit_bits(builder: Any, mask: Any) -> Any:
    """Emit a mask of up to 64 lanes as an int64."""
    return builder.zext(builder.bitcast(mask, ir.IntType(mask.type.count)), I64)


@operation
def bits(typer: Any, mask: Any) -> Any:
    """A mask as an int64 whose bit i is lane i; zero, so false, when no lane is set."""
    return types.int64(mask), lambda _, builder, value: emit_bits(builder, value)


def emit_count(builder: Any, mask: Any) -> Any:
    """Emit the number of lanes that are set. ARM has no bit count outside its vectors."""
    if not (HAS_NEON and mask.type.count == 16):
        return builder.ctpop(emit_bits(builder, mask))
    ones = builder.zext(mask, ir.VectorType(I8, 16))
    return builder.zext(call(builder, "llvm.aarch64.neon.uaddv.i32.v16i8", I32, ones), I64)


@operation
def count(typer: Any, mask: Any) -> Any:
    """The number of lanes that are set."""
    return types.int64(mask), lambda _, builder, value: emit_count(builder, value)


@operation
def count_bits(typer: Any, word: Any) -> Any:
    """The number of bits that are set in an integer."""
    return types.int64(types.int64), lambda _, builder, value: builder.ctpop(value)


@operation
def first_bit(typer: Any, word: Any) -> Any:
    """The position of the lowest bit that is set in an integer, or 64."""
    defined_at_zero = ir.IntType(1)(0)
    return types.int64(types.int64), lambda _, b, value: b.cttz(value, defined_at_zero)
