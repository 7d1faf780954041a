"""Counts of lanes that follow the type of the data, for kernels that serve float32 and float64."""

from typing import Any

from numba import types

from nearwood.runtime.simd.vector import I64, constant, operation


@operation
def lanes_in(typer: Any, memory: Any, n_bytes: Any) -> Any:
    """How many of this memory's numbers fill `n_bytes`. It is a constant, so a count of lanes."""
    lanes = 8 * constant(n_bytes) // memory.dtype.bitwidth
    return types.IntegerLiteral(lanes)(memory, n_bytes), lambda *_: I64(lanes)
