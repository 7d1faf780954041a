"""Dot products of narrow integers, which do two or more multiplications in each 32-bit lane."""

from typing import Any

from llvmlite import ir

from nearwood.runtime.cpu import HAS_AVX2, HAS_AVX512
from nearwood.runtime.simd.vector import I16, I32, broadcast, call, join, operation, shuffle, split


@operation
def dot_pairs(typer: Any, left: Any, right: Any, addend: Any) -> Any:
    """left.low * right.low + left.high * right.high + addend, with two int16 in each int32 lane.

    `right` may be a scalar.
    """

    def emit(context: Any, builder: Any, first: Any, second: Any, total: Any) -> Any:
        halves = ir.VectorType(I16, 2 * left.lanes)
        second = broadcast(context, builder, second, right, left)
        operands = builder.bitcast(first, halves), builder.bitcast(second, halves)
        multiply = _multiply_on_x86 if HAS_AVX2 and left.lanes >= 16 else _multiply_portably
        return builder.add(total, multiply(builder, *operands))

    return addend(left, right, addend), emit


def _multiply_on_x86(builder: Any, left: Any, right: Any) -> Any:
    """LLVM joins this and the addition into one instruction where there is VNNI."""
    lanes, name = (16, "avx512.pmaddw.d.512") if HAS_AVX512 else (8, "avx2.pmadd.wd")
    pairs = zip(split(builder, left, 2 * lanes), split(builder, right, 2 * lanes), strict=True)
    result = ir.VectorType(I32, lanes)
    return join(builder, [call(builder, f"llvm.x86.{name}", result, *pair) for pair in pairs])


def _multiply_portably(builder: Any, left: Any, right: Any) -> Any:
    count = left.type.count
    wide = ir.VectorType(I32, count)
    products = builder.mul(builder.sext(left, wide), builder.sext(right, wide))
    return builder.add(*(shuffle(builder, products, products, range(h, count, 2)) for h in (0, 1)))
