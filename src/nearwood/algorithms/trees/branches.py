"""One tree on many threads.

A *branch* is a node that is left unopened. Another thread copies its rows to its own workspace,
grows it, and copies the rows and new nodes back. A large branch is grown only until it falls into
smaller ones, and the last round grows all that are small. The tree is the one that a single thread
would grow, as a node's search depends only on its rows and its path from the root.
"""

import threading
from collections.abc import Callable
from functools import partial
from itertools import chain
from queue import Empty, SimpleQueue

import numpy as np

from nearwood.algorithms.trees.grow import NEW_BRANCH, NEW_TREE
from nearwood.algorithms.trees.workspace import Workspace
from nearwood.runtime.structs import Struct
from nearwood.runtime.threads import each

_SHARES = 2  # A branch is large if a thread's share of the rows would not hold so many.
# The buffers of `buffers.py` that a branch takes with it: by row, by node and by split.
_OF_ROWS = "row weight label target"
_OF_NODES = """node_start node_size node_split node_floor node_ceiling node_impurity node_weights
    node_value"""
_OF_SPLITS = """split_code split_depth split_path split_below split_above split_threshold
    split_subset"""


class SharedTree:
    """Grows trees in `home`, one at a time, helped by workspaces that hold `most_entries`."""

    def __init__(
        self, home: Workspace, make_space: Callable[[], Workspace], most_entries: int, threads: int
    ) -> None:
        self._most_entries = most_entries
        self._home, self._make_space, self._threads = home, make_space, threads
        self._idle: SimpleQueue[Workspace] = SimpleQueue()
        self._numbering = threading.Lock()
        widths = {"node_value": home.work.n_outputs, "split_subset": 2}
        self._rows, self._nodes, self._splits = (
            {name: widths.get(name, 1) for name in names.split() if len(getattr(home.work, name))}
            for names in (_OF_ROWS, _OF_NODES, _OF_SPLITS)
        )

    def grow(self, seed: int) -> None:
        """Grow a tree on the home's `row_weights`."""
        work = self._home.work
        size = np.count_nonzero(work.row_weights) * work.n_outputs
        work.most_branch = min(_most_in_part(size), self._most_entries)
        self._home.grow(seed, NEW_TREE)
        waiting = work.branches[: work.n_branches].tolist()
        size_of, largest = work.node_size.item, size // (_SHARES * self._threads)
        while waiting:
            waiting.sort(key=size_of, reverse=True)
            large = [node for node in waiting if size_of(node) > largest]
            now, grow = large or waiting, partial(self._grow_branch, seed, bool(large))
            waiting = [*waiting[len(now) :], *chain(*each(grow, now, self._threads))]

    def _grow_branch(self, seed: int, is_large: bool, node: int) -> list[int]:
        """Grow a node in an idle workspace, and give the branches that it leaves in turn."""
        try:
            space = self._idle.get_nowait()
        except Empty:
            space = self._make_space()
        home, work = self._home.work, space.work
        start, size = home.node_start.item(node), home.node_size.item(node)
        work.most_branch = _most_in_part(size) if is_large else 0
        work.least_weight, work.least_gain = home.least_weight, home.least_gain
        _copy(self._rows, home, start, work, 0, size)
        _copy(self._nodes, home, node, work, node & 1, 1)
        _copy(self._splits, home, node >> 1, work, 0, 1)
        work.open_nodes[0], work.node_start[node & 1] = node & 1, 0
        space.grow(seed, NEW_BRANCH)
        other = (start + home.half) % (2 * home.half)
        _copy(self._rows, work, 0, home, start, size)
        _copy(self._rows, work, work.half, home, other, size)  # A leaf may end in either half.
        starts = work.node_start[: 2 * work.n_splits]
        starts += np.where(starts < work.half, start, other - work.half)
        branches = self._graft(work, node)
        self._idle.put(space)
        return branches

    def _graft(self, work: Struct, node: int) -> list[int]:
        """Put a branch's splits at home, under new numbers, and give its own branches."""
        home, n_splits, n_listed = self._home.work, work.n_splits, work.n_listed
        with self._numbering:
            shift, listed = home.n_splits - 1, home.n_listed
            home.n_splits, home.n_listed = shift + n_splits, listed + n_listed
            home.n_leaves += work.n_leaves - 1
            home.n_mixed += work.n_mixed
        splits = work.node_split[: 2 * n_splits]
        splits += shift * (splits > 0)
        work.split_subset[: 2 * n_splits] += listed
        home.listed[listed : listed + n_listed] = work.listed[:n_listed]
        _copy(self._nodes, work, node & 1, home, node, 1)
        _copy(self._nodes, work, 2, home, 2 * shift + 2, 2 * n_splits - 2)
        _copy(self._splits, work, 1, home, shift + 1, n_splits - 1)
        return (work.branches[: work.n_branches] + 2 * shift).tolist()


def _copy(
    widths: dict[str, int], source: Struct, first: int, target: Struct, to: int, count: int
) -> None:
    for name, width in widths.items():
        cells = getattr(source, name)[first * width : (first + count) * width]
        getattr(target, name)[to * width : (to + count) * width] = cells


def _most_in_part(size: int) -> int:
    """Splits that only peel a few rows off a node are not worth a round each."""
    return size * 3 // 4
