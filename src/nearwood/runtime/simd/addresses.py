"""Raw pointers: an array in one register, with no test for a negative index.

With NUMBA_BOUNDSCHECK=1 a pointer also carries the limits of its array, and every access through
this package raises IndexError outside them. The tests use that; ordinary runs pay nothing.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from nearwood.runtime.cpu import CHECKS_BOUNDS
from nearwood.runtime.simd.vector import I64, operation

#: In annotations, a C-ordered array or a pointer. Offsets into either count elements.
Memory = Any

_ADDRESS, _LOW, _HIGH = range(3)


class Pointer(types.Type):
    """The address of a number of type `dtype`."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Pointer({dtype})")


@register_model(Pointer)
class _PointerModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Pointer) -> None:
        address = manager.lookup(kind.dtype).get_data_type().as_pointer()
        layout = ir.LiteralStructType([address, I64, I64]) if CHECKS_BOUNDS else address
        super().__init__(manager, kind, layout)


def _unpack(context: Any, builder: Any, kind: Any, memory: Any) -> list[Any]:
    """The address of an array or pointer and, when bounds are checked, its two limits."""
    if isinstance(kind, Pointer):
        return cgutils.unpack_tuple(builder, memory, 3) if CHECKS_BOUNDS else [memory]
    if kind.layout != "C":
        raise TypeError(f"{kind} is not C-ordered")
    array = context.make_array(kind)(context, builder, memory)
    if not CHECKS_BOUNDS:
        return [array.data]
    low = builder.ptrtoint(array.data, I64)
    return [array.data, low, builder.add(low, builder.mul(array.nitems, array.itemsize))]


def _pack(builder: Any, parts: list[Any]) -> Any:
    return cgutils.make_anonymous_struct(builder, parts) if CHECKS_BOUNDS else parts[_ADDRESS]


def emit_address(
    context: Any, builder: Any, kind: Any, memory: Any, offset: Any, count: Any = None
) -> Any:
    """Emit the address of memory[offset], where `count` elements are about to be touched."""
    parts = _unpack(context, builder, kind, memory)
    address = builder.gep(parts[_ADDRESS], [offset])
    if CHECKS_BOUNDS and count is not None:
        count = I64(count) if isinstance(count, int) else count
        start = builder.ptrtoint(address, I64)
        stop = builder.ptrtoint(builder.gep(address, [count]), I64)
        early = builder.icmp_signed("<", start, parts[_LOW])
        outside = builder.or_(early, builder.icmp_signed(">", stop, parts[_HIGH]))
        with builder.if_then(builder.and_(outside, builder.icmp_signed(">", count, I64(0)))):
            message = f"an access outside its array, in {context.fndesc.qualname}"
            context.call_conv.return_user_exc(builder, IndexError, (message,))
    return address


@operation
def at(typer: Any, memory: Any, offset: Any) -> Any:
    """A pointer to memory[offset]."""

    def emit(context: Any, builder: Any, value: Any, step: Any) -> Any:
        address, *limits = _unpack(context, builder, memory, value)
        return _pack(builder, [builder.gep(address, [step]), *limits])

    return Pointer(memory.dtype)(memory, types.int64), emit


@operation
def pointer(typer: Any, memory: Any) -> Any:
    """A pointer to the first element of an array."""
    return Pointer(memory.dtype)(memory), lambda c, b, v: _pack(b, _unpack(c, b, memory, v))


@operation
def pointers(typer: Any, fields: Any) -> Any:
    """A named tuple with each of its arrays replaced by a pointer."""
    kinds = [Pointer(kind.dtype) if isinstance(kind, types.Array) else kind for kind in fields]
    result = types.BaseTuple.from_types(kinds, fields.instance_class)

    def emit(context: Any, builder: Any, value: Any) -> Any:
        values = cgutils.unpack_tuple(builder, value)
        for i, kind in enumerate(fields):
            if isinstance(kind, types.Array):
                values[i] = _pack(builder, _unpack(context, builder, kind, values[i]))
        return context.make_tuple(builder, result, values)

    return result(fields), emit


@operation
def recast(typer: Any, memory: Any, dtype: Any) -> Any:
    """A pointer to the same bytes as another type."""
    result = Pointer(dtype.instance_type)

    def emit(context: Any, builder: Any, value: Any, _: Any) -> Any:
        address, *limits = _unpack(context, builder, memory, value)
        target = context.get_data_type(result.dtype).as_pointer()
        return _pack(builder, [builder.bitcast(address, target), *limits])

    return result(memory, dtype), emit


@operation
def holds(typer: Any, memory: Any, dtype: Any) -> Any:
    """Whether memory, or a vector, is of this type. A constant: the other branch costs nothing."""
    answer = cgutils.true_bit if memory.dtype == dtype.instance_type else cgutils.false_bit
    return types.boolean(memory, dtype), lambda *_: answer


@type_callable(operator.getitem)
def _type_read(_: Any) -> Any:
    def signature(memory: Any, index: Any) -> Any:
        return memory.dtype(memory, types.int64) if isinstance(memory, Pointer) else None

    return signature


@type_callable(operator.setitem)
def _type_write(_: Any) -> Any:
    def signature(memory: Any, index: Any, value: Any) -> Any:
        return (
            types.none(memory, types.int64, memory.dtype) if isinstance(memory, Pointer) else None
        )

    return signature


@lower_builtin(operator.getitem, Pointer, types.int64)
def _read(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = signature.args[0]
    return context.unpack_value(
        builder, kind.dtype, emit_address(context, builder, kind, values[0], values[1], 1)
    )


@lower_builtin(operator.setitem, Pointer, types.int64, types.Any)
def _write(context: Any, builder: Any, signature: Any, values: Any) -> None:
    kind = signature.args[0]
    address = emit_address(context, builder, kind, values[0], values[1], 1)
    context.pack_value(builder, kind.dtype, values[2], address)
