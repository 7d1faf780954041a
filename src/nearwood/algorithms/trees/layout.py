"""A forest laid out for walking: two integers a node.

The first is the threshold, as a *key*: a float's bits, changed so that they compare as integers,
which is quicker. For float32 rows it is first rounded down, which changes no answer. The second
is a link, with these bits from the lowest:

    feature | 1 if missing values go right | 1 if a category | size of the left subtree

The left child follows its parent. A leaf has a size of -1 and a threshold below every key, so a
step from it goes "right" and stays there; the low bits of that threshold say what it predicts.
"""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.trees.caps import CAP, build_cap
from nearwood.algorithms.trees.constants import MIXED, PURE, Work
from nearwood.algorithms.trees.nodes import count_subtrees
from nearwood.runtime.jit import inlined, kernel
from nearwood.runtime.simd import at
from nearwood.runtime.structs import Struct
from nearwood.runtime.threads import blocks, each

if TYPE_CHECKING:
    from nearwood.algorithms.trees.forest import Forest

_BLOCK_NODES = 1 << 17


def fits_32_bits(forest: "Forest") -> bool:
    """Whether each link and each leaf fits; if not, the layout for float64 serves."""
    largest = int(np.diff(forest.starts).max())
    link_bits = largest.bit_length() + (forest.n_features - 1).bit_length() + 2
    return link_bits < 32 and largest + forest.values.shape[1] < 1 << 23


def lay_out(
    forest: "Forest", offsets: dict[str, Any], double: bool, sparse: bool, threads: int
) -> Any:
    """The struct that `walk.py` reads. For sparse rows, only the columns in use are numbered."""
    key, n_trees = np.dtype(np.int64 if double else np.int32), forest.n_trees
    columns = np.arange(forest.n_features)
    if sparse:
        used = np.bincount(forest.codes[forest.codes >= 0] >> 1, minlength=1)
        columns = np.flatnonzero(used) if used.any() else columns[:1]
    places = np.full(forest.n_features, len(columns), np.int32)
    places[columns] = np.arange(len(columns))
    subset_starts = np.append(0, forest.subset_sizes.cumsum())
    model = Struct(
        nodes=np.empty(2 * len(forest.codes), key),
        roots=forest.starts,
        n_trees=n_trees,
        values=np.ascontiguousarray(forest.values, np.float64),
        value_starts=offsets["values"],
        width=forest.values.shape[1],
        n_classes=forest.n_classes[0] if len(forest.n_classes) == 1 else 0,
        n_columns=len(columns),
        places=places,
        feature_bits=(len(columns) - 1).bit_length(),
        n_levels=forest.n_levels[columns],
        subset_starts=subset_starts,
        subset_levels=forest.subset_levels.astype(np.int32),
        subset_filters=np.zeros(len(subset_starts), np.int64),
        cap_sizes=np.zeros(n_trees, np.int32),
        cap_nodes=np.zeros((n_trees, CAP, 2), key),
        cap_survivors=np.zeros((n_trees, CAP), np.int32),
        cap_exits=np.zeros((n_trees, CAP), np.int32),
        infinity=int(np.array(np.inf, f"f{key.itemsize}").view(key)),
        lowest=int(np.iinfo(key).min),
    )
    fill = model.bind(_fill, double=double)

    def fill_some(span: tuple[int, int]) -> None:
        def part(name: str) -> NDArray[Any]:
            return getattr(forest, name)[offsets[name][span[0]] : offsets[name][span[1]]]

        codes = part("codes").astype(np.int32)
        sizes, rows = np.empty_like(codes), np.zeros_like(codes)
        rows[codes < 0 if forest.criterion else ...] = part("row_counts")
        count_subtrees(codes, sizes, rows)
        arrays = codes, sizes, rows, part("thresholds").astype(np.float64)
        fill(*arrays, *span, offsets["subset_sizes"][span[0]], forest.criterion is None)

    each(fill_some, blocks(n_trees, _BLOCK_NODES * n_trees // len(forest.codes) + 1), threads)
    return model


@kernel
def _fill(
    model: Work,
    codes: NDArray[np.int32],
    sizes: NDArray[np.int32],
    rows: NDArray[np.int32],
    thresholds: NDArray[np.float64],
    first: int,
    stop: int,
    subset: int,
    all_have_values: bool,
) -> None:
    bits, base, split = model.feature_bits, model.roots[first], 0
    nodes = at(model.nodes, 2 * base)
    for tree in range(first, stop):
        value = model.n_classes
        for i in range(model.roots[tree] - base, model.roots[tree + 1] - base):
            code = codes[i]
            if code < 0:
                names_class = code != MIXED and model.n_classes > 0
                nodes[2 * i] = model.lowest + (PURE - code if names_class else value)
                nodes[2 * i + 1], value = -1 << bits + 2, value + (not names_class)
                continue
            column = model.places[code >> 1]
            nodes[2 * i + 1] = np.int64(sizes[i + 1]) << bits + 2 | (~code & 1) << bits | column
            nodes[2 * i] = _key_at_most(model, thresholds[split])
            if model.n_levels[column]:
                for place in range(model.subset_starts[subset], model.subset_starts[subset + 1]):
                    model.subset_filters[subset] |= 1 << (model.subset_levels[place] & 63)
                nodes[2 * i], subset = subset, subset + 1
                nodes[2 * i + 1] |= 2 << bits
            split, value = split + 1, value + all_have_values
        build_cap(model, tree, at(rows, model.roots[tree] - base))


@inlined
def _key_at_most(model: Work, threshold: float) -> int:
    rounded = np.float64(threshold) if model.double else np.float32(threshold)
    bits = rounded.view(np.int64) if model.double else np.int64(rounded.view(np.int32))
    return (model.lowest - bits if bits < 0 else bits) - (rounded > threshold)
