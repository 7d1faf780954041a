"""Vectors for kernels: several numbers that one instruction works on at once.

    total = splat(0.0, 8)                      # eight lanes of float64
    for i in range(0, len(values), 8):
        x = load(values, i, 8)
        total = where(x > 0, total + x, total)  # no branch
    return lane_sum(total)

LLVM splits a vector that is wider than the processor's registers, so one kernel runs everywhere,
and a wide vector is a loop already unrolled. A number of lanes is a constant power of two. The few
operations that LLVM translates badly have their own forms, chosen by the processor's features.
"""

from nearwood.runtime.simd.addresses import Memory, at, holds, pointer, pointers, recast
from nearwood.runtime.simd.arithmetic import (
    convert,
    fma,
    full_like,
    leading_zeros,
    maximum,
    minimum,
    reinterpret,
    splat,
    sqrt,
    where,
)
from nearwood.runtime.simd.dots import dot_pairs
from nearwood.runtime.simd.exponential import exp, exp2_negative
from nearwood.runtime.simd.lanes import (
    bits,
    count,
    count_bits,
    first_bit,
    first_lanes,
    get_lane,
    lane_max,
    lane_min,
    lane_numbers,
    lane_sum,
    repeat_last,
    running_sum,
    with_lane,
)
from nearwood.runtime.simd.logarithm import log
from nearwood.runtime.simd.memory import (
    gather,
    gather_words,
    load,
    load_first,
    prefetch,
    splat_as,
    store,
    store_first,
)
from nearwood.runtime.simd.packing import store_packed, store_selected
from nearwood.runtime.simd.shifting import shift_in
from nearwood.runtime.simd.transpose import transpose_block
from nearwood.runtime.simd.vector import Lanes
from nearwood.runtime.simd.widths import lanes_in
