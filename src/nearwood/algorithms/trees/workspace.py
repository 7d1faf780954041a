"""One thread's working memory, and the stages that are linked into it.

    harvest ──> grow ──> search ──> score ──> tally, sort, sweep
                  │         └─────> fetch_all_keys, rate_features, order_levels
                  └────> split_flock, settle_levels, pass_bounds, note_median

Each stage is compiled for the options that concern it alone, and only if the job can reach it.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.matrices import SparseRows
from nearwood.algorithms.trees import categories, columns, harvest, leaves, scoring
from nearwood.algorithms.trees.buffers import plan_buffers
from nearwood.algorithms.trees.constants import LANES, NO_SPLIT, SLOTS
from nearwood.algorithms.trees.flocks import split_flock
from nearwood.algorithms.trees.grow import RESUME, grow
from nearwood.algorithms.trees.job import Job
from nearwood.algorithms.trees.medians import sweep_medians
from nearwood.algorithms.trees.sampling import NO_ALIASES
from nearwood.algorithms.trees.search import search
from nearwood.algorithms.trees.settings import Settings
from nearwood.algorithms.trees.sorting import sort_keys
from nearwood.algorithms.trees.sweep import sweep_sums
from nearwood.algorithms.trees.tallies import tally
from nearwood.algorithms.trees.targets import Targets
from nearwood.algorithms.trees.whole_rows import rate_features
from nearwood.runtime.structs import Struct
from nearwood.runtime.threads import check_interrupt

_STAGES = """grow search fetch_all_keys score sort sweep order_levels settle_levels pass_bounds
    note_median split_flock rate_features tally"""
_COUNTERS = """node start size groups stride max_slots n_slots wanted drawn varied searching effort
    tree_key is_grown n_splits n_open n_waiting n_leaves n_mixed n_listed n_branches most_branch
    n_penned full_pen n_flock n_tallied n_handed tally_stride n_queued leading_slot leading_cut
    best_feature best_missing best_cut has_best_keys swept_cut mark features_marked"""
_MEASURES = """node_weight centre base terms amount_total least_weight least_gain best_gain
    best_trust best_threshold swept_gain leading_gain"""


class Workspace:
    """`work` is the struct, and `harvest` the kernel that copies finished trees out of it."""

    def __init__(self, job: Job, plan: Struct) -> None:
        self.work = work = plan.twin()
        work.features[:] = np.arange(len(work.features))
        if job.is_monotonic:
            work.node_floor[0], work.node_ceiling[0] = -np.inf, np.inf
        regression = job.settings.is_regression
        absolute = job.settings.criterion == "absolute_error"
        self._grow = work.bind(grow, regression=regression)
        self.harvest = work.bind(harvest.harvest, regression=regression, absolute=absolute)

    def grow(self, seed: int, beginning: int) -> None:
        """Grow until no node is left to open."""
        self._grow(seed, beginning)
        while not self.work.is_grown:
            check_interrupt()
            self._grow(seed, RESUME)


def plan_workspace(job: Job, n_entries: int) -> Struct:
    """The struct of which each thread gets a twin, with room for so many entries."""
    fields = _inputs(job) | _limits(job) | plan_buffers(job, n_entries)
    fields["half"] = n_entries + 2 * LANES & -LANES
    plan = Struct(counters=f"{_STAGES} {_COUNTERS}", measures=_MEASURES, **fields)
    _link_stages(plan, job)
    return plan


def _link_stages(work: Struct, job: Job) -> None:
    criterion, has_levels = job.settings.criterion, job.has_levels
    regression, absolute = job.settings.is_regression, criterion == "absolute_error"
    random, sparse = job.settings.splitter == "random", job.is_sparse
    reads = {"random": random, "double": random and job.is_double}
    irregular = has_levels or job.table.has_missing
    work.grow = work.link(grow, regression=regression)
    work.search = work.link(search, **reads, sparse=sparse, irregular=irregular)
    if work.most_rows_turned:
        widths = {"byte_ranks": job.table.cell_bytes == 1, "short_ranks": job.table.cell_bytes == 2}
        work.fetch_all_keys = work.link(columns.fetch_all_keys, **widths)
    if job.least_rows_tallied:
        work.tally = work.link(tally, regression=False, byte_ranks=job.table.cell_bytes == 1)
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
    if job.has_flocks:
        work.split_flock = work.link(split_flock, **scores)
    if job.most_rows_rated:
        work.rate_features = work.link(rate_features, **scores)
    if job.sweeps:
        work.sweep = work.link(sweep_medians if absolute else sweep_sums, **scores)
    if job.sweeps or has_levels:
        work.sort = work.link(sort_keys)
    if has_levels:
        work.settle_levels = work.link(categories.settle_levels, **reads)
        if not random:
            work.order_levels = work.link(categories.order_levels, regression=regression)
    describes = {"regression": regression, "absolute": absolute}
    if job.is_monotonic:
        work.pass_bounds = work.link(leaves.pass_bounds, **describes)
    if absolute:
        work.note_median = work.link(leaves.note_median, **describes)


def _inputs(job: Job) -> dict[str, Any]:
    table, targets, X = job.table, job.targets, job.table.X
    bag = job.sampler.bag
    chances, pairs = bag.aliases if bag else NO_ALIASES
    cells: NDArray[Any]
    if isinstance(X, SparseRows):
        cells, row_starts, row_columns = X.values, X.starts, X.columns
    else:
        cells, row_starts, row_columns = X, table.column_starts, targets.order[:0]
    return {
        "source": cells.view(np.uint8),
        "source_is_double": job.is_double,
        "source_is_sparse": job.is_sparse,
        "n_draws": bag.n_draws if bag else 0,
        "n_aliases": len(chances),
        "alias_chances": chances,
        "alias_pairs": pairs,
        "source_row": targets.order,
        "row_starts": row_starts,
        "row_columns": row_columns,
        "n_rows": len(X),
        "n_features": X.shape[1],
        "n_levels": job.n_levels,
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
        "keeps_thresholds": settings.splitter == "random",
        "sweeps_sparse": not absolute,
        "small_slots": LANES if one_a_lane else SLOTS,
        "large_slots": 1 if job.is_sparse or absolute else LANES,
        "next_mark": 1,
        "gain_scale": 1.0,
        "most_rows_by_row": job.most_rows_by_row,
        "most_rows_turned": job.most_rows_turned,
        "most_rows_rated": job.most_rows_rated,
        "least_rows_tallied": job.least_rows_tallied,
    }


def _least_gain_share(settings: Settings, targets: Targets) -> float:
    """`min_impurity_decrease` in the units of a gain over the root's weight."""
    decrease = float(settings.min_impurity_decrease) * (1 - 1e-12) / targets.scale
    if settings.min_impurity_decrease == 0:
        return NO_SPLIT
    if settings.criterion in ("gini", "squared_error"):
        return decrease / targets.scale / targets.n_outputs
    return decrease * math.log(2) if settings.criterion == "entropy" else decrease
