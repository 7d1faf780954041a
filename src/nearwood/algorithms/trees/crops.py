"""Growing a run of trees into *crops*: one or more trees' share of each of a Forest's arrays.

A small tree grows in less time than Python takes to ask for it. So once the first of a run is
grown, and has shown how much room the others need, they are grown and harvested in one call.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.trees.branches import SharedTree
from nearwood.algorithms.trees.forest import narrowed
from nearwood.algorithms.trees.grow import NEW_TREE, RESUME
from nearwood.algorithms.trees.job import Job
from nearwood.algorithms.trees.workspace import Workspace

_ROOM = 1 << 16  # About as many leaves and values as a crop of several trees holds.
_LARGE_TREE = 10_000  # Leaves, from which a tree's arrays are narrowed before they pile up.


def grow_crops(
    job: Job, seeds: NDArray[np.int64], space: Workspace, shared: SharedTree | None = None
) -> Iterator[dict[str, NDArray[Any]]]:
    """The trees of these seeds. A crop's `sizes` are the numbers of nodes of its trees."""
    sampler, work, is_begun = job.sampler, space.work, False
    # Subsets are listed, and samples balanced, by NumPy.
    one_by_one = shared or job.has_levels or sampler.balances
    while len(seeds):
        if not is_begun:
            sampler.fill(seeds.item(0), work.row_weights)
        if shared:
            shared.grow(seeds.item(0))
        else:
            space.grow(seeds.item(0), RESUME if is_begun else NEW_TREE)
        if job.settings.n_trees == 1:  # So that the harvest does not raise the peak of memory.
            job.table.free_cells()
        n_trees = 1 if one_by_one or work.n_leaves > _LARGE_TREE else len(seeds)
        crop = _harvest(job, seeds[:n_trees], space)
        is_begun, seeds = len(crop["sizes"]) < n_trees, seeds[len(crop["sizes"]) :]
        yield crop


def _harvest(job: Job, seeds: NDArray[np.int64], space: Workspace) -> dict[str, NDArray[Any]]:
    """The tree just grown, and as many of the next ones as fit."""
    work, targets = space.work, job.targets
    n_leaves, n_mixed = work.n_leaves, work.n_mixed
    others = min(len(seeds) - 1, _ROOM // (n_leaves + n_mixed * targets.width))
    room = [n + others * (n + n // 4 + 4) for n in (n_leaves, n_mixed)]
    crop: dict[str, NDArray[Any]] = {}
    kinds: list[Any] = [np.int32, *[np.float64] * 3, np.int32, job.sampler.weight_type]
    for (name, length), kind in zip(_lengths(job, 1, *room).items(), kinds, strict=True):
        crop[name] = np.empty((length, targets.width) if name == "values" else length, kind)
    sizes = np.empty(len(seeds), np.int64)
    filled = space.harvest(seeds, sizes, *room, *crop.values())
    crop = {name: crop[name][:length] for name, length in _lengths(job, *filled).items()}
    if (targets.scale, job.sampler.scale) != (1, 1):
        _undo_scales(job, crop)
    crop["subset_sizes"] = crop["subset_levels"] = job.n_levels[:0]
    if job.has_levels:
        crop |= _list_subsets(work, job.n_levels, n_leaves - 1)
        crop["thresholds"][job.n_levels[crop["codes"][crop["codes"] >= 0] >> 1] > 0] = 0
    if n_leaves > _LARGE_TREE:
        crop = {name: narrowed(array) for name, array in crop.items()}
    return crop | {"sizes": sizes[: filled[0]]}


def _lengths(job: Job, n_trees: int, n_leaves: int, n_mixed: int) -> dict[str, int]:
    """Of the arrays that `harvest.py` fills."""
    n_nodes, n_classes = 2 * n_leaves - n_trees, job.targets.n_classes
    absolute = job.settings.criterion == "absolute_error"
    n_counted = n_nodes if absolute else n_leaves
    return {
        "codes": n_nodes,
        "thresholds": n_leaves - n_trees,
        "values": n_mixed if len(n_classes) == 1 else n_counted,
        "impurities": n_nodes if absolute else 0 if n_classes else n_mixed,
        "row_counts": n_counted,
        "weights": n_counted,
    }


@np.errstate(over="ignore")
def _undo_scales(job: Job, crop: dict[str, NDArray[Any]]) -> None:
    scale = job.targets.scale
    crop["values"] *= scale
    crop["impurities"] *= scale
    crop["impurities"] *= scale if job.settings.criterion == "squared_error" else 1
    crop["weights"] = crop["weights"] * job.sampler.scale


def _list_subsets(work: Any, n_levels: NDArray[np.int32], n_splits: int) -> dict[str, NDArray[Any]]:
    splits = work.preorder[:n_splits]
    splits = splits[n_levels[work.split_code[splits] >> 1] > 0]
    firsts = work.split_subset[2 * splits]
    sizes = work.split_subset[2 * splits + 1] - firsts
    owners = np.repeat(np.arange(len(sizes)), sizes)
    places = np.arange(len(owners)) + (firsts - sizes.cumsum() + sizes).take(owners)
    ordered = np.sort(owners << 32 | work.listed.take(places))
    return {"subset_sizes": sizes, "subset_levels": ordered.astype(np.int32)}
