"""Fitting: prepare the rows once, then grow the trees on as many threads as there are."""

from collections.abc import Callable
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.matrices import Matrix, SparseRows, as_dense
from nearwood.algorithms.trees.branches import SharedTree
from nearwood.algorithms.trees.crops import grow_crops
from nearwood.algorithms.trees.forest import Forest, stack_fields
from nearwood.algorithms.trees.job import Job
from nearwood.algorithms.trees.pruning import prune
from nearwood.algorithms.trees.sampling import Sampler, make_bag, tree_seeds
from nearwood.algorithms.trees.settings import CLASS_CRITERIA, VALUE_CRITERIA, Settings
from nearwood.algorithms.trees.table import make_table
from nearwood.algorithms.trees.targets import sort_targets
from nearwood.algorithms.trees.workspace import Workspace, plan_workspace
from nearwood.errors import InputError
from nearwood.runtime.threads import check_interrupt, each

MAX_ENTRIES = 1 << 28  # Rows times outputs: offsets into a column are 32 bits of bytes.
_WORKSPACE_BYTES_PER_ENTRY = 64
_WORKSPACE_BYTES = 1 << 30  # Of all threads together; more if X itself is larger.
_LEAST_SPARE_ROOM = 1 / 64  # In workspaces for the whole table.


def fit(
    X: Matrix,
    y: NDArray[Any],
    settings: Settings,
    *,
    weights: NDArray[np.float64] | None = None,
    n_levels: NDArray[np.int32] | None = None,
    n_classes: int | tuple[int, ...] | None = None,
    numbers: range | None = None,
    threads: int = 1,
    on_tree: Callable[[], None] | None = None,
) -> Forest:
    """Grow trees on class codes or numbers, one for each row or as rows by outputs.

    `n_classes` is needed only if y may lack the highest class. `numbers` picks some of the forest's
    trees; joined, such parts equal the whole. `on_tree` is called, from any thread, after each.
    """
    X, y = X if isinstance(X, SparseRows) else as_dense(X), y.reshape(len(y), -1)
    n_levels = np.zeros(X.shape[1], np.int32) if n_levels is None else np.array(n_levels, np.int32)
    _check_job(X, y, settings, weights, n_levels)
    targets = sort_targets(y, () if settings.is_regression else _count_classes(y, n_classes))
    _check_directions(settings.monotonic, n_levels, targets.n_outputs, targets.width)
    bag = make_bag(len(X), settings.max_samples, weights) if settings.bootstrap else None
    sampler = Sampler(y, None if bag else weights, bag, settings.balance_each_sample)
    seeds = tree_seeds(settings.seed, range(settings.n_trees) if numbers is None else numbers)
    table = make_table(X, targets.order, n_levels, settings.splitter == "best", threads)
    job = Job(table, targets, settings, n_levels, sampler)
    parts = _grow_trees(job, seeds, threads, on_tree)
    del job, table  # The ranks are as large as X.
    forest = Forest(
        n_levels=n_levels,
        n_classes=targets.n_classes,
        criterion=None if settings.criterion == "absolute_error" else settings.criterion,
        seeds=seeds,
        bag=bag,
        **stack_fields(parts, threads),
    )
    return prune(forest, settings.ccp_alpha, threads) if settings.ccp_alpha else forest


def _grow_trees(
    job: Job, seeds: NDArray[np.int64], threads: int, on_tree: Callable[[], None] | None
) -> list[dict[str, NDArray[Any]]]:
    def grow_run(run: NDArray, space: Workspace, shared: SharedTree | None = None) -> list[Any]:
        crops = []
        for crop in grow_crops(job, run, space, shared):
            check_interrupt()
            crops.append(crop)
            if on_tree:
                for _ in crop["sizes"]:
                    on_tree()
        return crops

    cells = job.table.by_column.size // max(job.table.cell_bytes, 1)
    room = max(_WORKSPACE_BYTES, 4 * cells) // (_WORKSPACE_BYTES_PER_ENTRY * job.n_entries)
    make_workspace = partial(Workspace, job, plan_workspace(job, job.n_entries))
    if 2 * min(len(seeds), max(room, 1)) > threads or not job.is_worth_sharing:
        threads = min(threads, max(room, 2))
        return list(chain(*each(grow_run, _share_out(seeds, threads), threads, make_workspace)))
    home, most_entries = make_workspace(), job.n_entries
    if room <= threads:  # The others share the room that is left, and take only small branches.
        most_entries = int(job.n_entries * max(room - 1, _LEAST_SPARE_ROOM) / threads)
        make_workspace = partial(Workspace, job, plan_workspace(job, most_entries))
    return grow_run(seeds, home, SharedTree(home, make_workspace, most_entries, threads))


def _share_out(seeds: NDArray[np.int64], threads: int) -> list[NDArray[np.int64]]:
    """Few runs of trees, but ever shorter ones, so that the threads finish together."""
    runs = []
    while len(seeds):
        length = -(-len(seeds) // (2 * threads - 1))
        runs.append(seeds[:length])
        seeds = seeds[length:]
    return runs


def _count_classes(y: NDArray[Any], given: int | tuple[int, ...] | None) -> tuple[int, ...]:
    found = y.max(axis=0) + 1
    counts = found if given is None else np.broadcast_to(given, found.shape)
    if y.dtype.kind not in "iu" or y.min() < 0 or (found > counts).any():
        raise InputError("Classes must be given as whole numbers from 0, below n_classes.")
    return tuple(counts.tolist())


def _check_job(
    X: Matrix, y: NDArray[Any], settings: Settings, weights: NDArray | None, n_levels: NDArray
) -> None:
    if settings.criterion not in CLASS_CRITERIA + VALUE_CRITERIA:
        raise InputError(f"There is no criterion {settings.criterion!r}.")
    if settings.splitter not in ("best", "random"):
        raise InputError(f"The splitter must be 'best' or 'random', not {settings.splitter!r}.")
    if 0 in X.shape or len(y) != len(X) or n_levels.shape != (X.shape[1],) or n_levels.min() < 0:
        raise InputError(
            "X needs rows and columns, a target for each row and levels for each column."
        )
    if y.size > MAX_ENTRIES:
        raise InputError(
            f"There are {y.size:,} targets, and a tree takes {MAX_ENTRIES:,}. Fit on a sample."
        )
    if weights is not None and not (
        weights.shape == (len(y),) and weights.min() >= 0 < weights.max()
    ):
        raise InputError("Each row needs a weight of 0 or more, and some row a positive one.")
    if settings.criterion == "poisson" and (y.min() < 0 or y.max() == 0):
        fault = "Some value(s) of y are negative which is not allowed"
        if y.min() == 0:
            fault = "Sum of y is not strictly positive which is necessary"
        raise InputError(f"{fault} for Poisson regression. Choose another criterion.")


def _check_directions(
    directions: tuple[int, ...] | None, n_levels: NDArray[np.int32], n_outputs: int, width: int
) -> None:
    if directions is None:
        return
    if n_outputs > 1 or width > 2:
        kind = "multiple outputs" if n_outputs > 1 else "multiclass classification"
        raise InputError(f"Monotonicity constraints are not supported with {kind}. Drop them.")
    if len(directions) != len(n_levels):
        raise InputError(
            f"monotonic_cst has shape {len(directions)} but the input data X has {len(n_levels)} "
            "features. Give one entry for each."
        )
    if not set(directions) <= {-1, 0, 1}:
        raise InputError(
            "monotonic_cst must be None or an array-like of -1, 0 or 1. "
            f"Got {np.unique(directions)}."
        )
    if np.any(np.multiply(directions, n_levels)):
        raise InputError("A category has no order, so its entry in monotonic_cst must be 0.")
