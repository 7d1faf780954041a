"""Powers of a vector, with no call to the maths library.

Write the power as 2**whole * rest. A short polynomial gives `rest`, which is near 1, and `whole`
goes straight into the exponent bits. Adding 1.5 * 2**(bits of precision) rounds a float to a whole
number and leaves that number in its low bits.
"""

import math
from typing import Any

import numpy as np
from numba.extending import overload

from nearwood.runtime.jit import inlined
from nearwood.runtime.simd.arithmetic import fma, full_like, minimum, reinterpret, where
from nearwood.runtime.simd.vector import Lanes

_ROUND_32, _ROUND_64 = 1.5 * 2**23, 1.5 * 2**52
_LOG_2_HIGH, _LOG_2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_TAYLOR = tuple(1 / math.factorial(power) for power in range(12, -1, -1))
# 2**r on [-1/2, 1/2], within 1e-7 of its value: highest power first, and exactly 1 at r = 0.
_POWER_OF_TWO = (0.0013264727, 0.009671513, 0.055507336, 0.24022242, 0.693147, 1.0)


@inlined
def _polynomial(x: Lanes, coefficients: tuple[float, ...]) -> Lanes:
    value = full_like(x, coefficients[0])
    for i in range(1, len(coefficients)):
        value = fma(value, x, coefficients[i])
    return value


def exp2_negative(x: Lanes) -> Lanes:
    """2**-x for x >= 0. In float32 it is never under 2**-60, so that no product is subnormal."""
    raise TypeError("exp2_negative works only inside kernels")


@overload(exp2_negative, jit_options={"forceinline": True, "_nrt": False}, strict=False)
def _choose_exp2_negative(x: Any) -> Any:
    return _exp2_negative_32 if x.dtype.bitwidth == 32 else lambda x: exp(x * -math.log(2))


def _exp2_negative_32(x: Lanes) -> Lanes:
    x = minimum(x, 60.0)
    whole = _ROUND_32 - x
    rest = _polynomial(_ROUND_32 - whole - x, _POWER_OF_TWO)
    exponent = reinterpret(whole, np.int32) << 23
    return reinterpret(reinterpret(rest, np.int32) + exponent, np.float32)


@inlined
def exp(x: Lanes) -> Lanes:
    """e**x for float64 x <= 700, to 1e-15. It is zero below -700, and NaN stays NaN."""
    tiny = x < -700.0
    x = where(tiny, 0.0, x)
    rounded = fma(x, 1 / math.log(2), _ROUND_64)
    whole = rounded - _ROUND_64
    rest = _polynomial(fma(whole, -_LOG_2_LOW, fma(whole, -_LOG_2_HIGH, x)), _TAYLOR)
    scale = reinterpret((reinterpret(rounded, np.int64) + 1023) << 52, np.float64)
    return where(tiny, 0.0, rest * scale)
