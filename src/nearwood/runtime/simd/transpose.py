"""Turning rows into columns in registers, so that a lane can stand for a row.

With AVX-512 the whole block fits in registers, and one instruction takes any lanes from any two.
Elsewhere only weaving within 16 bytes is cheap, so the block is turned in squares that wide.
"""

from collections.abc import Iterator
from typing import Any

from llvmlite import ir
from numba import types

from nearwood.runtime.cpu import HAS_AVX512, REGISTER_BYTES
from nearwood.runtime.simd.addresses import emit_address
from nearwood.runtime.simd.memory import emit_load, emit_store
from nearwood.runtime.simd.vector import I64, join, operation, shuffle, split

SIDE = 16
_SQUARE_BITS = 128

#: A column's number, the first row that the vector holds, and the vector.
_Pieces = Iterator[tuple[int, int, Any]]
#: A vector, and the (column, row) that each of its lanes holds.
_Register = tuple[Any, list[tuple[int, int]]]


@operation
def transpose_block(typer: Any, source: Any, starts: Any, target: Any, stride: Any) -> Any:
    """target[column * stride + row] = source[starts[row] + column], for 16 rows and columns.

    The source and the target must not overlap.
    """
    if source.dtype != target.dtype:
        raise TypeError(f"cannot transpose {source} into {target}")

    def emit(context: Any, builder: Any, cells: Any, firsts: Any, columns: Any, step: Any) -> None:
        rows = []
        for row in range(SIDE):
            start = builder.load(emit_address(context, builder, starts, firsts, I64(row), 1))
            rows.append(emit_address(context, builder, source, cells, start, SIDE))
        width = source.dtype.bitwidth
        pieces = (_turn_whole if HAS_AVX512 else _turn_squares)(builder, rows, width)
        for column, row, piece in pieces:
            place = builder.add(builder.mul(I64(column), step), I64(row))
            address = emit_address(context, builder, target, columns, place, piece.type.count)
            emit_store(builder, address, piece)

    return types.none(source, starts, target, types.int64), emit


def _weave(builder: Any, first: Any, second: Any, group: int, half: int) -> Any:
    """In each group of lanes, that half of `first` and of `second`, taking turns."""
    count = first.type.count
    starts = range(half * group // 2, count, group)
    lanes = (start + i // 2 + i % 2 * count for start in starts for i in range(group))
    return shuffle(builder, first, second, lanes)


def _turn_whole(builder: Any, rows: list[Any], width: int) -> _Pieces:
    """Fill the registers with rows; then each shuffle halves the columns that a register holds."""
    height = max(8 * REGISTER_BYTES // (SIDE * width), 1)
    lines = [emit_load(builder, row, SIDE) for row in rows]
    registers = [
        (
            join(builder, lines[top : top + height]),
            [(c, r) for r in range(top, top + height) for c in range(SIDE)],
        )
        for top in range(0, SIDE, height)
    ]
    for _ in range(len(registers).bit_length() - 1):
        pairs = list(zip(registers[::2], registers[1::2], strict=True))
        registers = [_take_half(builder, *pair, half) for half in (0, 1) for pair in pairs]
    for value, cells in registers:
        for number, piece in enumerate(split(builder, value, SIDE)):
            yield cells[number * SIDE][0], 0, piece


def _take_half(builder: Any, first: _Register, second: _Register, half: int) -> _Register:
    """The left or the right columns of two registers, in order."""
    cells, count = first[1] + second[1], len(first[1])
    lanes = sorted(range(2 * count), key=cells.__getitem__)[half * count :][:count]
    return shuffle(builder, first[0], second[0], lanes), [cells[lane] for lane in lanes]


def _turn_squares(builder: Any, rows: list[Any], width: int) -> _Pieces:
    """A wider register holds lines of several squares, which lie one under another."""
    side = _SQUARE_BITS // width
    height = min(SIDE, 8 * REGISTER_BYTES // width)
    for top in range(0, SIDE, height):
        for left in range(0, SIDE, side):
            corners = [builder.gep(row, [I64(left)]) for row in rows[top : top + height]]
            parts = [emit_load(builder, corner, side) for corner in corners]
            lines = [join(builder, parts[row::side]) for row in range(side)]
            for column, line in enumerate(_turn_square(builder, lines, height // side)):
                yield left + column, top, line


def _turn_square(builder: Any, lines: list[Any], n_squares: int) -> list[Any]:
    """Weaving neighbours parts the left columns from the right, in cells twice as tall."""
    side, layout = len(lines), lines[0].type
    if side == 1:
        return lines
    cells = ir.VectorType(ir.IntType(_SQUARE_BITS // side), side * n_squares)
    lines = [builder.bitcast(line, cells) for line in lines]
    pairs = list(zip(lines[::2], lines[1::2], strict=True))
    halves = ([_weave(builder, *pair, side, half) for pair in pairs] for half in (0, 1))
    columns = (column for half in halves for column in _turn_square(builder, half, n_squares))
    return [builder.bitcast(column, layout) for column in columns]
