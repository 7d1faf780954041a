"""The similarity K(a, b) of two rows: the SVM's "kernel", a word kept here for compiled functions.

    linear   a . b                        rbf      exp(-gamma |a - b|^2)
    poly     (gamma a . b + coef0)^degree sigmoid  tanh(gamma a . b + coef0)

Rows are scaled beforehand so that gamma drops out. Each value then takes two steps: a sum over the
features, which panels.py makes, and the function of that sum, which `finish` applies.
"""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from nearwood.algorithms.records import Record, require
from nearwood.runtime.cpu import HAS_AVX512
from nearwood.runtime.jit import inlined
from nearwood.runtime.simd import (
    Lanes,
    Memory,
    exp2_negative,
    fma,
    full_like,
    lanes_in,
    load,
    minimum,
    store,
    where,
)

Kind: TypeAlias = Literal["linear", "poly", "rbf", "sigmoid", "precomputed"]

#: Points in a panel, and so the length of each piece of a row of K.
PANEL = 64
#: The part of a panel's width that is worked on at once: four such sums fill half the registers.
STRIP_BYTES = 256 if HAS_AVX512 else 64
MAX_DEGREE = 2**31 - 1
_FAR = 2000.0

# RBF has two forms. DIFFERENCES sums (a - b)^2, in which nothing cancels. NORMS expands it to
# |a|^2 + |b|^2 - 2 a . b: half the arithmetic, but sound only for points near the origin.
PRODUCT, POWER, TANH, DIFFERENCES, NORMS = range(5)


@dataclass(frozen=True, eq=False)
class Similarity(Record):
    """One of the four formulas, or "precomputed": each row holds its K with each training row."""

    kind: Kind
    gamma: float
    degree: int
    coef0: float

    @property
    def scale(self) -> float:
        """The factor on every row that removes gamma, and turns RBF's base from e to 2."""
        if self.kind == "rbf":
            return math.sqrt(self.gamma / math.log(2))
        return math.sqrt(self.gamma) if self.kind in ("poly", "sigmoid") else 1.0

    def check(self) -> None:
        sound = 0 <= self.gamma < math.inf and math.isfinite(self.coef0)
        require(sound and 0 <= self.degree <= MAX_DEGREE, "a similarity is out of range")


class Formula(NamedTuple):
    """A similarity of scaled rows, as kernels take it."""

    form: int
    degree: int
    coef0: float
    skips_zeros: bool = False  # Whether dense points have enough zeros to pay for finding them.


@inlined
def squared_distance(product: Lanes, norms: Lanes, norm: float) -> Lanes:
    """The NORMS form. A distance that overflows is far too."""
    return minimum(fma(product, -2.0, norms + norm), _FAR)


@inlined
def finish(
    formula: Formula,
    norms: Memory,
    chosen: Memory,
    places: Memory,
    count: int,
    panel: Memory,
    out: Memory,
) -> None:
    """Turn the sums of `count` chosen points with a panel, at out[places[i]:], into K."""
    lanes = lanes_in(out, STRIP_BYTES)
    if formula.form == PRODUCT:
        return
    for i in range(count):
        for lane in range(0, PANEL, lanes):
            value = load(out, places[i] + lane, lanes)
            if formula.form == NORMS:
                value = squared_distance(value, load(panel, lane, lanes), norms[chosen[i]])
            if formula.form == POWER:
                value = _power(value + formula.coef0, formula.degree)
            elif formula.form == TANH:
                value = _tanh(value + formula.coef0)
            else:
                value = exp2_negative(value)
            store(out, places[i] + lane, value)


@inlined
def _power(base: Lanes, degree: int) -> Lanes:
    result = base if degree & 1 else full_like(base, 1.0)
    while degree > 1:
        base, degree = base * base, degree >> 1
        if degree & 1:
            result = result * base
    return result


@inlined
def _tanh(x: Lanes) -> Lanes:
    decay = exp2_negative(abs(x) * (2 / math.log(2)))
    size = (1.0 - decay) / (1.0 + decay)
    return where(x < 0.0, -size, size)
