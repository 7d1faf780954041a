"""Moving vectors to and from memory. An offset counts elements, and needs no alignment."""

from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types

from nearwood.runtime.cpu import HAS_AVX2, HAS_AVX512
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


def _whole_or_masked(
    builder: Any, count: Any, lanes: int, whole: Callable[[], Any], masked: Callable[[], Any]
) -> list[tuple[Any, Any]]:
    """Emit a branch between the two forms, and return each one's value and last block."""
    ends = []
    with builder.if_else(builder.icmp_signed(">=", count, I64(lanes)), likely=True) as branches:
        for branch, form in zip(branches, (whole, masked), strict=True):
            with branch:
                ends.append((form(), builder.block))
    return ends


def _mask_arguments(builder: Any, address: Any, count: Any, layout: Any) -> tuple[Any, Any, Any]:
    """The address, alignment and mask that LLVM's masked loads and stores take."""
    mask = emit_first_lanes(builder, count, layout.count)
    return builder.bitcast(address, layout.as_pointer()), I32(1), mask


def emit_masked_store(builder: Any, address: Any, count: Any, value: Any, dtype: Any) -> None:
    """Emit a store of the first `count` lanes."""
    name = f"llvm.masked.store.{Vector(dtype, value.type.count).suffix}.p0"
    call(builder, name, ir.VoidType(), value, *_mask_arguments(builder, address, count, value.type))


def _at_most(builder: Any, count: Any, lanes: int) -> Any:
    return builder.select(builder.icmp_signed("<", count, I64(lanes)), count, I64(lanes))


@operation
def load_first(typer: Any, memory: Any, offset: Any, count: Any, lanes: Any) -> Any:
    """Up to `count` elements; the other lanes are zero and are not read.

    Where the processor has no masked load, LLVM goes lane by lane: a whole vector is spared that.
    """
    vector = Vector(memory.dtype, constant(lanes))

    def emit(context: Any, builder: Any, source: Any, start: Any, n: Any, _: Any) -> Any:
        touched, layout = _at_most(builder, n, vector.lanes), context.get_value_type(vector)
        address = emit_address(context, builder, memory, source, start, touched)

        def masked() -> Any:
            name = f"llvm.masked.load.{vector.suffix}.p0"
            access = _mask_arguments(builder, address, n, layout)
            return call(builder, name, layout, *access, layout(None))

        if HAS_AVX512 or (HAS_AVX2 and vector.dtype.bitwidth >= 32):
            return masked()
        whole = partial(emit_load, builder, address, vector.lanes)
        ends = _whole_or_masked(builder, n, vector.lanes, whole, masked)
        result = builder.phi(layout)
        for end in ends:
            result.add_incoming(*end)
        return result

    return vector(memory, types.int64, types.int64, lanes), emit


@operation
def store_first(typer: Any, memory: Any, offset: Any, count: Any, vector: Any) -> Any:
    """Store up to `count` lanes, and touch nothing after them.

    Only AVX-512 masks a store for nothing; elsewhere a whole vector takes a plain one.
    """
    require_same_type(memory, vector)

    def emit(context: Any, builder: Any, target: Any, start: Any, n: Any, value: Any) -> None:
        touched = _at_most(builder, n, vector.lanes)
        address = emit_address(context, builder, memory, target, start, touched)
        masked = partial(emit_masked_store, builder, address, n, value, vector.dtype)
        if HAS_AVX512:
            masked()
        else:
            whole = partial(emit_store, builder, address, value)
            _whole_or_masked(builder, n, vector.lanes, whole, masked)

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
