"""The choices that define a naive Bayes model."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.records import Record

Kind = Literal["mixed", "gaussian", "categorical", "multinomial", "complement", "bernoulli"]

DEFAULT_VAR_SMOOTHING = 1e-9


@dataclass(frozen=True, eq=False)
class Settings(Record):
    """Only `kind` and `binarize` affect what is counted; the rest can be changed after a fit."""

    kind: Kind = "mixed"
    #: Added to every count: one number, or one for each word.
    alpha: float | NDArray[np.float64] = 1.0
    #: The share of the largest column's variance that is added to every variance.
    var_smoothing: float = DEFAULT_VAR_SMOOTHING
    #: The probability of each class; None takes the classes' shares of the rows.
    priors: NDArray[np.float64] | None = None
    #: Bernoulli: a word is present above this value; None if X already holds 0 and 1.
    binarize: float | None = 0.0
    #: Complement: whether each class's weights are scaled to add up to 1.
    norm: bool = False

    @property
    def threshold(self) -> float | None:
        """The value above which a count becomes 1, if counts are reduced to presence."""
        return (
            float(self.binarize) if self.kind == "bernoulli" and self.binarize is not None else None
        )
