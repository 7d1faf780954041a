"""From a model's outputs to answers, and how sure they may be, as unseen rows showed."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.records import Record, require, require_shape
from nearwood.workflow.answers import Answers

COVERAGE = 0.9
_ROWS_A_BAND, _MOST_BANDS = 200, 12


@dataclass(frozen=True, eq=False)
class Readout(Record):
    """A number is centre + scale * output. With a `sharpness`, outputs go through `softmax`."""

    centre: float = 0.0
    scale: float = 1.0
    sharpness: float | None = None

    def answers(self, outputs: NDArray[np.float64]) -> Answers:
        """The answers that a family's outputs stand for."""
        if outputs.ndim == 1:
            return Answers(self.centre + self.scale * outputs)
        if self.sharpness is None:
            return Answers.likeliest(outputs)
        return Answers.likeliest(softmax(outputs, self.sharpness))

    def check(self) -> None:
        factors = self.scale, 1.0 if self.sharpness is None else self.sharpness
        sound = np.isfinite([self.centre, *factors]).all() and min(factors) > 0
        require(sound, "the scale of the answers is out of range")


@dataclass(frozen=True, eq=False)
class Interval(Record):
    """The range in which the truth falls, `coverage` of the time, around a predicted number.

    Errors often grow with the prediction, so `below` and `above` are given at several predicted
    values, the `anchors`, and interpolated between them.
    """

    coverage: float
    anchors: NDArray[np.float64]
    below: NDArray[np.float64]
    above: NDArray[np.float64]

    def around(self, predictions: NDArray[np.float64]) -> NDArray[np.float64]:
        """(n_rows, 2): the low and the high end."""
        low = predictions - np.interp(predictions, self.anchors, self.below)
        high = predictions + np.interp(predictions, self.anchors, self.above)
        return np.column_stack([low, high])

    def check(self) -> None:
        require(0 < self.coverage < 1 and self.anchors.size, "an interval is empty")
        for array in (self.anchors, self.below, self.above):
            require_shape("an interval", array, self.anchors.size)
            require(np.isfinite(array).all(), "an interval is not finite")


def fit_interval(y: NDArray[np.float64], predictions: NDArray[np.float64]) -> Interval:
    """Conformal quantiles of held-out errors, in bands of like predictions."""
    order = np.argsort(predictions, kind="stable")
    n_bands = min(max(len(y) // _ROWS_A_BAND, 1), _MOST_BANDS)
    borders = predictions[order][np.arange(1, n_bands) * len(y) // n_bands]
    cuts = predictions[order].searchsorted(borders)  # Equal predictions share a band.
    bands = []
    for rows in filter(len, np.split(order, cuts)):
        errors = np.sort(y[rows] - predictions[rows])
        tail = max(int((len(rows) + 1) * (1 - COVERAGE) / 2) - 1, 0)
        middle = predictions[rows[len(rows) // 2]]
        bands.append((middle, max(-errors[tail], 0), max(errors[-1 - tail], 0)))
    return Interval(COVERAGE, *np.array(bands, np.float64).T.copy())


def softmax(margins: NDArray[Any], sharpness: float) -> NDArray[np.float64]:
    """Probabilities proportional to exp(sharpness * margin), so in the margins' own order."""
    powers = np.exp(sharpness * (margins - margins.max(axis=1, keepdims=True)), dtype=np.float64)
    return powers / powers.sum(axis=1, keepdims=True)


def fit_sharpness(margins: NDArray[Any], codes: NDArray[np.int32]) -> float:
    """The sharpness with the least log loss on held-out rows (temperature scaling).

    As in Platt's method, one row's worth of doubt is spread over the labels, so that rows which
    are all right do not lead to certainty.
    """
    doubt = 1 / (len(codes) + 2)
    wanted = (1 - doubt) * margins[np.arange(len(codes)), codes].sum()
    wanted += doubt * margins.mean(axis=1).sum()
    # The loss is convex, and least where the expected margin is the observed one.
    low, high = -5.0, 7.0
    for _ in range(9):
        middle = (low + high) / 2
        too_sharp = np.sum(softmax(margins, 2**middle) * margins) > wanted
        low, high = (low, middle) if too_sharp else (middle, high)
    return 2 ** ((low + high) / 2)
