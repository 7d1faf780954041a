"""SMO's passes over one group of a working set, each of which looks for the best slot.

dual.py defines the residuals, the offsets `up` and `down`, the top and the bottom.
"""

from typing import Any, NamedTuple

import numpy as np

from nearwood.runtime.cpu import REGISTER_BYTES
from nearwood.runtime.jit import inlined
from nearwood.runtime.simd import (
    Lanes,
    Memory,
    fma,
    lane_max,
    lane_min,
    lane_numbers,
    lanes_in,
    load,
    maximum,
    minimum,
    splat,
    splat_as,
    store,
    where,
)

LEAST_CURVATURE = 1e-12
_SCAN_BYTES = 2 * REGISTER_BYTES


class Vectors(NamedTuple):
    """A number for each slot. One pair of offsets is a slot's own, and the other infinite."""

    residual: Memory
    half_diagonal: Memory
    up: Memory
    down: Memory
    waiting_up: Memory
    waiting_down: Memory


@inlined
def update(
    vectors: Vectors, row_i: Memory, row_j: Memory, step: float, start: int, stop: int
) -> tuple[int, float, float]:
    """Bring a group's residuals past the last step. Return its best slot, its top and its gap."""
    lanes = lanes_in(row_i, _SCAN_BYTES)
    tops, bottoms = splat_as(row_i, -np.inf, lanes), splat_as(row_i, np.inf, lanes)
    places = splat(np.int32(start), lanes)
    for t in range(start, stop, lanes):
        change = load(row_j, t, lanes) - load(row_i, t, lanes)
        residual = fma(change, step, load(vectors.residual, t, lanes))
        store(vectors.residual, t, residual)
        gain = residual + load(vectors.up, t, lanes)
        places, tops = where(gain >= tops, t, places), maximum(gain, tops)
        bottoms = minimum(residual + load(vectors.down, t, lanes), bottoms)
    top = lane_max(tops)
    return _last_best(tops, places + lane_numbers(lanes)), top, top - lane_min(bottoms)


@inlined
def best_partner(vectors: Vectors, row_i: Memory, i: int, top: float, start: int, stop: int) -> int:
    """The slot with the greatest slope^2 / curvature, which is twice what a full step gains."""
    lanes = lanes_in(row_i, _SCAN_BYTES)
    best, places = splat_as(row_i, 0.0, lanes), splat(np.int32(start), lanes)
    own = vectors.half_diagonal[i]
    for t in range(start, stop, lanes):
        slope = maximum(
            top - (load(vectors.residual, t, lanes) + load(vectors.down, t, lanes)), 0.0
        )
        curvature = own + load(vectors.half_diagonal, t, lanes) - load(row_i, t, lanes)
        gain = slope * slope / maximum(curvature, LEAST_CURVATURE)
        places, best = where(gain >= best, t, places), maximum(gain, best)
    return _last_best(best, places + lane_numbers(lanes))


@inlined
def extremes(vectors: Vectors, start: int, stop: int) -> tuple[float, float]:
    """The top and the bottom of a group, those who wait included."""
    lanes = lanes_in(vectors.up, _SCAN_BYTES)
    tops, bottoms = splat_as(vectors.up, -np.inf, lanes), splat_as(vectors.up, np.inf, lanes)
    for t in range(start, stop, lanes):
        residual = load(vectors.residual, t, lanes)
        up = maximum(load(vectors.up, t, lanes), load(vectors.waiting_up, t, lanes))
        down = minimum(load(vectors.down, t, lanes), load(vectors.waiting_down, t, lanes))
        tops, bottoms = maximum(residual + up, tops), minimum(residual + down, bottoms)
    return lane_max(tops), lane_min(bottoms)


@inlined
def keenest(
    vectors: Vectors, offset: Memory, sign: float, start: int, stop: int
) -> tuple[int, float]:
    """The slot with the greatest sign * slope, and that slope."""
    lanes = lanes_in(offset, _SCAN_BYTES)
    best, places = splat_as(offset, -np.inf, lanes), splat(np.int32(start), lanes)
    for t in range(start, stop, lanes):
        urge = (load(vectors.residual, t, lanes) + load(offset, t, lanes)) * sign
        places, best = where(urge >= best, t, places), maximum(urge, best)
    return _last_best(best, places + lane_numbers(lanes)), sign * lane_max(best)


@inlined
def _last_best(values: Lanes, places: Lanes) -> Any:
    """Ties go to the last slot, whatever the number of lanes, as they do in LIBSVM."""
    return np.int64(lane_max(where(values == lane_max(values), places, 0)))
