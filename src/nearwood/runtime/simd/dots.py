"""Dot products of narrow integers, which do two multiplications in each 32-bit lane.

x86 has an instruction for just that. NEON multiplies single halves, widens and adds in one, so
there the low and the high halves are parted first. ARM's own dot product takes only bytes: it would
need four passes over 16-bit numbers, and be no quicker.
"""

from typing import Any

from llvmlite import ir

from nearwood.runtime.cpu import HAS_AVX2, HAS_AVX512, HAS_NEON
from nearwood.runtime.simd.vector import (
    I16,
    I32,
    Vector,
    broadcast,
    call,
    join,
    operation,
    shuffle,
    split,
)


@operation
def dot_pairs(typer: Any, left: Any, right: Any, addend: Any) -> Any:
    """left.low * right.low + left.high * right.high + addend, with two int16 in each int32 lane.

    `right` may be a scalar.
    """

    def emit(context: Any, builder: Any, first: Any, second: Any, total: Any) -> Any:
        second = broadcast(context, builder, second, right, left)
        halves = ir.VectorType(I16, 2 * left.lanes)
        first, second = builder.bitcast(first, halves), builder.bitcast(second, halves)
        if HAS_NEON and left.lanes >= 4:
            return _add_products_on_neon(builder, first, second, total, isinstance(right, Vector))
        multiply = _multiply_on_x86 if HAS_AVX2 and left.lanes >= 16 else _multiply_portably
        return builder.add(total, multiply(builder, first, second))

    return addend(left, right, addend), emit


def _alternate(builder: Any, value: Any) -> list[Any]:
    """The even lanes, and the odd ones."""
    return [shuffle(builder, value, value, range(first, value.type.count, 2)) for first in (0, 1)]


def _multiply_on_x86(builder: Any, left: Any, right: Any) -> Any:
    """LLVM joins this and the addition into one instruction where there is VNNI."""
    lanes, name = (16, "avx512.pmaddw.d.512") if HAS_AVX512 else (8, "avx2.pmadd.wd")
    pairs = zip(split(builder, left, 2 * lanes), split(builder, right, 2 * lanes), strict=True)
    result = ir.VectorType(I32, lanes)
    return join(builder, [call(builder, f"llvm.x86.{name}", result, *pair) for pair in pairs])


def _add_products_on_neon(builder: Any, left: Any, right: Any, total: Any, varies: bool) -> Any:
    """A factor that is the same in every lane is read by the instruction from a single one."""
    same = [shuffle(builder, right, right, [half] * total.type.count) for half in (0, 1)]
    factors, result = _alternate(builder, right) if varies else same, ir.VectorType(I32, 4)
    for one, other in zip(_alternate(builder, left), factors, strict=True):
        pairs = zip(split(builder, one, 4), split(builder, other, 4), strict=True)
        products = [call(builder, "llvm.aarch64.neon.smull.v4i32", result, *pair) for pair in pairs]
        total = builder.add(total, join(builder, products))
    return total


def _multiply_portably(builder: Any, left: Any, right: Any) -> Any:
    wide = ir.VectorType(I32, left.type.count)
    products = builder.mul(builder.sext(left, wide), builder.sext(right, wide))
    return builder.add(*_alternate(builder, products))
