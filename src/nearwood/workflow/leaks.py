"""Finding columns that give the target away.

A perfect score is no evidence of a leak, as some problems are easy. Two things are: one column
that settles the target by itself, and some columns that add up to it.
"""

import re
from collections import Counter
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.workflow.dataset import Dataset
from nearwood.workflow.repeats import find_copies

_MOST_ROWS = 4000
# A copy leaves less than this share of the target's variation. For two even classes that is 99%
# right; for a number, a rank correlation of 0.998.
_LEFT_OF_CLASSES, _LEFT_OF_NUMBERS = 0.04, 0.004
_LEAST_EVIDENCE = 12  # Neighbours that chance would make disagree; with fewer, luck can pass.
_FEW_VALUES = 32  # Numbers with fewer may be codes.
_MOST_LETTERS = 500  # Of a text.
_MOST_PARTS = 16
_LEFT_OF_SUM = 1e-4  # Room for parts that were rounded.


class Leak(NamedTuple):
    """Some of the user's columns, and how they give the target away."""

    columns: tuple[str, ...]
    kind: Literal["copy", "sum"]


def find_leaks(data: Dataset) -> list[Leak]:
    """The suspected leaks in rows that all have a target."""
    # Shuffled, so that rows sorted by the target do not make every column look like it.
    data = data[np.random.default_rng(0).permutation(len(data))[:_MOST_ROWS]]
    if (originals := find_copies(data)) is not None:  # A copy agrees in every column.
        data = data[originals == np.arange(len(data))]
    assert data.y is not None
    is_number = data.y.dtype.kind == "f"
    target = np.sort(data.y).searchsorted(data.y).astype(np.float64) if is_number else data.y
    copies = {
        feature.column: None
        for feature, values in zip(data.features, data.X.T, strict=True)
        # A number that drifts with the date is a matter for --time-order.
        if feature.kind != "image" and not (is_number and feature.kind == "date")
        if _settles(values, bool(feature.levels), target)
    }
    is_alone = len(data.features) + len(data.texts) == 1  # Reading the text is then the job.
    for column, texts in data.texts.items():
        if not (is_number or is_alone) and _settles(_telltales(texts, target), True, target):
            copies[column] = None
    leaks = [Leak((column,), "copy") for column in copies]
    if is_number and (parts := _find_parts(data.without(*copies))):
        leaks.append(Leak(parts, "sum"))
    return leaks


def _telltales(texts: NDArray[np.object_], classes: NDArray[Any]) -> NDArray[np.float64]:
    """For each text, the class whose most telling word it holds, or -1. Emptiness is a word."""
    bags = [set(re.findall(r"\w+", text[:_MOST_LETTERS].lower()) or [""]) for text in texts]
    everywhere = Counter(word for bag in bags for word in bag)
    codes = np.full(len(texts), -1.0)
    for code in np.flatnonzero(np.bincount(classes) >= _LEAST_EVIDENCE):
        inside = Counter(word for row in np.flatnonzero(classes == code) for word in bags[row])
        _, telltale = max((2 * count - everywhere[word], word) for word, count in inside.items())
        codes[[telltale in bag for bag in bags]] = code
    return codes


def _settles(values: NDArray[Any], is_category: bool, target: NDArray[Any]) -> bool:
    """Whether rows that are neighbours in one column nearly always agree on the target."""
    order = np.argsort(values, kind="stable")
    values, ordered = np.where(np.isnan(values[order]), np.inf, values[order]), target[order]
    alike = values[1:] == values[:-1]
    steps = np.diff(ordered)
    if is_category or np.count_nonzero(~alike) < _FEW_VALUES:  # Each may stand for any target.
        if alike.mean() >= 0.5 and _agree(steps[alike], target, 0):
            return True
        if is_category:
            return False
    # Equal numbers may agree merely because they mark one subject, measured many times.
    n_cuts = int(target.max())  # Even classes cut from this very column change at each cut.
    return _agree(steps, target, n_cuts) and _agree(steps[~alike], target, n_cuts)


def _agree(steps: NDArray[Any], target: NDArray[Any], borders: int) -> bool:
    """Whether these steps in the target are far smaller than those between random rows."""
    if target.dtype.kind == "f":
        by_chance = 2 * target.var() * len(steps)
        is_close = bool(steps @ steps < _LEFT_OF_NUMBERS * by_chance)
        return is_close and len(steps) >= _LEAST_EVIDENCE
    by_chance = (1 - np.sum((np.bincount(target) / len(target)) ** 2)) * len(steps) - borders
    disagreements = np.count_nonzero(steps) - borders
    return bool(by_chance >= _LEAST_EVIDENCE and disagreements < _LEFT_OF_CLASSES * by_chance)


def _find_parts(data: Dataset) -> tuple[str, ...]:
    """Columns whose sum, difference or mean is the target, by greedy least squares."""
    assert data.y is not None
    numbers = [j for j, feature in enumerate(data.features) if feature.kind == "number"]
    if len(numbers) < 2:
        return ()
    X = data.X[:, numbers].astype(np.float64)
    missing = np.isnan(X)
    X[missing] = 0
    X /= (units := np.maximum(np.abs(X).max(axis=0), np.finfo(float).tiny))
    # An empty part may have been added as nothing, or may hide a value that was added.
    parts = _fit_sum(X, units, data.y, np.zeros_like(missing))
    if not parts and missing.any():
        parts = _fit_sum(X, units, data.y, missing)
    return tuple(data.features[numbers[j]].column for j in parts)


def _fit_sum(
    X: NDArray[np.float64], units: NDArray[np.float64], y: NDArray[Any], unknown: NDArray[np.bool_]
) -> list[int]:
    known = ~unknown
    X = (X - np.sum(X * known, axis=0) / np.maximum(known.sum(axis=0), 1)) * known
    lengths = np.sqrt(np.sum(X * X, axis=0)) + 1e-12
    chosen: list[int] = []
    rows, left = np.ones(len(y), bool), y - y.mean()
    for _ in range(min(_MOST_PARTS, X.shape[1])):
        fits = np.abs(left @ X) / lengths
        fits[chosen] = -1
        chosen.append(int(fits.argmax()))
        rows &= known[:, chosen[-1]]
        if rows.sum() < len(chosen) + _LEAST_EVIDENCE:
            break
        parts, total = X[:, chosen][rows], y[rows] - y[rows].mean()
        parts -= parts.mean(axis=0)
        factors = np.linalg.lstsq(parts.T @ parts, parts.T @ total)[0]
        left = np.zeros(len(y))
        left[rows] = total - parts @ factors
        if left @ left < _LEFT_OF_SUM * (total @ total):
            matters = factors**2 * np.sum(parts**2, axis=0) > _LEFT_OF_SUM * (total @ total)
            sizes = np.abs(factors / units[chosen])[matters]
            if len(sizes) > 1 and sizes.min() > 0.97 * sizes.max():
                return sorted(np.array(chosen)[matters].tolist())
    return []
