"""Whether trees can be handed to something that rounds its input.

float32 keeps about seven digits: too few for timestamps or serial numbers, between which nearwood's
trees can split. The longest of those are too much even for float64.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from nearwood.errors import InputError

if TYPE_CHECKING:
    from nearwood.algorithms.trees import Forest, Nodes

_SAMPLE = 32
_LARGEST = float(np.finfo(np.float32).max)
_NARROW = 2.0**-13  # Of a value: one or two thousand steps of float32.


def require_float64_suffices(forest: "Forest", attributes: Mapping[str, Any], form: str) -> None:
    """Refuse to put in another `form` an estimator that splits between neighbouring float64s."""
    if (remainders := attributes.get("_remainders")) is not None:
        column = forest.split_features[np.isfinite(remainders)][0]
        raise InputError(
            f"This model splits column {column} (counting from 0) more finely than float64, which "
            f"{form} cannot do. Round the column (to float, or to microseconds), or count it in "
            "whole steps from its least value, and fit again."
        )


def blurred_columns(X: Any) -> list[int]:
    """The columns of a training table whose whole range spans few steps of float32."""
    if not isinstance(X, np.ndarray) or X.dtype == np.float32:
        return []
    ends = zip(X[0].tolist(), X[-1].tolist(), strict=True)  # Two rows rule out most columns.
    suspects = [j for j, (a, b) in enumerate(ends) if not abs(a - b) >= abs(a) * _NARROW]
    return [j for j in suspects if _is_blurred(X[:: 1 + len(X) // _SAMPLE, j].tolist())]


def _is_blurred(sample: list[float]) -> bool:
    values = [value for value in sample if abs(value) < _LARGEST]
    if not (values and 0 < max(values) - min(values) < abs(values[0]) * _NARROW):
        return False
    return np.array(values, np.float32).tolist() != values


def find_fine_split(trees: Sequence["Nodes"], blurred: Collection[int] = ()) -> int | None:
    """A column in which some split is finer than float32, if there is one.

    Such a split cuts one of the `blurred` columns, or has a branch that no float32 can reach.
    """
    for nodes in trees:
        splits = np.flatnonzero(np.isfinite(nodes.threshold))
        lost = splits[np.isin(nodes.feature[splits], list(blurred))]
        if len(lost) or len(lost := _out_of_reach(nodes, splits)):
            return int(nodes.feature[lost[0]])
    return None


def _out_of_reach(nodes: "Nodes", splits: NDArray[np.intp]) -> NDArray[np.intp]:
    """The splits that lie below another of their column, with no float32 between the two."""
    features, thresholds = nodes.feature[splits], nodes.threshold[splits]
    floors = float32_floor(thresholds)
    order = np.lexsort((floors, features))  # Stable, so an ancestor is followed by a descendant.
    one, other = order[:-1], order[1:]
    alike = (features[one] == features[other]) & (floors[one] == floors[other])
    alike &= thresholds[one] != thresholds[other]
    upper, climber = splits[one[alike]], splits[other[alike]]
    while (is_below := climber > upper).any():
        climber[is_below] = nodes.parent[climber[is_below]]
    return upper[climber == upper]


@np.errstate(over="ignore")
def float32_floor(values: NDArray[Any]) -> NDArray[np.float32]:
    """The largest float32 that is at most each value."""
    rounded = values.astype(np.float32)
    return np.where(rounded > values, np.nextafter(rounded, np.float32(-np.inf)), rounded)


@np.errstate(over="ignore")
def as_if_rounded(thresholds: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each threshold t, the u for which x <= u says the same as float32(x) <= t."""
    below = float32_floor(thresholds)
    middle = (below.astype(np.float64) + np.nextafter(below, np.float32(np.inf))) / 2
    return np.where(middle.astype(np.float32) == below, middle, np.nextafter(middle, -np.inf))
