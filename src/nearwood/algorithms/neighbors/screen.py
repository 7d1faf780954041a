"""Euclidean search in many columns: a sweep on 16-bit integers, at twice the rate of float32.

Each row is centred, scaled and rounded. Rounding moves it by at most sqrt(columns) / 2, which is
the shortlist's slack. A row outside a ball is first pulled onto it; that brings it no farther from
a query inside, so its key is still a lower bound. A key is half of a squared distance:

    |x|**2 / 2 + |q|**2 / 2 - q.x

In integers this is exact, whereas in floats it cancels. For a large job, the leaves are cut along
principal components. In a wide table the tiles then hold only a *sketch* of 128 components, and the
few rows that it lets pass are read in full.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.neighbors import rough, skim
from nearwood.algorithms.neighbors.axes import SKETCH, principal_axes
from nearwood.algorithms.neighbors.codes import (
    LANES,
    RADIUS,
    TILE_LANES,
    Axes,
    Codes,
    Frame,
    add_dots,
    dot,
    encode,
)
from nearwood.algorithms.neighbors.indexed import Batch
from nearwood.algorithms.neighbors.leaves import GUIDE, Computed
from nearwood.algorithms.neighbors.shortlist import TILE, Margins
from nearwood.algorithms.neighbors.space import Space
from nearwood.algorithms.neighbors.sweep import (
    Table,
    cut_and_lay_out,
    group_queries,
    keep_keys,
    proposer,
    sweeper,
)
from nearwood.runtime.buffers import round_up
from nearwood.runtime.jit import inlined
from nearwood.runtime.simd import Memory, at, bits, first_bit, load, prefetch

MAX_WIDTH = 1 << 20  # Rounding may lengthen a row by sqrt(MAX_WIDTH) / 2.
ROWS_PER_CANDIDATE = 100  # With more candidates than that, 16 bits are too few for the table.
_LARGEST_KEY = 2.1e9
_NO_CODES = Codes(np.zeros((0, 0), np.int32), np.zeros(0, np.int32))


class _Queries(NamedTuple):
    """The queries' words are negated, so that a dot product only has to be added."""

    words: Memory
    halves: Memory
    tile_halves: Memory
    full_width: int  # This and what follows serve `_read_in_full`.
    full_words: Memory
    full_halves: Memory
    row_words: Memory
    row_halves: Memory


class Screen:
    def __init__(
        self, space: Space, points: NDArray[Any], rows: Any, threads: int, is_guided: bool
    ) -> None:
        self._space, width = space, points.shape[1]
        size = (2048 if width > 2 * SKETCH else 256) if is_guided else 128
        sample, self._frame, self._scale = fit_frame(space, points[:: len(points) // size + 1])
        directions = principal_axes(sample, threads) if is_guided and len(sample) > 2 else None
        self._is_sketched = directions is not None and directions.shape[1] > GUIDE
        self._n_words = round_up(-(-width // 2), LANES if self._is_sketched else 1)
        self._axes = None if directions is None else Axes.of(directions, self._n_words)
        if self._axes:
            codes, tiled, guide, is_inside = self._encode(points, threads)
        else:
            tiled, is_inside = self._encode_on_demand(points)
            guide = np.empty((len(points), 0), np.float32)
        leaves = cut_and_lay_out(tiled.words, guide, rows, threads)
        trusted = leaves.valid
        if not is_inside.all():
            trusted = np.packbits(is_inside[leaves.rows], bitorder="little").view(np.int64)
        ones = np.ones(guide.shape[1])
        self._table = Table.of(leaves, trusted, ones, ones, 2.0)
        self._tile_halves = tiled.halves.take(leaves.rows)
        is_small = leaves.rows.size <= skim.MAX_ROWS and leaves.tiles.nbytes <= skim.MAX_BYTES
        self._sheet = None
        if is_small and not self._axes:
            n_rows = len(points if rows is None else rows)
            self._sheet = skim.Sheet.of(leaves.tiles, leaves.rows.reshape(-1), n_rows, is_inside)
        self._full = codes if self._is_sketched else _NO_CODES
        n_axes = self._axes.n_axes if self._axes else 0
        self._margins = margins_of(space, width, self._scale, n_axes)

    def _encode(self, points: NDArray[Any], threads: int) -> tuple[Codes, Codes, Any, Any]:
        """The full codes, those for the tiles, the guide, and which rows were inside the ball."""
        codes, sketch, is_inside = encode(points, self._frame, self._n_words, self._axes, threads)
        n_guides = min(GUIDE, self._axes.n_axes) if self._axes else 0
        guide = sketch.words.view(np.int16)[:, :n_guides].astype(np.float32)
        guide *= math.sqrt(0.5)
        return codes, sketch if self._is_sketched else codes, guide, is_inside

    def _encode_on_demand(self, points: NDArray[Any]) -> tuple[Codes, NDArray[np.bool_]]:
        """Codes that are made as they are laid out, which saves a trip through memory."""
        halves, is_inside = np.empty(len(points), np.int32), np.ones(len(points), bool)

        def words(start: int, stop: int) -> Memory:
            codes, _, inside = encode(points[start:stop], self._frame, self._n_words, None, 1)
            halves[start:stop], is_inside[start:stop] = codes.halves, inside
            return codes.words

        return Codes(Computed((len(points), self._n_words), np.int32, words), halves), is_inside

    def prepare(self, Q: NDArray[Any], threads: int) -> Batch:
        full, tiled, guide, is_inside = self._encode(self._space.points(Q), threads)
        for codes in (full, tiled) if self._is_sketched else (full,):
            np.negative(codes.words.view(np.int16), out=codes.words.view(np.int16))
        order = group_queries(guide, np.flatnonzero(is_inside).astype(np.int32), threads)
        data = _Queries(*tiled, self._tile_halves, self._n_words, *full, *self._full)
        table = self._table
        if self._sheet:
            propose = skim.skimming(_score, TILE_LANES, self._sheet, data, order)
        else:
            refine = _read_in_full if self._is_sketched else keep_keys
            sweep = sweeper(rough.squared, _score, TILE_LANES, refine)
            propose = proposer(sweep, table, data, guide, order)
        cycles, patience = table.tiles.size / 32 + 2000, table.rows.size / ROWS_PER_CANDIDATE
        return Batch(order, propose, self._margins, cycles, self._scale**2 / 2, patience)


def margins_of(space: Space, width: int, scale: float, n_axes: int) -> Margins:
    """Two keys are compared, each between two rounded rows; so is a projection, rounded again."""
    error = 2 * math.sqrt(width) + 1.1 * math.sqrt(n_axes)
    error += 1e-6 * scale * space.on_sphere  # The cosine's own rounding.
    return Margins(1 + 1e-5, error / math.sqrt(2) + 3, 0.0, _LARGEST_KEY)


def can_resolve(space: Space, points: NDArray[Any]) -> bool:
    """Whether near rows are far enough apart, for the table's extent, to differ in 16 bits."""
    if space.on_sphere:
        return True
    with np.errstate(all="ignore"):
        sample = points[:: len(points) // 128 + 1] * np.sqrt(space.weights)
        distances = np.array([_lengths(sample - row) for row in sample[:: len(sample) // 4 + 1]])
        nearest = np.where(distances > 0, distances, np.inf).min(axis=1).max()
        extent = np.sort(distances[0])[len(sample) * 9 // 10]
        return bool(nearest * RADIUS >= 8 * math.sqrt(points.shape[1]) * extent)


def fit_frame(space: Space, rows: NDArray[Any]) -> tuple[NDArray[np.float32], Frame, float]:
    """A sample as the frame sees it, shrunk into the unit ball; the frame; and its scale."""
    width, sample, roots = rows.shape[1], rows.astype(np.float64), np.sqrt(space.weights)
    centre, scales = np.zeros((2, width + 3 * LANES))
    with np.errstate(all="ignore"):
        if space.on_sphere:
            sample /= np.maximum(_lengths(sample), 1e-300)[:, None]
        kept = sample
        for _ in range(2):  # Once more without the outliers, if they have dragged the mean.
            centre[:width] = kept.mean(axis=0)
            offsets = sample - centre[:width]
            offsets *= roots
            lengths = _lengths(offsets)
            usual, longest = np.sort(lengths)[[len(lengths) * 49 // 50, -1]].tolist()
            if not longest > 8 * usual:
                break
            kept = sample[lengths <= usual]
        # Room for rows that the sample missed, but a few outliers may not blur all the rest.
        reach = min(max((4 if width <= 2 * SKETCH else 2.5) * usual, 1.5 * longest), 8 * usual)
        reach = min(reach, 2.01 if space.on_sphere else 1e100) if reach > 1e-100 else 1.0
        scales[:width] = roots * (RADIUS / reach)
        offsets *= (1 / np.maximum(lengths, reach))[:, None]
        offsets = offsets if longest < np.inf else np.nan_to_num(offsets)
    return offsets.astype(np.float32), Frame(centre, scales, space.on_sphere), RADIUS / reach


def _lengths(rows: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.sqrt(np.einsum("ij,ij->i", rows, rows))


@inlined
def _score(tile: Memory, place: int, width: int, queries: Any, limits: Any, data: _Queries) -> Any:
    """Each sum starts below zero by its limit, so one look at the sign bits tests them all."""
    x, halves = load(data.tile_halves, place, TILE_LANES), data.halves
    cuts = int(limits[0]) + 1, int(limits[1]) + 1, int(limits[2]) + 1, int(limits[3]) + 1
    a, b = x + (halves[queries[0]] - cuts[0]), x + (halves[queries[1]] - cuts[1])
    c, d = x + (halves[queries[2]] - cuts[2]), x + (halves[queries[3]] - cuts[3])
    a, b, c, d = add_dots(tile, width, data.words, queries, (a, b, c, d))
    return bits(a | b | c | d < 0), (a + cuts[0], b + cuts[1], c + cuts[2], d + cuts[3])


@inlined
def _read_in_full(
    data: _Queries, queries: Any, rows: Memory, keys: Memory, chosen: Memory, limits: Any
) -> None:
    width, wanted = data.full_width, chosen[0] | chosen[1] | chosen[2] | chosen[3]
    while wanted:
        row, wanted = rows[first_bit(wanted)], wanted & (wanted - 1)
        prefetch(data.row_halves, row)
        for j in range(0, min(width, 4 * LANES), LANES):
            prefetch(data.row_words, row * width + j)
    for i in range(4):
        query, pending, kept = queries[i], chosen[i], 0
        while pending:
            lane, pending = first_bit(pending), pending & (pending - 1)
            row = rows[lane]
            product = dot(
                at(data.row_words, row * width), at(data.full_words, query * width), width
            )
            key = keys[i * TILE + lane] = data.row_halves[row] + data.full_halves[query] + product
            kept |= np.int64(key <= limits[i]) << lane
        chosen[i] = kept
