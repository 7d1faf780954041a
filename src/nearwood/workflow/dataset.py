"""A table once its columns are typed: one matrix of numbers, some texts, and the target."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.matrices import Dense

Task = Literal["classification", "regression"]
Kind = Literal["number", "category", "yes/no", "date", "text", "image", "id", "constant", "dropped"]

NO_CLASS = -1  # The row's target is empty.
NEW_CLASS = -2  # The row's target is a label that the model was not trained on.


class Feature(NamedTuple):
    """One column of the matrix. A date or an image gives several."""

    name: str  # Such as "Age", or "Date (weekday)".
    column: str  # The user's column that it came from.
    kind: Kind
    levels: tuple[str, ...] = ()  # A category's values as the user spells them, by code.


@dataclass(frozen=True, eq=False)
class Dataset:
    """Typed rows, before anything is filled or scaled.

    Attributes
    ----------
    X : (n_rows, n_features), C-ordered
        NaN is missing, and nothing is infinite. Yes is 1 and no is 0. A category holds its code,
        commonest value first; the code `n_levels[j]` is any value without a code of its own.
    features : what each column of X is.
    texts : for each column of free text, an object array of str; "" is missing.
    y : int32 class codes (or NO_CLASS, NEW_CLASS), or float64 (NaN is missing); None if absent.
    lines : each row's line in the file, from 1.
    unseen : for each column, how many cells held a value that training did not.
    """

    X: Dense
    features: tuple[Feature, ...]
    texts: dict[str, NDArray[np.object_]]
    y: NDArray[Any] | None
    lines: NDArray[np.int64]
    unseen: dict[str, int] = field(default_factory=dict)

    @property
    def n_levels(self) -> NDArray[np.int32]:
        """How many levels each column of X has; 0 stands for numbers."""
        return np.array([len(feature.levels) for feature in self.features], np.int32)

    @property
    def has_target(self) -> NDArray[np.bool_]:
        """Which rows have a target."""
        return np.zeros(len(self), bool) if self.y is None else is_known(self.y)

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: slice | NDArray[Any]) -> "Dataset":
        """The rows picked by a slice, a mask or an array of indices."""
        return Dataset(
            self.X[rows],
            self.features,
            {name: texts[rows] for name, texts in self.texts.items()},
            None if self.y is None else self.y[rows],
            self.lines[rows],
        )

    def labelled(self) -> "Dataset":
        """The rows that have a target; not a copy, if all do."""
        has_target = self.has_target
        return self if has_target.all() else self[has_target]

    def without(self, *columns: str) -> "Dataset":
        """The same rows without all that came from some of the user's columns."""
        kept = [j for j, feature in enumerate(self.features) if feature.column not in columns]
        return replace(
            self,
            X=self.X.take(kept, axis=1),
            features=tuple(self.features[j] for j in kept),
            texts={name: texts for name, texts in self.texts.items() if name not in columns},
        )


def is_known(y: NDArray[Any]) -> NDArray[np.bool_]:
    """Which entries of a target are not gaps."""
    return ~np.isnan(y) if y.dtype.kind == "f" else y != NO_CLASS
