"""Which rows are held out together."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.folds import shuffled_folds
from nearwood.errors import InputError

N_FOLDS = 5
NEVER_HELD = -1
_BLOCKS_A_FOLD = 40

FoldKind = Literal["shuffled", "repeats", "groups", "time"]


@dataclass(frozen=True, eq=False)
class Folds:
    """Each row's fold, and its block: a small set of rows that is resampled as one.

    Blocks are numbered from 0 in each fold, and never part a group. Where groups or time part
    a row from its copies, `originals` names the row that each copies.
    """

    kind: FoldKind
    fold_of: NDArray[np.int32]
    block_of: NDArray[np.intp]
    originals: NDArray[np.intp] | None = None

    def __len__(self) -> int:
        return int(self.fold_of.max()) + 1

    def held(self, fold: int) -> NDArray[np.intp]:
        """The rows that a fold predicts."""
        return np.flatnonzero(self.fold_of == fold)

    def training(self, fold: int) -> NDArray[np.intp]:
        """The rows that a fold learns from: no copy of a held-out row, unless all are."""
        rows = np.flatnonzero(self.fold_of < fold if self.kind == "time" else self.fold_of != fold)
        if self.originals is None:
            return rows
        is_new = ~np.isin(self.originals[rows], self.originals[self.held(fold)])
        return rows[is_new] if is_new.any() else rows


def shuffled(n_rows: int, codes: NDArray[np.int32] | None, seed: int) -> Folds:
    """Plain folds, with each class spread evenly. Each holds at least two rows."""
    fold_of = shuffled_folds(n_rows, min(N_FOLDS, n_rows // 2), seed, codes)
    return _with_blocks("shuffled", fold_of, np.random.default_rng([seed, 1]).permutation(n_rows))


def grouped(
    kind: FoldKind,
    groups: NDArray[Any],
    codes: NDArray[np.int32] | None,
    seed: int,
    originals: NDArray[np.intp] | None = None,
) -> Folds:
    """Folds that keep each group whole, and are as even in size and classes as that allows."""
    _, first_rows, group_of, sizes = np.unique(groups, True, True, True)
    if len(sizes) < 2:
        raise InputError("Every row is in the same group. Name another column with --group.")
    ranks = np.random.default_rng(seed).permutation(len(sizes))
    classes = np.zeros_like(sizes) if codes is None else codes[first_rows]
    loads, fold_of_group = [0] * min(N_FOLDS, len(sizes)), np.empty(len(sizes), np.int32)
    for group in np.lexsort((ranks, classes, -sizes)).tolist():  # The largest to the emptiest.
        fold_of_group[group] = fold = loads.index(min(loads))
        loads[fold] += int(sizes[group])
    return _with_blocks(kind, fold_of_group[group_of], ranks[group_of], originals)


def forward(
    times: NDArray[Any], groups: NDArray[Any] | None, originals: NDArray[np.intp] | None = None
) -> Folds:
    """Folds that learn from the past alone. A group counts from its first time."""
    if groups is not None:
        _, group_of = np.unique(groups, return_inverse=True)
        starts = np.full(group_of.max() + 1, np.inf)
        np.minimum.at(starts, group_of, times)
        times = starts[group_of]
    earlier = np.sort(times).searchsorted(times)  # Rows of one moment stay together.
    n_periods = min(N_FOLDS + 1, len(times) // 2)
    periods, period_of = np.unique(earlier * n_periods // len(times), return_inverse=True)
    if len(periods) < 2:
        raise InputError(
            "The rows cannot be parted into earlier and later ones, as nearly all share one "
            "time. Name another column with --time-order."
        )
    return _with_blocks("time", (period_of + NEVER_HELD).astype(np.int32), earlier, originals)


def _with_blocks(
    kind: FoldKind,
    fold_of: NDArray[np.int32],
    units: NDArray[Any],
    originals: NDArray[np.intp] | None = None,
) -> Folds:
    """Cut each fold into runs of consecutive `units`."""
    block_of = np.zeros(len(fold_of), np.intp)
    for fold in range(fold_of.max() + 1):
        held = fold_of == fold
        distinct, ranks = np.unique(units[held], return_inverse=True)
        block_of[held] = ranks * min(_BLOCKS_A_FOLD, len(distinct)) // len(distinct)
    return Folds(kind, fold_of, block_of, originals)
