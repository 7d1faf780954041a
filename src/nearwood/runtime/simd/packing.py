"""Packing chosen lanes next to each other: the step that partitions rows without a branch."""

from typing import Any

from llvmlite import ir
from numba import types

from nearwood.runtime.cpu import HAS_AVX2, HAS_AVX512
from nearwood.runtime.simd.addresses import emit_address
from nearwood.runtime.simd.lanes import emit_bits
from nearwood.runtime.simd.memory import require_same_type
from nearwood.runtime.simd.vector import I32, I64, Vector, call, operation, split


@operation
def store_selected(typer: Any, memory: Any, offset: Any, vector: Any, mask: Any) -> Any:
    """Write the lanes chosen by `mask` next to each other, from memory[offset] on."""
    require_same_type(memory, vector)

    def emit(context: Any, builder: Any, target: Any, start: Any, value: Any, chosen: Any) -> None:
        written = builder.ctpop(emit_bits(builder, chosen))
        address = emit_address(context, builder, memory, target, start, written)
        if HAS_AVX2 and not HAS_AVX512 and vector.dtype.bitwidth >= 32:
            _store_by_table(context, builder, vector, address, value, chosen)
        else:
            name = f"llvm.masked.compressstore.{vector.suffix}"
            call(builder, name, ir.VoidType(), value, address, chosen)

    return types.none(memory, types.int64, vector, mask), emit


def _store_by_table(
    context: Any, builder: Any, vector: Vector, address: Any, value: Any, mask: Any
) -> None:
    """LLVM would branch on every lane. Instead, look up a permutation for each 256 bits."""
    words = vector.dtype.bitwidth // 32
    lanes, register = 8 // words, ir.VectorType(I32, 8)
    orders = [
        [word for word in range(8) if chosen >> word // words & 1] for chosen in range(1 << lanes)
    ]
    rows = [register(order + [-1] * (8 - len(order))) for order in orders]
    table = context.insert_unique_const(
        builder.module, f"selection_orders_{words}", ir.Constant.literal_array(rows)
    )
    bits = emit_bits(builder, mask)
    value = builder.bitcast(value, ir.VectorType(I32, vector.lanes * words))
    for number, part in enumerate(split(builder, value, 8)):
        chosen = builder.and_(builder.lshr(bits, I64(number * lanes)), I64((1 << lanes) - 1))
        order = builder.load(builder.gep(table, [I32(0), chosen]), align=4)
        packed = call(builder, "llvm.x86.avx2.permd", register, part, order)
        used = builder.icmp_signed(">=", order, register(None))
        target = builder.bitcast(address, register.as_pointer())
        call(builder, "llvm.masked.store.v8i32.p0", ir.VoidType(), packed, target, I32(1), used)
        address = builder.gep(address, [builder.ctpop(chosen)])
