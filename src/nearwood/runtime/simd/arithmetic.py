"""Operations that treat each lane alone. A scalar operand is repeated in every lane.

`+ - * /` and `& | ^ ~ << >>` work as in NumPy, and a comparison gives a mask. Each rounds once,
as IEEE 754 says, on every processor; only `fma` may fuse.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, type_callable

from nearwood.runtime.simd.vector import (
    I32,
    Vector,
    broadcast,
    call,
    constant,
    first_vector,
    operation,
)


def calculate(name: str, builder: Any, vector: Vector, left: Any, right: Any) -> Any:
    """Emit the instruction `name`, in its float form for floats."""
    if name == "shr":
        name = "ashr" if vector.is_signed else "lshr"
    return getattr(builder, f"f{name}" if vector.is_float else name)(left, right)


def compare(sign: str, builder: Any, vector: Vector, left: Any, right: Any) -> Any:
    """Emit a comparison. As in Python, NaN passes only `!=`."""
    if vector.is_float:
        return (builder.fcmp_unordered if sign == "!=" else builder.fcmp_ordered)(sign, left, right)
    return (builder.icmp_signed if vector.is_signed else builder.icmp_unsigned)(sign, left, right)


def pick(sign: str, builder: Any, vector: Vector, left: Any, right: Any) -> Any:
    """Emit `left` where it passes the comparison with `right`, else `right`."""
    return builder.select(compare(sign, builder, vector, left, right), left, right)


def _teach_binary(function: Any, emit: Callable[..., Any], gives_mask: bool = False) -> None:
    def result_type(left: Any, right: Any) -> Vector | None:
        vector = first_vector(left, right)
        return Vector(types.boolean, vector.lanes) if vector and gives_mask else vector

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = first_vector(*signature.args)
        operands = zip(values, signature.args, strict=True)
        return emit(builder, vector, *(broadcast(context, builder, *o, vector) for o in operands))

    type_callable(function)(lambda _: result_type)
    for pair in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
        lower_builtin(function, *pair)(lower)


def _teach_unary(function: Any, emit: Callable[..., Any]) -> None:
    type_callable(function)(lambda _: lambda operand: first_vector(operand))
    lower_builtin(function, Vector)(
        lambda _, builder, signature, values: emit(builder, signature.args[0], values[0])
    )


def _negate(builder: Any, vector: Vector, value: Any) -> Any:
    return builder.fneg(value) if vector.is_float else builder.sub(value.type(None), value)


def _absolute(builder: Any, vector: Vector, value: Any) -> Any:
    if vector.is_float:
        return call(builder, f"llvm.fabs.{vector.suffix}", value.type, value)
    return pick(">", builder, vector, value, _negate(builder, vector, value))


def minimum(left: Any, right: Any) -> Any:
    """The smaller in each lane; `right` where either is NaN."""
    raise TypeError("minimum works only inside kernels")


def maximum(left: Any, right: Any) -> Any:
    """The larger in each lane; `right` where either is NaN."""
    raise TypeError("maximum works only inside kernels")


_INSTRUCTIONS = {"add": "add", "sub": "sub", "mul": "mul", "truediv": "div"}
_INSTRUCTIONS |= {"and": "and_", "or": "or_", "xor": "xor", "lshift": "shl", "rshift": "shr"}
for _name, _instruction in _INSTRUCTIONS.items():
    for _form in (f"__{_name}__", f"__i{_name}__"):
        _teach_binary(getattr(operator, _form), partial(calculate, _instruction))
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _teach_binary(getattr(operator, _name), partial(compare, _sign), gives_mask=True)
_teach_binary(minimum, partial(pick, "<"))
_teach_binary(maximum, partial(pick, ">"))
_teach_unary(operator.neg, _negate)
_teach_unary(operator.invert, lambda builder, _, value: builder.not_(value))
_teach_unary(abs, _absolute)


@operation
def splat(typer: Any, scalar: Any, lanes: Any) -> Any:
    """A scalar in every lane, keeping its type."""
    vector = Vector(types.unliteral(scalar), constant(lanes))
    return vector(scalar, lanes), lambda c, b, value, _: broadcast(c, b, value, scalar, vector)


@operation
def full_like(typer: Any, vector: Any, scalar: Any) -> Any:
    """A scalar in every lane of a vector of the same type as `vector`."""
    return vector(vector, scalar), lambda c, b, _, value: broadcast(c, b, value, scalar, vector)


@operation
def where(typer: Any, mask: Any, yes: Any, no: Any) -> Any:
    """`yes` in the lanes of `mask` and `no` in the others. One of them may be a scalar."""
    vector = first_vector(yes, no)

    def emit(context: Any, builder: Any, chosen: Any, *values: Any) -> Any:
        sides = zip(values, (yes, no), strict=True)
        return builder.select(chosen, *(broadcast(context, builder, *s, vector) for s in sides))

    return vector(mask, yes, no), emit


@operation
def fma(typer: Any, left: Any, right: Any, addend: Any) -> Any:
    """left * right + addend, in one instruction where the processor has it."""
    given = left, right, addend
    vector = first_vector(*given)

    def emit(context: Any, builder: Any, *values: Any) -> Any:
        terms = [broadcast(context, builder, *t, vector) for t in zip(values, given, strict=True)]
        return call(builder, f"llvm.fmuladd.{vector.suffix}", terms[0].type, *terms)

    return vector(*given), emit


@operation
def sqrt(typer: Any, vector: Any) -> Any:
    """The square root of each lane."""
    name = f"llvm.sqrt.{vector.suffix}"
    return vector(vector), lambda _, builder, value: call(builder, name, value.type, value)


@operation
def leading_zeros(typer: Any, vector: Any) -> Any:
    """The number of zero bits above each lane's highest one."""
    name, defined_at_zero = f"llvm.ctlz.{vector.suffix}", ir.IntType(1)(0)
    return vector(vector), lambda _, b, value: call(b, name, value.type, value, defined_at_zero)


@operation
def convert(typer: Any, vector: Any, dtype: Any) -> Any:
    """Each lane as another type, such as np.float64. Floats round to the nearest integer."""
    result = Vector(dtype.instance_type, vector.lanes)
    widens = result.dtype.bitwidth > getattr(vector.dtype, "bitwidth", 1)

    def emit(context: Any, builder: Any, value: Any, _: Any) -> Any:
        target = context.get_value_type(result)
        if vector.is_float and result.is_float:
            return (builder.fpext if widens else builder.fptrunc)(value, target)
        if vector.is_float:
            whole = call(builder, f"llvm.rint.{vector.suffix}", value.type, value)
            at_least_32 = ir.VectorType(I32, vector.lanes) if result.dtype.bitwidth < 32 else target
            return builder.trunc(builder.fptosi(whole, at_least_32), target)
        if result.is_float:
            return (builder.sitofp if vector.is_signed else builder.uitofp)(value, target)
        if widens:
            return (builder.sext if vector.is_signed else builder.zext)(value, target)
        return builder.trunc(value, target)

    return result(vector, dtype), emit


@operation
def reinterpret(typer: Any, vector: Any, dtype: Any) -> Any:
    """The same bits as another type; a type of another width changes the number of lanes."""
    element = dtype.instance_type
    result = Vector(element, vector.lanes * vector.dtype.bitwidth // element.bitwidth)
    return result(vector, dtype), lambda c, b, value, _: b.bitcast(value, c.get_value_type(result))
