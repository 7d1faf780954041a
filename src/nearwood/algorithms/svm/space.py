"""A table made ready for one similarity, in one precision: the source of every value of K."""

import math
from collections.abc import Callable
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.matrices import Matrix, SparseRows
from nearwood.algorithms.svm import scaling, sweeps
from nearwood.algorithms.svm.panels import SQUARE, Packing, Points
from nearwood.algorithms.svm.problems import Indices
from nearwood.algorithms.svm.similarity import (
    DIFFERENCES,
    NORMS,
    PANEL,
    POWER,
    PRODUCT,
    TANH,
    Formula,
    Similarity,
)
from nearwood.algorithms.svm.sweeps import BLOCK, Scratch, Terms
from nearwood.runtime.buffers import aligned_empty, round_up
from nearwood.runtime.threads import each

_FORMS = {"linear": PRODUCT, "precomputed": PRODUCT, "poly": POWER, "sigmoid": TANH}
_BLOCK_PLACES = np.arange(BLOCK) * PANEL
# Work is counted in multiply-adds, of which a core does about 1e11 a second.
_LEAST_TASK, _MOST_TASK = 4_000_000, 2_000_000_000
_WORK_TO_FINISH, _WORK_PER_SPARSE_VALUE = 12, 3
_MOST_NOT_ZERO = 0.6  # Above this share of values, four points seldom have a zero in common.


def as_worked_on(X: Matrix) -> Matrix:
    """X, made dense if it is small or full enough for that to be quicker."""
    if isinstance(X, SparseRows) and len(X) * X.n_columns <= max(1 << 16, 4 * len(X.values)):
        return X.to_dense()
    return X


def shares(
    n_rows: int, work_per_row: float, threads: int, most: float = math.inf
) -> list[tuple[int, int]]:
    """(start, stop) of each task, in whole panels and of about `most` rows at most.

    Tasks shrink towards the end, so that few are sent and yet the threads finish together. None is
    too small to be worth sending, or so long as to keep Ctrl-C waiting.
    """
    least, most = _LEAST_TASK / work_per_row, min(most, _MOST_TASK / work_per_row)
    start, tasks = 0, []
    while start < n_rows:
        share = (n_rows - start) / (threads + 1) if threads > 1 else n_rows
        stop = min(start + round_up(int(min(max(share, least), most)) + 1, PANEL), n_rows)
        tasks.append((start, stop))
        start = stop
    return tasks


class Space:
    """The rows of X as scaled points. Dense rows are first moved by `centre`, if there is one."""

    def __init__(
        self,
        similarity: Similarity,
        X: Matrix,
        centre: NDArray[np.float64] | None,
        dtype: Any,
        threads: int,
    ) -> None:
        self.similarity, self.X, self.dtype, self._threads = similarity, X, np.dtype(dtype), threads
        self.centre = centre
        #: `work` is the cost of one value of K.
        if similarity.kind == "precomputed":
            self.layout, self.work = sweeps.PRECOMPUTED, 100.0
        elif isinstance(X, SparseRows):
            per_row = len(X.values) / max(len(X), 1)
            self.layout, self.work = sweeps.SPARSE, _WORK_PER_SPARSE_VALUE * per_row + 100
        else:
            self.layout, self.work = sweeps.DENSE, X.shape[1] + _WORK_TO_FINISH
        self.points = self.place(X, threads)
        form = self._choose_form()
        skips_zeros = form != DIFFERENCES and self._is_rich_in_zeros()
        self.formula = Formula(form, similarity.degree, similarity.coef0, skips_zeros)

    def place(self, X: Any, threads: int = 1) -> Points:
        """Any rows as points of this space."""
        if self.layout is sweeps.SPARSE:
            return scaling.sparse_points(X, self.similarity.scale, self.dtype)
        dense = X.to_dense() if isinstance(X, SparseRows) else X
        if self.layout is sweeps.PRECOMPUTED:
            return scaling.precomputed_points(dense)
        centre = np.zeros(X.shape[1]) if self.centre is None else self.centre
        return scaling.dense_points(dense, centre, self.similarity.scale, self.dtype, threads)

    def _choose_form(self) -> int:
        if self.similarity.kind != "rbf":
            return _FORMS[self.similarity.kind]
        furthest = self.points.norms.max(initial=0)
        if self.layout is sweeps.SPARSE:
            return NORMS if furthest < 1e6 else DIFFERENCES
        near = self.points.width >= scaling.WIDE and furthest < 500
        return NORMS if near and self.points.norms.sum() <= 4 * len(self.X) else DIFFERENCES

    def _is_rich_in_zeros(self) -> bool:
        if self.layout is not sweeps.DENSE:
            return False
        sample = self._dense_rows[:: len(self.X) // 32 + 1]
        return bool(np.count_nonzero(sample) < _MOST_NOT_ZERO * sample.size)

    @cached_property
    def in_float64(self) -> "Space":
        """The same space in full precision."""
        if self.dtype == np.float64:
            return copy(self)  # Not itself: a cycle would hold the table until it is collected.
        return Space(self.similarity, self.X, self.centre, np.float64, self._threads)

    @cached_property
    def diagonal(self) -> NDArray[np.float64]:
        """K(a, a) for each point."""
        form, degree, coef0, _ = self.formula
        if self.layout is sweeps.PRECOMPUTED:
            return np.diagonal(self.X).astype(np.float64)  # type: ignore[arg-type]
        if form in (DIFFERENCES, NORMS):
            return np.ones(len(self.X))
        norms = self.points.norms.astype(np.float64)
        with np.errstate(over="ignore"):
            if form == POWER:
                return (norms + coef0) ** degree
        return np.tanh(norms + coef0) if form == TANH else norms

    @cached_property
    def noise(self) -> NDArray[np.float64]:
        """Roughly the variance that rounding adds to a sum, for each point of unit weight in it."""
        form, degree, coef0, _ = self.formula
        unit = float(np.finfo(self.dtype).eps / 2) ** 2
        norms = self.points.norms.astype(np.float64)
        with np.errstate(over="ignore", invalid="ignore"):
            if form in (DIFFERENCES, TANH):
                return unit * (1 + norms)
            if form == NORMS:
                return unit * (1 + norms) ** 2
            sizes = (norms + abs(coef0)) ** degree if form == POWER else abs(self.diagonal)
            return unit * sizes.mean() * sizes

    def zero_patterns(self) -> NDArray[np.uint64]:
        """A number for each dense point, by which those with the same zeros sort together."""
        if not self.formula.skips_zeros:
            return np.zeros(len(self.X), np.uint64)
        sample = self._dense_rows[:, np.arange(64) * self.points.width // 64]
        return np.packbits(sample != 0, axis=1).copy().view(">u8")[:, 0]

    @property
    def _dense_rows(self) -> NDArray[Any]:
        width = self.points.width
        return self.points.values[: len(self.X) * width].reshape(-1, width)

    def _make_room(self, others: Points) -> tuple[Packing, Scratch]:
        """What one thread needs to sweep over `others`."""
        depth, lines = others.width, np.zeros(0, np.int32)
        if self.layout is sweeps.SPARSE:
            depth = min(depth, PANEL * int(np.diff(others.starts).max()))
            lines = np.zeros(others.width, np.int32)
        elif self.layout is sweeps.PRECOMPUTED:
            depth = 0
        room = aligned_empty((BLOCK + depth + SQUARE) * PANEL, self.dtype)
        packing = Packing(np.zeros(PANEL, np.int64), np.empty(PANEL, np.int64), lines)
        return packing, Scratch(room[BLOCK * PANEL :], room[: BLOCK * PANEL], _BLOCK_PLACES)

    def write_rows(
        self,
        chosen: Indices,
        places: Indices,
        members: Indices,
        out: NDArray[Any],
        threads: int,
        source: Points | None = None,
    ) -> None:
        """Write K(chosen[i], members) from out[places[i]] on, rounded up to whole panels.

        The chosen points are those of `source`, if there is one.
        """
        arguments = source or self.points, chosen, places, self.points, members, out
        self.sweep(self.layout.write_rows, *arguments, len(chosen) * self.work, threads)

    def matrix(self, source: Points, chosen: Indices, members: Indices, threads: int) -> Any:
        """K(source[chosen], members), with its columns rounded up to whole panels."""
        K = aligned_empty((len(chosen), round_up(len(members), PANEL)), self.dtype)
        places = np.arange(len(chosen)) * K.shape[1]
        self.write_rows(chosen, places, members, K.ravel(), threads, source)
        return K

    def add_sum(
        self,
        chosen: Indices,
        weights: NDArray[np.float64],
        members: Indices,
        out: NDArray[np.float64],
        threads: int,
    ) -> None:
        """Add weights @ K(chosen, members) to `out`, whose length is whole panels."""
        terms = sweeps.one_sum(np.arange(len(chosen)), weights, self.dtype)
        arguments = self.points, chosen, terms, self.points, members, out.reshape(-1, 1, PANEL)
        self.sweep(self.layout.add_sums, *arguments, len(chosen) * self.work, threads)

    def sweep(
        self,
        function: Callable[..., None],
        points: Points,
        chosen: Indices,
        plan: Indices | Terms,
        others: Points,
        members: Indices,
        out: NDArray[Any],
        work_per_member: float,
        threads: int,
    ) -> None:
        """Run one of the layout's sweeps over all the members."""
        if len(chosen):
            arguments = self.formula, points, chosen, plan, others, members, out
            each(
                lambda block, room: function(*arguments, *room, *block),
                shares(len(members), work_per_member, threads),
                threads,
                lambda: self._make_room(others),
            )
