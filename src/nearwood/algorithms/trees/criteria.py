"""The gain of a cut, for sixteen cuts at once.

A *key* is the rank of a row's value in one feature, counted from the largest value. A cut c
*takes* the rows with key <= c, which become the right child; the *rest* become the left one.

Each row carries an *amount*: its weight in classification, and weight * target in regression.
Rows lie in *groups*: one for each class present, or one for each output of a regression. With T
and R a group's sum of amounts in the taken rows and the rest, and w and v the two sides' weights,

    Gini, squared error:   score = sum(T**2) / w + sum(R**2) / v
    entropy, Poisson:      score = sum(T log(T / w)) + sum(R log(R / v))

and the gain is the score less that of the unsplit node. It equals the fall in weight * impurity.
Absolute error has no such sums; see `medians.py`.
"""

from typing import NamedTuple

import numpy as np

from nearwood.algorithms.trees.constants import LANES, NO_SPLIT, Work
from nearwood.runtime.jit import inlined
from nearwood.runtime.simd import (
    Lanes,
    convert,
    first_lanes,
    fma,
    lane_sum,
    load,
    log,
    maximum,
    minimum,
    splat,
    where,
)

_ROUNDING = 1e-13  # Of a difference between two long sums, as a share of them.
_TINY = 1e-300


class Sums(NamedTuple):
    """What the gain needs to know of a cut. Each part adds up over the groups."""

    amount: Lanes  # sum(T)
    taken: Lanes  # sum(T**2), or sum(T log T)
    rest: Lanes  # The same of R.
    positive: Lanes  # T of the last group, which a monotonic constraint is about.
    barren: Lanes  # How many sides have no amount, which Poisson's deviance forbids.


class Whole(NamedTuple):
    """The node before it is cut: numbers, or vectors with another node in each lane."""

    weight: Lanes
    amount: Lanes
    score: Lanes


@inlined
def floats(vector: Lanes) -> Lanes:
    """Counts or amounts as float64."""
    return convert(vector, np.float64)


@inlined
def no_sums() -> Sums:
    zero = splat(0.0, LANES)
    return Sums(zero, zero, zero, zero, zero)


@inlined
def _term(work: Work, amount: Lanes) -> Lanes:
    if work.logarithmic:
        return amount * log(maximum(amount, _TINY))
    return amount * amount


@inlined
def add_group(work: Work, sums: Sums, taken: Lanes, total: Lanes, is_last: Lanes) -> Sums:
    """Add a group of which the cuts take `taken`, out of `total`. `is_last` is 1 or 0."""
    rest, positive, barren = total - taken, sums.positive, sums.barren
    if not work.logarithmic:
        terms = fma(taken, taken, sums.taken), fma(rest, rest, sums.rest)
    else:
        terms = sums.taken + _term(work, taken), sums.rest + _term(work, rest)
        if work.regression:
            barren = where(minimum(taken, rest) > total * _ROUNDING, barren, barren + 1.0)
    if work.monotonic:
        positive = fma(taken, is_last, positive)
    return Sums(sums.amount + taken, terms[0], terms[1], positive, barren)


@inlined
def score_unsplit(work: Work) -> None:
    """Set `terms`, `amount_total` and `base`, the score of the open node, unless they are set."""
    if work.base > NO_SPLIT:
        return
    terms = amounts = splat(0.0, LANES)
    for group in range(0, work.groups, LANES):
        totals = where(first_lanes(work.groups - group, LANES), load(work.totals, group, LANES), 0)
        terms, amounts = terms + _term(work, totals), amounts + totals
    work.terms, work.amount_total = lane_sum(terms), lane_sum(amounts)
    if work.logarithmic:
        work.base = work.terms - work.amount_total * np.log(work.node_weight)
    else:
        work.base = work.terms / work.node_weight


@inlined
def score_whole(work: Work, sums: Sums, weight: Lanes) -> Whole:
    """Nodes of this weight, from the sums of a cut that takes all their rows."""
    score = sums.taken - sums.amount * log(weight) if work.logarithmic else sums.taken / weight
    return Whole(weight, sums.amount, score)


@inlined
def whole_node(work: Work) -> Whole:
    """The open node, after `score_unsplit`."""
    return Whole(work.node_weight, work.amount_total, work.base)


@inlined
def _rest_weight(whole: Whole, weight: Lanes) -> Lanes:
    return maximum(whole.weight - weight, whole.weight * _ROUNDING)


@inlined
def gain_of(work: Work, whole: Whole, sums: Sums, weight: Lanes) -> Lanes:
    """The gain of cuts that take this much weight."""
    rest_weight = _rest_weight(whole, weight)
    if work.logarithmic:
        rest_amount = whole.amount - sums.amount
        sides = sums.amount * log(maximum(weight, _TINY)) + rest_amount * log(rest_weight)
        return sums.taken + sums.rest - sides - whole.score
    return (sums.taken * rest_weight + sums.rest * weight) / (weight * rest_weight) - whole.score


@inlined
def if_allowed(
    work: Work, whole: Whole, gain: Lanes, sums: Sums, weight: Lanes, direction: Lanes
) -> Lanes:
    """`gain`, or NO_SPLIT for cuts that break a limit. `direction` is the feature's constraint."""
    rest_weight = _rest_weight(whole, weight)
    allowed = minimum(weight, rest_weight) >= work.least_weight
    if work.logarithmic:
        allowed = allowed & (sums.barren < 0.5)
    if work.monotonic:
        taken = sums.positive / weight
        rest = (work.totals[work.groups - 1] - sums.positive) / rest_weight
        allowed = allowed & is_monotonic(work, taken, rest, direction)
    return where(allowed, gain, NO_SPLIT)


@inlined
def is_monotonic(work: Work, taken: Lanes, rest: Lanes, direction: Lanes) -> Lanes:
    """Whether the two sides' values, less `centre`, are in order and within the node's bounds."""
    floor, ceiling = work.node_floor[work.node], work.node_ceiling[work.node]
    inside = minimum(taken, rest) >= floor - work.centre
    inside = inside & (maximum(taken, rest) <= ceiling - work.centre)
    return inside & ((taken - rest) * direction >= 0.0)
