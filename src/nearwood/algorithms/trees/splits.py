"""The tree so far: its splits, numbered as they are made, and their children.

Split s has the nodes 2s and 2s + 1, and `node_split` leads from a node to its own split, or is 0
for a leaf. Split 0 is none, and only stands above the root. What siblings share is stored once.
"""

import numpy as np

from nearwood.algorithms.trees.constants import NONE_MISSING, Word, Work
from nearwood.algorithms.trees.rows import is_pure
from nearwood.runtime.jit import inlined


@inlined
def depth_of(work: Work, node: Word) -> Word:
    return work.split_depth[node >> 1]


@inlined
def add_split(work: Work, to: Word, n_left: Word, feature: Word, missing_side: Word) -> int:
    """Number a split of the open node, whose rows now lie from `to` on, the left child's first."""
    split, node, size = work.n_splits, work.node, work.size
    missing_left = 2 * n_left > size if missing_side == NONE_MISSING else missing_side
    work.split_code[split] = 2 * feature + missing_left
    work.split_depth[split], work.n_splits = depth_of(work, node) + 1, split + 1
    left, right = 2 * split, 2 * split + 1
    work.node_start[left], work.node_start[right] = to, to + n_left
    work.node_size[left], work.node_size[right] = n_left, size - n_left
    work.node_split[left] = work.node_split[right] = 0
    return split


@inlined
def accept(work: Work, node: Word, split: Word) -> None:
    """Make a split part of the tree, and list those of its children that have to be opened."""
    work.node_split[node], n = split, work.n_open
    opens_all = (work.note_median | work.pass_bounds) != 0
    for child in (2 * split + 1, 2 * split):
        pure = is_pure(work, np.int64(work.node_start[child]), np.int64(work.node_size[child]))
        work.open_nodes[n], n = child, n + (opens_all | (not pure))
    work.n_open, work.n_leaves, work.n_mixed = n, work.n_leaves + 1, work.n_mixed - 1
