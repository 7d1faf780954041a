"""One fit's prepared rows, and which of the grower's ways they call for."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.matrices import SparseRows
from nearwood.algorithms.trees import scoring
from nearwood.algorithms.trees.constants import CACHED_BYTES, LANES, SMALL, TINY
from nearwood.algorithms.trees.sampling import Sampler
from nearwood.algorithms.trees.settings import Settings
from nearwood.algorithms.trees.table import Table
from nearwood.algorithms.trees.targets import Targets
from nearwood.runtime.buffers import CACHE_LINE, round_up

_MANY_GROUPS = 32  # From here on, a histogram of all groups may cost more than a sort.
_TURNED_PER_DRAWN = 3  # Whole rows are read if at least one feature in so many is drawn,
_TURNED_BYTES = 1 << 19  # and they fit the cache.
_SMALL_TABLE = 512  # Rows; with fewer, neither flocks nor tallies are worth compiling.
_FLOCK_DRAWS = 128  # A flock's draws cost the square of their number.
_SHARED_CELLS = 1 << 18  # Rows times features drawn, from which threads share a tree.


@dataclass(frozen=True)
class Job:
    """All that the trees of one fit share."""

    table: Table
    targets: Targets
    settings: Settings
    n_levels: NDArray[np.int32]
    sampler: Sampler

    @property
    def n_entries(self) -> int:
        return len(self.table.X) * self.targets.n_outputs

    @cached_property
    def has_levels(self) -> bool:
        return bool(self.n_levels.any())

    @property
    def is_sparse(self) -> bool:
        return isinstance(self.table.X, SparseRows)

    @property
    def is_double(self) -> bool:
        return isinstance(self.table.X, SparseRows) or self.table.X.itemsize == 8

    @cached_property
    def is_monotonic(self) -> bool:
        return any(self.settings.monotonic or ())

    @property
    def is_bounded(self) -> bool:
        """Whether `bounds.py` applies."""
        criterion, one_output = self.settings.criterion, self.targets.n_outputs == 1
        quadratic = criterion == "gini" or (criterion == "squared_error" and one_output)
        return quadratic and not self.is_monotonic

    @property
    def most_rows_by_row(self) -> int:
        """The size up to which a node reads the copy of the table that is stored by row.

        A larger one has two rows or more in each cache line of a column.
        """
        table = self.table
        return len(table.X) * 2 * min(table.cell_bytes, 4) // CACHE_LINE if len(table.by_row) else 0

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
    def _is_plain(self) -> bool:
        """Whether every cut between two ranks is allowed, and scored by sums."""
        table, settings = self.table, self.settings
        if settings.splitter == "random" or settings.criterion == "absolute_error":
            return False
        if self.has_levels or table.has_missing or self.is_monotonic:
            return False
        return settings.count_least_rows(len(table.X))[0] == 1 and len(table.by_row) > 0

    @cached_property
    def has_flocks(self) -> bool:
        """Whether `flocks.py` applies, and is quicker than `whole_rows.py`."""
        settings, (n_rows, n_features) = self.settings, self.table.X.shape
        if settings.criterion == "poisson" or settings.max_leaf_nodes or self.targets.n_outputs > 1:
            return False
        drawn = settings.count_features(n_features)
        few_draws = drawn <= (_FLOCK_DRAWS if 2 * drawn < n_features else LANES)
        return self._is_plain and few_draws and n_rows >= _SMALL_TABLE

    @cached_property
    def most_rows_rated(self) -> int:
        """The size up to which `whole_rows.py` applies, and is quicker: 0 if at none."""
        if self.has_flocks or not self._is_plain:
            return 0
        n_features = self.table.X.shape[1]
        drawn = self.settings.count_features(n_features) * LANES // round_up(n_features, LANES)
        return min(2 * drawn, TINY) if drawn > 1 else 0

    @cached_property
    def least_rows_tallied(self) -> int:
        """The size from which `tallies.py` applies: 0 if at none.

        Where rows miss the cache, fetching their keys first has more of them on the way at once.
        """
        settings, table, n_rows = self.settings, self.table, len(self.table.X)
        if settings.is_regression or settings.splitter == "random" or self.is_sparse:
            return 0
        if settings.count_least_rows(n_rows)[0] > 1 or n_rows < _SMALL_TABLE:
            return 0
        by_row = self.most_rows_by_row if table.by_row.size > CACHED_BYTES else 0
        least = max(SMALL, by_row, self.most_rows_turned) + 1
        return least if least <= self.n_entries else 0

    @cached_property
    def sweeps(self) -> bool:
        """Whether some node may need its rows in order."""
        if self.is_sparse or self.settings.criterion == "absolute_error":
            return True
        wide = self.table.top_key >= scoring.FEW_KEYS and not self.is_bounded
        return self.settings.splitter == "best" and (wide or self.targets.width > _MANY_GROUPS)

    @property
    def is_worth_sharing(self) -> bool:
        """Whether `branches.py` applies. With a limit on leaves, all nodes compete."""
        drawn = self.settings.count_features(self.table.X.shape[1])
        return self.n_entries * drawn >= _SHARED_CELLS and not self.settings.max_leaf_nodes
