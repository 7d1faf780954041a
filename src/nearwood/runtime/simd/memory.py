"""Moving vectors to and from memory. An offset counts elements, and needs no alignment."""

from typing import Any

from llvmlite import ir
from numba import types

from nearwood.runtime.simd.addresses import emit_address
from nearwood.runtime.simd.lanes import emit_first_lanes
from nearwood.runtime.simd.vector import I8, I32, I64, Vector, broadcast, call, constant, operation


def emit_load(builder: Any, address: Any, lanes: int) -> Any:
    """Emit a load of `lanes` elements."""
    layout = ir.VectorType(address.type.pointee, lanes)
    return builder.load(builder.bitcast(address, layout.as_pointer()), align=1)


def emit_store(builder: Any, address: Any, value: Any) -> None:
    """Emit a store of a whole vector."""
    builder.store(value, builder.bitcast(address, value.type.as_pointer()), align=1)


def require_same_type(memory: Any, vector: Vector) -> None:
    """Refuse, when compiling, to store a vector in memory of another type."""
    if memory.dtype != vector.dtype:
        raise TypeError(f"cannot store {vector} in {memory}: convert it first")


@operation
def load(typer: Any, memory: Any, offset: Any, lanes: Any) -> Any:
    """memory[offset : offset + lanes]."""
    vector = Vector(memory.dtype, constant(lanes))

    def emit(context: Any, builder: Any, source: Any, start: Any, _: Any) -> Any:
        address = emit_address(context, builder, memory, source, start, vector.lanes)
        return emit_load(builder, address, vector.lanes)

    return vector(memory, types.int64, lanes), emit


@operation
def store(typer: Any, memory: Any, offset: Any, vector: Any) -> Any:
    """memory[offset : offset + lanes] = vector."""
    require_same_type(memory, vector)

    def emit(context: Any, builder: Any, target: Any, start: Any, value: Any) -> None:
        address = emit_address(context, builder, memory, target, start, vector.lanes)
        emit_store(builder, address, value)

    return types.none(memory, types.int64, vector), emit


@operation
def splat_as(typer: Any, memory: Any, scalar: Any, lanes: Any) -> Any:
    """A scalar in every lane, converted to the type that `memory` holds."""
    vector = Vector(memory.dtype, constant(lanes))
    signature = vector(memory, scalar, lanes)
    return signature, lambda c, b, _, value, __: broadcast(c, b, value, scalar, vector)


def _emit_partial_access(
    context: Any, builder: Any, kind: Any, memory: Any, offset: Any, count: Any, vector: Vector
) -> tuple[Any, Any, Any]:
    """The address, alignment and mask that LLVM's masked loads and stores take."""
    lanes = I64(vector.lanes)
    touched = builder.select(builder.icmp_signed("<", count, lanes), count, lanes)
    address = emit_address(context, builder, kind, memory, offset, touched)
    address = builder.bitcast(address, context.get_value_type(vector).as_pointer())
    return address, I32(1), emit_first_lanes(builder, count, vector.lanes)


@operation
def load_first(typer: Any, memory: Any, offset: Any, count: Any, lanes: Any) -> Any:
    """Up to `count` elements; the other lanes are zero and are not read. Slow without AVX2."""
    vector = Vector(memory.dtype, constant(lanes))

    def emit(context: Any, builder: Any, source: Any, start: Any, n: Any, _: Any) -> Any:
        access = _emit_partial_access(context, builder, memory, source, start, n, vector)
        layout = context.get_value_type(vector)
        return call(builder, f"llvm.masked.load.{vector.suffix}.p0", layout, *access, layout(None))

    return vector(memory, types.int64, types.int64, lanes), emit


@operation
def store_first(typer: Any, memory: Any, offset: Any, count: Any, vector: Any) -> Any:
    """Store up to `count` lanes, and touch nothing after them. Slow without AVX2."""
    require_same_type(memory, vector)

    def emit(context: Any, builder: Any, target: Any, start: Any, n: Any, value: Any) -> None:
        access = _emit_partial_access(context, builder, memory, target, start, n, vector)
        call(builder, f"llvm.masked.store.{vector.suffix}.p0", ir.VoidType(), value, *access)

    return types.none(memory, types.int64, types.int64, vector), emit


def _gather(memory: Any, offsets: Vector, dtype: Any) -> Any:
    """Plain loads, one a lane: the gather instruction is no quicker."""
    vector = Vector(dtype, offsets.lanes)

    def emit(context: Any, builder: Any, source: Any, places: Any) -> Any:
        result = context.get_value_type(vector)(ir.Undefined)
        touched = dtype.bitwidth // memory.dtype.bitwidth
        for lane in map(I32, range(vector.lanes)):
            place = builder.extract_element(places, lane)
            address = emit_address(context, builder, memory, source, place, touched)
            address = builder.bitcast(address, result.type.element.as_pointer())
            result = builder.insert_element(result, builder.load(address, align=1), lane)
        return result

    return vector(memory, offsets), emit


@operation
def gather(typer: Any, memory: Any, offsets: Any) -> Any:
    """memory[offsets], for a vector of offsets."""
    return _gather(memory, offsets, memory.dtype)


@operation
def gather_words(typer: Any, memory: Any, offsets: Any) -> Any:
    """The int32 that starts at each offset into narrower memory; mask off what is not wanted."""
    return _gather(memory, offsets, types.int32)


@operation
def prefetch(typer: Any, memory: Any, offset: Any) -> Any:
    """Ask for memory[offset] ahead of its use. An offset past the end is harmless."""

    def emit(context: Any, builder: Any, source: Any, start: Any) -> None:
        address = emit_address(context, builder, memory, source, start)
        to_read, every_level, as_data = I32(0), I32(3), I32(1)
        address = builder.bitcast(address, I8.as_pointer())
        call(builder, "llvm.prefetch.p0", ir.VoidType(), address, to_read, every_level, as_data)

    return types.none(memory, types.int64), emit
