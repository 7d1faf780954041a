"""The subsets of category splits as *filters*: a bit for each level, set if it goes right.

The last two bits are for unseen and missing values. In a column with too many levels for that,
levels share bits, and a clear bit is confirmed in the sorted subset.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from nearwood.algorithms.trees.constants import Word, Work
from nearwood.runtime.jit import inlined, subroutine

if TYPE_CHECKING:
    from nearwood.algorithms.trees.forest import Forest

FILTER_BITS = 1024


def has_many_levels(forest: "Forest") -> bool:
    """Whether some levels share bits, or filters lie too far to be addressed by a threshold."""
    most = int(forest.n_levels.max()) + 2
    return most > FILTER_BITS or most * len(forest.subset_sizes) >= 2**31 - 64


def make_filters(forest: "Forest") -> dict[str, Any]:
    """The fields of a layout that this module reads. Bit 0 is set, and serves numeric splits."""
    codes = forest.codes[forest.codes >= 0] if len(forest.subset_sizes) else forest.codes[:0]
    codes = codes[forest.n_levels[codes >> 1] > 0]
    n_levels = forest.n_levels[codes >> 1].astype(np.int64)
    starts = np.append(1, np.minimum(n_levels + 2, FILTER_BITS)).cumsum()
    levels = forest.subset_levels.astype(np.int32)
    right = np.ones(starts[-1] + 32 & -32, bool)
    right[np.repeat(starts[:-1], forest.subset_sizes) + levels % FILTER_BITS] = False
    right[(starts[:-1] + (n_levels + 1) % FILTER_BITS)[codes & 1 == 1]] = False
    return {
        "filters": np.packbits(right, bitorder="little").view("<i4"),
        "filter_starts": starts,
        "many_levels_somewhere": has_many_levels(forest),
        "subset_starts": np.append(0, forest.subset_sizes.cumsum()),
        "subset_levels": levels,
    }


@inlined
def subset_threshold(model: Work, subset: int) -> int:
    """What a split of a category has for its threshold. It is below every key."""
    return subset if model.many_levels_somewhere else model.filter_starts[subset]


@inlined
def code_of(model: Work, value: float, column: int) -> int:
    """A category's key is its code. Whatever is no code counts as a level that was never seen."""
    unseen = model.n_levels[column]
    code = np.int64(value) if 0 <= value < unseen else unseen
    return (code if code == value else unseen + np.isnan(value)) ^ model.lowest


@inlined
def passes_filter(model: Work, threshold: int, link: int, key: int, shift: int) -> int:
    """A number whose lowest bit is 0 if this is a split of a category that sends the key left."""
    is_subset = link << 64 - shift >> 63
    if not model.many_levels:
        bit = np.int64(np.uint32(threshold + key & ~model.lowest)) & is_subset
        return model.filters[bit >> 5] >> (bit & 31)
    bit = model.filter_starts[threshold & is_subset] + (key & FILTER_BITS - 1) & is_subset
    passes, n_levels = (
        model.filters[bit >> 5] >> (bit & 31),
        model.n_levels[link & ~(-1 << shift - 2)],
    )
    if ~passes & 1 & (n_levels + 2 > FILTER_BITS):
        code = key ^ model.lowest
        return link >> shift - 2 if code > n_levels else _is_absent(model, threshold, code)
    return passes


@subroutine
def _is_absent(model: Work, subset: int, code: int) -> Word:
    first = model.subset_starts[subset]
    length = model.subset_starts[subset + 1] - first
    while length > 1:
        half = length >> 1
        first, length = first + half * (model.subset_levels[first + half] <= code), length - half
    return np.int64(length == 0 or model.subset_levels[first] != code)
