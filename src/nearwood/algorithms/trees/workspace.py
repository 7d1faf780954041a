"""One thread's working memory, and the stages that are linked into it.

    grow ──> search ──> score ──> sort, sweep
      │         └─────> order_levels
      └────> settle_levels, pass_bounds, note_median, place_thresholds

Each stage is compiled for the options that concern it alone, and only if the job can reach it.
Buffers are sized for the worst case; the pages that a tree never touches cost nothing.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.matrices import SparseRows
from nearwood.algorithms.trees import categories, columns, harvest, leaves, scoring
from nearwood.algorithms.trees.constants import (
    CHUNK,
    LANES,
    MAX_BINS,
    NO_SPLIT,
    SLOT_KEYS,
    SLOTS,
    SMALL,
)
from nearwood.algorithms.trees.grow import grow
from nearwood.algorithms.trees.medians import sweep_medians
from nearwood.algorithms.trees.search import search
from nearwood.algorithms.trees.settings import Settings
from nearwood.algorithms.trees.sorting import MAX_DIGIT_BITS, sort_keys
from nearwood.algorithms.trees.sweep import sweep_sums
from nearwood.algorithms.trees.table import Table
from nearwood.algorithms.trees.targets import Targets
from nearwood.runtime.buffers import round_up
from nearwood.runtime.structs import Buffer, Struct

_INT, _LONG, _FLOAT = np.dtype(np.int32), np.dtype(np.int64), np.dtype(np.float64)
_BYTE = np.dtype(np.uint8)
_MANY_GROUPS = 32
_TURNED_PER_DRAWN, _TURNED_BYTES = 3, 1 << 19
_STAGES = """search fetch_all_keys score sort sweep order_levels settle_levels pass_bounds
    note_median place_thresholds"""
_COUNTERS = """node start size groups stride max_slots n_slots wanted drawn varied searching effort
    n_nodes n_open n_waiting n_leaves n_mixed n_listed best_feature best_missing best_cut swept_cut
    mark features_marked"""
_MEASURES = """node_weight centre base terms amount_total least_weight least_gain best_gain
    best_trust best_threshold swept_gain"""
_AT_FIRST = dict.fromkeys(f"{_STAGES} {_COUNTERS}".split(), 0) | dict.fromkeys(
    _MEASURES.split(), 0.0
)


@dataclass(frozen=True)
class Job:
    """All that the trees of one fit share. `weight_type` is int32 for counts, which is quicker."""

    table: Table
    targets: Targets
    settings: Settings
    n_levels: NDArray[np.int32]
    weight_type: np.dtype[Any]

    @property
    def n_entries(self) -> int:
        return len(self.table.X) * self.targets.n_outputs

    @cached_property
    def has_levels(self) -> bool:
        return bool(self.n_levels.any())

    @property
    def is_sparse(self) -> bool:
        return isinstance(self.table.X, SparseRows)

    @cached_property
    def is_monotonic(self) -> bool:
        return any(self.settings.monotonic or ())

    @property
    def is_bounded(self) -> bool:
        """Whether `bounds.py` applies."""
        criterion, one_output = self.settings.criterion, self.targets.n_outputs == 1
        quadratic = criterion == "gini" or (criterion == "squared_error" and one_output)
        return quadratic and not self.is_monotonic

    @cached_property
    def most_rows_turned(self) -> int:
        """The size up to which a node reads whole rows, and not just the features it draws."""
        table, n_features = self.table, self.table.X.shape[1]
        if self.settings.splitter == "random" or not len(table.by_row):
            return 0
        width = round_up(n_features, LANES)
        if self.settings.count_features(n_features) * _TURNED_PER_DRAWN < width:
            return 0
        return min(_TURNED_BYTES // (width * table.cell_bytes), self.n_entries)

    @cached_property
    def sweeps(self) -> bool:
        """Whether some node may need its rows in order."""
        if self.is_sparse or self.settings.criterion == "absolute_error":
            return True
        wide = self.table.top_key >= scoring.FEW_KEYS and not self.is_bounded
        return self.settings.splitter == "best" and (wide or self.targets.width > _MANY_GROUPS)


class Workspace:
    """`work` is the struct; `grow` and `harvest` are the kernels that Python calls on it."""

    def __init__(self, job: Job, plan: Struct) -> None:
        self.work = work = plan.twin()
        work.features[:] = np.arange(len(work.features))
        if job.is_monotonic:
            work.node_floor[0], work.node_ceiling[0] = -np.inf, np.inf
        regression, absolute = (
            job.settings.is_regression,
            job.settings.criterion == "absolute_error",
        )
        self.grow = work.bind(grow, regression=regression)
        self.harvest = work.bind(harvest.harvest, regression=regression, absolute=absolute)


def plan_workspace(job: Job) -> Struct:
    """The struct of which each thread gets a twin."""
    plan = Struct(**_inputs(job), **_limits(job), **_buffers(job), **_AT_FIRST)
    _link_stages(plan, job)
    return plan


def _link_stages(work: Struct, job: Job) -> None:
    X, criterion, has_levels = job.table.X, job.settings.criterion, job.has_levels
    regression, absolute = job.settings.is_regression, criterion == "absolute_error"
    random, sparse = job.settings.splitter == "random", job.is_sparse
    double = isinstance(X, SparseRows) or X.itemsize == 8
    reads = {"random": random, "double": random and double}
    irregular, limited = has_levels or job.table.has_missing, work.least_rows > 1
    work.search = work.link(search, **reads, sparse=sparse, irregular=irregular, limited=limited)
    if work.most_rows_turned:
        widths = {"byte_ranks": job.table.cell_bytes == 1, "short_ranks": job.table.cell_bytes == 2}
        work.fetch_all_keys = work.link(columns.fetch_all_keys, **widths)
    scores = {
        "regression": regression,
        "grouped": job.targets.width > 1 or not regression,
        "logarithmic": criterion in ("entropy", "poisson"),
        "monotonic": job.is_monotonic,
    }
    if absolute:
        work.score = work.link(scoring.score_in_order, monotonic=job.is_monotonic)
    elif random:
        work.score = work.link(scoring.score_given_cuts, **scores)
    else:
        work.score = work.link(scoring.score_cuts, **scores, bounded=job.is_bounded)
    if job.sweeps:
        work.sweep = work.link(sweep_medians if absolute else sweep_sums, **scores)
    if job.sweeps or has_levels:
        work.sort = work.link(sort_keys)
    if has_levels:
        work.settle_levels = work.link(categories.settle_levels, **reads)
        if not random:
            work.order_levels = work.link(
                categories.order_levels, regression=regression, limited=limited
            )
    describes = {"regression": regression, "absolute": absolute}
    if job.is_monotonic:
        work.pass_bounds = work.link(leaves.pass_bounds, **describes)
    if absolute:
        work.note_median = work.link(leaves.note_median, **describes)
    if not random:
        work.place_thresholds = work.link(harvest.place_thresholds, sparse=sparse, double=double)


def _inputs(job: Job) -> dict[str, Any]:
    table, targets, X = job.table, job.targets, job.table.X
    if isinstance(X, SparseRows):
        cells, row_starts, row_columns = X.values, X.starts, X.columns
    else:
        cells, row_starts, row_columns = X, table.column_starts, targets.order[:0]
    return {
        "source": cells.view(np.uint8),
        "source_row": targets.order,
        "row_starts": row_starts,
        "row_columns": row_columns,
        "n_rows": len(X),
        "n_features": X.shape[1],
        "n_levels": job.n_levels,
        "by_row_rows": len(X) if len(table.by_row) else 0,
        "rank_mask": (1 << min(8 * table.cell_bytes, 31)) - 1,
        "n_entries": job.n_entries,
        "n_outputs": targets.n_outputs,
        "value_width": targets.width,
        "directions": np.array(job.settings.monotonic or (), np.float64),
        **{name: value for name, value in vars(targets).items() if name.startswith("entry_")},
        **{name: value for name, value in vars(table).items() if name != "X"},
    }


def _limits(job: Job) -> dict[str, Any]:
    settings, (n_rows, n_features) = job.settings, job.table.X.shape
    n_outputs, absolute = job.targets.n_outputs, settings.criterion == "absolute_error"
    in_leaf, in_split = settings.count_least_rows(n_rows)
    needs_gain = settings.max_leaf_nodes or settings.min_impurity_decrease
    needs_gain = needs_gain or settings.min_weight_fraction_leaf
    one_a_lane = settings.splitter == "random" and not absolute
    return {
        "max_features": min(settings.count_features(n_features), n_features),
        "max_depth": min(settings.max_depth or n_rows, n_rows),
        "max_leaves": min(settings.max_leaf_nodes or 0, n_rows),
        "least_rows": in_leaf * n_outputs,
        "least_rows_to_split": in_split * n_outputs,
        "least_weight_share": float(settings.min_weight_fraction_leaf),
        "least_gain_share": _least_gain_share(settings, job.targets),
        "shifts_targets": settings.criterion != "poisson",
        "pairs_are_easy": not job.is_monotonic,  # Any feature that parts two rows is the best.
        "pairs_need_no_score": not (
            needs_gain or job.is_monotonic or settings.criterion == "poisson"
        ),
        "sweeps_sparse": not absolute,
        "small_slots": LANES if one_a_lane else SLOTS,
        "large_slots": 1 if job.is_sparse or absolute else LANES,
        "half": job.n_entries + 2 * LANES & -LANES,
        "next_mark": 1,
        "gain_scale": 1.0,
        "most_rows_turned": job.most_rows_turned,
    }


def _least_gain_share(settings: Settings, targets: Targets) -> float:
    """`min_impurity_decrease` in the units of a gain over the root's weight."""
    decrease = float(settings.min_impurity_decrease) * (1 - 1e-12) / targets.scale
    if settings.min_impurity_decrease == 0:
        return NO_SPLIT
    if settings.criterion in ("gini", "squared_error"):
        return decrease / targets.scale / targets.n_outputs
    return decrease * math.log(2) if settings.criterion == "entropy" else decrease


def _buffers(job: Job) -> dict[str, Buffer]:
    settings, (n_rows, n_features), n = job.settings, job.table.X.shape, job.n_entries
    regression, groups, weight = settings.is_regression, job.targets.width, job.weight_type
    amount, n_nodes = _FLOAT if regression else weight, 2 * n_rows
    turned = job.most_rows_turned
    bins = min(MAX_BINS, n + 512)
    cells = min(groups * bins, scoring.CELLS_PER_ROW * n) if job.sweeps else groups * bins
    cells = max(cells, 4 * min(cells, n))
    absolute, levels = settings.criterion == "absolute_error", int(job.n_levels.max(initial=0))
    batches = SLOTS * min(SMALL, n + LANES) + 3 * LANES
    buffers = {"row_weights": Buffer(n_rows, weight), "features": Buffer(n_features, _INT)}

    def add(names: str, length: int, dtype: np.dtype[Any], needed: Any = True) -> None:
        length = length + 2 * LANES if needed else 0
        for name in names.split():
            buffers[name] = Buffer(length, dtype)

    # The rows of the tree, in two halves.
    add("row", 2 * n + 2 * LANES, _INT)
    add("weight", 2 * n + 2 * LANES, weight)
    add("label", 2 * n + 2 * LANES, _INT, not regression)
    add("target", 2 * n + 2 * LANES, _FLOAT, regression)
    # Its nodes.
    add("node_start node_size node_depth node_child node_code", n_nodes, _INT)
    add("node_left_row node_right_row", n_nodes, _INT)
    add("node_threshold", n_nodes, _FLOAT)
    add("node_floor node_ceiling", n_nodes, _FLOAT, job.is_monotonic)
    add("node_impurity node_weights", n_nodes, _FLOAT, absolute)
    add("node_value", 2 * n, _FLOAT, absolute)
    add("node_subset", 2 * n_nodes, _INT, levels)
    add(
        "listed", n * n.bit_length() // 2, _INT, levels
    )  # A row is on the smaller side log2 n times.
    add("open_nodes splits", n_rows, _INT)
    add("waiting_nodes", n_rows, _INT, settings.max_leaf_nodes)
    add("waiting_gains", n_rows, _FLOAT, settings.max_leaf_nodes)
    # The open node, and its candidates.
    add("state", 1, np.dtype(np.uint64))
    add("picks", n_features, _INT)
    add("row_offsets", n, _INT)
    add("all_low all_high", n_features, _INT, turned)
    add("turned", (turned + LANES) * (n_features + LANES) * job.table.cell_bytes, _BYTE, turned)
    add("amount", n, amount, regression)
    add("group best_keys", n, _INT)
    add("ends part_ends", groups, _INT)
    add("totals distance taken", groups, _FLOAT)
    add("zeros part_below", groups, amount)
    add("keys", min(max(n, SLOT_KEYS), SLOTS * (n + LANES)), _INT)
    add("values", n, _FLOAT, settings.splitter == "random")
    add("slot_low slot_high slot_feature slot_missing", SLOTS, _INT)
    add("slot_trust slot_threshold", SLOTS, _FLOAT)
    # Small nodes, histograms and bounds.
    add("cuts", batches, _INT)
    add("gains", batches, _FLOAT)
    add("batch_slot", batches // LANES, _INT)
    add("cell", min(n, CHUNK), _INT)
    add("cell_amount", min(n, CHUNK), amount)
    add("cell_weight", min(n, CHUNK), weight)
    add("histogram", cells, amount)
    add("weight_histogram", cells, weight, regression)
    add("spread_histogram", 4 * bins, _FLOAT)
    add("carry", groups * LANES, amount)
    add("border_gain border_weight spread", bins, _FLOAT)
    add("hopeful", bins, _INT)
    add("queue", 16 * bins, _INT)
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
    add("level_weight level_amount level_squares", levels, _FLOAT, levels)
    add("place", n, _LONG, job.is_sparse)
    add("feature_mark", n_features, _LONG, job.is_sparse)
    if not regression:
        buffers["amount"] = buffers["weight"]
    return buffers
