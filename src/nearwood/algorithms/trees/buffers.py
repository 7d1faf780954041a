"""The arrays of a workspace, sized for the worst case. Pages that no tree touches cost nothing."""

from typing import Any

import numpy as np

from nearwood.algorithms.trees import scoring, tallies
from nearwood.algorithms.trees.constants import (
    CHUNK,
    LANES,
    LEAST_BRANCH,
    MAX_BINS,
    SLOT_KEYS,
    SLOTS,
    SMALL,
    TINY,
)
from nearwood.algorithms.trees.job import Job
from nearwood.algorithms.trees.sorting import MAX_DIGIT_BITS
from nearwood.runtime.structs import Buffers

_INT, _LONG, _FLOAT = np.dtype(np.int32), np.dtype(np.int64), np.dtype(np.float64)
_BYTE = np.dtype(np.uint8)


def plan_buffers(job: Job, n: int) -> dict[str, list[Buffers]]:
    """For a tree or a branch of up to n entries.

    Every job has every buffer, if only an empty one, so that jobs can share compiled stages.
    """
    settings, (table_rows, n_features) = job.settings, job.table.X.shape
    n_rows = min(table_rows, n)
    regression, groups, weight = settings.is_regression, job.targets.width, job.sampler.weight_type
    amount, n_nodes = _FLOAT if regression else weight, 2 * n_rows
    turned = job.most_rows_turned
    bins = min(MAX_BINS, n + 512)
    cells = min(groups * bins, scoring.CELLS_PER_ROW * n) if job.sweeps else groups * bins
    cells = max(cells, 4 * min(cells, n))
    absolute, levels = settings.criterion == "absolute_error", int(job.n_levels.max(initial=0))
    batches = SLOTS * min(SMALL, n + LANES) + 3 * LANES
    scratch: list[Buffers] = [("row_weights", table_rows, weight), ("features", n_features, _INT)]
    zeroed: list[Buffers] = []

    def add(names: str, length: int, dtype: Any, needed: Any = True, to: Any = scratch) -> None:
        to.append((names, length + 2 * LANES if needed else 0, dtype))

    # The rows of the tree, in two halves.
    add("row", 2 * n + 2 * LANES, _INT)
    add("weight", 2 * n + 2 * LANES, weight)
    add("label", 2 * n + 2 * LANES, _INT, not regression)
    add("target", 2 * n + 2 * LANES, _FLOAT, regression)
    # Its nodes.
    add("node_start node_size node_split", n_nodes, _INT)
    add("split_code split_depth split_path split_below split_above", n_rows, _INT)
    add("split_threshold", n_rows, _FLOAT, settings.splitter == "random")
    add("node_floor node_ceiling", n_nodes, _FLOAT, job.is_monotonic)
    add("node_impurity node_weights", n_nodes, _FLOAT, absolute)
    add("node_value", 2 * n, _FLOAT, absolute)
    add("split_subset", 2 * n_rows, _INT, levels)
    # A row is on the smaller side log2 n times at most.
    add("listed", n * n.bit_length() // 2, _INT, levels)
    add("open_nodes preorder", n_rows, _INT)
    add("branches", n // LEAST_BRANCH, _INT)
    add("waiting_nodes", n_rows, _INT, settings.max_leaf_nodes)
    add("waiting_gains", n_rows, _FLOAT, settings.max_leaf_nodes)
    # The open node, and its candidates.
    add("state", 1, np.dtype(np.uint64))
    add("picks", n_features, _INT)
    add("row_offsets", n, _INT)
    add("all_low all_high", n_features, _INT, turned)
    add("turned", (turned + LANES) * (n_features + LANES) * job.table.cell_bytes, _BYTE, turned)
    add("amount", n, amount, regression)
    add("group", n, _INT)
    described = 2 * n if absolute else n  # `harvest.py` lists nodes in the two arrays of keys.
    add("best_keys", described, _INT)
    add("ends part_ends", groups, _INT)
    add("totals distance taken", groups, _FLOAT)
    add("zeros", groups, amount, to=zeroed)
    add("part_below", groups, amount)
    add("keys", min(max(described, SLOT_KEYS), SLOTS * (n + LANES)), _INT)
    add("values", n, _FLOAT, settings.splitter == "random")
    add("slot_low slot_high slot_feature slot_missing", SLOTS, _INT)
    add("slot_is_tallied", SLOTS, _INT, to=zeroed)
    add("slot_trust slot_threshold", SLOTS, _FLOAT)
    # Tiny nodes.
    add("feature_gain", n_features, _FLOAT, job.most_rows_rated)
    add("feature_cut", n_features, _INT, job.most_rows_rated)
    flocks, terms, third = job.has_flocks, TINY * min(TINY, groups), _FLOAT if regression else _INT
    add("pen_counts", TINY, _INT, flocks, to=zeroed)
    add("pens flock lane_row lane_cells lane_keys lane_best_keys", TINY * LANES, _INT, flocks)
    add("lane_picks lane_displaced", settings.count_features(n_features) * LANES, _INT, flocks)
    add("lane_target", TINY * LANES, third, flocks)
    add("lane_totals", TINY * LANES, _FLOAT, flocks)
    add("lane_weight term_weight", TINY * LANES, weight, flocks)
    add("lane_amount term_amount", terms * LANES, amount, flocks)
    add("term_row", terms, _INT, flocks)
    # Small nodes, histograms, tallies and bounds.
    add("cuts", batches, _INT)
    add("gains", batches, _FLOAT)
    add("batch_slot", batches // LANES, _INT)
    add("cell", min(n, CHUNK), _INT)
    add("cell_amount", min(n, CHUNK), amount)
    add("cell_weight", min(n, CHUNK), weight)
    add("histogram", cells, amount, to=zeroed)
    add("weight_histogram", cells, weight, regression, to=zeroed)
    add("spread_histogram", bins * (4 if regression else 1), _FLOAT, to=zeroed)
    add("tallies", tallies.CELLS, amount, job.least_rows_tallied, to=zeroed)
    add("column_low column_bins", n_features, _INT, job.least_rows_tallied, to=zeroed)
    add("tallied_features", tallies.TOGETHER, _INT)
    add("carry", groups * LANES, amount)
    add("border_gain border_weight spread", bins, _FLOAT, to=zeroed)
    add("hopeful", bins, _INT)
    add("queue", 3 * 8 * bins, _INT)
    add("queue_bound hopeful_bound", 8 * bins, _FLOAT)
    add("part_keys part_group", n, _INT)
    add("part_weight", n, weight)
    add("part_amount", n, amount)
    # Sweeps, categories and sparse rows.
    add("sorted unsorted", n, _LONG, job.sweeps or levels)
    add("digit_counts", 1 << MAX_DIGIT_BITS, _INT, job.sweeps or levels)
    add("step_before step_after step_total step_weight step_is_last", CHUNK, _FLOAT, job.sweeps)
    add("cut_loss cut_weight taken_median rest_median", n, _FLOAT, absolute)
    add("earlier later", n, _INT, absolute)
    add("row_level", n, _INT, levels)
    add("present level_rank", levels, _INT, levels)
    add("level_weight level_amount level_squares", levels, _FLOAT, levels, to=zeroed)
    add("place", job.n_entries, _LONG, job.is_sparse, to=zeroed)
    add("feature_mark", n_features, _LONG, job.is_sparse, to=zeroed)
    return {"zeroed": zeroed, "scratch": scratch}
