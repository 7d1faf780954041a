"""Turning rows into columns in registers, so that a lane can stand for a row."""

from typing import Any

from numba import types

from nearwood.runtime.simd.addresses import emit_address
from nearwood.runtime.simd.memory import emit_load, emit_store
from nearwood.runtime.simd.vector import I64, operation, shuffle

SIDE = 16


@operation
def transpose_block(typer: Any, source: Any, starts: Any, target: Any, stride: Any) -> Any:
    """target[column * stride + row] = source[starts[row] + column], for 16 rows and columns."""
    if source.dtype != target.dtype:
        raise TypeError(f"cannot transpose {source} into {target}")

    def emit(context: Any, builder: Any, rows: Any, firsts: Any, columns: Any, step: Any) -> None:
        lines = []
        for row in range(SIDE):
            start = builder.load(emit_address(context, builder, starts, firsts, I64(row), 1))
            address = emit_address(context, builder, source, rows, start, SIDE)
            lines.append(emit_load(builder, address, SIDE))
        half = SIDE // 2
        weaves = [[first + i // 2 + i % 2 * SIDE for i in range(SIDE)] for first in (0, half)]
        for _ in range(4):  # Four perfect shuffles transpose 16 x 16.
            pairs = zip(lines[:half], lines[half:], strict=True)
            lines = [shuffle(builder, *pair, weave) for pair in pairs for weave in weaves]
        for column, line in enumerate(lines):
            place = builder.mul(I64(column), step)
            emit_store(builder, emit_address(context, builder, target, columns, place, SIDE), line)

    return types.none(source, starts, target, types.int64), emit
