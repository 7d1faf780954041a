"""The subsets of category splits as *filters*: a bit for each level, set if it goes right.

The last two bits are for unseen and missing values. In a column with too many levels for that,
levels share bits, and a clear bit is confirmed in the sorted subset, whose number stands in the
word before the filter.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from nearwood.algorithms.trees.constants import Word, Work
from nearwood.runtime.jit import inlined, subroutine

if TYPE_CHECKING:
    from nearwood.algorithms.trees.forest import Forest

FILTER_BITS = 1024
MOST_WORDS = 1 + FILTER_BITS // 32
_NO_FILTERS = {
    "filters": np.zeros(0, np.int32),
    "filter_starts": np.zeros(0, np.int64),
    "subset_starts": np.zeros(0, np.int64),
    "subset_levels": np.zeros(0, np.int32),
}


def has_many_levels(forest: "Forest") -> bool:
    """Whether some levels share bits."""
    return len(forest.subset_sizes) > 0 and int(forest.n_levels.max()) + 2 > FILTER_BITS


def make_filters(forest: "Forest") -> dict[str, Any]:
    """The fields of a layout that this module reads."""
    if not len(forest.subset_sizes):
        return _NO_FILTERS
    codes = forest.codes[forest.codes >= 0]
    codes = codes[forest.n_levels[codes >> 1] > 0]
    n_levels = forest.n_levels[codes >> 1].astype(np.int64)
    sizes = np.minimum(n_levels + 2, FILTER_BITS) + 31 >> 5
    starts, levels = (sizes + 1).cumsum() - sizes, forest.subset_levels.astype(np.int32)
    right = np.ones(32 * (starts[-1] + sizes[-1]), bool)
    right[np.repeat(32 * starts, forest.subset_sizes) + levels % FILTER_BITS] = False
    right[(32 * starts + (n_levels + 1) % FILTER_BITS)[codes & 1 == 1]] = False
    filters = np.packbits(right, bitorder="little").view("<i4")
    filters[starts - 1] = np.arange(len(starts))
    return {
        "filters": filters,
        "filter_starts": starts,
        "subset_starts": np.append(0, forest.subset_sizes.cumsum()),
        "subset_levels": levels,
    }


@inlined
def code_of(model: Work, value: float, column: int) -> int:
    """A category's key is its code. Whatever is no code counts as a level that was never seen."""
    unseen = model.n_levels[column]
    code = np.int64(value) if 0 <= value < unseen else unseen
    return (code if code == value else unseen + np.isnan(value)) ^ model.lowest


@inlined
def passes_filter(model: Work, start: int, link: int, key: int) -> int:
    """A number whose lowest bit is 1 if the key goes right."""
    passes = model.filters[start + ((key & FILTER_BITS - 1) >> 5)] >> (key & 31)
    if model.many_levels:
        n_levels, code = model.n_levels[link & ~(-1 << model.feature_bits)], key ^ model.lowest
        if ~passes & 1 & (n_levels + 2 > FILTER_BITS):
            if code > n_levels:
                return link >> model.feature_bits
            return _is_absent(model, model.filters[start - 1], code)
    return passes


@subroutine
def _is_absent(model: Work, subset: int, code: int) -> Word:
    first = model.subset_starts[subset]
    length = model.subset_starts[subset + 1] - first
    while length > 1:
        half = length >> 1
        first, length = first + half * (model.subset_levels[first + half] <= code), length - half
    return np.int64(length == 0 or model.subset_levels[first] != code)
