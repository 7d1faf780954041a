"""Moving every lane up by one: the step that inserts into a sorted list without a branch."""

from typing import Any

from nearwood.runtime.simd.vector import operation, shuffle


@operation
def shift_in(typer: Any, before: Any, vector: Any) -> Any:
    """The last lane of `before`, then every lane of `vector` but its last."""
    lanes = range(vector.lanes - 1, 2 * vector.lanes - 1)
    return vector(before, vector), lambda _, builder, low, high: shuffle(builder, low, high, lanes)
