"""The logarithm of a vector, with no call to the maths library.

Write x as 2**whole * rest, with `rest` within a factor of sqrt(2) of 1. With
s = (rest - 1) / (rest + 1), log(rest) = 2 (s + s**3 / 3 + s**5 / 5 + ...), and |s| < 0.172.
"""

import math

import numpy as np

from nearwood.runtime.jit import inlined
from nearwood.runtime.simd.arithmetic import fma, full_like, reinterpret
from nearwood.runtime.simd.vector import Lanes

_ROOT_OF_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))
_ROUND = 1.5 * 2**52  # Its low bits hold a small whole number, which saves a conversion.
_ROUND_BITS = int(np.float64(_ROUND).view(np.int64))
_SERIES = tuple(2 / power for power in range(19, 0, -2))


@inlined
def log(x: Lanes) -> Lanes:
    """The natural logarithm of float64 x >= 1e-307, to 1e-15 of its size."""
    bits = reinterpret(x, np.int64)
    whole = (bits - _ROOT_OF_HALF) >> 52
    rest = reinterpret(bits - (whole << 52), np.float64)
    s = (rest - 1.0) / (rest + 1.0)
    series = full_like(x, _SERIES[0])
    for i in range(1, len(_SERIES)):
        series = fma(series, s * s, _SERIES[i])
    return fma(reinterpret(whole + _ROUND_BITS, np.float64) - _ROUND, math.log(2), series * s)
