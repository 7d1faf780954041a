"""Passes over the members of a table, a panel at a time: rows of K, and weighted sums of rows.

Fitting and predicting both spend their time on sums of the form  sum_i weight_i K(point_i, x).
Terms are added in *runs* of at most 64, in the precision of K, and runs are added in float64. The
order is the same whether K is computed or read from memory, so the two agree to the last bit.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.svm import panels
from nearwood.algorithms.svm.panels import Packing, Points
from nearwood.algorithms.svm.similarity import PANEL, Formula
from nearwood.runtime.jit import Compiled, inlined, kernel
from nearwood.runtime.simd import (
    Memory,
    at,
    convert,
    fma,
    load,
    pointer,
    pointers,
    splat_as,
    store,
)

#: The chosen points whose K with one panel is held at a time: 16 KB of float32, inside L1.
BLOCK = 64


class Terms(NamedTuple):
    """Run r adds weights[e] * (row rows[e] of K), for e in starts[r]:starts[r + 1], to sums[r].

    Where K is computed on the way, a run's rows lie in one block, and the blocks come in order.
    """

    rows: NDArray[np.int64]
    weights: NDArray[Any]
    starts: NDArray[np.int64]
    sums: NDArray[np.int64]


class Scratch(NamedTuple):
    """One thread's room: a panel, and K of one block with it, whose rows begin at `places`."""

    panel: NDArray[Any]
    block: NDArray[Any]
    places: NDArray[np.int64]


def one_sum(rows: NDArray[np.int64], weights: NDArray[Any], dtype: Any) -> Terms:
    """The terms of a single sum."""
    starts = np.arange(0, len(rows) + BLOCK, BLOCK)
    starts[-1] = len(rows)
    return Terms(rows, weights.astype(dtype), starts, np.zeros(len(starts) - 1, np.int64))


def _run_adder(lanes: int) -> Compiled:
    @inlined
    def add_run(terms: Terms, run: int, K: Memory, stride: int, out: Memory) -> None:
        total = splat_as(K, 0.0, lanes)
        for term in range(terms.starts[run], terms.starts[run + 1]):
            total = fma(load(K, terms.rows[term] * stride, lanes), terms.weights[term], total)
        place = terms.sums[run] * lanes
        store(out, place, load(out, place, lanes) + convert(total, np.float64))

    return add_run


_add_run_to_panel, _add_run_to_one = _run_adder(PANEL), _run_adder(1)


@kernel
def add_rows(
    terms: Terms, K: NDArray[Any], out: NDArray[np.float64], start: int, stop: int
) -> None:
    """Add one sum of the rows of K to out[start:stop]."""
    for run in range(len(terms.sums)):
        for first in range(start, stop, PANEL):
            _add_run_to_panel(pointers(terms), run, at(K, first), K.shape[1], at(out, first))


@kernel
def add_columns(terms: Terms, K: NDArray[Any], out: NDArray[np.float64]) -> None:
    """Add the sums to out[i], where K[i] holds point i's value for each of the terms' rows."""
    for i in range(len(K)):
        row, sums = at(K, i * K.shape[1]), at(out, i * out.shape[1])
        for run in range(len(terms.sums)):
            _add_run_to_one(pointers(terms), run, row, 1, sums)


class Layout(NamedTuple):
    """The two sweeps, compiled for one way of storing rows."""

    write_rows: Compiled
    add_sums: Compiled


def _layout(pack: Callable[..., None], fill: Callable[..., None]) -> Layout:
    @kernel
    def write_rows(
        formula: Formula,
        points: Points,
        chosen: NDArray[np.int64],
        places: NDArray[np.int64],
        others: Points,
        members: NDArray[np.int64],
        out: NDArray[Any],
        packing: Packing,
        scratch: Scratch,
        start: int,
        stop: int,
    ) -> None:
        """Set out[places[i] + t] = K(points[chosen[i]], others[members[t]]), t in [start, stop)."""
        left, right, notes = pointers(points), pointers(others), pointers(packing)
        panel = pointer(scratch.panel)
        for first in range(start, stop, PANEL):
            pack(right, at(members, first), min(PANEL, stop - first), notes, panel)
            for i in range(0, len(chosen), BLOCK):
                count, target = min(BLOCK, len(chosen) - i), at(out, first)
                fill(
                    formula, left, at(chosen, i), at(places, i), count, right, notes, panel, target
                )

    @kernel
    def add_sums(
        formula: Formula,
        points: Points,
        chosen: NDArray[np.int64],
        terms: Terms,
        others: Points,
        members: NDArray[np.int64],
        out: NDArray[np.float64],
        packing: Packing,
        scratch: Scratch,
        start: int,
        stop: int,
    ) -> None:
        """Add to out[panel, sum, lane] the sums over `chosen`, for members[start:stop]."""
        left, right, notes = pointers(points), pointers(others), pointers(packing)
        panel, block, places = pointers(scratch)
        for first in range(start, stop, PANEL):
            pack(right, at(members, first), min(PANEL, stop - first), notes, panel)
            sums, held = at(out, first * out.shape[1]), -1
            for run in range(len(terms.sums)):
                i = terms.rows[terms.starts[run]] // BLOCK * BLOCK
                if i != held:
                    count, held = min(BLOCK, len(chosen) - i), i
                    fill(formula, left, at(chosen, i), places, count, right, notes, panel, block)
                _add_run_to_panel(pointers(terms), run, at(block, -i * PANEL), PANEL, sums)

    return Layout(write_rows, add_sums)


DENSE = _layout(panels.pack_dense, panels.fill_dense)
SPARSE = _layout(panels.pack_sparse, panels.fill_sparse)
PRECOMPUTED = _layout(panels.pack_precomputed, panels.fill_precomputed)
