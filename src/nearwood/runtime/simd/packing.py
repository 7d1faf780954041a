"""Packing chosen lanes next to each other: the step that partitions rows without a branch.

Left alone, LLVM branches on every lane where there is no AVX-512, and with it packs straight into
memory, which takes some processors a hundred cycles. Here each register is packed by itself, by
one instruction or by a shuffle looked up in a table, and then stored.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from nearwood.runtime.cpu import HAS_AVX2, HAS_AVX512, HAS_NEON, REGISTER_BYTES, has_feature
from nearwood.runtime.simd.addresses import emit_address
from nearwood.runtime.simd.lanes import emit_bits, emit_count
from nearwood.runtime.simd.memory import emit_masked_store, emit_store, require_same_type
from nearwood.runtime.simd.vector import I8, I32, I64, Vector, call, operation, split

_HAS_SHUFFLE = HAS_NEON or HAS_AVX2 or has_feature("ssse3")


@operation
def store_packed(typer: Any, memory: Any, offset: Any, vector: Any, mask: Any) -> Any:
    """Write the lanes chosen by `mask` next to each other, from memory[offset] on.

    The rest of memory[offset : offset + lanes] may be overwritten with anything.
    """
    require_same_type(memory, vector)

    def emit(context: Any, builder: Any, target: Any, start: Any, value: Any, chosen: Any) -> None:
        address = emit_address(context, builder, memory, target, start, vector.lanes)
        if not (_HAS_SHUFFLE and _fills_registers(vector)):
            _store_lanes(builder, address, value, chosen)
            return
        _store_registers(
            context, builder, vector, address, value, chosen, lambda *a: emit_store(builder, *a[:2])
        )

    return types.none(memory, types.int64, vector, mask), emit


@operation
def store_selected(typer: Any, memory: Any, offset: Any, vector: Any, mask: Any) -> Any:
    """Like `store_packed`, but touch nothing after the chosen lanes. It is slower."""
    require_same_type(memory, vector)

    def emit(context: Any, builder: Any, target: Any, start: Any, value: Any, chosen: Any) -> None:
        def store_first(address: Any, packed: Any, count: Any) -> None:
            emit_masked_store(builder, address, count, packed, vector.dtype)

        written = emit_count(builder, chosen)
        address = emit_address(context, builder, memory, target, start, written)
        if HAS_AVX2 and _fills_registers(vector):
            _store_registers(context, builder, vector, address, value, chosen, store_first)
        else:
            _store_lanes(builder, address, value, chosen)

    return types.none(memory, types.int64, vector, mask), emit


def _fills_registers(vector: Vector) -> bool:
    width = vector.dtype.bitwidth
    return width >= 32 and width * vector.lanes >= (128 if HAS_AVX512 else 8 * REGISTER_BYTES)


def _store_lanes(builder: Any, address: Any, value: Any, mask: Any) -> None:
    """The portable form: store every lane, and aim those not chosen at a spare cell."""
    spare = builder.ptrtoint(cgutils.alloca_once(builder, value.type.element), I64)
    bits = emit_bits(builder, mask)
    for lane in range(value.type.count):
        chosen = builder.and_(builder.lshr(bits, I64(lane)), I64(1))
        # In integers: given a choice of pointers, LLVM drops the spare cell and branches instead.
        gap = builder.mul(builder.sub(builder.ptrtoint(address, I64), spare), chosen)
        aim = builder.inttoptr(builder.add(spare, gap), address.type)
        builder.store(builder.extract_element(value, I32(lane)), aim)
        address = builder.gep(address, [chosen])


def _store_registers(
    context: Any,
    builder: Any,
    vector: Vector,
    address: Any,
    value: Any,
    mask: Any,
    store: Callable[[Any, Any, Any], None],
) -> None:
    """Pack each register, and call store(address, register, how many of its lanes count)."""
    lanes = min(vector.lanes, 8 * REGISTER_BYTES // vector.dtype.bitwidth)
    register, bits = Vector(vector.dtype, lanes), emit_bits(builder, mask)
    parts = zip(split(builder, value, lanes), split(builder, mask, lanes), strict=True)
    for number, (part, chosen) in enumerate(parts):
        own_bits = builder.and_(builder.lshr(bits, I64(number * lanes)), I64((1 << lanes) - 1))
        if HAS_AVX512:
            # Merging into `part`, not zeros, avoids a false dependency on the output register.
            name = f"llvm.x86.avx512.mask.compress.{register.suffix}"
            packed = call(builder, name, part.type, part, part, chosen)
        else:
            packed = _shuffle_by_table(context, builder, part, own_bits)
        count = _count_four_bits(builder, own_bits) if HAS_NEON else builder.ctpop(own_bits)
        store(address, packed, count)
        address = builder.gep(address, [count])


def _count_four_bits(builder: Any, bits: Any) -> Any:
    """Look the count up among the digits of one word, which saves ARM a trip to its vectors."""
    counts = sum(number.bit_count() << 4 * number for number in range(16))
    return builder.and_(builder.lshr(I64(counts), builder.shl(bits, I64(2))), I64(15))


def _shuffle_by_table(context: Any, builder: Any, part: Any, bits: Any) -> Any:
    """AVX2 moves words within a register; NEON and SSSE3 move bytes."""
    if HAS_AVX2:
        name, units = "llvm.x86.avx2.permd", ir.VectorType(I32, 8)
    else:
        name = "llvm.aarch64.neon.tbl1.v16i8" if HAS_NEON else "llvm.x86.ssse3.pshuf.b.128"
        units = ir.VectorType(I8, 16)
    lanes = part.type.count
    orders = [
        units(sorted(range(units.count), key=lambda u: ~chosen >> u * lanes // units.count & 1))
        for chosen in range(1 << lanes)
    ]
    table = context.insert_unique_const(
        builder.module, f"packing_orders_{lanes}", ir.Constant.literal_array(orders)
    )
    order = builder.load(builder.gep(table, [I32(0), bits]), align=1)
    return builder.bitcast(
        call(builder, name, units, builder.bitcast(part, units), order), part.type
    )
