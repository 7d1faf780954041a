"""A forest laid out for walking: two integers a node.

The first is the threshold, as a *key*: a float's bits, changed so that they compare as integers.
Keys are stored with the sign bit flipped, and compared as unsigned. For float32 rows the threshold
is first rounded down, which changes no answer. A split of a category has its filter's place there,
which is below every key. The second is a link, with these bits from the lowest:

    feature | 1 if missing values go right | 1 if a category | distance to the left child

The right child follows the left one. A leaf has a link of 0, and for a threshold infinity plus a
*payload*: a class or, counting on from the classes, a row of the tree's values.
"""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.trees.caps import CAP, build_cap
from nearwood.algorithms.trees.constants import MIXED, PURE, Word, Work
from nearwood.algorithms.trees.nodes import count_subtrees
from nearwood.algorithms.trees.subsets import MOST_WORDS, make_filters
from nearwood.runtime.jit import inlined, kernel
from nearwood.runtime.simd import at
from nearwood.runtime.structs import Struct
from nearwood.runtime.threads import blocks, each

if TYPE_CHECKING:
    from nearwood.algorithms.trees.forest import Forest

_BLOCK_NODES = 1 << 17


def fits_32_bits(forest: "Forest") -> bool:
    """Whether each link and each leaf fits; if not, the layout for float64 serves."""
    largest = int((forest.starts[1:] - forest.starts[:-1]).max())
    link_bits = largest.bit_length() + (forest.n_features - 1).bit_length() + 2
    filters_fit = MOST_WORDS * len(forest.subset_sizes) < 1 << 31
    return link_bits < 32 and largest + forest.values.shape[1] < 1 << 23 and filters_fit


def lay_out(
    forest: "Forest", offsets: dict[str, Any], double: bool, numbered: bool, threads: int
) -> Struct:
    """The struct that `walk.py` reads. `numbered` leaves give their number as their payload."""
    key, n_trees = np.dtype(np.int64 if double else np.int32), forest.n_trees
    model = Struct(
        nodes=np.empty(2 * len(forest.codes), key),
        roots=forest.starts,
        n_trees=n_trees,
        numbered=numbered,
        all_have_values=forest.criterion is None,
        values=np.ascontiguousarray(forest.values, np.float64),
        value_starts=offsets["values"],
        width=forest.values.shape[1],
        n_classes=forest.n_classes[0] if len(forest.n_classes) == 1 else 0,
        majority=_majority(forest),
        n_columns=forest.n_features,
        feature_bits=(forest.n_features - 1).bit_length(),
        n_levels=forest.n_levels,
        **make_filters(forest),
        cap_sizes=np.zeros(n_trees, np.int32),
        cap_nodes=np.zeros((n_trees, CAP, 2), key),
        cap_survivors=np.zeros((n_trees, CAP), np.int32),
        cap_exits=np.zeros((n_trees, CAP), np.int32),
        infinity=int(np.array(np.inf, f"f{key.itemsize}").view(key)),
        lowest=-(1 << 8 * key.itemsize - 1),
    )
    fill = model.bind(_fill, double=double)

    def fill_some(span: tuple[int, int]) -> None:
        def part(name: str) -> NDArray:
            return getattr(forest, name)[offsets[name][span[0]] : offsets[name][span[1]]]

        codes = part("codes").astype(np.int32)
        rows, scratch = np.zeros_like(codes), np.empty(2 * len(codes), np.int32)
        rows[codes < 0 if forest.criterion else ...] = part("row_counts")
        count_subtrees(codes, scratch, rows)
        thresholds = part("thresholds").astype(np.float64)
        fill(codes, rows, thresholds, scratch, *span, offsets["subset_sizes"][span[0]])

    each(fill_some, blocks(n_trees, _BLOCK_NODES * n_trees // len(forest.codes) + 1), threads)
    return model


def _majority(forest: "Forest") -> float:
    """The votes above which a class has won, with room for rounding."""
    shares = forest.values
    if len(forest.n_classes) != 1 or shares.min(initial=0) < 0:
        return np.inf
    most = np.max(shares.sum(axis=1, dtype=np.float64), initial=1)
    return float(most * forest.n_trees / 2 * (1 + 1e-6))


@kernel
def _fill(
    model: Work,
    codes: NDArray[np.int32],
    rows: NDArray[np.int32],
    thresholds: NDArray[np.float64],
    scratch: NDArray[np.int32],
    first: int,
    stop: int,
    subset: int,
) -> None:
    """Lay out the trees first..stop-1, whose `codes`, `rows` and `thresholds` these are."""
    stack, busy, i, split = at(scratch, 0), at(scratch, len(codes)), 0, 0
    for tree in range(first, stop):
        nodes, value, left = at(model.nodes, 2 * model.roots[tree]), model.n_classes, 1
        stack[0] = top = 0
        for number in range(model.roots[tree + 1] - model.roots[tree]):
            code, node = codes[i], stack[top]
            busy[node], i = rows[i], i + 1
            if code < 0:
                names_class = (code != MIXED) & (model.n_classes > 0)
                payload = number if model.numbered else PURE - code if names_class else value
                nodes[2 * node], nodes[2 * node + 1] = model.infinity + payload ^ model.lowest, 0
                value, top = value + (not names_class), top - 1
                continue
            column, bits = code >> 1, model.feature_bits
            nodes[2 * node + 1] = left - node << bits + 2 | (~code & 1) << bits | column
            nodes[2 * node] = _key_at_most(model, thresholds[split]) ^ model.lowest
            if model.n_levels[column]:
                nodes[2 * node], subset = model.filter_starts[subset], subset + 1
                nodes[2 * node + 1] |= 2 << bits
            stack[top], stack[top + 1] = left + 1, left
            top, left, split, value = top + 1, left + 2, split + 1, value + model.all_have_values
        build_cap(model, tree, busy)


@inlined
def _key_at_most(model: Work, threshold: float) -> Word:
    rounded = np.float64(threshold) if model.double else np.float32(threshold)
    bits = rounded.view(np.int64) if model.double else np.int64(rounded.view(np.int32))
    key = (model.lowest - bits if bits < 0 else bits) - (rounded > threshold)
    return min(key, model.infinity - 1)  # The key of infinity is for missing values.
