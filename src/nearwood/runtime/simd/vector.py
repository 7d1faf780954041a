"""The vector type, and the helpers that write LLVM instructions for it.

Each operation in this package is a Numba intrinsic: a function that receives the *types* of its
arguments, and returns a signature together with a function that emits the instructions.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

I8, I16, I32, I64 = (ir.IntType(width) for width in (8, 16, 32, 64))

#: In annotations, a value that exists only inside kernels.
Lanes = Any


class Vector(types.Type):
    """`lanes` numbers of one type. A vector of booleans is a mask."""

    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        self.is_float = isinstance(dtype, types.Float)
        self.is_signed = getattr(dtype, "signed", False)
        super().__init__(f"Vector({dtype}, {lanes})")

    @property
    def suffix(self) -> str:
        """How LLVM spells this type in the name of an intrinsic."""
        return f"v{self.lanes}{'f' if self.is_float else 'i'}{self.dtype.bitwidth}"


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def operation(define: Callable[..., Any]) -> Callable[..., Any]:
    """Make an intrinsic from define(typer, *types) -> (signature, emit).

    `emit(context, builder, *values)` returns the result.
    """

    def typed(*arguments: Any) -> Any:
        signature, emit = define(*arguments)
        return signature, lambda context, builder, _, values: emit(context, builder, *values)

    typed.__wrapped__ = define  # type: ignore[attr-defined]
    typed.__name__, typed.__doc__ = define.__name__, define.__doc__
    return intrinsic(prefer_literal=True)(typed)


def constant(lanes: Any) -> int:
    """The value of a count of lanes, which must be known when compiling."""
    if not isinstance(lanes, types.IntegerLiteral):
        raise TypeError("a count of lanes must be a number or a named constant, not an expression")
    return lanes.literal_value


def call(builder: Any, name: str, result: Any, *arguments: Any, **options: Any) -> Any:
    """Call one of LLVM's own functions."""
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, signature, name)
    return builder.call(function, arguments, **options)


def shuffle(builder: Any, first: Any, second: Any, lanes: Iterable[int]) -> Any:
    """The given lanes of `first` followed by `second`."""
    chosen = list(lanes)
    return builder.shuffle_vector(first, second, ir.VectorType(I32, len(chosen))(chosen))


def split(builder: Any, value: Any, width: int) -> list[Any]:
    """Cut a vector into parts of `width` lanes."""
    starts = range(0, value.type.count, width)
    return [shuffle(builder, value, value, range(start, start + width)) for start in starts]


def join(builder: Any, parts: Sequence[Any]) -> Any:
    """Put a power-of-two number of equal vectors end to end."""
    while len(parts) > 1:
        pairs = zip(parts[::2], parts[1::2], strict=True)
        parts = [shuffle(builder, low, high, range(2 * low.type.count)) for low, high in pairs]
    return parts[0]


def repeat(builder: Any, scalar: Any, lanes: int) -> Any:
    """An LLVM scalar in every lane."""
    blank = ir.VectorType(scalar.type, lanes)(ir.Undefined)
    return shuffle(builder, builder.insert_element(blank, scalar, I32(0)), blank, [0] * lanes)


def broadcast(context: Any, builder: Any, value: Any, given: Any, vector: Vector) -> Any:
    """`value` as a `vector`: a scalar is converted and repeated."""
    if not isinstance(given, Vector):
        return repeat(builder, context.cast(builder, value, given, vector.dtype), vector.lanes)
    if given != vector:
        raise TypeError(f"cannot mix {given} with {vector}: convert one of them")
    return value


def first_vector(*given: Any) -> Any:
    """The first vector among some types, or None."""
    return next((kind for kind in given if isinstance(kind, Vector)), None)
